"""What each column holds. A table's first rows are described once, and every guess reads that."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.cells import is_empty, parsed
from crowdstan._reading.names import as_numbers, class_key, recode
from crowdstan._support.budgets import FEW_ROWS
from crowdstan._support.types import Array, Series

_EXAMPLES = 4


@dataclass(frozen=True, eq=False)
class Column:
    codes: Array  # Per row, a position in ``distinct``, or -1 for an empty cell.
    distinct: Any

    @staticmethod
    def of(cells: Series) -> "Column":
        try:
            codes, distinct = pd.factorize(cells)
        except (TypeError, NotImplementedError):  # Lists and objects can't be hashed.
            texts = [None if is_empty(cell) else str(parsed(cell)) for cell in cells]
            codes, distinct = pd.factorize(pd.Series(texts, dtype=object))
        used = ~distinct.isin([""]) if distinct.dtype.kind in "OU" else np.ones(len(distinct), bool)
        return Column(recode(codes, np.where(used, used.cumsum() - 1, -1)), distinct[used])

    @property
    def size(self) -> int:
        return len(self.distinct)

    @property
    def filled(self) -> Array:
        return self.codes >= 0

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=self.size + 1)[1:]

    @cached_property
    def values(self) -> list[str]:
        return [str(value).strip() for value in self.distinct.tolist()]

    @cached_property
    def keys(self) -> list[str]:
        """The values as classes, for which case and spacing don't count."""
        return list(map(class_key, self.values))

    @cached_property
    def numbers(self) -> Array:
        """Per value, NaN where it is no number."""
        return as_numbers(pd.Series([text.replace(",", ".") for text in self.values], dtype=object))

    @property
    def row_numbers(self) -> Array:
        return np.asarray(np.append(self.numbers, np.nan)[self.codes])

    @property
    def is_numeric(self) -> bool:
        return not np.isnan(self.numbers).any()

    @cached_property
    def first_cells(self) -> list[Any]:
        """The first distinct ones, with any list or object parsed."""
        return list(map(parsed, self.distinct[:FEW_ROWS].tolist()))

    @property
    def is_nested(self) -> bool:
        return any(isinstance(cell, list | dict) for cell in self.first_cells)

    def share(self, marked: Any) -> float:
        """Of the filled cells, those whose values are marked."""
        return float(self.counts @ np.asarray(marked, dtype=float) / max(self.counts.sum(), 1))

    def among(self, keys: Collection[str]) -> Array:
        """The rows whose values have these keys."""
        return np.array([*(key in keys for key in self.keys), False])[self.codes]

    @property
    def kind(self) -> str:
        if not self.size or self.is_nested:
            return "lists or objects" if self.size else "nothing"
        if self.is_numeric:
            return f"numbers, {self.numbers.min():.10g} to {self.numbers.max():.10g}"
        return "numbers and text" if self.share(np.isfinite(self.numbers)) > 0.5 else "text"


class Profile:
    """The columns by header. Each is described when it is first asked for."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.headers: list[Hashable] = list(frame.columns)
        self._columns: dict[Hashable, Column] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, header: Hashable) -> Column:
        if header not in self._columns:
            self._columns[header] = Column.of(self.frame.iloc[:, self.headers.index(header)])
        return self._columns[header]

    def where(self, rows: Array) -> "Profile":
        return self if rows.all() else Profile(self.frame[rows])

    def distinct(self, *headers: Hashable) -> int:
        """How many combinations of these columns' values occur."""
        codes = np.zeros(len(self), dtype=np.int64)
        for column in map(self.__getitem__, headers):
            codes = pd.factorize(codes * (column.size + 1) + column.codes)[0]
        return int(codes.max(initial=-1)) + 1

    def varies(self, header: Hashable, *within: Hashable) -> bool:
        """Whether it differs between rows that agree in the other columns."""
        return self.distinct(*within, header) > self.distinct(*within)

    def to_frame(self) -> pd.DataFrame:
        rows = []
        for header in dict.fromkeys(self.headers):
            column = self[header]
            commonest = np.argsort(-column.counts, kind="stable")[:_EXAMPLES]
            examples = ", ".join(repr(column.values[place][:20]) for place in commonest)
            rows.append((header, column.kind, column.counts.sum(), column.size, examples))
        return pd.DataFrame(rows, columns=["column", "holds", "filled", "distinct", "commonest"])
