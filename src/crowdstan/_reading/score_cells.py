"""Which column holds scores, and the numbers in it."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._reading.cells import BLANKS
from crowdstan._reading.headers import SCORE, candidates, normal
from crowdstan._reading.names import Coded, as_numbers, encode
from crowdstan._reading.numbers import are_measured, read_numbers
from crowdstan._reading.reading import Columns, Reading
from crowdstan._reading.scores import SURELY_PROBABILITIES
from crowdstan._reading.table import Table
from crowdstan._support.errors import Message, advice
from crowdstan._support.limits import MAX_CLASSES
from crowdstan._support.types import Array

_SAMPLE = 20_000  # Rows.
_FINEST_RATINGS = 101  # Grades, as from 0 to 100.
_MOST_ODD_GRADES = 10  # Means of three ratings on a scale of five have eight, such as 3.333.
_NEARLY_ALL = 0.9
Roles = dict[str, Hashable]


class ScoreCells(NamedTuple):
    numbers: Array  # NaN where a cell holds none,
    words: Coded  # and what it holds instead.


def with_score_column(table: Table, roles: Roles, columns: Columns, how: Reading) -> Roles:
    """A score beside a row's label is that labeler's confidence, and no vote."""
    spare = candidates([h for h in table.headers if h not in roles.values()], SCORE)
    if "score" in roles or "score" in columns or len(spare) != 1 or how.tags:
        return roles
    scored = _filled(table, spare[0])
    answered = [_filled(table, roles[role]) for role in ("label", "answer") if role in roles]
    alone = scored.any() and not (scored & np.any(answered, axis=0)).any()
    return roles | {"score": spare[0]} if alone or how.scale else roles


def replies_as_scores(table: Table, roles: Roles, how: Reading) -> Roles:
    """Labels or answers are scores where a scale is given, or where they are continuous."""
    role = "answer" if "answer" in roles else "label"
    if "score" in roles or how.tags or not (how.scale or _is_continuous(table, roles[role], how)):
        return roles
    return {r: h for r, h in roles.items() if r not in ("label", "answer")} | {"score": roles[role]}


def score_cells(table: Table, header: Hashable, how: Reading) -> ScoreCells:
    codes, distinct = _distinct(table, header)
    numbers = read_numbers(distinct, f"{table.origin}, column {header!r}")
    blank = distinct.astype(str).str.strip().str.lower().isin(BLANKS).to_numpy()
    words = encode(distinct.astype(object).where(~np.isfinite(numbers) & ~blank), classes=True)
    missing = np.isin(numbers, read_numbers(pd.Series(how.missing or [], dtype=object), "missing"))
    numbers = np.where(np.isfinite(numbers) & ~missing, numbers, np.nan)
    by_row = words._replace(codes=np.append(words.codes, np.int32(-1))[codes])
    return ScoreCells(np.append(numbers, np.nan)[codes], by_row)


def check_scale(table: Table, scores: Array, labeler: Array, how: Reading) -> None:
    """Without a scale, a labeler who nearly always gives probabilities is held to them."""
    low, high = how.scale or (0, 1)
    outside = (scores < low) | (scores > high)
    if not how.scale:
        counts, beyond, between = (
            np.bincount(labeler + 1, rows)[labeler + 1]
            for rows in (np.isfinite(scores), outside, (scores > 0) & (scores < 1))
        )
        sure = (counts >= SURELY_PROBABILITIES) & (2 * between > counts)
        outside &= sure & (beyond <= (1 - _NEARLY_ALL) * counts)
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


def _filled(table: Table, header: Hashable) -> Array:
    column = table.column(header)
    if pd.api.types.is_numeric_dtype(column):
        return column.notna().to_numpy()
    return (column.notna() & ~column.astype(str).str.lower().isin(["", *BLANKS])).to_numpy()


def _is_continuous(table: Table, header: Hashable, how: Reading) -> bool:
    """Numbers with many decimals, or more fractions than a scale has grades."""
    column = table.column(header).iloc[:_SAMPLE]
    if how.classes is not None or column.dtype.kind in "ib" or normal(header) == "id":
        return False
    cells = pd.Series(column.dropna().astype(str).unique(), dtype=object)
    numbers = as_numbers(cells.str.replace(",", "."))
    fractions = int((numbers % 1 > 0).sum())
    many = fractions > max(_FINEST_RATINGS, min(MAX_CLASSES, _NEARLY_ALL * len(column)))
    measured = len(np.unique(numbers[are_measured(numbers)].round(9))) > _MOST_ODD_GRADES
    return (many or measured) and bool(np.isfinite(numbers).mean() > _NEARLY_ALL)
