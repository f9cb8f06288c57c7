"""The classes' shares, corrected by the audit."""

import numpy as np

from crowdstan._auditing.estimates.estimator import Confidence, Parts, corrected, interval
from crowdstan._auditing.estimates.means import of_these_items, pseudo_items
from crowdstan._auditing.estimates.sample import Sample
from crowdstan._support.types import Array


def corrected_shares(readings: list[list[Sample]], confidence: Confidence) -> Array:
    """The share, low and high, by group and class. None goes against the gold that was counted."""
    known = np.array([own.truth[own.is_gold].sum(axis=0) / len(own.items) for own in readings[0]])
    rest = np.array([[1 - own.is_gold.mean()] for own in readings[0]])
    each_class = np.eye(known.shape[1])
    values = []
    ends = []
    for groups in readings:
        parts = Parts(*np.stack([of_these_items(own, each_class) for own in groups], axis=1))
        found = corrected(parts, pooled=True)
        guessed = np.maximum(found.value - known, 0)
        values.append(guessed * rest / np.maximum(guessed.sum(axis=1, keepdims=True), 1e-300))

        each = zip(groups, found.weight, strict=True)
        shift, variance = np.stack([pseudo_items(s, each_class).effect(w) for s, w in each], axis=1)
        # What a sample tells of a finite group grows without bound as it nears the whole.
        labels = np.array([[own.is_gold.sum()] for own in groups]) / np.maximum(rest, 1e-9)
        sd = np.sqrt(found.variance + rest * variance)
        ends.append(
            interval(values[-1], rest * shift, confidence.quantile(parts.units, labels) * sd)
        )
    low, high = np.min(ends, axis=(0, 1)), np.max(ends, axis=(0, 1))
    return np.asarray(known + np.clip([np.mean(values, axis=0), low, high], 0, rest))
