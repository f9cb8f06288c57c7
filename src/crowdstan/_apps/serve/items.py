"""What labelers are shown."""

import hashlib
import io
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from crowdstan._reading.cells import is_empty
from crowdstan._reading.headers import RESPONSE, candidates
from crowdstan._reading.item_tables import is_image, open_item_table
from crowdstan._support.errors import InputError, advice, listing, warn
from crowdstan._support.machine import in_threads

_TEXT = ("text", "content sentence review message comment title description")
_IMAGE = ("image picture photo", "path file filename")


class Item(NamedTuple):
    name: str
    text: str = ""
    image: str = ""
    digest: str = ""  # The picture's SHA-256.
    sides: str = ""  # Of a comparison, as JSON: its item, and each system with what it made.


def read_items(source: Path, images: Path | None) -> list[Item]:
    """Only a column of text and one of images are shown, since another may hold the answers."""
    if source.is_dir():
        paths = sorted(path.relative_to(source).as_posix() for path in source.rglob("*"))
        items = [
            Item(path, image=path) for path in paths if is_image(path) and "/." not in f"/{path}"
        ]
        if not items:
            raise InputError(f"{source} holds no PNG, JPEG, GIF, WebP or BMP images.")
        return with_digests(items, source)
    table, names = open_item_table(source, "items")
    image, text = (next(iter(candidates(table.headers, tiers)), None) for tiers in (_IMAGE, _TEXT))
    if (
        text is None
        and image is None
        and len(table.headers) == 1
        and not candidates(table.headers, RESPONSE)
    ):
        text, image = (table.headers[0], None) if images is None else (None, table.headers[0])
    texts, files = (
        [""] * len(names) if h is None else ["" if is_empty(c) else str(c) for c in table.column(h)]
        for h in (text, image)
    )
    if text is None and image is None:
        if images is None:
            raise InputError(
                f"{source} needs a column 'text' or 'image', but has {listing(table.headers)}."
            )
        files = list(map(str, names))
    if any(files) and images is None:
        raise InputError(f"{source} names images. ", advice("Give their folder with {images}."))
    items = list(map(Item, map(str, names), texts, files))
    if blank := [item.name for item in items if not (item.text.strip() or item.image)]:
        raise InputError(
            f"{source}: the items {listing(blank, 3)} have nothing to show. Remove them."
        )
    return with_digests(items, images)


def image_in(folder: Path | None, name: str) -> Path | None:
    """None unless it is a picture that lies in the folder, wherever any link leads."""
    if folder is None or "\0" in name or not is_image(name):
        return None
    path = (folder / name).resolve()
    return path if path.is_relative_to(folder.resolve()) and path.is_file() else None


def with_digests(items: list[Item], folder: Path | None) -> list[Item]:
    if wrong := [item.image for item in items if item.image and not image_in(folder, item.image)]:
        raise InputError(
            f"These aren't images inside {folder}: {listing(wrong, 3)}. Copy them there."
        )
    paths = {item.image: image_in(folder, item.image) for item in items if item.image}
    digests = dict(zip(paths, in_threads(_digest, paths.values()), strict=True))
    if broken := [name for name, digest in digests.items() if not digest]:
        warn(f"These pictures are empty or damaged, and won't be asked about: {listing(broken)}.")
    sound = [item for item in items if not item.image or digests[item.image]]
    if not sound:
        raise InputError(f"None of the pictures in {folder} can be opened.")
    return [item._replace(digest=digests.get(item.image, "")) for item in sound]


def _digest(path: Any) -> str:
    """Empty where the picture can't be decoded."""
    try:
        content = path.read_bytes()
        with Image.open(io.BytesIO(content)) as picture:
            picture.draft(None, (1, 1))  # A JPEG then decodes at an eighth of its size.
            picture.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return ""
    return hashlib.sha256(content).hexdigest()
