"""Classes that lie on a scale."""

import numpy as np

from crowdstan._core.tally import Tally
from crowdstan._types import Array


def quantile(positions: Array, probabilities: Array, level: float) -> Array:
    """Each item's class at this quantile. The median has the least expected absolute error."""
    order = np.argsort(positions)
    below = (probabilities[:, order].cumsum(axis=1) < level - 1e-12).sum(axis=1)
    return np.asarray(order[below.clip(max=len(order) - 1)])


def vote_variance(positions: Array, tally: Tally) -> float:
    """Within items. One more degree of freedom, at half a grade, serves where votes are few."""
    sums, votes = tally.named @ positions, np.maximum(tally.votes, 1)
    squares = (tally.named @ positions**2 - sums**2 / votes).sum()
    return float((squares + np.diff(np.sort(positions)).mean() ** 2 / 4) / ((votes - 1).sum() + 1))


def around_the_mean(positions: Array, tally: Tally, variance: float) -> Array:
    """A normal about each item's mean vote, with its standard error; flat without votes."""
    mean = tally.named @ positions / np.maximum(tally.votes, 1)
    logs = -((positions - mean[:, None]) ** 2) * tally.votes[:, None] / (2 * variance)
    weights = np.exp(logs - logs.max(axis=1, keepdims=True)) + 1e-6
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
