"""Bytes to text, strictly: no byte is ever replaced or skipped."""

import json

from crowdstan._support.errors import InputError, advice

_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # As json.detect_encoding names a byte-order mark.


def decoded(data: bytes, stated: str | None, origin: str, what: str) -> tuple[str, str]:
    """The text, and its encoding. A guess from letter statistics would misread short labels."""
    found = json.detect_encoding(data)
    known = found if found in _MARKED else stated
    for encoding in [known] if known else [found, "cp1252"][: 1 + (found == "utf-8")]:
        try:
            return data.decode(encoding).removesuffix("\x1a"), encoding  # DOS ends with Ctrl-Z.
        except UnicodeDecodeError as error:
            place = len(data) - len(error.object) + error.start
    line = data.count(b"\n", 0, place) + 1
    tried = f"valid {encoding}" if known else "UTF-8, UTF-16 or Windows-1252"
    can_name = what == "votes" and found not in _MARKED
    raise InputError(
        f"{origin}, line {line}: the byte 0x{data[place]:02x} at position {place} isn't {tried}. ",
        advice("Name the file's code page with {encoding}, or save it as UTF-8.", encoding=...)
        if can_name
        else "Correct that line, or save the file as UTF-8.",
    )
