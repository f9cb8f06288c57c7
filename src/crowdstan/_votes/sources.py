"""Open a DataFrame or a file of any supported kind as a :class:`Table`."""

import gzip
import io
import json
import os
import re
import warnings
import zlib
from pathlib import Path
from typing import Any

import pandas as pd
from bs4.dammit import UnicodeDammit

from crowdstan._errors import InputError, listing
from crowdstan._locations import as_path
from crowdstan._votes.delimited import (
    SAMPLE_ROWS,
    Needed,
    find_header,
    label_columns,
    read_delimited,
)
from crowdstan._votes.headers import Columns
from crowdstan._votes.table import Table

_KINDS = "Save it as CSV, TSV, JSON Lines, xlsx or Parquet."
_JSON_START = re.compile(rb'\s*(\[\s*[{\]]|\{\s*["}])')


def open_table(
    source: object, what: str, columns: Columns | None = None, needed: Needed | None = None
) -> Table:
    """Tell the kind of file from its content, never from its name.

    Given ``needed``, a large file yields only those columns, and far sooner.
    """
    if isinstance(source, pd.DataFrame):
        return Table(_with_named_index(source), f"The {what} table")
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The {what} must be a DataFrame or the path of a file, not {type(source).__name__}."
        )
    origin = str(source)
    data = _read_bytes(as_path(source), origin)
    if data.startswith(b"PK\x03\x04"):
        return _read_workbook(data, origin, columns or {})
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return Table(_with_named_index(_read_parquet(data, origin)), origin)
    data = _as_utf8(data, origin)
    if not data or data.isspace():
        raise InputError(f"{origin} is empty. It needs a header and a row of {what}.")
    if _JSON_START.match(data):
        return _read_json(data.decode(), origin)
    return read_delimited(data, origin, columns or {}, needed)


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(levels) if levels else frame


def _read_bytes(path: Path, origin: str) -> bytes:
    try:
        data = path.read_bytes()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Can't read {origin}: {reason}. Check the path.") from error
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{origin} is a damaged gzip file. Export or copy it again.") from error


def _as_utf8(data: bytes, origin: str) -> bytes:
    # The encodings are tried in order. A guess from letter statistics misreads short labels.
    found = UnicodeDammit(data, encodings := [json.detect_encoding(data), "windows-1252"])
    text = found.unicode_markup or ""
    if data and (found.original_encoding not in encodings or "\0" in text):
        raise InputError(f"{origin} isn't text in UTF-8, UTF-16 or Windows-1252. {_KINDS}")
    return text.lstrip("\ufeff").removesuffix("\x1a").encode()  # DOS ends a file with Ctrl-Z.


def _read_json(text: str, origin: str) -> Table:
    """A list of objects, or objects one after another."""
    decoder, gap = json.JSONDecoder(), re.compile(r"\s*")
    records: list[Any] = []
    text, position = text.strip(), 0
    try:
        while position < len(text):
            value, end = decoder.raw_decode(text, position)
            records += value if isinstance(value, list) else [value]
            position = end + len(gap.findall(text, end, end + 4096)[0])
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} isn't valid JSON: {error}. Export it again.") from error
    if not records or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{origin} must hold JSON objects, one per row or task.")
    frame = pd.DataFrame(records, dtype=object, index=pd.RangeIndex(1, len(records) + 1))
    return Table(frame, origin, records=records)


def _read_parquet(data: bytes, origin: str) -> pd.DataFrame:
    try:
        return pd.read_parquet(io.BytesIO(data), dtype_backend="numpy_nullable")
    except Exception as error:  # Arrow and pandas share no base class for their errors.
        raise InputError(f"{origin} is a damaged Parquet file ({error}). {_KINDS}") from error


def _read_workbook(data: bytes, origin: str, columns: Columns) -> Table:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # About styles, which don't matter.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs record them wrongly.
                sheets[sheet.title] = [list(map(_cell_text, row)) for row in sheet.values]
    except Exception as error:  # Zip, XML and openpyxl errors share no base class.
        raise InputError(f"{origin} isn't a readable xlsx workbook. {_KINDS}") from error

    headers = {
        name: find_header(rows[:SAMPLE_ROWS], columns)
        for name, rows in sheets.items()
        if any(map(any, rows))
    }
    if not headers:
        raise InputError(f"{origin} is empty. It needs a header and rows.")
    most_roles = max(header.evidence[0] for header in headers.values())
    name, *rivals = (n for n, header in headers.items() if header.evidence[0] == most_roles)
    if rivals:
        raise InputError(
            f"{origin}: the sheets {listing([name, *rivals])} could each be meant. "
            "Save the right one as a file of its own."
        )
    rows = sheets[name][headers[name].row :]
    cells = pd.DataFrame(rows, dtype=object).fillna("")
    return label_columns(cells.iloc[1:], list(cells.iloc[0]), headers[name].row + 2, origin)


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)
