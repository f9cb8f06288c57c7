"""How far to trust the crowd stage's posterior, and what to believe in its place.

docs/models.md states the rule. benchmarks/constants.py chooses its four constants again with
each real set left out.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, expit, log_ndtr, logit

from crowdstan._checks import departure
from crowdstan._checks.classes import order_of
from crowdstan._checks.shared_error import SharedError
from crowdstan._core.parts import LabelerFactor
from crowdstan._core.problem import Problem
from crowdstan._softmax import normalise
from crowdstan._truth.mean_vote import MeanRating, MeanVote
from crowdstan._types import Array
from crowdstan._votes.names import as_numbers

RESOLUTION = 0.08  # A test that rules out this much shared error leaves even odds on the model.
USUAL = 0.2  # The least that a wary reading allows, of correlation and of weight on the shares.
UNSEEN = 4  # The fitted class absorbs most of the correlation, so what shows counts this often.
DISTANCE = 0.05  # From the majority. At this, the shares take most of the remaining weight.
_VOTES_WORTH = 6  # Gold items, which then say as much about the wary reading as the votes do.
_EDGES = np.linspace(0, 1, 11)
_GRID = (_EDGES[1:] + _EDGES[:-1]) / 2
_RATINGS_UNLIKELY = -3  # The prior log-odds that classes which were given no order have one.
_LEAST_WEIGHT = 0.05
_NEGLIGIBLE = 0.01  # Of the mean vote within the vote shares, themselves a fifth of a reading.


class Evidence(NamedTuple):
    """Items by classes."""

    probabilities: Array
    log_discounted: Array
    shares: Array


class Readings(NamedTuple):
    """Three views of each item's class, as items by classes."""

    plain: Array
    log_discounted: Array
    guide: Array  # The vote shares, with what else is known of the item.
    shares: Array


@dataclass(frozen=True)
class Wariness:
    weight: float  # Of the wary reading: the chance that the model doesn't hold.
    correlation: float
    hedge: float
    distance: float
    mean_vote: MeanVote | None  # On a scale, it stands in for the vote shares.
    mix: Array  # Of the classes among all votes. It is zero for a class that can't occur.
    theta: Array = field(default_factory=lambda: np.zeros(0))  # Of the side information.

    @staticmethod
    def of(counted: Problem, apparent: Array, shared: SharedError) -> "Wariness":
        distance = departure.distance(counted, apparent)
        drifted = _drifted(distance)
        ratings = order_of(counted).log_odds
        weight = misfit_chance(shared, ratings)
        trust = drifted * float(expit(ratings + _RATINGS_UNLIKELY))
        mean_vote: MeanVote | None = None
        if counted.scale.positions is not None:
            weight = 1.0
            mean_vote = MeanRating.of(counted, counted.scale.positions, 1.0)
        elif ratings and trust > _NEGLIGIBLE:
            mean_vote = MeanVote.of(counted, as_numbers(counted.votes.classes), trust)
        return Wariness(
            weight,
            wary_correlation(shared),
            USUAL + (1 - USUAL) * drifted,
            distance,
            mean_vote,
            _class_mix(counted),
        )

    @property
    def lean(self) -> float:
        """How far the labels have gone over to the vote shares, from the usual 0 to 1."""
        return self.weight * max(self.hedge - USUAL, 0) / (1 - USUAL)

    def with_labelers(
        self, fitted: Problem, apparent: Array, labelers: LabelerFactor
    ) -> "Wariness":
        """On a scale, the mean rating's weight is what it earns by predicting votes, or more."""
        if not isinstance(self.mean_vote, MeanRating):
            return self
        concentration = labelers.concentration(fitted.kinds[0])
        earned = self.mean_vote.matrices_weight(fitted, apparent, concentration)
        return replace(self, hedge=max(1 - earned * (1 - _drifted(self.distance)), _LEAST_WEIGHT))

    def with_side(self, theta: Array, log_prevalence: Array) -> "Wariness":
        return replace(self, mix=(self.mix > 0) * np.exp(log_prevalence), theta=theta)

    def with_gold(self, gold: Problem, apparent: Array, weights: Array) -> "Wariness":
        """Gold updates the weight, the correlation and the hedge by Bayes' rule, on a grid.

        ``apparent`` must not rest on an item's own label.
        """
        if not weights.any():
            return self
        truth = np.arange(gold.n_items), gold.gold
        each = [replace(self, correlation=value).readings(gold, apparent) for value in _GRID]
        discounted = np.exp([readings.log_discounted[truth] for readings in each])
        guide = np.array([readings.guide[truth] for readings in each])
        hedge = _GRID[:, None]
        # (correlation, hedge, item)
        wary = (1 - hedge) * discounted[:, None] + hedge * guide[:, None]
        prior = np.outer(_about(self.correlation), _about(self.hedge))
        posterior = np.log(prior) + np.log((wary + 1e-300) / each[0].plain[truth]) @ weights
        log_bayes_factor = normalise(posterior.reshape(-1), axis=0)
        moved = posterior - prior
        return replace(
            self,
            weight=_chance(logit(self.weight) + float(log_bayes_factor)),
            correlation=min(self.correlation + float(moved.sum(axis=1) @ _GRID), 1),
            hedge=min(self.hedge + float(moved.sum(axis=0) @ _GRID), 1),
        )

    def apply(self, counted: Problem, apparent: Array) -> Evidence:
        plain, log_discounted, guide, shares = self.readings(counted, apparent)
        wary = (1 - self.hedge) * np.exp(log_discounted) + self.hedge * guide
        return Evidence(self.weight * wary + (1 - self.weight) * plain, log_discounted, shares)

    def readings(self, counted: Problem, apparent: Array) -> Readings:
        """n votes are worth n / (1 + (n - 1) * correlation) independent ones (Kish, 1965)."""
        tally = counted.tally
        inflation = 1 + self.correlation * np.maximum(tally.votes - 1, 0)
        shares = self.mean_vote.shares(counted, inflation) if self.mean_vote else tally.shares
        # Classes along the first axis: NumPy is slow to reduce a short last one.
        plain = np.maximum(apparent.T, 1e-300, order="C")
        plain[self.mix == 0] = 1e-300
        plain /= plain.sum(axis=0)
        logs = np.log(plain) / inflation
        guide = shares
        if counted.side:  # What it adds shares no mistakes with the votes, and counts in full.
            added = counted.side.log_priors(self.theta) - np.log(np.where(self.mix, self.mix, 1))
            logs += added.T * (1 - 1 / inflation)
            guide = np.log(shares) + added
            normalise(guide, axis=1)
        logs -= normalise(logs.copy(), axis=0)
        return Readings(plain.T, logs.T, guide, shares)

    def for_labelers(self, positions: Array) -> "Wariness":
        return replace(self, mean_vote=self.mean_vote and self.mean_vote.for_labelers(positions))

    def saved(self) -> dict[str, Array]:
        numbers = np.array([self.weight, self.correlation, self.hedge, self.distance])
        arrays = {"wariness": numbers, "class_mix": self.mix, "truth_context": self.theta}
        return arrays | (self.mean_vote.saved() if self.mean_vote else {})

    @staticmethod
    def restore(arrays: Mapping[str, Array]) -> "Wariness":
        weight, correlation, hedge, distance = arrays["wariness"].tolist()
        mean_vote = MeanVote.restore(arrays)
        mix = arrays["class_mix"]
        theta = arrays["truth_context"]
        return Wariness(weight, correlation, hedge, distance, mean_vote, mix, theta)


def wary_correlation(shared: SharedError) -> float:
    """Between the errors of two votes on one item, before any gold has a say."""
    return min(USUAL + UNSEEN * max(shared.correlation, 0), 1)


def misfit_chance(shared: SharedError, log_odds_of_ratings: float) -> float:
    """The posterior chance that there is shared error, under a flat prior on its size.

    The odds are the normal likelihood's integral over all positive sizes, against its value at 0.
    """
    log_integral = log_ndtr(shared.z) + shared.z**2 / 2 + math.log(2 * math.pi) / 2
    log_odds = log_integral + math.log(shared.standard_error / RESOLUTION)
    return _chance(log_odds + log_odds_of_ratings)


def _drifted(distance: float) -> float:
    return 1 - math.exp(-((distance / DISTANCE) ** 4))


def _about(share: float) -> Array:
    """A Beta prior with about this mean, on the grid."""
    mean = min(share, _GRID[-1])
    return np.asarray(np.diff(betainc(_VOTES_WORTH * mean, _VOTES_WORTH * (1 - mean), _EDGES)))


def _chance(log_odds: float) -> float:
    """Never under a few percent, since a model can fail in ways that no test sees."""
    return float(max(expit(log_odds), _LEAST_WEIGHT))


def _class_mix(problem: Problem) -> Array:
    mix = np.einsum("ik->k", problem.tally.named)
    if problem.allows("unvoted") and len(problem.votes):
        mix += np.bincount(problem.gold[problem.gold_items], minlength=len(mix)) > 0
    else:  # A class that nobody affirmed may still be what is left.
        mix += 1
    return np.asarray(mix / mix.sum())
