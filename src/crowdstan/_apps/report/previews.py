"""Items' own text and pictures, for the list to review."""

import base64
import io
import os
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from PIL import Image, ImageOps

from crowdstan._reading.item_tables import is_image, open_item_table
from crowdstan._reading.names import locate
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, listing, warn
from crowdstan._support.locations import as_path
from crowdstan._support.types import Index

_MOST_CHARACTERS = 600  # They keep the page small.
_MOST_PIXELS = (240, 240)


class Preview(NamedTuple):
    text: str = ""
    image: str = ""  # A data URL.


class Previews:
    def __init__(self, source: Any, votes: Votes, folder: Path | None = None) -> None:
        table, self.listed = open_item_table(source, "items", votes)
        items = votes.items
        if (locate(self.listed, items) < 0).all():
            raise InputError(
                f"{table.origin} names none of the fit's items: it has {listing(self.listed, 3)}, "
                f"and the fit {listing(items, 3)}."
            )
        self.cells = table.frame if table.headers else pd.DataFrame({"name": self.listed})
        self.folder = folder or (
            as_path(source).parent if isinstance(source, str | os.PathLike) else Path()
        )

    def of(self, items: Index) -> list[Preview]:
        unreadable: list[str] = []
        found = [
            self._row(row, unreadable) if row >= 0 else Preview()
            for row in locate(self.listed, items)
        ]
        if unreadable:
            warn(f"The report shows only the paths of unreadable images: {listing(unreadable, 3)}.")
        return found

    def _row(self, row: int, unreadable: list[str]) -> Preview:
        texts = []
        image = ""
        for cell in filter(None, map(str, self.cells.iloc[row].dropna())):
            if not image and is_image(cell):
                try:
                    image = _thumbnail(self.folder / as_path(cell))
                    continue
                except (OSError, ValueError, Image.DecompressionBombError):
                    unreadable.append(cell)
            texts.append(cell[:_MOST_CHARACTERS] + "…" * (len(cell) > _MOST_CHARACTERS))
        return Preview("\n".join(texts), image)


def _thumbnail(path: Path) -> str:
    """As a browser shows it: turned upright, and with 16 bits scaled to 8."""
    with Image.open(path) as opened:
        opened.draft(None, _MOST_PIXELS)
        picture = ImageOps.exif_transpose(opened)
    if picture.mode.startswith("I"):
        picture = picture.convert("I").point(lambda value: value / 256)
    picture = picture.convert("RGBA")
    picture.thumbnail(_MOST_PIXELS)
    picture.save(small := io.BytesIO(), "WEBP")
    return f"data:image/webp;base64,{base64.b64encode(small.getvalue()).decode()}"
