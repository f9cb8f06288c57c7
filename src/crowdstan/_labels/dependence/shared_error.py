"""How far the votes on an item err together, beyond what the fitted model allows.

Each item's class is averaged over its posterior, so nothing is simulated and a new vote moves the
result only a little.
"""

import numpy as np
from scipy import sparse

from crowdstan._labels.dependence.sampling import of_some_items, uncrowded
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.budgets import ENOUGH_CELLS
from crowdstan._support.types import Array

_MOST_PER_ITEM = 200
_TINY = 1e-12


def shared_error(problem: Problem, apparent: Array, means: Cells) -> float:
    """The correlation between being right, for two votes on one item, given its class.

    ``apparent`` holds each item's probabilities, and ``means`` the labelers' fitted cells.
    """
    votes = uncrowded(problem, np.arange(len(problem.votes)), _MOST_PER_ITEM)
    votes = of_some_items(problem, votes, len(votes) * problem.n_classes, ENOUGH_CELLS)
    item = problem.votes.codes.item[votes]
    items, row = np.unique(item, return_inverse=True)
    weights = problem.vote_weights[votes]
    by_item = _sums(row, weights)
    sizes = np.bincount(row, weights)
    # The weights have allowed for the dependence between the weighted votes of one source.
    voter = problem.voters()[votes]
    alone = -1 - np.arange(len(votes))
    keys = np.where(weights < 1, item * (voter.max(initial=0) + np.int64(1)) + voter, alone)
    _, first, source = np.unique(keys, return_index=True, return_inverse=True)
    by_source = _sums(source, weights)
    sources_by_item = _sums(row[first], np.ones(len(first)))
    chances = apparent[items]

    def over_pairs(values: Array) -> Array:
        """The sum of products over an item's pairs of votes, averaged over its class."""
        products = (by_item @ values) ** 2 - sources_by_item @ (by_source @ values) ** 2
        return np.asarray(np.einsum("ik,ik->i", chances, products))

    right, accuracy = _right_and_expected(problem, votes, means)
    residuals = right - accuracy
    together = over_pairs(residuals) / sizes
    at_most = over_pairs(np.sqrt(np.maximum(accuracy * (1 - accuracy), 0))) / sizes
    return float(together.sum() / (at_most.sum() + _TINY))


def _right_and_expected(problem: Problem, votes: Array, means: Cells) -> tuple[Array, Array]:
    """Per vote and class: whether the answer is right for that class, and the chance of that."""
    _, labeler, question, answer = problem.votes.codes.where(votes)
    right, accuracy = np.zeros((2, len(votes), problem.n_classes))
    for kind in problem.kinds:
        own = kind.owns(question)
        asked = kind.asked(question[own], problem.n_classes)
        answers = kind.hits(problem.n_classes)
        right[own] = answers[answer[own], asked]
        accuracy[own] = np.einsum("ajqk,aqk->jqk", means[kind], answers)[labeler[own], asked]
    return right, accuracy


def _sums(rows: Array, weights: Array) -> sparse.csr_array:
    shape = rows.max(initial=-1) + 1, len(rows)
    return sparse.csr_array((weights, (rows, np.arange(len(rows)))), shape)
