"""What real crowds say of the truth stage's coefficients, before any gold.

benchmarks/truth_prior.py learns the numbers and writes them to prior.json.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from crowdstan._calibration.signs import Signs
from crowdstan._types import Array

FILE = Path(__file__).with_name("prior.json")
# The real sets are fitted without features or an order, so these aren't learned.
SIDE_SD = 0.3
DISTANCE = 0.05  # From the majority. On a scale, the mean rating takes over here.
USUAL = 0.2  # On a scale, the least correlation between the errors of two ratings.
UNSEEN = 4  # The fitted grade absorbs most of any more, so what shows counts this often.


class Prior(NamedTuple):
    shared_error: float  # Trust in the crowd stage falls at this rate with shared error.
    overlap: float  # Either of these two signs halves it, at this size.
    drift: float
    model: float  # The coefficients of these two terms, under full trust.
    prevalence: float
    bound: float  # These two shape the model's term. See terms.Evidence.
    discount: float
    spread: list[list[float]]  # The covariance between crowds of all coefficients but the last.
    excess: float  # Of errors over those expected, in arcsines of roots. Few crowds exceed it.

    def trust(self, signs: Signs) -> float:
        independent = math.exp(-self.shared_error * max(signs.shared_error, 0))
        return independent * (1 - self.lean(signs))

    def lean(self, signs: Signs) -> float:
        """How far the labels go over to the vote shares, since the crowd's classes are in doubt."""
        tested = signs.overlap**2 / (signs.overlap**2 + self.overlap**2)
        return 1 - tested / (1 + (signs.drift / self.drift) ** 4)

    def mean(self, trust: float) -> Array:
        """In the order of ``terms.TERMS``. A misfit distorts the prevalence most of all."""
        return np.array([1 - trust, trust * self.model, trust**2 * self.prevalence, 1])

    def on_a_scale(self, signs: Signs) -> "Prior":
        """The discount alone tempers the model there, and it widens the mean rating too."""
        return self._replace(model=1, discount=min(USUAL + UNSEEN * max(signs.shared_error, 0), 1))

    @property
    def covariance(self) -> Array:
        return np.asarray(block_diag(self.spread, SIDE_SD**2))


@cache
def shipped_prior() -> Prior:
    return Prior(**json.loads(FILE.read_bytes()))


def trust_on_a_scale(signs: Signs, distance: float) -> float:
    """The mean rating is a sound model itself, so the crowd stage has to earn its place."""
    return signs.stacking * math.exp(-((distance / DISTANCE) ** 4))
