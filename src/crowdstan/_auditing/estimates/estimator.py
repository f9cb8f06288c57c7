"""The one estimator behind every share, difference and statistic.

The statistic of the gold is corrected by the gap between the statistic of the predictions on all
items and on the gold items. This is the regression estimator of survey sampling, which PPI++
(Angelopoulos et al., 2023) applies to predictions. The gap gets the weight that gives the least
variance, so poor labelers cost nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from crowdstan._support.types import Array

LEAST_UNITS = 5  # Of gold. With fewer, an interval would span nearly every value.
# Folds are fitted to each other's gold, so their errors are correlated (Bates et al., 2024).
_SHARED_FOLDS = 1.15
_MOST_WEIGHT = 2.0  # Cautious probabilities need more than 1. Flat ones would magnify any offset.


class Parts(NamedTuple):
    """What the estimator needs, as arrays with an entry for each quantity."""

    on_gold: Array
    gap: Array
    gold_variance: Array
    gap_variance: Array
    covariance: Array  # Of the first with the gap's negative.
    floor: Array  # The variance that would be left if every item were gold.
    unseen_events: Array  # How far one audited unit could move the quantity, or 0 if unknown.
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


def half_width(variance: Array, unseen_events: Array, units: Array, level: float) -> Array:
    """Of Student's interval, with room for rare events that the gold may have missed.

    It adds two such events where none was seen, and ever fewer as the variance shows them.
    """
    unseen = 4 * unseen_events**4 / (2 * unseen_events**2 + variance + 1e-300)
    return np.asarray(
        stdtrit(np.maximum(units - 1, 1), (1 + level) / 2) * np.sqrt(variance + unseen)
    )
