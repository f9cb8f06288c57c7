"""A table of comparisons, as items that each have two sides."""

import json
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from crowdstan._apps.serve.items import Item, with_digests
from crowdstan._reading.files.sources import open_table
from crowdstan._reading.headers import RoleFinder, is_id
from crowdstan._reading.pairs.columns import PAIR_ITEM, paired_columns, side_columns
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice, listing, warn

_TEXTS = ("text", "answer", "response", "output", "completion")
_PROMPTS = ("prompt instruction", "question query", "input text")
_IMAGES = ("image", "picture")


def read_comparisons(source: Path, images: Path | None) -> list[Item]:
    """Each is named by its item and its systems, whichever of them the table lists first."""
    table = open_table(source, "comparisons", Reading(verbatim=True)).filled()
    by_stem = {stem: headers for stem, *headers in paired_columns(table.headers)}
    texts, files = (
        next((by_stem[stem] for stem in stems if stem in by_stem), [None, None])
        for stems in (_TEXTS, _IMAGES)
    )
    shown = [*texts, *files]
    systems = list(
        side_columns([h for h in table.headers if h not in shown], table.origin).values()
    )
    worded = [header for header in table.headers if not is_id(header)]
    prompt = RoleFinder(worded, table.origin, {}).find("prompt", _PROMPTS)
    others = RoleFinder([h for h in table.headers if h != prompt], table.origin, {})
    item = others.find("item", PAIR_ITEM) or prompt
    if not systems or item is None or not any(shown):
        raise InputError(
            f"{source} has the columns {listing(table.headers, 12)}. To compare, it needs 'item', "
            "'left', 'right', and 'left_text' and 'right_text' or 'left_image' and 'right_image'. ",
            advice("To label its items instead, give {classes}."),
        )
    if files[0] and images is None:
        raise InputError(f"{source} names images. ", advice("Give their folder with {images}."))
    if prompt is None:
        warn(
            f"{source} has no column 'prompt' or 'question', so people will see the two sides "
            f"alone. Its columns are {listing(table.headers, 12)}."
        )
    names = _names(table, item)
    prompts = _texts(table, prompt)
    left, right = (
        list(zip(_names(table, system), _texts(table, text), _names(table, file), strict=True))
        for system, text, file in zip(systems, texts, files, strict=True)
    )
    table.reject(np.array(names) == "", "the item is empty", "Fill it in or remove the row.")
    _check_sides(table, left, right)

    pictures = [Item(file, image=file) for file in {own[2] for own in left + right} if file]
    digests = {"": ""} | {
        own.name: own.digest for own in pictures and with_digests(pictures, images)
    }
    found: dict[str, Item] = {}
    for row, (name, text, *pair) in enumerate(zip(names, prompts, left, right, strict=True)):
        if any(file not in digests for _, _, file in pair):
            continue
        sides = [
            {"system": system, "text": answer, "image": file, "digest": digests[file]}
            for system, answer, file in sorted(pair)
        ]
        key = " | ".join([name, sides[0]["system"], sides[1]["system"]])
        own = Item(key, text, sides=json.dumps({"item": name, "sides": sides}))
        if found.setdefault(key, own) != own:
            fault = "its item and systems have a row already, with other content"
            table.reject(np.arange(len(names)) == row, fault, "Give it an item of its own.")
    if not found:
        raise InputError(f"{source} holds no comparison that can be shown.")
    return list(found.values())


def _texts(table: Table, header: Hashable) -> list[str]:
    """As they were written, since an indent can be what two answers differ in."""
    cells = [""] * len(table.frame) if header is None else map(str, table.column(header))
    return ["" if cell.isspace() else cell for cell in cells]


def _names(table: Table, header: Hashable) -> list[str]:
    return [text.strip() for text in _texts(table, header)]


def _check_sides(
    table: Table, left: Sequence[tuple[str, ...]], right: Sequence[tuple[str, ...]]
) -> None:
    pairs = list(zip(left, right, strict=True))
    unnamed = [not a[0] or not b[0] or a[0] == b[0] for a, b in pairs]
    table.reject(np.array(unnamed), "it doesn't name two systems", "Correct it or remove it.")
    blank = [not any(a[1:]) and not any(b[1:]) for a, b in pairs]
    table.reject(np.array(blank), "it has nothing to show", "Remove it.")
