"""A table on its way in, which knows where it came from so that errors can say so."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.cells import holds_several, is_empty, parsed
from crowdstan._reading.names import Coded, class_key, encode
from crowdstan._reading.numbers import read_numbers
from crowdstan._reading.profile import Profile
from crowdstan._support.budgets import MANY_ROWS
from crowdstan._support.errors import InputError, Message, advice, counted, listing, warn
from crowdstan._support.limits import MAX_CLASSES
from crowdstan._support.machine import in_threads
from crowdstan._support.types import Array, Index, Series

VOID = "why it is no vote"  # A column in which a log marks the rows whose answers don't count.
MOST_SPELLINGS = 4 * MAX_CLASSES  # Of classes. Some may yet merge, but more are refused.
_PARALLEL_ROWS = 200_000  # With fewer, starting threads takes longer than it saves.


@dataclass(frozen=True)
class Table:
    """Rows under a header. The frame's index holds the row names that messages use."""

    frame: pd.DataFrame
    origin: str
    from_text: bool = False
    records: list[Any] | None = None  # The objects of a JSON file.
    gold: pd.DataFrame | None = None  # A platform's own gold marks: item, label.
    dropped: dict[str, int] = field(default_factory=dict)  # Rows that are no votes, by reason.
    name: str = ""  # Of its file or sheet, which may be its labeler's or its system's.
    place: tuple[str, ...] = ()  # The parts of its path.
    apart: frozenset[str] = frozenset()  # See Reading.
    head: pd.DataFrame | None = None  # A large file's first rows, with the columns left unread.
    sources: dict[str, str] = field(default_factory=dict)  # Where each role came from, in words.
    roles: Mapping[str, Hashable] = field(default_factory=dict)  # As its format has them.
    sided: bool = True  # Whether pairs were shown in the order of their columns.
    classes: Index | None = None  # Those that the source itself lists,
    items: Index | None = None  # and likewise its items, which may have no votes.
    values: dict[str, float] | None = None  # See Votes.
    settled: Mapping[str, Any] = field(default_factory=dict)  # Options that reading it has fixed.

    @property
    def headers(self) -> list[Hashable]:
        return list(self.frame.columns)

    def having(self, **settled: Any) -> "Table":
        return replace(self, settled={**self.settled, **settled})

    def filled(self) -> "Table":
        """Without its empty rows, and with "" in every empty cell."""
        cells = self.frame.astype(object)
        cells = cells.where(cells.notna(), "")
        kept = ~cells.map(is_empty).all(axis=1) if len(cells.columns) else cells.index[:0]
        return replace(self, frame=cells.loc[kept])

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.frame.iloc[:MANY_ROWS] if self.head is None else self.head)

    def column(self, header: Hashable) -> Series:
        return self.frame.iloc[:, self.headers.index(header)]

    def with_column(self, header: Hashable, values: Any) -> "Table":
        frame = self.frame.copy(deep=False)
        frame[header] = values
        return replace(self, frame=frame)

    def only(self, rows: Array) -> "Table":
        return replace(self, frame=self.frame[rows], head=None)

    def numbers(self, header: Hashable) -> Array:
        return read_numbers(self.column(header), f"{self.origin}, column {header!r}")

    def coded(self, header: Hashable, *, classes: bool = False) -> Coded:
        return self.coded_together([(header, classes)])[0]

    def coded_together(self, columns: Sequence[tuple[Hashable, bool]]) -> list[Coded]:
        """Several columns, each with whether it holds classes. Long ones are coded in parallel."""
        each = in_threads if len(self.frame) > _PARALLEL_ROWS else map
        new = [column for column in dict.fromkeys(columns) if column not in self._coded]
        found = list(each(lambda column: self._encode(*column), new))
        for (header, classes), coded in zip(new, found, strict=True):
            self._coded[header, classes] = coded
            if classes:
                self.warn_of_stray_punctuation(header, coded.names)
            elif self.from_text:
                self._warn_of_rounded_ids(header, coded.names)
        return [self._coded[column] for column in columns]

    @cached_property
    def _coded(self) -> dict[tuple[Hashable, bool], Coded]:
        return {}

    def _encode(self, header: Hashable, classes: bool) -> Coded:
        column = self.column(header)
        code = partial(encode, from_text=self.from_text, classes=classes, apart=self.apart)
        try:
            coded = code(column)
            if not classes or not any(map(holds_several, coded.names[:MOST_SPELLINGS])):
                return coded
        except (TypeError, NotImplementedError):  # Cells that can't be hashed.
            pass
        # A list of one class is that class, and an empty one is no vote.
        cells = [parsed(cell) if holds_several(cell) else cell for cell in column]
        cells = [
            next(iter(c), None) if classes and isinstance(c, list) and len(c) < 2 else c
            for c in cells
        ]
        if (several := np.array([isinstance(cell, list | dict) for cell in cells])).any():
            raise self._list_error(header, several, cells[int(several.argmax())])
        return encode(pd.Series(cells, dtype=object), classes=classes, apart=self.apart)

    def warn_of_stray_punctuation(self, header: Hashable, names: Index) -> None:
        keys = set(map(class_key, names.tolist()))
        if odd := sorted(
            key for key in keys if key != (bare := key.rstrip(".,;:")) and bare in keys
        ):
            warn(
                f"{self.origin}: in column {header!r}, {listing(odd)} differs from another class "
                "only in its punctuation, and counts as a class of its own. Correct it if it isn't."
            )

    def _warn_of_rounded_ids(self, header: Hashable, names: Index) -> None:
        if len(names) and len(odd := names[names.astype(str).str.fullmatch(r"\d(\.\d+)?E\+\d+")]):
            warn(
                f"{self.origin}: column {header!r} holds {listing(odd, 2)}. A spreadsheet may have "
                "rounded long ids, merging different ones. Export the column as text."
            )

    def reject(self, rows: Array, problem: str, fix: str) -> None:
        """Raise for the marked rows, if there are any."""
        if rows.any():
            raise self._error(rows, problem, fix)

    def _error(self, rows: Array, problem: str, fix: str) -> InputError:
        others = int(rows.sum()) - 1
        more = f" (and {counted(others, 'other row')})" if others > 0 else ""
        row = self.frame.index[int(rows.argmax())]
        return InputError(f"{self.origin}, row {row}{more}: {problem}. ", fix)

    def _list_error(self, header: Hashable, rows: Array, cell: Any) -> InputError:
        fix = Message(
            "Give one value per cell, or name another column with ",
            advice(
                "{columns}. ",
            ),
            advice("If an item can have several tags, use MultiLabelModel, or {tags}.", tags=True)
            if isinstance(cell, list)
            else "",
        )
        what = "a list" if isinstance(cell, list) else "JSON"
        return self._error(
            rows, f"{self.sources.get(str(header), f'column {header!r}')} holds {what}", fix
        )
