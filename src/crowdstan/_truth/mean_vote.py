"""The mean vote on a scale, which stands in for the vote shares where the model has drifted.

A rating is the item's place, plus its labeler's offset, plus normal noise of that labeler's own
variance. So few parameters can't drift from what the grades mean, as whole matrices can.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from crowdstan._core.problem import Problem
from crowdstan._types import Array

_STEPS = 20  # Of EM, by which the weights have settled.
_CROWD_WORTH = 10  # A labeler's votes. With so many, their own variance counts as the crowd's does.


@dataclass(frozen=True)
class MeanVote:
    positions: Array  # Of the classes.
    offset: Array  # These two have an entry per labeler, and a last one for a newcomer.
    variance: Array
    weight: float  # Against the plain vote shares.

    @staticmethod
    def of(problem: Problem, positions: Array, weight: float) -> "MeanVote":
        item, labeler, _, answer = problem.votes.codes
        size = problem.n_labelers + 1
        worth = _worth(problem)
        votes = np.bincount(labeler, worth, size)
        # One more vote, half a grade off, keeps the variance above 0 where all votes agree.
        least = np.diff(np.sort(positions)).mean() ** 2 / 4
        found = MeanVote(positions, np.zeros(size), np.full(size, positions.var()), weight)
        offset_variance = positions.var() / _CROWD_WORTH
        for _ in range(_STEPS):
            mean, precision = found.by_item(problem)
            gaps = positions[answer] - mean[item]
            certainty = votes / found.variance + 1 / offset_variance
            offset = np.bincount(labeler, worth * gaps, size) / found.variance / certainty
            offset -= offset @ votes / max(votes.sum(), 1)
            offset_variance = float(np.mean(offset**2 + 1 / certainty))
            errors = (gaps - offset[labeler]) ** 2 + 1 / precision[item]
            squares = np.bincount(labeler, worth * errors, size)
            pooled = (squares.sum() + least) / (votes.sum() + 1)
            variance = (squares + _CROWD_WORTH * pooled) / (votes + _CROWD_WORTH)
            found = MeanVote(positions, offset, variance, weight)
        return found

    def by_item(self, problem: Problem) -> tuple[Array, Array]:
        """Each item's weighted mean, and its precision, which is 0 without votes."""
        item, labeler, _, answer = problem.votes.codes
        weights = _worth(problem) / self.variance[labeler]
        ratings = self.positions[answer] - self.offset[labeler]
        precision = np.bincount(item, weights, problem.n_items)
        totals = np.bincount(item, weights * ratings, problem.n_items)
        return totals / np.where(precision > 0, precision, 1), precision

    def shares(self, problem: Problem) -> Array:
        """A normal about each item's mean, with its standard error, blended with its shares."""
        mean, precision = self.by_item(problem)
        logs = -((self.positions - mean[:, None]) ** 2) * precision[:, None] / 2
        weights = np.exp(logs - logs.max(axis=1, keepdims=True)) + 1e-6
        weights /= weights.sum(axis=1, keepdims=True)
        return np.asarray(self.weight * weights + (1 - self.weight) * problem.tally.shares)

    def for_labelers(self, positions: Array) -> "MeanVote":
        """-1 is a newcomer."""
        chosen = np.append(positions, -1)
        return replace(self, offset=self.offset[chosen], variance=self.variance[chosen])

    def saved(self) -> dict[str, Array]:
        labelers = np.stack([self.offset, self.variance])
        return {"mean_vote": labelers, "mean_vote_scale": np.append(self.positions, self.weight)}

    @staticmethod
    def restore(arrays: Mapping[str, Array]) -> "MeanVote":
        offset, variance = arrays["mean_vote"]
        scale = arrays["mean_vote_scale"]
        return MeanVote(scale[:-1], offset, variance, float(scale[-1]))


def _worth(problem: Problem) -> Array:
    return np.ones(len(problem.votes)) if problem.weights is None else problem.weights
