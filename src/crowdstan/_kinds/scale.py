"""How an item's probabilities become its label, for plain classes and for grades."""

from dataclasses import dataclass

import numpy as np

from crowdstan._types import Array


@dataclass(frozen=True, eq=False)
class Scale:
    """Classes without an order."""

    positions: Array | None = None
    width: float = 1.0  # A grade stands for places up to halfway to the next, or with 0 for itself.

    def labels(self, probabilities: Array) -> Array:
        """The likeliest class, with a tie going to the first."""
        return np.asarray(probabilities.argmax(axis=1))

    def columns(self, probabilities: Array, interval: tuple[float, float]) -> dict[str, Array]:
        """What the table of labels holds beside each label."""
        return {}

    def chance_wrong(self, labels: Array, probabilities: Array) -> Array:
        return np.asarray(1 - probabilities[np.arange(len(labels)), labels])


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
