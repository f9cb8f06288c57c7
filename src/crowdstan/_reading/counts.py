"""Tables with a row per item and a column per class, which counts the votes for it."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._reading.anonymous import ANYONE, variance_ratio
from crowdstan._reading.headers import candidates
from crowdstan._reading.names import as_numbers
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice, listing, warn
from crowdstan._support.limits import MAX_COUNTED_VOTES
from crowdstan._support.types import Array

_ROWS = 2000
_LEAST_ROWS = 10  # With fewer, labelers' numbers may trade off by chance.
_SUSPECT = 0.25


def are_counts(table: Table, headers: list[Hashable]) -> bool:
    """Whether every row has the same total. Totals that are nearly alike get a warning."""
    numbers = _numbers(replace(table, frame=table.frame.iloc[:_ROWS]).filled(), headers)
    found = variance_ratio(numbers)
    votes = advice("If each is one labeler's votes, list them with {labelers}.")
    if found == 0 and len(numbers) >= _LEAST_ROWS / 2:
        warn(
            f"{table.origin}: {listing(headers)} add up to {numbers[0].sum():g} in every row, so "
            "they were read as counts of votes for each class. ",
            votes,
        )
        return True
    if found < _SUSPECT and len(numbers) >= _LEAST_ROWS:
        warn(
            f"{table.origin}: {listing(headers)} add up to nearly the same in every row. ",
            advice("If they count the votes for each class, pass {format}. ", format="counts"),
            votes,
        )
    return False


def as_votes(table: Table, item: Hashable, classes: list[Hashable]) -> Table:
    """A row for each vote that is counted."""
    if odd := candidates(classes, ("n total count",)):
        warn(
            f"{table.origin}: {listing(odd)} was read as a class, though it may be a total. ",
            "Remove that column unless it counts the votes for a class.",
        )
    table = table.filled()
    counts = _numbers(table, classes)
    whole = are_whole(counts)
    table.reject(
        np.asarray(~whole.all(axis=1)),
        f"{listing(np.array(classes, dtype=object)[~whole.all(axis=0)])} holds no count of votes",
        "Give a whole number for each class, and remove any other column but the item's.",
    )
    check_total(table, counts)
    if len(counts) >= _LEAST_ROWS and counts.min() > 0 and 1 < variance_ratio(counts) < np.inf:
        warn(
            f"{table.origin}: every item has votes for every class, as if the columns held "
            "ratings. ",
            advice("If each is one labeler's, pass {format}.", format="wide"),
        )
    cells = np.repeat(np.arange(counts.size), counts.astype(int).ravel())
    row, column = np.divmod(cells, len(classes))
    names = table.frame.index if item is None else table.column(item)
    votes = {"item": names.to_numpy()[row], "labeler": ANYONE}
    votes["label"] = pd.Index(classes, dtype=object).to_numpy()[column]
    sources = {
        "item": "the row" if item is None else f"column {item!r}",
        "label": f"the counts under {listing(classes)}",
    }
    return replace(table, frame=pd.DataFrame(votes, table.frame.index[row]), sources=sources)


def are_whole(counts: Array) -> Array:
    return np.asarray(np.isfinite(counts) & (counts >= 0) & (counts == counts.round()))


def check_total(table: Table, counts: Array) -> None:
    if counts.sum() > MAX_COUNTED_VOTES:
        raise InputError(
            f"{table.origin}: the counts make over {MAX_COUNTED_VOTES:,} votes, which is the limit."
        )


def _numbers(table: Table, headers: list[Hashable]) -> Array:
    """An empty cell counts no vote."""
    columns = (table.column(header) for header in headers)
    return np.stack([as_numbers(column.where(column != "", "0")) for column in columns], axis=1)
