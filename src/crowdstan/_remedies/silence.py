"""Find the labelers who vote for one class or stay silent, as rules do."""

import numpy as np

from crowdstan._checks.check import Z_LIMIT
from crowdstan._core.problem import Problem
from crowdstan._gold.weights import drift
from crowdstan._types import Array

_FALSE_ALARMS = 0.002  # Of suspecting any labeler who named one class by chance.
_LEAST_COVERAGE = 0.01  # A labeler on fewer items says next to nothing by staying silent.


def one_sided(problem: Problem) -> Array:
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
        heard = others > 0.5
        share = (problem.tally.named[:, label[j]] - own)[heard] / others[heard]
        fired = own[heard] > 0
        if drift(share, fired, np.ones(fired.sum())) > Z_LIMIT - 1:
            found[j] = label[j]
    return found
