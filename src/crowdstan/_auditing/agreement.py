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

from crowdstan._reading.anonymous import by_voter
from crowdstan._reading.grades import class_positions
from crowdstan._reading.kinds.codes import question_keys
from crowdstan._reading.kinds.registry import by_kind, kinds_in
from crowdstan._reading.kinds.tally import Tally
from crowdstan._reading.read import VotesLike, read_votes
from crowdstan._reading.repeated_answers import Repeats
from crowdstan._reading.scores import binned
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, check_share, counted
from crowdstan._support.types import Array


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """How far labelers agree beyond chance, from 0 for not at all to 1 for always.

    Attributes
    ----------
    alpha, low, high : float
        Krippendorff's alpha, with its interval. It is NaN where only one class was ever voted.
    items : int
        Those on which two labelers answered one question, which are all that count.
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
        votes = self._votes
        item, labeler, question, answer = self._votes.codes
        asked = np.unique(question_keys(item, question), return_inverse=True)[1]
        first = ~pd.Index(asked * len(votes.labelers) + labeler).duplicated()
        value = answer.copy()  # No answer of one kind counts as that of another.
        for _, places, _ in by_kind(votes.codes):
            value[places] += value.max() + 1
        shape = (asked.max() + 1, len(votes.labelers))

        def answered(rows: Array) -> sparse.csr_array:
            return sparse.csr_array((np.ones(rows.sum()), (asked[rows], labeler[rows])), shape)

        anything = answered(first)
        met = sparse.triu(anything.T @ anything, k=1).tocsr().tocoo()
        one = met.row
        other = met.col
        agreed = 0
        squares = 0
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
        if np.isnan(self.alpha):
            return (
                f"All the votes on {counted(self.items, 'item')} agree, and are for one class. "
                "Krippendorff's alpha is then undefined, since chance would agree just as well."
            )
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
        A score counts as the side of the midpoint that it is on.
    ordered : bool
        Use the ordinal distance, under which near grades disagree less. The classes must be
        numbers, an ordered Categorical, or listed in order with ``read_votes(classes=...)``.
    level : float
        Of the intervals. They come from a jackknife over the items, widened for a rare class.
    """
    check_share("level", level)
    read = binned(read_votes(votes))
    return agreement_of(
        read,
        Tally.of(read.codes, (len(read.items), len(read.classes))),
        ordered=ordered,
        level=level,
    )


def agreement_of(read: Votes, tally: Tally, *, ordered: bool, level: float = 0.9) -> Agreement:
    """A labeler's repeated answers count as one, shared among them, and never as a pair."""
    answers = _Answers(read, tally)
    rows = answers.compared
    if not len(rows):
        raise InputError(
            "No question has two answers by different labelers, so there is no agreement to "
            "measure."
        )
    by_class = []
    totals = np.zeros((2, len(rows) + 1))
    unseen = np.zeros((2, 2))
    for label in range(len(read.classes)):  # A class at a time, which bounds the memory.
        named, asked, own = (values[rows] for values in answers.about(label))
        disagreements = np.stack(_disagreements(named, asked, own))
        added = _one_more_item(named, asked)
        by_class.append(_interval(_alpha(*disagreements), _moves(disagreements, added), level))
        totals += disagreements
        unseen += added * 2 / len(read.classes)  # A split item is split between two classes.
    overall = _alpha(*totals)
    if ordered:
        if not all(kind.answers_are_classes for kind in kinds_in(read.codes)):
            raise InputError("The ordinal alpha needs full votes, and these hold others.")
        overall = _ordinal(answers, np.argsort(class_positions(read)))
    table = pd.DataFrame(by_class, read.classes.rename("class"), ["alpha", "low", "high"])
    alpha, low, high = _interval(overall, _moves(totals, unseen), level).tolist()
    return Agreement(alpha, low, high, len(rows), table, read)


class _Answers:
    """Each item's answers, with those of one labeler to one question averaged."""

    def __init__(self, votes: Votes, tally: Tally) -> None:
        self.votes = votes
        self.tally = tally
        item, labeler, _, _ = by_voter(votes.codes, votes.labelers)
        both_kinds = len(kinds_in(votes.codes)) > 1
        self.overlapping = both_kinds or len(Repeats.of(votes).votes) > 0
        if self.overlapping:
            voters = np.int64(labeler.max()) + 1
            keys = item * voters + labeler
            pairs, self.pair = np.unique(keys, return_inverse=True)
            self.item_of_pair = pairs // voters

    @cached_property
    def compared(self) -> Array:
        """The items on which two labelers answered one question."""
        classes = range(len(self.votes.classes) if self.overlapping else 0)
        asked = [self.about(label)[1] for label in classes] or self.tally.asked.T
        return np.flatnonzero(np.max(asked, axis=0) >= 2)

    def about(self, label: int) -> tuple[Array, Array, Array]:
        """Per item: labelers who said yes, those who were asked, and their own variances' sum."""
        if not self.overlapping:
            named = self.tally.named[:, label]
            asked = np.broadcast_to(self.tally.asked, self.tally.named.shape)[:, label]
            return named, asked, np.zeros(len(named))
        said = np.empty(len(self.votes))
        for kind, places, own in by_kind(self.votes.codes):
            said[places] = kind.said(own, label, len(self.votes.classes))
        asked, named, _, variance = self.moments(np.nan_to_num(said), np.isfinite(said))
        return named, asked, variance

    def moments(self, values: Array, used: Array) -> tuple[Array, Array, Array, Array]:
        """Per item, sums over its labelers: of 1, and of their mean, mean square and variance."""
        item = self.item_of_pair if self.overlapping else self.votes.codes.item
        pair = self.pair if self.overlapping else np.arange(len(values))
        times = np.bincount(pair, used)
        mean = np.bincount(pair, used * values) / np.maximum(times, 1)
        square = np.bincount(pair, used * values**2) / np.maximum(times, 1)
        parts = (times > 0, mean, square, square - mean**2)
        labelers, first, second, own = (np.bincount(item, x, len(self.votes.items)) for x in parts)
        return labelers, first, second, own


def _disagreements(named: Array, asked: Array, own: Array) -> tuple[Array, Array]:
    """Observed and expected. Each entry leaves one item out, and the last leaves out none."""
    paired = asked >= 2
    yes = named * paired
    no = (asked - named) * paired
    observed = _jackknife(2 * (yes * no - own * paired) / np.maximum(asked - 1, 1))
    yes, no = map(_jackknife, (yes, no))
    return observed, 2 * yes * no / np.maximum(yes + no - 1, 1)


def _ordinal(answers: _Answers, order: Array) -> Array:
    """The ordinal distance is the squared difference of two grades' mid-ranks."""
    rows = answers.compared
    answer = answers.votes.codes.answer
    totals = np.array([answers.about(label)[0][rows].sum() for label in order])
    rank = np.empty(len(order))
    rank[order] = (totals.cumsum() - totals / 2) / totals.sum()
    votes, first, second, own = (x[rows] for x in answers.moments(rank[answer], answer >= 0))
    observed = _jackknife((votes * second - first**2 - own) / (votes - 1))
    votes, first, second = map(_jackknife, (votes, first, second))
    return _alpha(observed, (votes * second - first**2) / np.maximum(votes - 1, 1))


def _jackknife(values: Array) -> Array:
    return np.asarray(values.sum() - np.append(values, 0))


def _alpha(observed: Array, expected: Array) -> Array:
    return np.asarray(1 - observed / np.where(expected > 1e-9, expected, np.nan))


def _one_more_item(named: Array, asked: Array) -> Array:
    """What an item adds to the observed and the expected disagreement, which are the rows.

    In the first column its votes are split, and in the second all are for the rarer side.
    """
    paired = asked >= 2
    votes = asked[paired].mean() if paired.any() else 2.0
    rare, common = np.sort([named @ paired, (asked - named) @ paired])
    moved = np.array([votes / 2, votes])
    total = max(rare + common - 1, 1)
    expected = 2 * (rare + moved) * (common + votes - moved) / (total + votes)
    observed = 2 * moved * (votes - moved) / (votes - 1)
    return np.stack([observed, expected - 2 * rare * common / total])


def _moves(disagreements: Array, added: Array) -> Array:
    """How far each of those two items would move alpha."""
    seen = disagreements[:, -1:]
    return np.asarray(np.abs(_alpha(*(seen + added)) - _alpha(*seen)))


def _interval(alphas: Array, moves: Array, level: float) -> Array:
    """With a rare class, the sample may hold no item of a sort that would move alpha far.

    The jackknife can't see that, so each side allows for one such item.
    """
    count = len(alphas) - 1
    variance = (count - 1) * alphas[:-1].var() + moves**2
    half_width = stdtrit(max(count - 1, 1), (1 + level) / 2) * np.sqrt(variance)
    down, up = np.where(np.isfinite(half_width) & (count > 1), half_width, 2)
    alpha = alphas[-1]
    return np.array([alpha, np.maximum(alpha - down, -1), np.minimum(alpha + up, 1)])
