"""Find the labelers who vote for one class or stay silent, as rules do."""

import numpy as np

from crowdstan._labels.checks.check import Z_LIMIT
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

_FALSE_ALARMS = 0.002  # Of suspecting any labeler who named one class by chance.
_LEAST_COVERAGE = 0.01  # A labeler on fewer items says next to nothing by staying silent.


def rule_classes(problem: Problem) -> Array:
    """Per labeler, the class of one who votes for it or stays silent, such as a rule; or -1.

    Someone who votes one class whatever the item is no such labeler: the others' votes on
    their items are like those on any items.
    """
    found = np.full(problem.n_labelers, -1)
    if not problem.allows("silence"):
        return found
    item, labeler, _, answer = problem.votes.codes
    size = problem.n_classes
    weights = problem.vote_weights
    counts = np.bincount(labeler * np.int64(size) + answer, weights, found.size * size)
    counts = counts.reshape(-1, size)
    votes = counts.sum(axis=1)
    label = counts.argmax(axis=1)
    by_chance = (counts.sum(axis=0) / max(votes.sum(), 1))[label] ** votes
    suspect = (counts.max(axis=1) == votes) & (by_chance < _FALSE_ALARMS / max(len(votes), 1))
    suspect &= votes >= _LEAST_COVERAGE * problem.n_items
    for j in np.flatnonzero(suspect):
        own = np.bincount(item, weights * (labeler == j), problem.n_items)
        others = problem.votes_per_item - own
        agreeing = problem.tally.named[:, label[j]] - own
        # Unlike shares, these residuals aren't swamped by a labeler who votes on every item.
        surplus = agreeing - others * agreeing.sum() / max(others.sum(), 1)
        surplus /= np.sqrt(np.maximum(others, 1))
        fired = own > 0
        if not fired.all() and _z(surplus, fired) > Z_LIMIT - 1:
            found[j] = label[j]
    return found


def _z(values: Array, chosen: Array) -> float:
    """The mean of the chosen values less that of all, in sds of a random choice."""
    variance = values.var() * (1 / chosen.sum() - 1 / len(values))
    return float((values[chosen].mean() - values.mean()) / np.sqrt(variance + 1e-18))
