"""One pass over the votes: from the labelers' table to each item's class, and back to counts."""

from typing import Any, NamedTuple

import numpy as np

from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.dirichlet import JEFFREYS
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.problem import ExpectedCounts, Problem
from crowdstan._support.machine import in_threads
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array


class ClassWeights(NamedTuple):
    """Each item's log-weight of each class before any vote: ``rows[row_of_item]``."""

    rows: Array
    row_of_item: Array


class Sweep(NamedTuple):
    probabilities: Array
    counts: ExpectedCounts
    log_normaliser: float


def first_sweep(problem: Problem) -> Sweep:
    """A first guess: a soft majority vote, corrected by what gold shows of each labeler."""
    gold = problem.gold_counts.answers
    cells = {}
    for kind in problem.kinds:
        start = JEFFREYS * (1 + kind.support(problem.n_classes)[:, None])
        cells[kind] = np.log(dirichlet.mean(start + gold[kind]))
    flat = ClassWeights(pinned_weights(np.zeros(problem.n_classes)), problem.gold_group)
    return sweep(problem, as_table(cells), flat)


def sweep(problem: Problem, log_table: Array, weights: ClassWeights) -> Sweep:
    """Each item's class probabilities, and the counts that follow from them."""
    probabilities = np.empty((problem.n_items, problem.n_classes))
    log_table = np.ascontiguousarray(log_table)

    def sweep_block(block: tuple[slice, Any, Any]) -> tuple[Array, Array, float]:
        rows, matrix, transposed = block
        scores = matrix @ log_table
        row = weights.row_of_item[rows]
        apart = np.flatnonzero(row)  # Most items share the first row.
        # Classes along the first axis: NumPy is slow to reduce a short last one.
        by_class = np.add(scores.T, weights.rows[0][:, None], order="C")
        by_class[:, apart] = (scores[apart] + weights.rows[row[apart]]).T
        log_normaliser = float(normalise(by_class, axis=0).sum())
        probabilities[rows] = by_class.T
        return transposed @ probabilities[rows], by_class.sum(axis=1), log_normaliser

    counts = np.zeros_like(log_table)
    classes = np.zeros(problem.n_classes)
    total = 0.0
    for block_counts, block_classes, log_normaliser in in_threads(sweep_block, problem.blocks):
        counts += block_counts
        classes += block_classes
        total += log_normaliser
    return Sweep(probabilities, _counts(problem, counts, classes, probabilities), total)


def expected_counts(problem: Problem, probabilities: Array) -> ExpectedCounts:
    classes = np.einsum("ik->k", probabilities)
    return _counts(problem, problem.matrix.T @ probabilities, classes, probabilities)


def _counts(
    problem: Problem, counts: Array, of_all_items: Array, probabilities: Array
) -> ExpectedCounts:
    classes = np.zeros((problem.n_classes + 1, problem.n_classes))
    np.add.at(classes, problem.gold[problem.gold_items] + 1, probabilities[problem.gold_items])
    classes[0] = np.maximum(of_all_items - classes.sum(axis=0), 0)
    return ExpectedCounts(
        problem.split(counts), np.vstack([classes, probabilities]) if problem.side else classes
    )


def pinned_weights(log_pi: Array, *, gold_counts_for_pi: bool = True) -> Array:
    """Weights under which a gold item can only be of its own class."""
    pinned = np.full((len(log_pi), len(log_pi)), -np.inf)
    np.fill_diagonal(pinned, log_pi if gold_counts_for_pi else 0)
    return np.vstack([log_pi, pinned])
