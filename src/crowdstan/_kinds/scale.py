"""Classes that lie on a scale."""

import numpy as np

from crowdstan._types import Array


def quantile(positions: Array, probabilities: Array, level: float) -> Array:
    """Each item's class at this quantile. The median has the least expected absolute error."""
    order = np.argsort(positions)
    below = (probabilities[:, order].cumsum(axis=1) < level - 1e-12).sum(axis=1)
    return np.asarray(order[below.clip(max=len(order) - 1)])
