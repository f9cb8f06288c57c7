"""A row per item that holds all of its votes, as Argilla and most published sets have them.

The votes are a list of objects, a list beside one of labelers, or a list alone.
"""

import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from crowdstan._reading.anonymous import ANYONE, variance_ratio
from crowdstan._reading.cells import is_empty, parsed
from crowdstan._reading.headers import (
    ITEM,
    LABELER,
    RESPONSE,
    RoleFinder,
    Tiers,
    candidates,
    is_id,
    normal,
)
from crowdstan._reading.platforms.export import Export, numbered_rows
from crowdstan._reading.reading import Columns, Reading
from crowdstan._reading.table import Table
from crowdstan._support.budgets import FEW_ROWS
from crowdstan._support.errors import InputError, advice

_USERS = (
    " ".join(LABELER),
    "labelers labellers workers annotators raters users judges coders annotatorids workerids "
    "userids raterids",
)
_PLURALS = ("labels", "ratings", "answers", "responses", "votes", "annotations", "judgments")
_VALUES = (*RESPONSE, f"values {' '.join(_PLURALS)}")
_LEAST_ROWS = 5  # That show lists to be counts.
Response = tuple[str, Any, Any, Any]  # The question, the user, the value and the status.


def detect(table: Table, how: Reading) -> bool:
    if "labeler" in how.columns:
        named = [h for h in table.headers if normal(h) == normal(how.columns["labeler"])]
        if any(_is_plain(table, header) for header in named):
            return False
    # A row that names its own labeler and label is one vote, whatever lists stand beside them.
    elif _has_ids(table, LABELER[:1]) and _has_plain(table, RESPONSE):
        return False
    return _names_labelers(table, how) or bool(_anonymous(table, how))


def convert(table: Table, how: Reading) -> Table:
    anonymous = [] if _names_labelers(table, how) else _anonymous(table, how)
    named = how.columns.get("item")
    item = RoleFinder(table.headers, table.origin, {}).named(named) if named else _item(table)
    export = Export(
        table,
        how,
        item="the row" if item is None else item,
        labeler=ANYONE if anonymous else how.columns.get("labeler") or "users",
    )
    for number, row in numbered_rows(table):
        name = number if item is None else row.get(item)
        try:
            found = list(_alone(row, anonymous) if anonymous else _responses(row, how.columns))
        except ValueError:
            raise InputError(
                f"{table.origin}, row {number}: its lists of labelers and of labels differ in "
                "length. Give an entry in each for every vote."
            ) from None
        for question, user, value, status in found:
            if status in (None, "submitted"):
                export.add_label(question, number, name, user, parsed(value))
            else:
                export.dropped["not submitted"] += 1
    return export.finish(export.choose(how.question), from_text=False)


def _item(table: Table) -> Hashable:
    """Argilla has a column for the user's own ids, even where there are none."""
    headers = [h for h in table.headers if table.profile[h].size]
    ids = [h for h in headers if is_id(h) and not candidates([h], _USERS)]
    found = candidates(headers, (ITEM[0], ITEM[2], "external", ITEM[1])) or ids[: len(ids) == 1]
    return next(iter(found), None)


def _is_plain(table: Table, header: Hashable) -> bool:
    cells = table.frame.iloc[:FEW_ROWS, table.headers.index(header)]
    return any(not is_empty(c) and not isinstance(parsed(c), list | dict) for c in cells)


def _has_plain(table: Table, tiers: Tiers) -> bool:
    return any(_is_plain(table, header) for header in candidates(table.headers, tiers))


def _has_ids(table: Table, tiers: Tiers) -> bool:
    """A tuple can be a name, though elsewhere it is a list."""
    cells = (table.column(h).iloc[:FEW_ROWS] for h in candidates(table.headers, tiers))
    tuples = any(isinstance(cell, tuple) for column in cells for cell in column)
    return tuples or _has_plain(table, tiers)


def _sample(table: Table) -> list[dict[Hashable, Any]]:
    """The first rows that fill each nested column, since many may have no response yet."""
    rows: set[int] = set()
    for position, header in enumerate(table.headers):
        if not _is_plain(table, header):
            column = table.frame.iloc[:, position].reset_index(drop=True).dropna()
            cells = zip(column.index, column, strict=True)
            filled = (row for row, cell in cells if _is_filled(parsed(cell)))
            rows.update(itertools.islice(filled, FEW_ROWS))
    return [row for _, row in numbered_rows(Table(table.frame.iloc[sorted(rows)], ""))]


def _is_filled(cell: Any) -> bool:
    if isinstance(cell, dict):
        return any(_is_filled(parsed(value)) for value in cell.values())
    return bool(cell) if isinstance(cell, list) else not is_empty(cell)


def _names_labelers(table: Table, how: Reading) -> bool:
    try:
        return any(any(_responses(row, how.columns)) for row in _sample(table))
    except ValueError:  # Lists of different lengths, whose row is named when it is read.
        return True


def _anonymous(table: Table, how: Reading) -> list[Hashable]:
    """The columns that list votes alone. A list in which no label recurs may be of tags."""
    if how.tags or how.labeler_per_file or _has_ids(table, LABELER[:1]):
        return []
    if "label" in how.columns:
        named = [h for h in table.headers if normal(h) == normal(how.columns["label"])]
    elif _has_plain(table, LABELER) and _has_plain(table, RESPONSE):
        return []
    else:
        named = [h for h in table.headers if normal(h).endswith((*_PLURALS, "label"))]
    found = []
    rows = _sample(table) if named else []
    for header in named:
        lists = [own for row in rows if isinstance(own := parsed(row.get(header)), list)]
        if any(isinstance(value, list | dict) for own in lists for value in own):
            continue
        if any(len(set(own)) < len(own) or how.format == "lists" for own in lists):
            _refuse_counts(table, header, lists, how)
            found.append(header)
    return found


def _refuse_counts(table: Table, header: Hashable, lists: list[list[Any]], how: Reading) -> None:
    numeric = all(isinstance(value, int) for own in lists for value in own)
    regular = len(lists) >= _LEAST_ROWS and len(set(map(len, lists))) == 1
    if numeric and regular and how.format != "lists" and variance_ratio(np.array(lists)) == 0:
        raise InputError(
            f"{table.origin}: the lists in {header!r} all have one total, as counts of votes do. ",
            advice("Give each class a column, and pass {format}.", format="counts"),
        )


def _alone(row: dict[Hashable, Any], headers: list[Hashable]) -> Iterator[Response]:
    for header in headers:
        values = parsed(row.get(header, []))
        for value in values if isinstance(values, list) else [values]:
            yield str(header), ANYONE, value, None


def _responses(
    fields: dict[Hashable, Any], columns: Columns, prefix: str = ""
) -> Iterator[Response]:
    fields = {str(name): parsed(value) for name, value in fields.items()}
    lists = {str(name): value for name, value in fields.items() if isinstance(value, list)}
    users = (normal(columns["labeler"]),) if columns.get("labeler") else _USERS
    values = (normal(columns["label"]),) if columns.get("label") else _VALUES
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _responses(value, columns, "" if name == "responses" else f"{name}.")
    for name, entries in lists.items():
        if (beside := lists.get(f"{name}.users")) is not None:
            statuses = lists.get(f"{name}.status") or [None] * len(beside)
            for response in zip(beside, entries, statuses, strict=True):
                yield name.removesuffix(".responses"), *response
        for own in entries:
            if isinstance(own, dict) and (user := candidates(own, users)):
                for key in candidates(own, values):
                    question = name if key == "value" else f"{name}.{key}"
                    yield question, own[user[0]], own[key], own.get("status")
    for key in candidates(lists, users)[:1]:
        names = lists.pop(str(key))
        if not any(isinstance(name, dict) for name in names):
            alike = [name for name in lists if len(lists[name]) == len(names)]
            for other in candidates(lists, values) or ([] if columns.get("label") else alike):
                for pair in zip(names, lists[str(other)], strict=True):
                    yield f"{prefix}{other}", *pair, None
