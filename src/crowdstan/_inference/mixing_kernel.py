"""The compiled part of :mod:`mixing`. Chains are already split in two, and laid end to end."""

import math

import numpy as np

from crowdstan._support.compiled import compiled
from crowdstan._support.types import Array


@compiled
def judge_sorted(values: Array, places: Array, scores: Array, chains: int) -> Array:
    """R-hat and ESS of each row of sorted ``values``, whose draws stood at ``places``."""
    size = values.shape[1]
    found = np.empty((len(values), 2))
    normal = np.empty(size)
    distances = np.empty(size)
    folded_places = np.empty(size, dtype=np.int64)
    for row in range(len(values)):
        _fold(values[row], places[row], distances, folded_places)
        _normalise(distances, folded_places, scores, normal)
        tails = _rhat(*_centre(normal, chains), size // chains)
        _normalise(values[row], places[row], scores, normal)
        within, between = _centre(normal, chains)
        found[row, 0] = max(_rhat(within, between, size // chains), tails)
        found[row, 1] = _ess(normal, chains, within, between)
    return found


@compiled
def _fold(values: Array, places: Array, distances: Array, folded_places: Array) -> None:
    """The distances from the median, sorted by merging the two sides."""
    size = len(values)
    high = size // 2
    low = high - 1
    median = (values[low] + values[high]) / 2
    for rank in range(size):
        below = median - values[max(low, 0)]
        above = values[min(high, size - 1)] - median
        upward = (low < 0) | ((high < size) & (above <= below))
        distances[rank] = above if upward else below
        folded_places[rank] = places[high if upward else low]
        high += upward
        low -= not upward


@compiled
def _normalise(values: Array, places: Array, scores: Array, normal: Array) -> None:
    """Put the normal score of each sorted value at its place."""
    first = 0
    for last in range(len(values)):
        if last + 1 == len(values) or values[last + 1] != values[last]:
            for rank in range(first, last + 1):
                normal[places[rank]] = scores[first + last]
            first = last + 1


@compiled
def _centre(normal: Array, chains: int) -> tuple[float, float]:
    """Take off each chain's mean. Returns the variances within and between the chains."""
    draws = len(normal) // chains
    total = 0.0
    squares = 0.0
    ones = np.ones(draws)
    for chain in range(chains):
        own = normal[chain * draws : (chain + 1) * draws]
        mean = np.dot(own, ones) / draws
        total += mean
        squares += mean**2
        for draw in range(draws):
            own[draw] -= mean
    within = np.dot(normal, normal) / (chains * (draws - 1))
    return within, max(squares - total**2 / chains, 0) / (chains - 1)


@compiled
def _rhat(within: float, between: float, draws: int) -> float:
    if within + between <= 1e-20:
        return 1.0
    return math.sqrt((draws - 1) / draws + between / max(within, 1e-12))


@compiled
def _correlation(centred: Array, chains: int, lag: int, within: float, variance: float) -> float:
    draws = len(centred) // chains
    total = 0.0
    for start in range(0, len(centred), draws):
        total += np.dot(centred[start : start + draws - lag], centred[start + lag : start + draws])
    return 1 - (within - total / len(centred)) / variance if lag else 1.0


@compiled
def _ess(centred: Array, chains: int, within: float, between: float) -> float:
    """Geyer's initial monotone sequence."""
    total = len(centred)
    draws = total // chains
    variance = within * (draws - 1) / draws + between
    if variance <= 1e-20:
        return float(total)
    time = -1.0
    least = math.inf
    even = 0.0
    for lag in range(0, draws - 1, 2):
        even = _correlation(centred, chains, lag, within, variance)
        pair = even + _correlation(centred, chains, lag + 1, within, variance)
        if pair <= 0:
            break
        least = min(least, pair)
        time += 2 * least
    return total / max(time + max(even, 0), 1 / math.log10(total))
