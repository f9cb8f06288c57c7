"""What real crowds say of the recalibration's coefficients, before any gold.

benchmarks/truth_prior.py learns the numbers and writes them to prior.json.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crowdstan._labels.recalibration.misfit import Misfit
from crowdstan._support.types import Array

FILE = Path(__file__).with_name("prior.json")
VARIANCES = np.array([0.3, 0.05, 0.02, 0.09])  # Of the coefficients, between crowds.
# The real sets are fitted without an order, so these aren't learned.
DISTANCE = 0.05  # From the majority. Beyond it, the mean rating replaces the model on a scale.
USUAL = 0.2  # On a scale, the least correlation between the errors of two ratings.
UNSEEN = 4  # Multiplies the residual correlation, most of which the fitted grade absorbs.


class Prior(NamedTuple):
    shared_error: float  # The model's weight in the pool falls at this rate with shared error.
    replication: float  # Either of these two diagnostics halves it, at this size.
    disagreement: float
    bound: float  # These two shape the model's term. See terms.Evidence.
    discount: float
    excess: float  # An upper quantile of real less expected error rates, on the arcsine-root scale.

    def pool_weight(self, misfit: Misfit) -> float:
        tested = misfit.replication**2 / (misfit.replication**2 + self.replication**2)
        return tested * self.goodness_of_fit(misfit)

    def goodness_of_fit(self, misfit: Misfit) -> float:
        """The weight that the model would have in the pool, had every item many labelers."""
        independent = math.exp(-self.shared_error * max(misfit.shared_error, 0))
        return independent * (1 - self.fallback_weight(misfit))

    def fallback_weight(self, misfit: Misfit) -> float:
        """The weight that the vote shares gain because the model disagrees with the majority."""
        return 1 - 1 / (1 + (misfit.disagreement / self.disagreement) ** 4)

    def on_a_scale(self, misfit: Misfit) -> "Prior":
        """For ratings, the design effect grows with the shared error."""
        return self._replace(discount=min(USUAL + UNSEEN * max(misfit.shared_error, 0), 1))


def prior_mean(pool_weight: float) -> Array:
    """In the order of ``terms.TERMS``. At a weight of 1 this is Bayes' rule."""
    return np.array([1 - pool_weight, pool_weight, 0, 1 - pool_weight])


@cache
def shipped_prior() -> Prior:
    return Prior(**json.loads(FILE.read_bytes()))


def pool_weight_on_a_scale(misfit: Misfit, distance: float) -> float:
    """The stacking weight, lowered where items have one rating or the labels leave the majority."""
    return misfit.stacking * min(misfit.replication, 1) * math.exp(-((distance / DISTANCE) ** 4))
