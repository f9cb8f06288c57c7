"""Columns that the user names but the table lacks: the file's name, several joined, or a path."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.cells import is_empty, parsed
from crowdstan._reading.headers import RoleFinder, normal
from crowdstan._reading.reading import JOIN, LOG
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, Option, listing

_BETWEEN_PARTS = " | "
_POSITION = re.compile(r"-?[0-9]+")


def with_derived_columns(table: Table, names: Iterable[Hashable]) -> Table:
    for name in names:
        if isinstance(name, str) and not has_column(table, name):
            table = _with_joined(table, name) if JOIN in name else _with_one(table, name)
    return table


def first_path(header: Hashable, cell: Any) -> str | None:
    """An example of a path into this cell, or None where it isn't nested."""
    steps = [str(header)]
    while isinstance(cell := parsed(cell), list | dict) and cell:
        step = 0 if isinstance(cell, list) else next(iter(cell))
        steps.append(str(step))
        cell = cell[step]
    return ".".join(steps) if len(steps) > 1 else None


def has_column(table: Table, name: Hashable) -> bool:
    return any(normal(header) == normal(name) for header in table.headers)


def _with_one(table: Table, name: str) -> Table:
    return (
        table.with_column(LOG, table.name)
        if name == LOG and table.name
        else _with_path(table, name)
    )


def _with_joined(table: Table, name: str) -> Table:
    parts = []
    for part in map(str.strip, name.split(JOIN)):
        own = table if has_column(table, part) else _with_one(table, part)
        coded = own.coded(RoleFinder(own.headers, own.origin, {}).named(part))
        parts.append(pd.Series([*map(str, coded.names), ""], dtype=object).to_numpy()[coded.codes])
    joined = [_BETWEEN_PARTS.join(row) if any(row) else "" for row in zip(*parts, strict=True)]
    return table.with_column(name, np.array(joined, dtype=object))


def _with_path(table: Table, path: str) -> Table:
    """A path that starts with no column is left for whoever looks the name up."""
    starts = [h for h in table.headers if path.startswith(f"{h}.")]
    if not starts:
        return table
    header = max(starts, key=lambda h: len(str(h)))
    steps = path.removeprefix(f"{header}.").split(".")
    cells = table.column(header)
    values = pd.Series([_followed(cell, steps) for cell in cells], dtype=object)
    if values.isna().all():
        examples = filter(None, (first_path(header, cell) for cell in cells))
        raise InputError(
            f"{table.origin}: ",
            Option("columns"),
            f" names the path {path!r}, at which no row has a value. Keys and positions from 0 "
            f"are joined by dots, as in {listing([next(examples, f'{header}.0.key')])}.",
        )
    if table.from_text:
        values = values.map(lambda value: "" if is_empty(value) else str(value))
    return table.with_column(path, values.to_numpy(dtype=object))


def _followed(cell: Any, steps: list[str]) -> Any:
    for step in steps:
        cell = parsed(cell)
        if isinstance(cell, dict):
            cell = cell.get(step)
        elif isinstance(cell, list) and _POSITION.fullmatch(step):
            cell = cell[int(step)] if -len(cell) <= int(step) < len(cell) else None
        else:
            return None
    return cell
