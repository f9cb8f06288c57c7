"""One chain of the collapsed Gibbs sampler.

An iteration moves the items' classes with the answer probabilities integrated out, and then each
part's own parameters given the classes. Weighted votes have no urn scheme, so the answer
probabilities behind them are drawn in each iteration. The others are drawn only to be reported.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from crowdstan._labels.annotation.chains import ClassChances, ItemChain, LabelerChain, Sampled
from crowdstan._labels.annotation.engines.gibbs_kernel import (
    draw_answers,
    earlier_votes,
    sweep_items,
)
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.annotation.sweep import sweep
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.problem import Problem
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array

_SURE = 0.99  # An item that the pilot is less sure of gets further visits in each iteration.
_FURTHER_VISITS = 3
_MOST_VISITS = 12  # Where labelers are many and votes few, visits are a small part of the cost.


class Layout(NamedTuple):
    """What all chains share."""

    votes: tuple[Array, Array, Array, Array, Array]  # As sweep_items takes them.
    weighted: Any  # The rest of the vote matrix: the questions that have a weighted vote.
    start: Array  # The pilot's probabilities.
    visits: Array  # The items that an iteration moves, in order.

    @staticmethod
    def of(task: LabelTask) -> "Layout":
        problem = task.problem
        pilot = task.pilot
        table = as_table(pilot.labelers.log_cells(at_mean=True))
        weights = pilot.items.weights(problem)
        start = sweep(problem, table, weights).probabilities
        unpinned = np.isfinite(weights.rows).sum(axis=1) > 1
        free = np.flatnonzero(unpinned[weights.row_of_item] & ~_silent(problem))
        doubtful = free[start[free].max(axis=1) < _SURE]
        further = min(_FURTHER_VISITS + problem.n_cells // max(len(problem.votes), 1), _MOST_VISITS)
        visits = np.concatenate([free, *[doubtful] * further])
        return Layout(*_votes(problem), start, visits.astype(np.uint32))


class LabelChain:
    def __init__(self, task: LabelTask, layout: Layout, rng: np.random.Generator) -> None:
        spec = task.spec
        problem = task.problem
        assert isinstance(spec.items, Sampled) and isinstance(spec.labelers, Sampled)
        self.layout = layout
        self.rng = rng
        self.items: ItemChain = spec.items.chain(problem, task.pilot.items, rng)
        self.labelers: LabelerChain = spec.labelers.chain(problem, task.pilot.labelers, rng)
        self.classes = rng.gumbel(np.log(layout.start + 1e-300)).argmax(axis=1)
        self.counts = problem.matrix.T @ np.eye(problem.n_classes)[self.classes]
        self.classes[_silent(problem)] = -1
        self.weighted_columns = np.unique(layout.weighted.indices)
        self._move_parts(False)

    def advance(self, tuning: bool) -> None:
        votes, weighted, _, visits = self.layout
        uniforms = self.rng.random(len(visits))
        chances = self._given_weighted_votes() if weighted.nnz else self.chances
        # Numba takes a plain tuple far quicker.
        sweep_items(votes, chances[:], self.prior, self.counts, self.classes, visits, uniforms)
        if weighted.nnz:
            counts = weighted.T @ np.eye(self.counts.shape[1]).take(self.classes, axis=0)
            self.counts[self.weighted_columns] = counts[self.weighted_columns]
        self._move_parts(tuning)

    def draw(self) -> dict[str, Array | float]:
        """The answer probabilities are one ``table``."""
        table = np.empty(self.counts.shape)
        question = self.layout.votes[2]
        of_votes = draw_answers(self.prior, self.counts, question, table, self.rng)
        of_items, of_classes = self.items.draw()
        stats = {"lp": of_votes + of_classes, "acceptance_rate": self.accepted}
        return {**of_items, "table": table, **self.labelers.draw(), **stats}

    def _given_weighted_votes(self) -> ClassChances:
        table = np.empty(self.counts.shape)
        draw_answers(self.prior, self.counts, self.layout.votes[2], table, self.rng)
        rows, row_of_item, urn = self.chances
        with np.errstate(divide="ignore"):  # Gold rules classes out.
            logs = self.layout.weighted @ np.log(table) + np.log(rows).take(row_of_item, axis=0)
        by_class = np.ascontiguousarray(logs.T)  # NumPy is slow to reduce a short last axis.
        normalise(by_class, axis=0)
        items = np.arange(len(logs), dtype=row_of_item.dtype)
        return ClassChances(np.ascontiguousarray(by_class.T), items, urn)

    def _move_parts(self, tuning: bool) -> None:
        self.chances = self.items.step(self.classes, tuning)
        self.prior, self.accepted = self.labelers.step(self.counts, tuning)


def _silent(problem: Problem) -> Array:
    """The items that say nothing, and so have no class in the chain."""
    return np.asarray((problem.votes_per_item == 0) & (problem.gold < 0))


def _votes(problem: Problem) -> tuple[tuple[Array, Array, Array, Array, Array], Any]:
    parts = []
    start = 0
    for kind in problem.kinds:
        answers = problem.shape(kind)[0]
        asked = math.prod(problem.shape(kind)[1:3])
        parts.append(np.tile(start + np.arange(asked), answers))
        start += asked
    # Numba checks every signed index for being negative.
    question = np.concatenate(parts).astype(np.uint32)
    matrix = problem.matrix
    asked_in = question[matrix.indices]
    is_weighted = np.isin(asked_in, asked_in[matrix.data != 1])
    whole, weighted = (_entries(matrix, kept) for kept in (~is_weighted, is_weighted))
    first = whole.indptr.astype(np.uint32)
    column = whole.indices.astype(np.uint32)
    same_answer = earlier_votes(first, column)
    return (first, column, question, same_answer, earlier_votes(first, question[column])), weighted


def _entries(matrix: Any, kept: Array) -> Any:
    some = matrix.copy()
    some.data *= kept
    some.eliminate_zeros()
    return some
