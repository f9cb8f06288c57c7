"""What a profile says of columns: whether they hold ids, or votes as other columns do."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.headers import first_of
from crowdstan._reading.names import as_numbers, class_key
from crowdstan._reading.numbers import are_measured
from crowdstan._reading.profile import Profile
from crowdstan._support.errors import InputError, warn
from crowdstan._support.types import Array

# How many rows it takes to suspect a pattern, to refuse on it, and to trust a plain one.
FEW = 6
SOME = 12
MANY = 100


def holds_votes(profile: Profile, header: Hashable, others: list[Hashable]) -> bool:
    """Whether most of its cells are like those of the other columns."""
    own = profile[header]
    theirs = {key for other in others for key in profile[other].keys}
    shared = own.share([key in theirs for key in own.keys]) > 0.5
    return header != "" and (shared or _holds_scores(profile, header, others))


def holds_ids(profile: Profile, header: Hashable, others: list[Hashable]) -> bool:
    """Ids don't repeat, and are never left out. Numbers may by chance be among the votes too."""
    own = profile[header]
    repeated = any(n > 1 and text != header for text, n in zip(own.values, own.counts, strict=True))
    if repeated or _holds_scores(profile, header, others):
        return False
    used = np.any([profile[other].filled for other in others], axis=0)
    return (own.is_numeric and not (used & ~own.filled).any()) or not holds_votes(
        profile, header, others
    )


def recurs_below(profile: Profile, header: Hashable) -> bool:
    """Whether a header is also a value of its column, outside the headers of joined files."""
    rows = [profile[h].among({class_key(first_of(h, profile.headers))}) for h in profile.headers]
    return bool((rows[profile.headers.index(header)] & ~np.all(rows, axis=0)).any())


def foreign_shares(profile: Profile, headers: list[Hashable], missing: Collection[str]) -> Array:
    """Per column, the share of its cells that hold a value unlike any in the other columns.

    A number is unlike them only outside their range. One value over and over is a rule's class.
    """
    cells = values_by_column(profile, headers, missing)
    column = cells["column"].to_numpy(int)
    numbers = as_numbers(cells["value"])
    alone = (cells.groupby("value")["column"].transform("nunique") == 1).to_numpy(bool, copy=True)
    for sign in (1, -1):
        ends = pd.Series(sign * numbers).groupby(column).max().nlargest(2)
        if len(ends.dropna()) == 2:
            furthest = column == ends.index[0]
            # A labeler may use a grade or two that nobody else does.
            slack = np.ptp(numbers[~furthest & ~np.isnan(numbers)]) / 2
            numbers = np.where(furthest & (sign * numbers > ends.iloc[1] + slack), np.nan, numbers)
    alone &= np.isnan(numbers) | (len(np.unique(column[~np.isnan(numbers)])) < 2)
    counts = cells["count"].to_numpy(float)
    sizes = np.bincount(column, counts, len(headers))
    kinds = cells.groupby("column")["value"].nunique().reindex(range(len(headers)), fill_value=0)
    steady = (kinds.to_numpy() == 1) & (sizes > 1)
    foreign = np.bincount(column, alone * counts, len(headers)) / np.maximum(sizes, 1)
    return np.asarray(foreign * ~steady * (not alone.all()))


def values_by_column(
    profile: Profile, headers: list[Hashable], missing: Collection[str]
) -> pd.DataFrame:
    rows = [
        (place, key, count)
        for place, header in enumerate(headers)
        for key, count in zip(profile[header].keys, profile[header].counts, strict=True)
        if key not in missing
    ]
    return pd.DataFrame(rows, columns=["column", "value", "count"])


def as_counts(profile: Profile, headers: list[Hashable]) -> Array:
    """The filled rows as numbers, with 0 for an empty cell."""
    filled = np.stack([profile[header].filled for header in headers], axis=1)
    numbers = np.stack([profile[header].row_numbers for header in headers], axis=1)
    return np.asarray(np.where(filled, numbers, 0)[filled.any(axis=1)])


def has_words(names: Iterable[Any]) -> bool:
    return bool(np.isnan(as_numbers(pd.Series(list(names), dtype=object))).any())


def say(sure: object, *parts: str) -> None:
    """An error where the reading can't be meant, and a warning where it could."""
    if sure:
        raise InputError(*parts)
    warn(*parts)


def _holds_scores(profile: Profile, header: Hashable, others: list[Hashable]) -> bool:
    """Fractions that fall among the other columns' numbers, though none may recur."""
    own = profile[header].numbers
    theirs = np.concatenate([[np.nan], *(profile[other].numbers for other in others)])
    if np.isnan(theirs).all() or not ((theirs % 1 > 0).any() or are_measured(own).any()):
        return False
    among = (own % 1 > 0) & (own >= np.nanmin(theirs)) & (own <= np.nanmax(theirs))
    return profile[header].share(among) > 0.5
