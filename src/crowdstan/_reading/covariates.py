"""The columns of a table of votes that have no role, which a model's formulas may name."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crowdstan._reading.cells import BLANKS
from crowdstan._reading.numbers import read_numbers
from crowdstan._support.errors import InputError, listing
from crowdstan._support.types import Array, Series

# A wide table's further columns have it in front, so that the long table gives them no role.
OF_ITEM = "of the item: "
_TRUTHS = {"true": 1, "false": 0}


@dataclass(frozen=True, eq=False)
class Covariates:
    table: pd.DataFrame  # A row per vote.
    from_text: bool = False  # Then text that reads as numbers is numbers.

    def where(self, kept: Array) -> "Covariates":
        return replace(self, table=self.table[kept])

    def joined(self, other: "Covariates") -> "Covariates":
        parts = (own.table.loc[:, ~own.table.columns.duplicated()] for own in (self, other))
        return Covariates(pd.concat(parts), self.from_text or other.from_text)

    def only(self, names: Iterable[str]) -> "Covariates":
        """These columns, each as numbers or as a Categorical."""
        columns = {name: _typed(self._column(name), self.from_text) for name in names}
        return Covariates(pd.DataFrame(columns))

    def _column(self, name: str) -> Series:
        known = list(self.table.columns)
        if known.count(name) > 1:
            raise InputError(f"The votes have two columns called {name!r}. Rename one.")
        if name in known:
            return self.table[name].reset_index(drop=True)
        close = difflib.get_close_matches(name, known, n=1)
        raise InputError(
            f"A formula names {name!r}, but the votes' further columns are "
            f"{listing(known, 20) or 'none'}. ",
            f"Did you mean {close[0]!r}?"
            if close
            else "If the table has that column, give the table itself, as a DataFrame or a path.",
        )


def _typed(column: Series, from_text: bool) -> Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    if column.dtype.kind in "mM":
        raise InputError(f"The column {column.name!r} holds times. Turn them into numbers.")
    if column.dtype.kind not in "biuf":
        words = column.astype(str).str.strip()
        blanks = ("", *BLANKS) if from_text else ("",)
        column = column.astype(object).mask(words.str.lower().isin(blanks))
        if any(isinstance(cell, str | list | dict) for cell in column):
            column = _from_words(words.where(column.notna()), from_text)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    numbers = column.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
    whole = np.isfinite(numbers).all() and (numbers == numbers.round()).all()
    return pd.Series(numbers.astype(int) if whole and np.abs(numbers).max() < 2**53 else numbers)


def _from_words(words: Series, from_text: bool) -> Series:
    given = words.dropna()
    if from_text and given.str.lower().isin(_TRUTHS).all():
        return words.str.lower().map(_TRUTHS)
    numbers = pd.Series(read_numbers(words, f"The column {words.name!r}"))
    if not from_text or 2 * numbers.count() <= len(given):
        return words.astype("category")
    if len(others := given[numbers[given.index].isna()]):
        raise InputError(
            f"The column {words.name!r} holds numbers, but also {listing(others.unique(), 3)}. "
            "Correct those cells. For categories, read the file with pandas and pass that table."
        )
    return numbers
