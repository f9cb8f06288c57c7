"""The mean rating on a scale, which stands in for the vote shares in the recalibration.

A rating is the item's place, plus its labeler's offset, plus normal noise of that labeler's own
variance. Unlike confusion matrices, it keeps each latent grade tied to its name.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from crowdstan._reading.problem import Problem
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array

_STEPS = 20  # Of EM, by which the weights have settled.
_PRIOR_VOTES = 10  # The prior sample size with which a labeler's variance is shrunk to the crowd's.
_LEAST_SHARE = 1e-6
_OUTWARD_STEPS = 10  # Without a limit, votes that all give an end would leave no doubt.
_MOST_VALUES = 1_000_000  # Votes times grades. More would add time and no precision.
_MIXES = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class MeanRating:
    positions: Array  # Of the classes.
    offset: Array  # These two have an entry per labeler, and a last one for a newcomer.
    variance: Array

    @staticmethod
    def of(problem: Problem, positions: Array) -> "MeanRating":
        # A vote enters by its grade and labeler alone, so the vote matrix gives every sum.
        matrix = problem.matrix
        shape = len(positions), problem.n_labelers
        grades = positions[:, None]
        counts = matrix.sum(axis=0).reshape(shape)
        votes = counts.sum(axis=0)
        # One more vote, half a grade off, keeps the variance above 0 where all votes agree.
        least = np.diff(np.sort(positions)).mean() ** 2 / 4
        offset = np.zeros(problem.n_labelers)
        variance = np.full(problem.n_labelers, pooled := _within_items(problem, positions, least))
        offset_variance = positions.var() / _PRIOR_VOTES
        for _ in range(_STEPS):
            precision = np.maximum(matrix @ np.tile(1 / variance, len(positions)), _LEAST_SHARE**2)
            mean = matrix @ ((grades - offset) / variance).ravel() / precision
            first, second = ((x @ matrix).reshape(shape) for x in (mean, mean**2 + 1 / precision))
            certainty = votes / variance + 1 / offset_variance
            offset = (counts * grades - first).sum(axis=0) / variance / certainty
            offset -= offset @ votes / max(votes.sum(), 1)
            offset_variance = float(np.mean(offset**2 + 1 / certainty))
            ratings = grades - offset
            squares = (counts * ratings**2 - 2 * ratings * first + second).sum(axis=0)
            pooled = (squares.sum() + least) / (votes.sum() + 1)
            variance = (squares + _PRIOR_VOTES * pooled) / (votes + _PRIOR_VOTES)
        return MeanRating(positions, np.append(offset, 0), np.append(variance, pooled))

    def by_item(self, problem: Problem) -> tuple[Array, Array]:
        """Each item's weighted mean, and its precision, which is 0 without votes."""
        item, labeler, _, answer = problem.votes.codes
        weights = problem.vote_weights / self.variance[labeler]
        ratings = self.positions[answer] - self.offset[labeler]
        precision = np.bincount(item, weights, problem.n_items)
        totals = np.bincount(item, weights * ratings, problem.n_items)
        return totals / np.where(precision > 0, precision, 1), precision

    def for_labelers(self, positions: Array) -> "MeanRating":
        """-1 is a newcomer."""
        chosen = np.append(positions, -1)
        return replace(self, offset=self.offset[chosen], variance=self.variance[chosen])

    def saved(self) -> dict[str, Array]:
        labelers = np.stack([self.offset, self.variance])
        return {"mean_rating": labelers, "mean_rating_scale": self.positions}

    @staticmethod
    def restore(arrays: Mapping[str, Array]) -> "MeanRating":
        offset, variance = arrays["mean_rating"]
        return MeanRating(arrays["mean_rating_scale"], offset, variance)

    def shares(self, problem: Problem, inflation: Array) -> Array:
        """Each place is shared between the two grades beside it, so their mean is the item's."""
        mean, precision = self.by_item(problem)
        order = np.argsort(self.positions)
        grades = self.positions[order]
        sd = np.sqrt(inflation / np.where(precision > 0, precision, 1))[:, None]
        centre = mean[:, None]
        for _ in range(_OUTWARD_STEPS):  # The scale's ends would pull the mean inward.
            low, high = np.hsplit(_excess(centre, sd, grades[[0, -1]]), 2)
            centre = centre + mean[:, None] - (grades[0] + low - high)
        above = -np.diff(_excess(centre, sd, grades)) / np.diff(grades)
        shares = np.maximum(-np.diff(above, prepend=1, append=0), 0) + _LEAST_SHARE
        shares[precision == 0] = 1
        return np.asarray((shares / shares.sum(axis=1, keepdims=True))[:, np.argsort(order)])

    def matrices_weight(self, problem: Problem, apparent: Array, concentration: Array) -> float:
        """The model's weight in the mix with this that best predicts each vote from the rest.

        This is stacking (Yao and others, 2018). The weight is its mean under a flat prior.
        """
        step = len(problem.votes) * problem.n_classes // _MOST_VALUES + 1
        items = problem.some_items(step)
        some = problem.only(items)
        judged = some.votes_per_item[some.votes.codes.item] > 1
        if not judged.any():
            return float(_MIXES.mean())
        theirs = _by_matrices(some, apparent[items], apparent.sum(axis=0), concentration)
        # The crowd's matrix has seen the item all the same, for which Akaike's penalty allows.
        theirs *= np.exp(-(problem.n_classes**2) / max(len(problem.votes), 1))
        mixed = np.outer(_MIXES, theirs) + np.outer(1 - _MIXES, self._predicted(some))
        posterior = np.log(mixed[:, judged] + 1e-300).sum(axis=1)
        normalise(posterior, axis=0)
        return float(posterior @ _MIXES)

    def _predicted(self, problem: Problem) -> Array:
        """The chance of each vote, given the other votes on its item."""
        item, labeler, _, answer = problem.votes.codes
        mean, precision = self.by_item(problem)
        own = problem.vote_weights / self.variance[labeler]
        rating = self.positions[answer] - self.offset[labeler]
        prior = 1 / max(rating.var() - self.variance[labeler].mean(), _LEAST_SHARE)
        others = precision[item] - own + prior
        total = mean[item] * precision[item] - own * rating + prior * rating.mean()
        centre = total / others + self.offset[labeler]
        sd = np.sqrt(self.variance[labeler] + 1 / others)
        grades = np.sort(self.positions)
        edges = np.hstack([-np.inf, (grades[1:] + grades[:-1]) / 2, np.inf])
        place = np.searchsorted(grades, self.positions[answer])
        return np.asarray(
            ndtr((edges[place + 1] - centre) / sd) - ndtr((edges[place] - centre) / sd)
        )


def _within_items(problem: Problem, positions: Array, least: float) -> float:
    """The variance between ratings of one item. EM can't leave its start where there are none."""
    named = problem.tally.named
    votes = np.einsum("ik->i", named)
    squares = named @ positions**2 - (named @ positions) ** 2 / np.maximum(votes, 1e-300)
    return float((squares.sum() + least) / (np.maximum(votes - 1, 0).sum() + 1))


def _excess(centre: Array, sd: Array, grades: Array) -> Array:
    """The mean of a normal place's excess over each grade, where falling short counts as 0."""
    z = (centre - grades) / sd
    return np.asarray(sd * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)))


def _by_matrices(problem: Problem, apparent: Array, totals: Array, concentration: Array) -> Array:
    """The chance of each vote given the others on its item, by matrices that lack that item."""
    item, labeler, _, answer = problem.votes.codes
    counts = np.maximum(concentration[answer, labeler, 0] - apparent[item], _LEAST_SHARE)
    chances = counts / np.maximum(concentration.sum(axis=0)[labeler, 0] - apparent[item], counts)
    logs = np.log(np.maximum(totals - apparent, 0) + 1)
    np.add.at(logs, item, np.log(chances))
    classes = logs[item] - np.log(chances)
    normalise(classes, axis=1)
    return np.asarray(np.einsum("vk,vk->v", classes, chances))
