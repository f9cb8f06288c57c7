"""When each vote was cast. A column that can't be read as times is left out."""

import warnings
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from crowdstan._errors import advice, warn
from crowdstan._types import Array, Series
from crowdstan._votes.headers import normal
from crowdstan._votes.names import as_numbers
from crowdstan._votes.reading import Columns
from crowdstan._votes.table import Table

_HEADERS = "time timestamp datetime createdat submittedat submittime votedat recordeddate date"
_YEARS = np.array(["1990", "2100"], dtype="datetime64[s]")  # Other numbers are durations or ids.
_PER_SECOND = (1, 1e3, 1e6, 1e9)
_LEAST_READ = 0.9  # Of the filled cells.
_SAMPLE = 1000


def time_candidates(headers: list[Hashable]) -> list[Hashable]:
    return [header for name in _HEADERS.split() for header in headers if normal(header) == name]


def with_times(
    table: Table, roles: dict[str, Hashable], columns: Columns
) -> tuple[Table, dict[str, Hashable]]:
    """The user's column of times, or else the first spare one that holds any."""
    others = {role: header for role, header in roles.items() if role != "time"}
    named = "time" in columns
    headers = (
        [roles["time"]] if "time" in roles else [] if named else time_candidates(table.headers)
    )
    for header in headers:
        if header in others.values() or table.headers.count(header) > 1:
            continue
        times = as_times(table.column(header))
        if not np.isnat(times).all():
            frame = table.frame.copy(deep=False)
            frame.isetitem(table.headers.index(header), times)
            return replace(table, frame=frame), others | {"time": header}
        if named:
            warn(
                f"{table.origin}: column {header!r} can't be read as times, or could be read in ",
                advice("two ways, so {columns} leaves it out. Write times as 2026-01-31 14:00."),
            )
    return table, others


def as_times(column: Series) -> Array:
    """In UTC, where a zone is given. All are NaT unless nearly all can be read, in one way."""
    if column.dtype.kind == "M":
        return _in_utc(column, None)
    nothing = np.full(len(column), np.datetime64("NaT", "ns"))
    text = column.astype("string").str.strip().replace("", None)
    filled = int(text.notna().sum())
    sample = text.dropna().iloc[:_SAMPLE]
    if not filled:
        return nothing
    if np.isfinite(as_numbers(sample)).mean() >= _LEAST_READ:
        readings = [_since_1970(as_numbers(text))]
    else:
        readings = [_in_utc(text, format) for format in _formats(sample)]
    counts = [int((~np.isnat(times)).sum()) for times in readings]
    best = [times for times, count in zip(readings, counts, strict=True) if count == max(counts)]
    if not best or max(counts) < _LEAST_READ * filled:
        return nothing
    same = all(np.array_equal(best[0], other, equal_nan=True) for other in best)
    return best[0] if same else nothing


def _formats(sample: Series) -> set[str]:
    """Both orders of day and month, where the year doesn't come first."""
    if sample.str.match(r"\d{4}-\d\d-\d\d").mean() >= _LEAST_READ:
        return {"ISO8601"}
    with warnings.catch_warnings(action="ignore"):
        orders = (False,) if sample.iloc[0][:4].isdigit() else (False, True)
        guesses = {guess_datetime_format(sample.iloc[0], dayfirst=first) for first in orders}
    return {guess for guess in guesses if guess and "%d" in guess}


def _since_1970(numbers: Array) -> Array:
    first, last = _YEARS.astype(float)
    middle = np.nanmedian(numbers)
    seconds = numbers / next((unit for unit in _PER_SECOND if middle < last * unit), 1)
    seconds[~((first < seconds) & (seconds < last))] = np.nan
    return np.asarray(pd.to_datetime(seconds, unit="s").as_unit("ns"))


def _in_utc(column: Series, format: str | None) -> Array:
    times = pd.to_datetime(column, format=format, errors="coerce", utc=True).dt.tz_localize(None)
    held = times.between(pd.Timestamp.min.ceil("s"), pd.Timestamp.max.floor("s"))
    return np.asarray(times.where(held).dt.as_unit("ns"))
