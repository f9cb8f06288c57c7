"""How an item's probabilities become its label, for plain classes and for grades."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdstan._support.types import Array


class Informedness(NamedTuple):
    """A measure of labelers that is 1 for perfect answers, and 0 for those that ignore the item."""

    weights: Array  # Of the chance of naming each class, as (true class, class).
    unit: Array  # Per labeler, what the weighted sum is divided by.
    least: float  # For a labeler who is always wrong.


@dataclass(frozen=True, eq=False)
class Scale:
    """Classes without an order."""

    positions: Array | None = None
    width: float = 1.0  # A grade stands for places up to halfway to the next, or with 0 for itself.

    def labels(self, probabilities: Array) -> Array:
        """The likeliest class, with a tie going to the first."""
        return np.asarray(probabilities.round(10).argmax(axis=1))  # Rounding error settles none.

    def columns(self, probabilities: Array, interval: tuple[float, float]) -> dict[str, Array]:
        """What the table of labels holds beside each label."""
        return {}

    def split(self, ratings: Array) -> Array:
        """Each rating as shares of the two grades beside it."""
        assert self.positions is not None
        order = np.argsort(self.positions)
        ones = np.eye(len(order))[:, order]
        return np.column_stack([np.interp(ratings, self.positions[order], one) for one in ones])

    def chance_wrong(self, labels: Array, probabilities: Array) -> Array:
        return np.asarray(1 - probabilities[np.arange(len(labels)), labels])

    def informedness(self, prevalence: Array, naming: Array) -> Informedness:
        """Youden's J, averaged over classes: P(names k | is k) - P(names k | is not k).

        Unlike accuracy, it is 0 for anyone whose answers ignore the item.
        """
        weights = -np.outer(prevalence, prevalence / np.maximum(1 - prevalence, 1e-12))
        np.fill_diagonal(weights, prevalence)
        return Informedness(weights, np.ones(len(naming)), -1 / (len(prevalence) - 1))


@dataclass(frozen=True, eq=False)
class OrderedScale(Scale):
    """Grades, each with its position."""

    positions: Array

    def labels(self, probabilities: Array) -> Array:
        """The median, which has the least expected absolute error."""
        return self._quantile(probabilities, 0.5)

    def columns(self, probabilities: Array, interval: tuple[float, float]) -> dict[str, Array]:
        score = probabilities @ self.positions
        low, high = (self._place(probabilities, level) for level in interval)
        return {
            "score": score,
            "score_low": np.minimum(low, score),
            "score_high": np.maximum(high, score),
        }

    def chance_wrong(self, labels: Array, probabilities: Array) -> Array:
        """On a fine scale, a label is right within a tenth of the range."""
        gaps = np.abs(self.positions - self.positions[:, None])
        near = gaps < np.ptp(self.positions) / 10 - 1e-9
        return np.asarray(1 - np.einsum("ik,ik->i", probabilities, near[labels]))

    def informedness(self, prevalence: Array, naming: Array) -> Informedness:
        """The correlation of a rating with the truth, which harsh and narrow raters keep."""
        centred = self.positions - prevalence @ self.positions
        ratings = np.einsum("k,jkc->jc", prevalence, naming)
        variance = ratings @ centred**2 - (ratings @ centred) ** 2
        unit = np.sqrt(np.maximum(variance * (prevalence @ centred**2), 1e-300))
        return Informedness(np.outer(prevalence * centred, centred), unit, -1)

    def _place(self, probabilities: Array, level: float) -> Array:
        """A quantile, with each grade's probability spread evenly over its width.

        Whole grades would make an interval too long for a whole truth, and miss any other.
        """
        grade = self._quantile(probabilities, level)
        own = probabilities[np.arange(len(grade)), grade]
        place = self.positions[grade]
        below = np.einsum("ik,ik->i", probabilities, self.positions < place[:, None])
        beyond = ((level - below) / own - 0.5) * (own < 1) * self.width
        order = np.argsort(self.positions)
        rank = np.argsort(order)[grade] + beyond
        return np.asarray(np.interp(rank, np.arange(len(order)), self.positions[order]))

    def _quantile(self, probabilities: Array, level: float) -> Array:
        order = np.argsort(self.positions)
        below = (probabilities[:, order].cumsum(axis=1) < level - 1e-12).sum(axis=1)
        return np.asarray(order[below.clip(max=len(order) - 1)])
