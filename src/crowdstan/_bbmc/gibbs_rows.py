"""BBMC's compiled moves on one labeler, with the probit latents integrated out."""

import math

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr

from crowdstan._support.compiled import compiled, inlined
from crowdstan._support.types import Array

_ROW_MOVES = 2  # Proposals per labeler and sweep, each as costly as the rest of its update.
_OWN_LENGTH = 2.0  # Of a proposed preference, in prior sds.
_OWN_SPREAD = 0.4
# The table of log Phi. Between its points, a straight line is off by under 0.000002.
_HALF_WIDTH = 8
_POINTS = 256  # To a unit.
_LOG_PHI = log_ndtr(np.arange(-_HALF_WIDTH * _POINTS, _HALF_WIDTH * _POINTS + 2) / _POINTS)


@inlined
def log_phi(margin: float) -> float:
    if not margin > -_HALF_WIDTH:  # The tail's series.
        series = margin**-2 - 2.5 * margin**-4
        return -(margin**2 / 2 + math.log(-margin * math.sqrt(2 * math.pi)) + series)
    place = (min(margin, _HALF_WIDTH) + _HALF_WIDTH) * _POINTS
    below = np.uint32(place)
    return float(_LOG_PHI[below] + (place - below) * (_LOG_PHI[below + 1] - _LOG_PHI[below]))


@compiled
def count_holders(z: Array, column: int) -> int:
    count = 0
    for j in range(len(z)):
        count += z[j, column]
    return count


@compiled
def _probit(rows: Array, held: Array, gamma: Array, beta: Array, floor: float) -> float:
    """One labeler's log-likelihood, or -inf as soon as it is sure to end below the floor."""
    for d in range(len(beta)):
        beta[d] = 0.0
        for b in range(len(held)):
            beta[d] += held[b] * gamma[b, d]
    total = 0.0
    for v in range(len(rows)):
        margin = 0.0
        for d in range(len(beta)):
            margin += rows[v, d] * beta[d]
        total += log_phi(margin)
        if total < floor:
            return -math.inf
    return total


@compiled
def move_rows(
    signed_x: Array, first_vote: Array, weight: float, z: Array, gamma: Array, rng: Generator
) -> None:
    """Metropolis moves on a labeler's row, with the latents integrated out.

    Latents drawn under one row fit no other, so given them a busy labeler hardly ever moves.
    """
    labelers, size = z.shape
    holders = np.zeros(size)
    beta = np.zeros(gamma.shape[1])
    proposal = np.zeros(size, dtype=np.int8)
    for b in range(size):
        holders[b] = count_holders(z, b)
    for j in range(labelers):
        rows = signed_x[first_vote[j] : first_vote[j + 1]]
        shared = 0
        for b in range(size):
            holders[b] -= z[j, b]
            shared += holders[b] > 0
        current = _probit(rows, z[j], gamma, beta, -math.inf)
        for _ in range(_ROW_MOVES):
            floor = current - rng.standard_exponential()
            changed = False
            for b in range(size):
                chance = 1.5 / (shared + 1) if holders[b] else 0.3 / size
                step = (1 - 2 * z[j, b]) * (rng.random() < chance)
                proposal[b] = z[j, b] + step
                if step:
                    floor -= step * math.log((holders[b] + weight) / (labelers - holders[b]))
                    changed = True
            proposed = _probit(rows, proposal, gamma, beta, floor) if changed else -math.inf
            if proposed > floor:
                current = proposed
                for b in range(size):
                    z[j, b] = proposal[b]
        for b in range(size):
            holders[b] += z[j, b]


@compiled
def move_own_preferences(
    signed_x: Array,
    first_vote: Array,
    weight: float,
    sigma: float,
    z: Array,
    gamma: Array,
    rng: Generator,
) -> None:
    """Start or end a preference that one labeler holds alone, with the latents integrated out.

    It is proposed along the labeler's other weights. That is what a labeler needs who agrees
    with the crowd but is surer, as a gold labeler is, and the prior would rarely propose it.
    """
    labelers = len(z)
    size, width = gamma.shape
    beta = np.zeros(width)
    aim = np.zeros(width)
    for j in range(labelers):
        b = int(rng.random() * size)
        held = z[j, b]
        if count_holders(z, b) > held:
            continue
        rows = signed_x[first_vote[j] : first_vote[j + 1]]
        z[j, b] = 0
        without = _probit(rows, z[j], gamma, aim, -math.inf)
        length = 1e-12
        for d in range(width):
            length += aim[d] ** 2
        # The prior over the proposal, for the state that holds the preference.
        ratio = math.log(weight / labelers) + width * math.log(_OWN_SPREAD)
        for d in range(width):
            centre = _OWN_LENGTH * sigma * aim[d] / math.sqrt(length)
            if not held:
                gamma[b, d] = centre + _OWN_SPREAD * sigma * rng.standard_normal()
            ratio += (((gamma[b, d] - centre) / _OWN_SPREAD) ** 2 - gamma[b, d] ** 2) / sigma**2 / 2
        z[j, b] = 1
        floor = without - ratio + (2 * held - 1) * rng.standard_exponential()
        if _probit(rows, z[j], gamma, beta, floor) <= floor:
            z[j, b] = 0
            for d in range(width):
                gamma[b, d] = sigma * rng.standard_normal()
