"""Softmax, and the softmax regression that the package's three uses share."""

import numpy as np

from crowdstan._types import Array


def normalise(scores: Array, axis: int) -> Array:
    """Turn log-scores into probabilities in place, and return their log-sum-exp."""
    best = scores.max(axis=axis, keepdims=True)
    scores -= best
    np.exp(scores, out=scores)
    total = scores.sum(axis=axis, keepdims=True)
    scores /= total
    return np.asarray((best + np.log(total)).squeeze(axis))
