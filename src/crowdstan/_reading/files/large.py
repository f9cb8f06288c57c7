"""Large delimited files whose rows are all regular, read by Arrow.

Anything unusual gives None, and is left to pandas, which defines what a file means.
"""

import sys
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._support.machine import in_threads


def read_large(
    data: bytes, start: int, separator: str, width: int, wanted: Mapping[Hashable, int]
) -> pd.DataFrame | None:
    """The wanted columns, given by position, without the rows in which they are all empty."""
    import pyarrow as pa
    from pyarrow import compute, csv

    quoted = data.find(b'"', start) >= 0
    names = list(map(str, wanted.values()))
    if not wanted or (quoted and not _quotes_are_regular(data, start, separator)):
        return None
    try:
        table = csv.read_csv(
            pa.py_buffer(data)[start:],
            csv.ReadOptions(column_names=list(map(str, range(width)))),
            csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            csv.ConvertOptions(
                include_columns=names, column_types=dict.fromkeys(names, "large_string")
            ),
        )
    except pa.ArrowInvalid:
        return None
    filled = np.logical_or.reduce([compute.binary_length(c).to_numpy() > 0 for c in table.columns])
    rows = None if filled.all() else np.flatnonzero(filled)
    columns = in_threads(_typed, (table if rows is None else table.filter(filled)).columns)
    return pd.DataFrame(dict(zip(wanted, columns, strict=True)), rows, copy=False)


def _quotes_are_regular(data: bytes, start: int, separator: str) -> bool:
    """Whether each pair of quotes opens a cell, or follows another. Arrow takes any that don't."""
    text = np.frombuffer(data, np.uint8, offset=start)
    quotes = np.flatnonzero(text == ord('"'))
    opening = quotes[::2]
    before = text[opening[opening > 0] - 1]
    return len(quotes) % 2 == 0 and bool(np.isin(before, list(f'{separator}\r\n"'.encode())).all())


def release_memory() -> None:
    """Arrow keeps what reading freed, some 50 bytes a vote, and NumPy can't reuse it."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()


def _typed(text: Any) -> Any:
    """Integers, which are far quicker to code, where they print just as they were typed."""
    import pyarrow as pa
    from pyarrow import compute

    try:
        numbers = [chunk.cast(pa.int64()) for chunk in text.chunks]  # In pieces, to spare memory.
        if all(n.cast(text.type).equals(t) for n, t in zip(numbers, text.chunks, strict=True)):
            return pa.chunked_array(numbers, pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        pass
    return pd.array(compute.utf8_ltrim(text, " "), dtype=pd.StringDtype("pyarrow"))
