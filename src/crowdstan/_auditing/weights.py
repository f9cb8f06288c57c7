"""Sampling weights and clusters, and what they cost in precision."""

import numpy as np
from scipy import sparse

from crowdstan._support.types import Array


def effective_size(weights: Array, units: Array | None = None) -> float:
    """The size of the unweighted sample that is as precise (Kish, 1965). A unit counts once."""
    weights = weights if units is None else np.bincount(units, weights)
    return float(weights.sum() ** 2 / max(weights @ weights, 1e-300))


def design_effect(deviations: Array, units: Array) -> Array:
    """How many times larger the variance of their sum is, where whole units are drawn."""
    together = np.square(totals(deviations, units)).sum(axis=0)
    return np.asarray(np.maximum(together / (np.square(deviations).sum(axis=0) + 1e-300), 1))


def totals(values: Array, keys: Array, count: int | None = None) -> Array:
    """The sum of the rows with each key."""
    shape = int(keys.max(initial=-1)) + 1 if count is None else count, len(keys)
    return np.asarray(
        sparse.csr_array((np.ones(len(keys)), (keys, np.arange(len(keys)))), shape) @ values
    )


def represented(weights: Array, others: int) -> Array:
    """How many of the ``others`` each sampled item represents, beside itself. It is never quite 0.

    Only the weights' ratios count, so that audits can be joined.
    """
    if not len(weights):
        return weights
    beyond = np.maximum(weights / weights.sum() * (len(weights) + others) - 1, 0)
    return np.asarray(beyond * others / max(beyond.sum(), 1e-300) + 1e-9)
