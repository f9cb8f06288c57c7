"""Cells to times."""

import warnings

import numpy as np
import pandas as pd

from crowdstan._reading.names import as_numbers
from crowdstan._reading.numbers import NEARLY_ALL
from crowdstan._support.budgets import FEW_ROWS
from crowdstan._support.types import Array, Series

_YEARS = np.array(["1990", "2100"], dtype="datetime64[s]")  # Other numbers are durations or ids.
_PER_SECOND = (1, 1e3, 1e6, 1e9)
_DAY = 86_400
_SPREADSHEET_1970 = 25_569  # A spreadsheet counts days from the end of 1899.
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(\d\d?)[./-](\d\d?)[./-](?=\d\d)"
_YEAR = r"\d{4}|\d[./-]\w+[./-]\d\d"


def as_times(column: Series) -> Array:
    """In UTC, where a zone is given. All are NaT unless nearly all can be read, in one way."""
    if column.dtype.kind == "M":
        return _in_utc(column)
    nothing = np.full(len(column), np.datetime64("NaT", "ns"))
    codes, distinct = pd.factorize(column.astype("string").str.strip().replace("", None))
    text = pd.Series(distinct, dtype=object)
    if not len(text):
        return nothing
    if np.isfinite(as_numbers(text.iloc[:FEW_ROWS])).mean() >= NEARLY_ALL:
        times = _since_1970(as_numbers(text))
    elif (day_first := _day_first(text)) is None:
        return nothing
    else:
        times = _in_utc(_unambiguous(text, day_first))
    times = np.append(times, nothing[0])[codes]
    return times if (~np.isnat(times)).sum() >= NEARLY_ALL * (codes >= 0).sum() else nothing


def _unambiguous(text: Series, day_first: bool) -> Series:
    """In forms that the parser reads rightly. It takes GMT+2 for two hours west, as POSIX does."""
    text = text.where(text.str.contains(_YEAR))  # Or a duration would be a time of today.
    text = text.str.replace(r"(?i)(?:GMT|UTC) ?(?=[+-]\d)| \([^)]*\)$", "", regex=True)
    return text.str.replace(_DAY_AND_MONTH, r"\2/\1/", regex=True) if day_first else text


def _day_first(text: Series) -> bool | None:
    """As all the dates together show it. None means that they leave it open, or disagree."""
    first, second = text.str.extract(_DAY_AND_MONTH).dropna().to_numpy(int).T
    if (first == second).all():
        return False
    return None if (first.max() > 12) == (second.max() > 12) else bool(first.max() > 12)


def _since_1970(numbers: Array) -> Array:
    first, last = _YEARS.astype(float)
    middle = np.nanmedian(numbers)
    if middle < last / _DAY + _SPREADSHEET_1970:
        numbers = np.round((numbers - _SPREADSHEET_1970) * _DAY)
    seconds = numbers / next((unit for unit in _PER_SECOND if middle < last * unit), 1)
    seconds[~((first < seconds) & (seconds < last))] = np.nan
    return np.asarray(pd.to_datetime(seconds, unit="s").as_unit("ns"))


def _in_utc(column: Series) -> Array:
    with warnings.catch_warnings(action="ignore"):
        zoned = pd.to_datetime(column, format="mixed", errors="coerce", utc=True)
    times = zoned.dt.tz_localize(None)
    held = times.between(pd.Timestamp.min.ceil("s"), pd.Timestamp.max.floor("s"))
    return np.asarray(times.where(held).dt.as_unit("ns"))
