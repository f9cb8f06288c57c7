"""Compiled Metropolis steps on the joint shares of true (rows) and apparent classes.

The density is ``prod(joint ** (seen - 1)) * prod(apparent ** unlabeled) / prod(pi ** excess)``,
as in :func:`look_alikes.raise_elbo`. Imputing true classes instead would mix ever more slowly
as items without gold grow in number.
"""

import math

import numpy as np
from numpy.random import Generator

from crowdstan._support.compiled import compiled
from crowdstan._support.types import Array

_PASSES = 5  # A random walk needs a few steps to forget its start.


@compiled
def move_joint(joint: Array, seen: Array, unlabeled: Array, excess: Array, rng: Generator) -> None:
    size = len(joint)
    for _ in range(_PASSES):
        # Move a share between one entry and its column's diagonal, which keeps the apparent ones.
        pi = joint.sum(axis=1)
        for y in range(size):
            for k in range(size):
                if k == y:
                    continue
                spread = math.sqrt(1 / seen[k, y] + 1 / seen[k, y] ** 2 + 1 / seen[y, y])
                odds = joint[k, y] / joint[y, y] * math.exp(2 * spread * rng.standard_normal())
                diagonal = (joint[k, y] + joint[y, y]) / (1 + odds)
                entry = diagonal * odds
                own = pi[k] - joint[k, y] + entry
                other = pi[y] - joint[y, y] + diagonal
                if not min(entry, diagonal, own, other) > 1e-300:
                    continue
                gain = seen[k, y] * math.log(entry / joint[k, y]) - excess[k] * math.log(
                    own / pi[k]
                )
                gain += seen[y, y] * math.log(diagonal / joint[y, y])
                if gain - excess[y] * math.log(other / pi[y]) > -rng.standard_exponential():
                    joint[k, y] = entry
                    joint[y, y] = diagonal
                    pi[k] = own
                    pi[y] = other

        # Propose the apparent shares afresh, from the Dirichlet that no look-alikes would give.
        exact = unlabeled + seen.sum(axis=0)
        proposed = np.maximum(exact - excess, 0.5)
        apparent = joint.sum(axis=0)
        ratio = np.array([rng.standard_gamma(count) + 1e-300 for count in proposed])
        ratio /= ratio.sum() * apparent
        moved = joint * ratio
        gains = (exact - proposed) * np.log(ratio) - excess * np.log(moved.sum(axis=1) / pi)
        if gains.sum() > -rng.standard_exponential():
            joint *= ratio
