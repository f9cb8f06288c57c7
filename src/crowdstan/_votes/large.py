"""Large delimited files whose rows are all regular, read without a Python string per cell.

Anything unusual gives None, and is left to pandas, which defines what a file means.
"""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._machine import in_threads
from crowdstan._types import Array, Index
from crowdstan._votes import words
from crowdstan._votes.names import Coded, recode, reorder, tidy_distinct
from crowdstan._votes.table import Table

_BLOCK_BYTES = 1 << 20
_LINE_END, _RETURN, _QUOTE = b'\n\r"'


class _Block(NamedTuple):
    filled: Array  # Which of its lines hold anything.
    columns: list[Array]  # Integers or words, for those lines.


@dataclass(frozen=True)
class LargeTable(Table):
    """A column holds positions in its ``distinct`` words or, without any, integers as typed."""

    distinct: Mapping[Hashable, Array] = field(default_factory=dict)

    def _encode(self, header: Hashable, classes: bool) -> Coded:
        if header not in self.distinct:
            return super()._encode(header, classes)
        codes, distinct = self.column(header).to_numpy(), self.distinct[header]
        if classes or (order := _plain_id_order(distinct)) is None:
            text = [cell.decode().lstrip(" ") for cell in words.as_bytes(distinct).tolist()]
            same, spellings = pd.factorize(np.array(text, dtype=object))
            return tidy_distinct(
                recode(codes, same), list(spellings), from_text=True, classes=classes
            )
        return Coded(reorder(codes, order), _ascii_index(distinct.take(order, axis=0)))

    def _may_hold_rounded_ids(self, header: Hashable) -> bool:
        return header in self.distinct and b"+" in self.distinct[header].tobytes()


def read_large(
    data: bytes, start: int, separator: str, width: int, wanted: Mapping[Hashable, int]
) -> tuple[pd.DataFrame, dict[Hashable, Array]] | None:
    """The frame and distinct words of a :class:`LargeTable`. ``wanted`` gives column positions."""
    end = len(data) - len(tail := data[-100:]) + len(tail.rstrip(b"\r\n"))
    if not wanted or start >= end:
        return None
    cuts = {data.find(b"\n", at, end) + 1 or end for at in range(start, end, _BLOCK_BYTES)[1:]}
    quoted, returns = (data.find(mark, start) >= 0 for mark in (_QUOTE, _RETURN))

    def pack_block(span: tuple[int, int]) -> _Block | None:
        size = span[1] - span[0] + (span[1] == end and data[end - 1] != _LINE_END)
        text = np.full(size + words.MOST_BYTES, _LINE_END, dtype=np.uint8)
        text[: span[1] - span[0]] = np.frombuffer(data, np.uint8)[slice(*span)]
        edges = _cell_edges(text[:size], ord(separator), width, quoted, returns)
        if edges is None:
            return None
        cells = []
        for column in wanted.values():
            starts, ends = edges[column:-1:width] + 1, edges[column + 1 :: width]
            if returns:
                ends = ends - (text[ends - 1] == _RETURN)
            if quoted:
                wrapped = (text[starts] == _QUOTE) & (text[ends - 1] == _QUOTE)
                starts, ends = starts + wrapped, ends - wrapped
            cells.append((starts, ends - starts))
        return _packed(text, cells)

    blocks = []
    for block in in_threads(pack_block, itertools.pairwise(sorted({start, end, *cuts}))):
        if block is None:
            return None
        blocks.append(block)
    parts = zip(*(block.columns for block in blocks if block.columns), strict=True)
    found = dict(zip(wanted, in_threads(_joined, parts), strict=False))
    distinct = {header: cells for header, (_, cells) in found.items() if cells is not None}
    if not found or (quoted and any(b'"' in cells.tobytes() for cells in distinct.values())):
        return None
    filled = np.concatenate([block.filled for block in blocks])
    rows = None if filled.all() else np.flatnonzero(filled)
    return pd.DataFrame({h: column for h, (column, _) in found.items()}, rows, copy=False), distinct


def _packed(text: Array, cells: list[tuple[Array, Array]]) -> _Block | None:
    """``cells`` holds each column's starts and lengths."""
    filled = np.logical_or.reduce([lengths > 0 for _, lengths in cells])
    if not filled.all():
        cells = [(starts[filled], lengths[filled]) for starts, lengths in cells if filled.any()]
    columns = []
    for starts, lengths in cells:
        if lengths.max() > words.MOST_BYTES:
            return None
        packed = words.pack(text, starts, lengths)
        values = words.as_integers(packed, lengths)
        columns.append(packed if values is None else values)
    return _Block(filled, columns)


def _joined(blocks: Sequence[Array]) -> tuple[Array, Array | None]:
    """A column of integers; or of codes, with the distinct words."""
    if all(block.ndim == 1 for block in blocks):
        return np.concatenate(blocks), None
    return words.factorize(
        words.stack([b if b.ndim > 1 else words.from_integers(b) for b in blocks])
    )


def _cell_edges(
    text: Array, separator: int, width: int, quoted: bool, returns: bool
) -> Array | None:
    """-1, then where each cell ends; None unless every row has ``width`` cells."""
    is_edge = text == _LINE_END
    rows = np.count_nonzero(is_edge)
    if returns and ((text[:-1] == _RETURN) & ~is_edge[1:]).any():
        return None
    is_edge |= text == separator
    if quoted:
        is_quote = text == _QUOTE
        inside = np.logical_xor.accumulate(is_quote)
        if (is_quote & inside)[1:].any(where=~(is_edge | is_quote)[:-1]):
            return None  # A quote in the middle of a cell.
        is_edge &= ~inside
    ends = np.flatnonzero(is_edge)
    if len(ends) < rows * width:  # An empty line counts as a row of empty cells.
        before = ends - 1 - (text[ends - 1] == _RETURN)  # At the start, this is the last line end.
        empty = (text[ends] == _LINE_END) & (text[before] == _LINE_END)
        ends = np.repeat(ends, np.where(empty, width, 1))
    if len(ends) != rows * width or (text[ends[width - 1 :: width]] != _LINE_END).any():
        return None
    return np.append(-1, ends)


def _plain_id_order(distinct: Array) -> Array | None:
    """The order of ids that need no tidying, as ``sort_keys`` has it. None for other ids."""
    letters, text = distinct.view(np.uint8), words.as_bytes(distinct)
    lengths = np.strings.str_len(text)
    first, last = letters[:, 0], letters[np.arange(len(letters)), lengths - 1]
    if letters.max() > ord("~") or min(first.min(), last.min()) <= ord(" ") or ord("'") in first:
        return None
    if letters.max() > ord("9"):  # So not all are numbers.
        return words.text_order(distinct)
    if not np.strings.isdigit(text).all() or (np.ptp(lengths) and ord("0") in first[lengths > 1]):
        return None
    order = words.text_order(distinct)
    return order[np.argsort(lengths.astype(np.uint8)[order], kind="stable")]


def _ascii_index(distinct: Array) -> Index:
    text, dtype = words.as_bytes(distinct), pd.Index([""]).dtype
    if getattr(dtype, "storage", None) == "pyarrow":  # Several times faster than Python's str.
        import pyarrow

        return pd.Index(pd.array(pyarrow.array(text).cast(pyarrow.large_string()), dtype=dtype))
    return pd.Index(b"\n".join(text.tolist()).decode().split("\n"), dtype=dtype)
