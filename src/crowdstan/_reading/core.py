"""The steps that tables of votes and of pairs share, before and after their roles are found."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from crowdstan._reading.counts import are_whole, check_total
from crowdstan._reading.derived import with_derived_columns
from crowdstan._reading.reading import Columns, Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice

T = TypeVar("T")
OWNER = "labeler (the file's name)"


def with_columns(table: Table, columns: Columns, how: Reading) -> tuple[Table, dict[str, Hashable]]:
    """The table with every column that is named, and those names. The user's outrank its own."""
    columns = {**table.roles, **columns}
    table = with_derived_columns(table, replace(how, columns=columns))
    if how.labeler_per_file and not table.name:
        raise InputError(advice("{labeler_per_file} is for files.", labeler_per_file=True))
    if how.labeler_per_file or columns.get("labeler", "") is None:
        name = table.name if how.labeler_per_file else "anonymous"
        sources = table.sources and table.sources | {"labeler": "the file's name"}
        table = replace(table, frame=table.frame.assign(**{OWNER: name}), sources=sources)
        columns["labeler"] = OWNER
    return table, columns


def repeated(table: Table, header: Hashable) -> Table:
    """Each row as many times as this column says."""
    table = table.filled()
    counts = table.numbers(header)
    table.reject(~are_whole(counts), "its count isn't a whole number", "Correct it.")
    check_total(table, counts)
    return replace(table, frame=table.frame.iloc[np.repeat(range(len(counts)), counts.astype(int))])


def in_halves(join: Callable[[T, T], T], parts: Sequence[T]) -> T:
    """Joining them one by one would copy the first part once for every other."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return join(in_halves(join, parts[:half]), in_halves(join, parts[half:]))
