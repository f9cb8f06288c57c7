"""Tables of other shapes to a row per vote. The options name every column that takes part."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.anonymous import ANYONE
from crowdstan._reading.cells import is_empty
from crowdstan._reading.converting.derived import has_column
from crowdstan._reading.covariates import OF_ITEM
from crowdstan._reading.headers import ABOUT, RoleFinder
from crowdstan._reading.names import as_numbers
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import VOID, Table
from crowdstan._support.errors import InputError, listing
from crowdstan._support.limits import MAX_COUNTED_VOTES
from crowdstan._support.types import Array

_OF_THE_ROW = ("question", "count", "time", *ABOUT)


def from_wide(table: Table, how: Reading) -> Table:
    """With a question column, the cells are yes/no answers."""
    labelers = how.labelers or []
    taken = (*how.columns.values(), *labelers, "")
    extra = {f"{OF_ITEM}{header}": header for header in table.headers if header not in taken}
    return _lengthened(table, how, ("item", "labeler"), labelers, extra)


def from_rows_of_labelers(table: Table, how: Reading) -> Table:
    return _lengthened(table, how, ("labeler", "item"), how.items or [], {})


def from_counts(table: Table, how: Reading) -> Table:
    """A row for each vote that is counted. ``how.labelers`` are the classes' columns."""
    classes = how.labelers or []
    item = how.columns["item"]
    table = table.filled()
    counts = whole_counts(table, classes, "votes", "remove any other column but the item's")
    cells = np.repeat(np.arange(counts.size), counts.ravel())
    row, column = np.divmod(cells, len(classes))
    names = table.frame.index if item is None else table.column(item)
    votes = {"item": names.to_numpy()[row], "labeler": ANYONE}
    votes["label"] = pd.Index(classes, dtype=object).to_numpy()[column]
    votes |= {name: table.column(h).array[row] for name, h in _conditions(table, how).items()}
    sources = {"item": _place(item), "label": f"the counts under {listing(classes)}"}
    return replace(table, frame=pd.DataFrame(votes, table.frame.index[row]), sources=sources)


def whole_counts(table: Table, headers: list[Hashable], what: str, fix: str) -> Array:
    """As (row, column). An empty cell counts as 0."""
    columns = (table.column(header) for header in headers)
    counts = np.stack([as_numbers(column.where(column != "", "0")) for column in columns], axis=1)
    whole = _are_whole(counts)
    table.reject(
        np.asarray(~whole.all(axis=1)),
        f"{listing(np.array(headers, dtype=object)[~whole.all(axis=0)])} holds no count of {what}",
        f"Give whole numbers, and {fix}.",
    )
    _check_total(table, counts)
    return counts.astype(int)


def repeated(table: Table, header: Hashable) -> Table:
    """Each row as many times as this column says."""
    table = table.filled()
    counts = table.numbers(header)
    table.reject(~_are_whole(counts), "its count isn't a whole number", "Correct it.")
    _check_total(table, counts)
    return replace(table, frame=table.frame.iloc[np.repeat(range(len(counts)), counts.astype(int))])


def with_counted_items(table: Table, item: Hashable, count: Hashable) -> Table:
    """Each row stands for so many items, which are named ``item#1``, ``item#2`` and so on."""
    table = replace(table.filled(), head=None)
    counts = pd.Series(table.numbers(count))
    items = table.column(item).astype(str).to_numpy()
    differs = counts.groupby(items).transform("nunique").to_numpy() > 1
    table.reject(differs, "its item has two counts", "A count is of items that got the same votes.")
    table = repeated(table, count)
    copy = table.frame.groupby(np.repeat(counts.index, counts.astype(int))).cumcount() + 1
    return table.with_column(item, table.column(item).astype(str) + "#" + copy.astype(str))


def without_void(table: Table, replies: list[Hashable]) -> Table:
    """The rows that a log marks lose their answers, and so their items count as missing."""
    if VOID not in table.headers:
        return table
    void = table.column(VOID).notna().to_numpy()
    for header in replies:
        table = table.with_column(header, table.column(header).astype(object).mask(void))
    return table


def _lengthened(
    table: Table,
    how: Reading,
    roles: tuple[str, str],
    headers: list[Hashable],
    extra: dict[str, Hashable],
) -> Table:
    """A row per filled cell. Without a column of names, the rows are numbered from 1."""
    row_role, column_role = roles
    named = how.columns[row_role]
    extra = extra | _conditions(table, how)
    extra |= {role: h for role in _OF_THE_ROW if (h := how.columns.get(role)) is not None}
    frame = table.frame
    cells = np.stack([table.column(header).to_numpy(dtype=object) for header in headers], axis=1)
    cells[pd.isna(cells)] = ""
    filled = ~np.frompyfunc(is_empty, 1, 1)(cells).astype(bool) if table.records else cells != ""
    names = pd.Index(headers, dtype=object)
    if table.from_text and len(headers) > 1 and np.isnan(as_numbers(names)).any():
        filled[(cells == names.to_numpy()).all(axis=1)] = False  # The header of a joined file.
    row, column = np.nonzero(filled)
    ids = frame.index.to_numpy() if named is None else table.column(named).to_numpy()
    if named is None and table.from_text:
        ids = filled.any(axis=1).cumsum().astype(str)
    long: dict[str, Any] = {row_role: ids[row], column_role: names.to_numpy()[column]}
    long["answer" if "question" in extra else "label"] = cells[row, column]
    long |= {name: table.column(header).array[row] for name, header in extra.items()}
    return replace(
        table,
        frame=pd.DataFrame(long, index=frame.index[row]),
        sources={row_role: _place(named), column_role: f"the columns {listing(headers)}"},
        roles={role: role for role in ("count", *ABOUT) if role in extra},
    )


def _conditions(table: Table, how: Reading) -> dict[str, Hashable]:
    """The columns that ``where`` names come along."""
    finder = RoleFinder(table.headers, table.origin, {})
    return {f"{OF_ITEM}{n}": finder.named(n, "where") for n in how.where if has_column(table, n)}


def _place(header: Hashable) -> str:
    return "the row" if header is None else f"column {header!r}"


def _are_whole(counts: Array) -> Array:
    return np.asarray(np.isfinite(counts) & (counts >= 0) & (counts == counts.round()))


def _check_total(table: Table, counts: Array) -> None:
    if counts.sum() > MAX_COUNTED_VOTES:
        raise InputError(
            f"{table.origin}: the counts make over {MAX_COUNTED_VOTES:,} votes, which is the limit."
        )
