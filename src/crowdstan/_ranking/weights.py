"""How much each vote counts beside the others. The sandwich, not these, sets the intervals."""

import numpy as np

from crowdstan._ranking.problem import groups
from crowdstan._reading.pairs.pairs import PairCodes
from crowdstan._support.types import Array

# As in generalised estimating equations, a wrong value costs a little precision and no validity.
_WORKING_CORRELATION = 0.3


def clusters_of(codes: PairCodes) -> Array:
    """The item of each vote. Without one, a list or a single vote stands alone."""
    alone = np.where(codes.listed < 0, len(codes.item) + np.arange(len(codes.item)), codes.listed)
    return groups(np.where(codes.item < 0, codes.item.max(initial=0) + 1 + alone, codes.item))


def comparisons_of(codes: PairCodes) -> Array:
    return groups(clusters_of(codes), *np.sort([codes.left, codes.right], axis=0))


def vote_weights(codes: PairCodes) -> Array:
    """A comparison that everybody judged mustn't outweigh the others by its number of votes.

    Among several labelers, one's repeats count as their mean, or they would pass for a taste.
    """
    if (codes.item < 0).all():
        return np.ones(len(codes.item))
    # A list is one vote on its item, however many pairs it implies.
    part = codes.part
    sides = np.sort([codes.left, codes.right], axis=0) * (codes.listed < 0)
    comparison = groups(clusters_of(codes), *sides)
    voter = groups(comparison, codes.labeler)
    repeats = np.bincount(voter, part)[voter] if codes.labeler.any() else np.ones(len(voter))
    voters = np.bincount(comparison, part / repeats)[comparison]
    weights = 1 / repeats / (1 + _WORKING_CORRELATION * (voters - 1))
    return np.asarray(weights * (part / repeats).sum() / (part @ weights))
