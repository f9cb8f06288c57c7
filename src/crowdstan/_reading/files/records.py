"""Records within JSON: find the list that holds them, and give each a row."""

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.cells import parsed
from crowdstan._reading.files.unpack import check_shape
from crowdstan._reading.headers import ITEM, LABELER, Tiers, candidates, header_score
from crowdstan._reading.table import VOID, Table
from crowdstan._support.budgets import FEW_ROWS
from crowdstan._support.errors import InputError, advice, listing

Record = dict[Hashable, Any]


def table_of(records: list[Record], origin: str) -> Table:
    keys = dict.fromkeys(itertools.chain.from_iterable(records))
    check_shape(len(records), len(keys), origin)
    columns = {
        key: np.fromiter((record.get(key, np.nan) for record in records), object, len(records))
        for key in keys
    }
    frame = pd.DataFrame(columns, pd.RangeIndex(1, len(records) + 1), dtype=object)
    return Table(frame, origin, records=records)


def lists_in(document: Record, prefix: str = "") -> Iterator[str]:
    """The path of each list of objects that lies in no other list."""
    for key, value in document.items():
        if isinstance(value, dict):
            yield from lists_in(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and all(isinstance(own, dict) for own in value):
            yield f"{prefix}{key}"


def only_list(table: Table, paths: list[str]) -> Table:
    def roles_in(path: str) -> int:
        return header_score(list(map(str, unnested(table, path).headers)), {})

    if len(paths) > 1:
        raise InputError(
            f"{table.origin} holds several lists of records: {listing(paths, 20)}. ",
            advice("Name the one to read with {records}.", records=max(paths, key=roles_in)),
        )
    return unnested(table, paths[0])


def unnested(table: Table, path: str) -> Table:
    """A row for each object at this path, with the fields of the records that it lies in."""
    rows = table.frame.loc[:, ~table.frame.columns.duplicated()].to_dict("records")
    # A document's own fields, such as the name of its task, would be taken for roles.
    is_document = len(rows) == 1 and table.records is not None
    found = [own for row in rows for own in _at(row, path.split("."), {} if is_document else row)]
    if not found:
        paths = dict.fromkeys(own for row in rows[:FEW_ROWS] for own in lists_in(row))
        raise InputError(
            f"{table.origin} has no records at {path!r}. ",
            advice("Keys are joined by dots in {records}"),
            f", and its lists are {listing(paths, 20) or 'none'}.",
        )
    whole = ".".join(filter(None, [table.settled.get("records"), path]))
    inner = table_of(found, table.origin)
    return replace(table, frame=inner.frame, records=found, from_text=False).having(records=whole)


def with_nested_replies(table: Table, replies: Tiers) -> Table:
    """Where rows have no reply, but one field holds objects that do, each of those is a vote."""
    if candidates(table.headers, replies):
        return table
    fields = [
        str(header)
        for header in table.headers
        if any(
            candidates(own, replies)
            for c in table.profile[header].first_cells
            for own in _objects(c)
        )
    ]
    return only_list(table, fields) if fields else table


def names_as_roles(table: Table) -> dict[str, Hashable]:
    """The name of a nested record is its labeler, and that of the record around it its item."""
    names = [h for h in table.headers if h == "name" or str(h).endswith(".name")]
    roles: dict[str, Hashable] = {}
    if table.records and names and not candidates(table.headers, ITEM):
        roles["item"] = names.pop(0)
    if table.records and names and not candidates(table.headers, LABELER):
        roles["labeler"] = names[-1]
    return roles


def _at(record: Record, steps: list[str], around: Record) -> Iterator[Record]:
    """An inner field whose name is taken is called by its list too, as in ``metrics.name``."""
    step, *rest = steps
    value = parsed(record.get(step))
    around = {key: own for key, own in around.items() if key != step}
    if rest and isinstance(value, dict):
        yield from _at(value, rest, around)
        return
    listed = _objects(value)
    for inner in listed:
        fields = around | {f"{step}.{k}" if k in around else k: own for k, own in inner.items()}
        if rest:
            yield from _at(inner, rest, fields)
        elif not (step == "componentResults" and _is_summary(inner, listed)):
            yield fields | ({VOID: "the grader failed"} if _has_failed(inner) else {})


def _is_summary(record: Record, listed: list[Record]) -> bool:
    """promptfoo lists the result of a set of checks, without an assertion, before its members."""
    return not record.get("assertion") and any(own.get("assertion") for own in listed)


def _has_failed(record: Record) -> bool:
    """promptfoo writes a grader's own error as a failed check, and marks it so."""
    return isinstance(about := record.get("metadata"), dict) and about.get("graderError") is True


def _objects(value: Any) -> list[Record]:
    """Those in a list, or those under keys, which then name them."""
    if isinstance(value, dict) and all(isinstance(own, dict) for own in value.values()):
        return [{"name": key} | own for key, own in value.items()]
    return [own for own in value if isinstance(own, dict)] if isinstance(value, list) else []
