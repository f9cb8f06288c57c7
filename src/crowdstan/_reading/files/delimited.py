"""CSV and its relatives: find the separator and the header, then read every cell as typed."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple, TypeAlias

import pandas as pd

from crowdstan._reading.files.large import read_large
from crowdstan._reading.files.unpack import check_shape
from crowdstan._reading.headers import header_score, numbered
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.budgets import MANY_ROWS
from crowdstan._support.errors import InputError, warn
from crowdstan._support.files import unescape_formula

_SAMPLE_BYTES = _LARGE_BYTES = 1 << 20  # Under this, pandas is as quick as importing Arrow.
SAMPLE_ROWS = 60  # In which to look for the header, below any title rows.

# From a header, the columns that the caller will code. None of them means the whole table.
Needed: TypeAlias = Callable[[list[Hashable]], Collection[Hashable]]


class Header(NamedTuple):
    row: int
    evidence: tuple[int, float, int]  # Larger is likelier: roles, regularity, width.


def find_header(rows: Sequence[Sequence[str]], how: Reading) -> Header:
    """The row that names the most roles, or else the first row as wide as the table."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count)
    width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    regularity = round(count / widths.total(), 1) if width > 1 else 0.0
    if not how.header:
        return Header(0, (0, regularity, width))
    scores = [header_score(row, how.columns) for row in rows]
    for number, cells in enumerate(rows):  # A row of votes may happen to hold a header's words.
        if scores[number] and max(filled[:number], default=0) >= filled[number] - 1 > 0:
            others = [other for other in rows if list(other) != list(cells)]
            fresh = [c for n, c in enumerate(cells) if all(c not in o[n : n + 1] for o in others)]
            scores[number] = header_score(fresh, how.columns)
    if max(scores, default=0) >= 2:
        return Header(scores.index(max(scores)), (max(scores), regularity, width))
    # One cell may be empty: the corner above a column of row names.
    least = min(max(filled, default=0), max(max(filled, default=0) - 1, 2))
    row = next((i for i, count in enumerate(filled) if count >= least), 0)
    return Header(row, (scores[row] if scores and width > 1 else 0, regularity, width))


def label_columns(body: pd.DataFrame, header: Sequence[str], origin: str) -> Table:
    """Put the header on its rows. Cells beyond it mean that a row was split wrongly."""
    names = _names(header)
    beyond = body.iloc[:, len(names) :]
    frame = body.iloc[:, : len(names)].set_axis(pd.Index(names, dtype=object), axis=1)
    table = Table(frame, origin, from_text=True)
    if beyond.shape[1]:
        overlong = (beyond.notna() & (beyond != "")).any(axis=1).to_numpy()
        table.reject(overlong, "it has more cells than the header", _QUOTE_ADVICE)
    return table


_QUOTE_ADVICE = "Put quotes around cells that hold the separator, and close every quote."


def read_delimited(data: bytes, origin: str, how: Reading, needed: Needed | None) -> Table:
    """Read UTF-8 text."""
    for start in range(0, len(data), _SAMPLE_BYTES):  # A line that long is no row of a table.
        end = start + _SAMPLE_BYTES
        if data.find(b"\n", start, end) < 0 and data.find(b"\r", start, end) < 0:
            check_shape(1, max(data.count(mark, start, end) for mark in b",\t;|"), origin)
    lines = io.StringIO(data[:_SAMPLE_BYTES].decode(errors="ignore"), newline="").readlines()
    samples = {separator: _sample(lines, separator) for separator in ",\t;|"}
    headers = {s: find_header([row for row, _ in samples[s]], how) for s in samples}
    separator = max(headers, key=lambda s: headers[s].evidence)
    rows = samples[separator][headers[separator].row :]
    if not rows:
        raise InputError(f"{origin} can't be read as a table. {_QUOTE_ADVICE}")
    header, header_lines = rows[0]
    cells = [row for row, _ in rows[1:]]
    if not how.header:
        header = list(map(str, range(max(len(row) for row, _ in rows))))
        header_lines = 0
        widths = {len(row) for row in cells if row}
        if len(widths) == 1 and len(cells) > 2 and 0 < len(rows[0][0]) < min(widths):
            warn(f"{origin}: its first row has fewer cells than the others, and was left out.")
            header_lines = rows[0][1]
    start = len("".join(lines[:header_lines]).encode())
    width = max(map(len, [header, *cells]))
    check_shape(data.count(b"\n") + 1, width, origin)
    if needed and len(data) > _LARGE_BYTES and width == len(header):
        names = _names(header)
        wanted = {name: names.index(name) for name in needed(names)}
        if (frame := read_large(data, start, separator, width, wanted)) is not None:
            frame.index += header_lines + 1
            if len(wanted) == width:
                return Table(frame, origin, from_text=True)
            head = _cells(data, start, separator, width, MANY_ROWS).set_axis(names, axis=1)
            return Table(frame, origin, from_text=True, head=head)
    try:
        padded = not how.verbatim or f"{separator} ".encode() in data[:start]
        body = _parse(data, start, separator, width, padded=padded)
    except pd.errors.EmptyDataError:
        body = pd.DataFrame(columns=range(width))
    except ValueError as error:
        line = re.search(r"(?:line|row) (\d+)", str(error))
        place = f", near line {int(line[1]) + header_lines}" if line else ""
        raise InputError(
            f"{origin}{place}: a row doesn't fit the header. {_QUOTE_ADVICE}"
        ) from error
    body.index = pd.RangeIndex(header_lines + 1, header_lines + 1 + len(body))
    return label_columns(body, header, origin)


def _names(header: Sequence[str]) -> list[Hashable]:
    return numbered(unescape_formula(cell.strip()) for cell in header)


def _parse(data: bytes, start: int, separator: str, width: int, *, padded: bool) -> pd.DataFrame:
    try:
        return _cells(data, start, separator, width, padded=padded)
    except pd.errors.ParserError:  # Empty cells at the end of a row are no more cells.
        lines = data[start:].splitlines()
        return _cells(
            b"\n".join(line.rstrip(separator.encode()) for line in lines),
            0,
            separator,
            width,
            padded=padded,
        )


def _cells(
    data: bytes,
    start: int,
    separator: str,
    width: int,
    rows: int | None = None,
    *,
    padded: bool = True,
) -> pd.DataFrame:
    stream = io.BytesIO(data)
    stream.seek(start)
    return pd.read_csv(
        stream,
        sep=separator,
        header=None,
        names=range(width),
        nrows=rows,
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=padded,
    )


def _sample(lines: list[str], separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the line that it ends on."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for row in itertools.islice(reader, SAMPLE_ROWS):
            rows.append((row, reader.line_num))
    except csv.Error:  # An overlong cell ends the sample; pandas has no such limit.
        pass
    return rows
