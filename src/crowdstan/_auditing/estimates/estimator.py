"""The one estimator behind every share, difference and statistic.

The statistic of the gold is corrected by the gap between the statistic of the predictions on all
items and on the gold items. This is the regression estimator of survey sampling, which PPI++
(Angelopoulos et al., 2023) applies to predictions. The gap gets the weight that gives the least
variance, so poor labelers cost nothing.

A few audited items can't show what they missed. So the interval also counts two pseudo-items of
each class, one predicted rightly and one wrongly, much as Jeffreys' prior does for a proportion.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from crowdstan._support.errors import check_share
from crowdstan._support.types import Array

LEAST_UNITS = 5  # Of gold. With fewer, an interval would span nearly every value.
# Folds are fitted to each other's gold, so their errors are correlated (Bates et al., 2024).
_SHARED_FOLDS = 1.15
_MOST_WEIGHT = 2.0  # Cautious probabilities need more than 1. Flat ones would magnify any offset.
_TIGHTEST_AT = 200  # Labels. A sequential interval must fix this before any look.


class Parts(NamedTuple):
    """What the estimator needs, as arrays with an entry for each quantity."""

    on_gold: Array
    gap: Array
    gold_variance: Array
    gap_variance: Array
    covariance: Array  # Of the first with the gap's negative.
    floor: Array  # The variance that would be left if every item were gold.
    units: Array  # The effective number of independent units.


class Corrected(NamedTuple):
    value: Array
    variance: Array
    weight: Array


def corrected(parts: Parts, *, pooled: bool = False) -> Corrected:
    """With ``pooled``, all quantities share one weight, so that shares keep their sum."""

    def total(values: Array) -> Array:
        return np.full(np.shape(values), np.sum(values)) if pooled else values

    weight = total(parts.covariance) / (total(parts.gap_variance) + 1e-300)
    weight = np.clip(weight, 0, _MOST_WEIGHT)
    least = parts.gold_variance - 2 * weight * parts.covariance + weight**2 * parts.gap_variance
    variance = np.maximum(least + (_SHARED_FOLDS - 1) * np.maximum(least - parts.floor, 0), 0)
    helps = total(variance) < total(parts.gold_variance) * (1 - 1e-9)
    return Corrected(
        parts.on_gold + helps * weight * parts.gap,
        np.where(helps, variance, parts.gold_variance),
        helps * weight,
    )


class PseudoItems(NamedTuple):
    """How far each, as a whole unit, moves the statistic of the gold and of its predictions.

    The arrays are on (pseudo-item, quantity).
    """

    true: Array
    guessed: Array
    classes: int

    def effect(self, weight: Array) -> tuple[Array, Array]:
        """On the interval's centre and variance, where the gap has this weight.

        Each has the variance of half a unit, which two groups share. Together they weigh two,
        however many classes there are, or they would draw the centre far toward equal shares.
        """
        moves = self.true - weight * self.guessed
        return 2 * moves.mean(axis=0), self.classes * np.square(moves).mean(axis=0)


@dataclass(frozen=True)
class Confidence:
    level: float
    sequential: bool = False

    def __post_init__(self) -> None:
        check_share("level", self.level)

    def quantile(self, units: Array | float, labels: Array | float) -> Array:
        """Student's. A sequential one is as much wider as the normal mixture boundary is.

        That is an asymptotic confidence sequence (Waudby-Smith et al., 2021).
        """
        tail = (1 + self.level) / 2
        student = stdtrit(np.maximum(units - 1, 1), tail)
        if not self.sequential:
            return np.asarray(student)
        surprisal = -2 * np.log(1 - self.level)
        time = (surprisal + np.log1p(surprisal)) * labels / _TIGHTEST_AT
        boundary = np.sqrt((1 + 1 / time) * (np.log1p(time) + surprisal))
        return np.asarray(student * boundary / ndtri(tail))


def interval(value: Array, shift: Array, half_width: Array) -> Array:
    """Around the shifted centre, and stretched to hold the value."""
    return np.array(
        [value + np.minimum(shift - half_width, 0), value + (shift + half_width).clip(0)]
    )
