"""Krippendorff's alpha, for any number of labelers with any votes missing.

It is worked out from each item's counts. The libraries that have it build a dense table of
labelers by items, or of items by pairs of classes, and give no interval.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from crowdstan._core.tally import Tally
from crowdstan._errors import InputError, check_share, counted
from crowdstan._types import Array
from crowdstan._votes.read import VotesLike, read_votes
from crowdstan._votes.votes import FULL, Votes, class_positions


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """How far labelers agree beyond chance, from 0 for not at all to 1 for always.

    Attributes
    ----------
    alpha, low, high : float
        Krippendorff's alpha, with its interval. It is NaN where only one class was ever voted.
    items : int
        Those with two or more answers to a question, which are all that count.
    by_class : pandas.DataFrame
        ``alpha``, ``low`` and ``high``, for each class against all the others.
    """

    alpha: float
    low: float
    high: float
    items: int
    by_class: pd.DataFrame
    _votes: Votes

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Per pair of labelers: the ``questions`` that both answered, the share on which they
        ``agreed``, and their nominal ``alpha``. Of repeated answers, the first counts.
        """
        votes, (item, labeler, question, answer) = self._votes, self._votes.codes
        asked = np.unique(item * np.int64(len(votes.classes) + 1) + question, return_inverse=True)[
            1
        ]
        first = ~pd.Index(asked * len(votes.labelers) + labeler).duplicated()
        value, shape = answer + 2 * (question == FULL), (asked.max() + 1, len(votes.labelers))

        def answered(rows: Array) -> sparse.csr_array:
            return sparse.csr_array((np.ones(rows.sum()), (asked[rows], labeler[rows])), shape)

        anything = answered(first)
        met = sparse.triu(anything.T @ anything, k=1).tocsr().tocoo()
        one, other, agreed, squares = met.row, met.col, 0, 0
        for chosen in (answered(first & (value == v)) for v in np.unique(value) if met.nnz):
            agreed += (chosen.T @ chosen).tocsr()[one, other]
            either = (chosen.T @ anything).tocsr()
            squares += (either[one, other] + either[other, one]) ** 2
        values = 2 * met.data
        alpha = _alpha(2 * (met.data - agreed), (values**2 - squares) / (values - 1))
        names = [votes.labelers[one], votes.labelers[other]]
        return pd.DataFrame(
            {"questions": met.data.astype(int), "agreed": agreed / met.data, "alpha": alpha},
            pd.MultiIndex.from_arrays(names, names=["labeler", "other"]),
        ).sort_index()

    def __repr__(self) -> str:
        return (
            f"Krippendorff's alpha is {self.alpha:.3f} ({self.low:.3f} to {self.high:.3f}), "
            f"on {counted(self.items, 'item')}\n{self.by_class.round(3)}"
        )


def agreement(votes: VotesLike, *, ordered: bool = False, level: float = 0.9) -> Agreement:
    """Krippendorff's alpha: overall, by class and by pair of labelers.

    Parameters
    ----------
    votes : DataFrame, path or Votes
        Yes/no answers are compared with others to the same question, and with full votes.
    ordered : bool
        Use the ordinal distance, under which near grades disagree less. The classes must be
        numbers, an ordered Categorical, or listed in order with ``read_votes(classes=...)``.
    level : float
        Of the intervals, which come from a jackknife over the items.
    """
    check_share("level", level)
    read = read_votes(votes)
    tally = Tally.of(read)
    rows = (tally.asked >= 2).any(axis=1)
    if not rows.any():
        raise InputError("No question has two answers, so there is no agreement to measure.")
    paired = tally.asked[rows] >= 2
    yes, asked = tally.named[rows] * paired, tally.asked[rows] * paired
    no = asked - yes
    # Each row leaves one item out, and the last leaves out none.
    observed, yes_left, no_left = map(
        _jackknife, (2 * yes * no / np.maximum(asked - 1, 1), yes, no)
    )
    expected = 2 * yes_left * no_left / np.maximum(yes_left + no_left - 1, 1)
    by_class = _interval(_alpha(observed, expected), level)
    overall = _alpha(np.einsum("ik->i", observed), np.einsum("ik->i", expected))
    if ordered:
        if (read.codes.question != FULL).any():
            raise InputError("The ordinal alpha needs full votes, and these hold yes/no ones.")
        overall = _ordinal(yes[:, np.argsort(class_positions(read))])
    table = pd.DataFrame(by_class.T, read.classes.rename("class"), ["alpha", "low", "high"])
    alpha, low, high = _interval(overall, level).tolist()
    return Agreement(alpha, low, high, int(rows.sum()), table, read)


def _ordinal(counts: Array) -> Array:
    """The ordinal distance is the squared difference of two grades' mid-ranks."""
    totals = counts.sum(axis=0)
    rank = (totals.cumsum() - totals / 2) / totals.sum()
    votes, first, second = counts.sum(axis=1), counts @ rank, counts @ rank**2
    observed = _jackknife((votes * second - first**2) / (votes - 1))
    votes, first, second = map(_jackknife, (votes, first, second))
    return _alpha(observed, (votes * second - first**2) / np.maximum(votes - 1, 1))


def _jackknife(values: Array) -> Array:
    total = np.einsum("i...->...", values)[None]
    return np.concatenate([total - values, total])


def _alpha(observed: Array, expected: Array) -> Array:
    return np.asarray(1 - observed / np.where(expected > 1e-9, expected, np.nan))


def _interval(alphas: Array, level: float) -> Array:
    count = len(alphas) - 1
    reach = stdtrit(max(count - 1, 1), (1 + level) / 2) * np.sqrt(
        (count - 1) * alphas[:-1].var(axis=0)
    )
    reach = np.where(np.isfinite(reach) & (count > 1), reach, 2)
    return np.stack(
        [alphas[-1], np.maximum(alphas[-1] - reach, -1), np.minimum(alphas[-1] + reach, 1)]
    )
