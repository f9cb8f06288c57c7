"""Intervals for shares."""

import numpy as np
from scipy.special import betaincinv

from crowdstan._auditing.label_table import INTERVAL
from crowdstan._labels.annotation.posterior import Moments
from crowdstan._support.types import Array


def beta_interval(moments: Moments) -> tuple[Array, Array]:
    """The 90% interval of the Beta distribution with these moments, stretched to its mean."""
    mean = np.clip(moments.mean, 1e-9, 1 - 1e-9)
    weight = np.clip(mean * (1 - mean) / np.maximum(moments.variance, 1e-18) - 1, 0.01, 1e9)
    low, high = (betaincinv(mean * weight, (1 - mean) * weight, level) for level in INTERVAL)
    return np.minimum(low, moments.mean), np.maximum(high, moments.mean)


def binomial_interval(successes: Array, trials: Array) -> tuple[Array, Array]:
    """Jeffreys' 90% interval for a share, stretched to hold the share itself."""
    low, high = (betaincinv(successes + 0.5, trials - successes + 0.5, q) for q in INTERVAL)
    return np.minimum(low, successes / trials), np.maximum(high, successes / trials)
