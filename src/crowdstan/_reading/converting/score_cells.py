"""The numbers in a column of scores."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._reading.cells import BLANKS
from crowdstan._reading.names import Coded, encode
from crowdstan._reading.numbers import NEARLY_ALL, read_numbers
from crowdstan._reading.reading import Reading
from crowdstan._reading.scores import SURELY_PROBABILITIES
from crowdstan._reading.table import Table
from crowdstan._support.errors import Message, advice
from crowdstan._support.types import Array


class ScoreCells(NamedTuple):
    numbers: Array  # NaN where a cell holds none,
    words: Coded  # and what it holds instead.


def score_cells(table: Table, header: Hashable, how: Reading) -> ScoreCells:
    codes, distinct = _distinct(table, header)
    numbers = read_numbers(distinct, f"{table.origin}, column {header!r}")
    blank = distinct.astype(str).str.strip().str.lower().isin(BLANKS).to_numpy()
    words = encode(distinct.astype(object).where(~np.isfinite(numbers) & ~blank), classes=True)
    missing = np.isin(numbers, read_numbers(pd.Series(how.missing or [], dtype=object), "missing"))
    numbers = np.where(np.isfinite(numbers) & ~missing, numbers, np.nan)
    by_row = words._replace(codes=np.append(words.codes, np.int32(-1))[codes])
    return ScoreCells(np.append(numbers, np.nan)[codes], by_row)


def outside_scale(scores: Array, labeler: Array, scale: tuple[float, float] | None) -> Array:
    """Without a scale, a labeler who nearly always gives probabilities is held to them."""
    low, high = scale or (0, 1)
    outside = np.asarray((scores < low) | (scores > high))
    if scale:
        return outside
    counts, beyond, between = (
        np.bincount(labeler + 1, rows)[labeler + 1]
        for rows in (np.isfinite(scores), outside, (scores > 0) & (scores < 1))
    )
    sure = (counts >= SURELY_PROBABILITIES) & (2 * between > counts)
    return np.asarray(outside & sure & (beyond <= (1 - NEARLY_ALL) * counts))


def check_scale(table: Table, scores: Array, labeler: Array, how: Reading) -> None:
    low, high = how.scale or (0, 1)
    outside = outside_scale(scores, labeler, how.scale)
    if outside.any():
        value = float(scores[outside.argmax()])
        table.reject(
            outside,
            f"the score {value:g} is outside the scale from {low:g} to {high:g}",
            Message(
                advice("Correct it, or give the whole scale with {scale}. "),
                advice("If it means no vote, pass {missing}.", missing=[f"{value:g}"]),
            ),
        )


def _distinct(table: Table, header: Hashable) -> tuple[Array, "pd.Series[str]"]:
    column = table.column(header)
    codes, distinct = pd.factorize(column.astype(str).where(column.notna()))
    return codes, pd.Series(distinct)
