"""What real crowds say of the truth stage's coefficients, before any gold.

benchmarks/truth_prior.py learns the numbers and writes them to prior.json.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crowdstan._labels.recalibration.signs import Signs
from crowdstan._support.types import Array

FILE = Path(__file__).with_name("prior.json")
VARIANCES = np.array([0.3, 0.05, 0.02, 0.09])  # Of the coefficients, between crowds.
# The real sets are fitted without an order, so these aren't learned.
DISTANCE = 0.05  # From the majority. On a scale, the mean rating takes over here.
USUAL = 0.2  # On a scale, the least correlation between the errors of two ratings.
UNSEEN = 4  # The fitted grade absorbs most of any more, so what shows counts this often.


class Prior(NamedTuple):
    shared_error: float  # Trust in the crowd stage falls at this rate with shared error.
    overlap: float  # Either of these two signs halves it, at this size.
    drift: float
    bound: float  # These two shape the model's term. See terms.Evidence.
    discount: float
    excess: float  # Of errors over those expected, in arcsines of roots. Few crowds exceed it.

    def trust(self, signs: Signs) -> float:
        tested = signs.overlap**2 / (signs.overlap**2 + self.overlap**2)
        return tested * self.soundness(signs)

    def soundness(self, signs: Signs) -> float:
        """The trust that the crowd stage would get, were the overlap ample."""
        independent = math.exp(-self.shared_error * max(signs.shared_error, 0))
        return independent * (1 - self.lean(signs))

    def lean(self, signs: Signs) -> float:
        """How far the labels go over to the vote shares, since the crowd's classes have drifted."""
        return 1 - 1 / (1 + (signs.drift / self.drift) ** 4)

    def on_a_scale(self, signs: Signs) -> "Prior":
        """The discount alone tempers the model there, and it widens the mean rating too."""
        return self._replace(discount=min(USUAL + UNSEEN * max(signs.shared_error, 0), 1))


def prior_mean(trust: float) -> Array:
    """In the order of ``terms.TERMS``. At full trust this is Bayes' rule."""
    return np.array([1 - trust, trust, 0, 1 - trust])


@cache
def shipped_prior() -> Prior:
    return Prior(**json.loads(FILE.read_bytes()))


def trust_on_a_scale(signs: Signs, distance: float) -> float:
    """The mean rating is a sound model itself, so the crowd stage has to earn its place."""
    return signs.stacking * min(signs.overlap, 1) * math.exp(-((distance / DISTANCE) ** 4))
