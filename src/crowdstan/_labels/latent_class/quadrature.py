"""The nodes over which an item's difficulty is summed out."""

import math
from typing import NamedTuple

import numpy as np

from crowdstan._support.types import Array

_HALF_WIDTH = 4.5  # In sds of the difficulty.
_LARGE_SIGMA = 3.0
_FEWEST, _MOST = 16, 200


class Nodes(NamedTuple):
    node: Array
    weight: Array

    @staticmethod
    def for_votes(votes: float) -> "Nodes":
        """An even grid, at twice the least sd of the difficulty that so many votes can leave.

        Gauss-Hermite nodes would lie far in the tails, and too far apart where the items are.
        """
        step = 2 / math.sqrt(1 + _LARGE_SIGMA**2 * votes / 4)
        count = min(max(4 * math.ceil(2 * _HALF_WIDTH / step / 4), _FEWEST), _MOST)
        node = _HALF_WIDTH * (2 * (np.arange(count) + 0.5) / count - 1)
        weight = np.exp(-(node**2) / 2)
        return Nodes(node, weight / weight.sum())

    @staticmethod
    def none() -> "Nodes":
        return Nodes(np.zeros(1), np.ones(1))

    def odds(self, sigma: Array) -> Array:
        return np.asarray(np.exp(np.outer(sigma, self.node)))
