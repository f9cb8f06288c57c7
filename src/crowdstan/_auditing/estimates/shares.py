"""The classes' shares, corrected by the audit."""

import numpy as np

from crowdstan._auditing.estimates.estimator import Parts, corrected, half_width
from crowdstan._auditing.estimates.means import of_these_items
from crowdstan._auditing.estimates.sample import Sample
from crowdstan._support.types import Array


def corrected_shares(readings: list[list[Sample]], level: float) -> Array:
    """The share, low and high, by group and class. None goes against the gold that was counted."""
    values = []
    half_widths = []
    for groups in readings:
        each_class = np.eye(groups[0].predicted.shape[1])
        parts = Parts(*np.stack([of_these_items(own, each_class) for own in groups], axis=1))
        found = corrected(parts, pooled=True)
        values.append(found.value)
        half_widths.append(half_width(found.variance, parts.unseen_events, parts.units, level))
    known = np.array([own.truth[own.is_gold].sum(axis=0) / len(own.items) for own in readings[0]])
    rest = np.array([[1 - own.is_gold.mean()] for own in readings[0]])
    guessed = np.maximum(np.array(values) - known, 0)
    guessed *= rest / np.maximum(guessed.sum(axis=2, keepdims=True), 1e-300)
    ends = (guessed - half_widths).min(axis=0), (guessed + half_widths).max(axis=0)
    return np.asarray(known + np.clip([guessed.mean(axis=0), *ends], 0, rest))
