"""CSV and its relatives: find the separator and the header, then read every cell as typed."""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._errors import InputError
from crowdstan._files import unescape_formula
from crowdstan._votes.headers import Columns, header_score
from crowdstan._votes.table import Table

_SAMPLE_BYTES = 1 << 20
SAMPLE_ROWS = 60
_PIECE_BYTES = 1 << 17
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class Header(NamedTuple):
    row: int
    evidence: tuple[int, float, int]  # Larger is likelier: roles, regularity, width.


def find_header(rows: Sequence[Sequence[str]], columns: Columns) -> Header:
    """The row that names the most roles, or else the first row as wide as the table."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count)
    width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    regularity = round(count / widths.total(), 1) if width > 1 else 0.0
    scores = [header_score(row, columns) for row in rows]
    if max(scores, default=0) >= 2:
        return Header(scores.index(max(scores)), (max(scores), regularity, width))
    # One cell may be empty: the corner above a column of row names.
    least = min(max(filled, default=0), max(max(filled, default=0) - 1, 2))
    row = next((i for i, count in enumerate(filled) if count >= least), 0)
    return Header(row, (scores[row] if scores and width > 1 else 0, regularity, width))


def label_columns(body: pd.DataFrame, header: Sequence[str], first_row: int, origin: str) -> Table:
    """Put the header on its rows. Cells beyond it mean that a row was split wrongly."""
    names = [unescape_formula(cell.strip()) for cell in header]
    body.index = pd.RangeIndex(first_row, first_row + len(body))
    beyond = body.iloc[:, len(names) :]
    frame = body.iloc[:, : len(names)].set_axis(pd.Index(names, dtype=object), axis=1)
    table = Table(frame, origin, from_text=True)
    if beyond.shape[1]:
        overlong = (beyond.notna() & (beyond != "")).any(axis=1).to_numpy()
        table.reject(overlong, "it has more cells than the header", _QUOTE_ADVICE)
    return table


_QUOTE_ADVICE = "Put quotes around cells that hold the separator, and close every quote."


def read_delimited(data: bytes, origin: str, columns: Columns) -> Table:
    """Read UTF-8 text."""
    lines = io.StringIO(data[:_SAMPLE_BYTES].decode(errors="ignore"), newline="").readlines()
    samples = {separator: _sample(lines, separator) for separator in ",\t;|"}
    headers = {s: find_header([row for row, _ in samples[s]], columns) for s in samples}
    separator = max(headers, key=lambda s: headers[s].evidence)
    rows = samples[separator][headers[separator].row :]
    if not rows:
        raise InputError(f"{origin} can't be read as a table. {_QUOTE_ADVICE}")
    (header, header_lines), cells = rows[0], [row for row, _ in rows[1:]]
    start = len("".join(lines[:header_lines]).encode())
    width = max(map(len, [header, *cells]))
    integers = [c for c in range(width) if all(_holds_integer(row, c) for row in cells)]
    # Integers parse many times faster than text, and are as good where they print as typed.
    if len(data) < _SAMPLE_BYTES or not integers or _has_padded_numbers(data, start, separator):
        integers = []
    try:
        body = _parse_regular(data, start, separator, width, integers)
        if body is None:
            body = _parse(data, start, separator, width, integers)
    except pd.errors.EmptyDataError:
        body = pd.DataFrame(columns=range(width))
    except ValueError as error:
        line = re.search(r"(?:line|row) (\d+)", str(error))
        place = f", near line {int(line[1]) + header_lines}" if line else ""
        raise InputError(
            f"{origin}{place}: a row doesn't fit the header. {_QUOTE_ADVICE}"
        ) from error
    return label_columns(body, header, header_lines + 1, origin)


def _parse(
    data: bytes, start: int, separator: str, width: int, inferred: Sequence[int]
) -> pd.DataFrame:
    stream = io.BytesIO(data)
    stream.seek(start)
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        body = pd.read_csv(
            stream,
            sep=separator,
            header=None,
            names=range(width),
            dtype={column: object for column in range(width) if column not in inferred},
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    if any(body[column].dtype != np.int64 for column in inferred):
        return _parse(data, start, separator, width, ())
    return body


def _parse_regular(
    data: bytes, start: int, separator: str, width: int, integers: Sequence[int]
) -> pd.DataFrame | None:
    """A large file in parallel; None without pyarrow, or where any row is irregular."""
    quoted = b'"' in data
    if len(data) < _SAMPLE_BYTES or (quoted and b' "' in data):
        return None
    try:
        import pyarrow
        from pyarrow import csv as arrow_csv
    except ImportError:
        return None
    types = {str(c): "int64" if c in integers else "large_string" for c in range(width)}
    try:
        table = arrow_csv.read_csv(
            pyarrow.BufferReader(pyarrow.py_buffer(data).slice(start)),
            arrow_csv.ReadOptions(column_names=list(types)),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=types, null_values=[]),
        )
    except pyarrow.ArrowException:
        return None
    if quoted and table.num_rows != data.count(b"\n", start) + (not data.endswith(b"\n")):
        return None  # A cell spans lines, or an open quote swallowed rows.
    frame: pd.DataFrame = table.to_pandas(split_blocks=True)
    return frame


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


def _holds_integer(row: list[str], column: int) -> bool:
    return column < len(row) and _PLAIN_INTEGER.fullmatch(row[column]) is not None


def _has_padded_numbers(data: bytes, start: int, separator: str) -> bool:
    """Whether any cell might be a number such as 007, 0x7, +7 or -0."""
    if data.find(b"+", start) >= 0 or (data.find(b"-", start) >= 0 and b"-0" in data):
        return True
    text = np.frombuffer(data, dtype=np.uint8)
    for low in range(start - 1, len(text), _PIECE_BYTES):
        piece = text[low : low + _PIECE_BYTES + 2]
        before, first, second = piece[:-2], piece[1:-1], piece[2:]
        opens_cell = (before == ord(separator)) | (before <= ord('"'))  # Or a space, a line end.
        goes_on = (second >= ord("0")) & (second != ord(separator))
        if (opens_cell & (first == ord("0")) & goes_on).any():
            return True
    return False
