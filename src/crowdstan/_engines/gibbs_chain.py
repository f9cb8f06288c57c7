"""One chain of the collapsed Gibbs sampler.

An iteration moves the items' classes with the answer probabilities integrated out, and then each
part's own parameters given the classes. Answer probabilities are drawn only to be reported.
"""

import math
from typing import NamedTuple

import numpy as np

from crowdstan._core.chains import ItemChain, LabelerChain, Sampled
from crowdstan._core.problem import Problem
from crowdstan._core.sweep import sweep
from crowdstan._engines.gibbs_kernel import draw_answers, earlier_votes, sweep_items
from crowdstan._engines.label_task import LabelTask
from crowdstan._kinds.cells import as_table
from crowdstan._types import Array

_SURE = 0.99  # An item that the pilot is less sure of gets further visits in each iteration.
_FURTHER_VISITS = 3
_MOST_VISITS = 12  # Where labelers are many and votes few, visits are a small part of the cost.


class Layout(NamedTuple):
    """What all chains share."""

    votes: tuple[Array, Array, Array, Array, Array]  # As sweep_items takes them.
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
        return Layout(_votes(problem), start, visits.astype(np.uint32))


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
        self._move_parts(False)

    def advance(self, tuning: bool) -> None:
        votes, _, visits = self.layout
        uniforms = self.rng.random(len(visits))
        chances = self.chances[:]  # Numba takes a plain tuple far quicker.
        sweep_items(votes, chances, self.prior, self.counts, self.classes, visits, uniforms)
        self._move_parts(tuning)

    def draw(self) -> dict[str, Array | float]:
        """The answer probabilities are one ``table``."""
        table = np.empty(self.counts.shape)
        question = self.layout.votes[2]
        of_votes = draw_answers(self.prior, self.counts, question, table, self.rng)
        of_items, of_classes = self.items.draw()
        stats = {"lp": of_votes + of_classes, "acceptance_rate": self.accepted}
        return {**of_items, "table": table, **self.labelers.draw(), **stats}

    def _move_parts(self, tuning: bool) -> None:
        self.chances = self.items.step(self.classes, tuning)
        self.prior, self.accepted = self.labelers.step(self.counts, tuning)


def _silent(problem: Problem) -> Array:
    """The items that say nothing, and so have no class in the chain."""
    return np.asarray((problem.votes_per_item == 0) & (problem.gold < 0))


def _votes(problem: Problem) -> tuple[Array, Array, Array, Array, Array]:
    parts = []
    start = 0
    for kind in problem.kinds:
        answers = problem.shape(kind)[0]
        asked = math.prod(problem.shape(kind)[1:3])
        parts.append(np.tile(start + np.arange(asked), answers))
        start += asked
    # Numba checks every signed index for being negative.
    first = problem.matrix.indptr.astype(np.uint32)
    column = problem.matrix.indices.astype(np.uint32)
    question = np.concatenate(parts).astype(np.uint32)
    same_answer = earlier_votes(first, column)
    return first, column, question, same_answer, earlier_votes(first, question[column])
