"""A table on its way in, which knows where it came from so that errors can say so."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._errors import InputError, counted, listing, warn
from crowdstan._machine import in_threads
from crowdstan._types import Array, Index, Series
from crowdstan._votes.names import Coded, class_key, encode

_LISTS = (list, tuple, set, frozenset, dict, np.ndarray)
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

    @property
    def headers(self) -> list[Hashable]:
        return list(self.frame.columns)

    def column(self, header: Hashable) -> Series:
        if self.headers.count(header) > 1:
            raise InputError(f"{self.origin}: two columns are named {header!r}. Rename one.")
        return self.frame.iloc[:, self.headers.index(header)]

    def coded(self, header: Hashable, *, classes: bool = False) -> Coded:
        return self.coded_together([(header, classes)])[0]

    def coded_together(self, columns: Sequence[tuple[Hashable, bool]]) -> list[Coded]:
        """Several columns, each with whether it holds classes. Long ones are coded in parallel."""
        each = in_threads if len(self.frame) > _PARALLEL_ROWS else map
        found = list(each(lambda column: self._encode(*column), columns))
        for (header, classes), coded in zip(columns, found, strict=True):
            if classes:
                if lists := [code for code, name in enumerate(coded.names) if _is_list(name)]:
                    raise self._list_error(header, np.isin(coded.codes, lists))
                self._warn_of_stray_punctuation(header, coded.names)
            elif self._may_hold_rounded_ids(header):
                self._warn_of_rounded_ids(header, coded.names)
        return found

    def _encode(self, header: Hashable, classes: bool) -> Coded:
        column = self.column(header)
        try:
            return encode(column, from_text=self.from_text, classes=classes)
        except (TypeError, NotImplementedError):  # Cells that can't be hashed.
            raise self._list_error(header, np.array(list(map(_is_list, column)))) from None

    def _may_hold_rounded_ids(self, header: Hashable) -> bool:
        return self.from_text

    def _warn_of_stray_punctuation(self, header: Hashable, names: Index) -> None:
        keys = set(map(class_key, names.tolist()))
        if odd := sorted(
            key for key in keys if key != (bare := key.rstrip(".,;:")) and bare in keys
        ):
            warn(
                f"{self.origin}: in column {header!r}, {listing(odd)} differs from another class "
                "only in its punctuation, and counts as a class of its own. Correct it if it isn't."
            )

    def _warn_of_rounded_ids(self, header: Hashable, names: Index) -> None:
        if len(names) and len(odd := names[names.str.fullmatch(r"\d(\.\d+)?E\+\d+")]):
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

    def _list_error(self, header: Hashable, rows: Array) -> InputError:
        return self._error(
            rows,
            f"column {header!r} holds a list",
            "Give one value per cell. For several classes, write a yes/no row for each.",
        )


def _is_list(cell: object) -> bool:
    if isinstance(cell, str):
        return cell.strip().startswith(("['", '["')) and cell.rstrip().endswith("]")
    return isinstance(cell, _LISTS)
