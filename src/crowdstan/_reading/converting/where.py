"""Only the rows that match the user's conditions."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from crowdstan._reading.covariates import OF_ITEM
from crowdstan._reading.headers import RoleFinder
from crowdstan._reading.names import class_key
from crowdstan._reading.profile import Column
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice, listing
from crowdstan._support.types import Array


class Filter:
    """It remembers the values that it has met, since a misspelled one would lose rows unseen."""

    def __init__(self, conditions: Mapping[Hashable, list[Any]]) -> None:
        self._conditions = conditions
        self._met: dict[Hashable, dict[str, str]] = {name: {} for name in conditions}

    def kept(self, table: Table, names: Iterable[Hashable]) -> Table:
        """By the conditions on these columns."""
        rows = np.ones(len(table.frame), dtype=bool)
        for name in names:
            header: Hashable = f"{OF_ITEM}{name}"
            if header not in table.headers:
                header = RoleFinder(table.headers, table.origin, {}).named(name, "where")
            column = Column.of(table.column(header))
            self._met[name] |= dict(zip(column.keys, column.values, strict=True)) | {"": ""}
            rows &= _matches(column, self._conditions[name])
        return table if rows.all() else table.only(rows)

    def check(self) -> None:
        for name, met in self._met.items():
            absent = [value for value in self._conditions[name] if class_key(value) not in met]
            if absent and met:
                raise InputError(
                    advice("{where} asks for "),
                    f"{listing(absent)}, but the column {name!r} holds "
                    f"{listing(filter(None, met.values()), 20) or 'nothing'}.",
                )


def _matches(column: Column, wanted: list[Any]) -> Array:
    """A value matches as it is typed, or else as a class does, whatever its case."""
    texts = {str(value).strip() for value in wanted}
    keys = set(map(class_key, texts.difference(column.values)))
    pairs = zip(column.values, column.keys, strict=True)
    return np.array([*(text in texts or key in keys for text, key in pairs), "" in texts])[
        column.codes
    ]
