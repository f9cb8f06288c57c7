"""A label model's posterior, held as draws or as variational factors, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.protocols import Factors, LabelSpec, PerItem
from crowdstan._labels.annotation.sweep import sweep
from crowdstan._reading.kinds.cells import as_table, for_labelers
from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._reading.problem import Problem
from crowdstan._support.budgets import BLOCK_VALUES, MOST_DRAWN_VALUES
from crowdstan._support.errors import warn
from crowdstan._support.machine import in_threads
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array, Draws

_DRAWS_AT_A_TIME = 32
_TINY = np.finfo(float).tiny


class Moments(NamedTuple):
    mean: Array
    variance: Array


class Classified(NamedTuple):
    """Items by classes: the one that votes respond to, and the true one as the model has it."""

    apparent: Array
    true: Array


class ItemDraws(NamedTuple):
    """A block of items under every draw. Chains are laid end to end along the last axis."""

    items: Array
    apparent: Array  # (item, class, draw)
    true: Array
    log_likelihood: Array  # (item, draw), with gold labels ignored


class Posterior(ABC):
    @property
    @abstractmethod
    def draws(self) -> Draws: ...

    def some_draws(self, most: int) -> Draws:
        """Evenly spaced, as one chain."""
        total = self.draws["pi"][..., 0].size
        chosen = np.linspace(0, total - 1, min(most, total)).astype(int)
        return {n: x[np.unravel_index(chosen, x.shape[:2])][None] for n, x in self.draws.items()}

    def means(self, kinds: Sequence[VoteKind]) -> Cells:
        return {kind: self.cells(kind).mean for kind in kinds}

    @abstractmethod
    def joint(self) -> Array:
        """The expected share of items by true class (rows) and apparent class."""

    @abstractmethod
    def prevalence_draws(self) -> Array:
        """(draw, class), without drawing anything else."""

    @abstractmethod
    def cells(self, kind: VoteKind) -> Moments: ...

    @abstractmethod
    def weighted_sum(self, kind: VoteKind, weights: Array) -> Moments:
        """Per labeler, of ``sum(weights * cells)``; the weights are (answer, question, class)."""

    @abstractmethod
    def classify(self, problem: Problem, labelers: Array, newcomer: Cells) -> Classified:
        """Class probabilities for any votes. ``labelers`` is -1 for a stranger."""


@dataclass(frozen=True, eq=False)
class DrawsPosterior(Posterior):
    spec: LabelSpec
    variables: Draws

    @property
    def draws(self) -> Draws:
        return self.variables

    def joint(self) -> Array:
        return np.asarray(joint_draws(self.spec, self.variables).mean(axis=0))

    def prevalence_draws(self) -> Array:
        return np.concatenate(list(self.variables["pi"]))

    def cells(self, kind: VoteKind) -> Moments:
        cells = cell_draws(self.variables, kind)
        return Moments(cells.mean(axis=0), cells.var(axis=0))

    def weighted_sum(self, kind: VoteKind, weights: Array) -> Moments:
        sums = np.einsum("sajqk,aqk->sj", cell_draws(self.variables, kind), weights)
        return Moments(sums.mean(axis=0), sums.var(axis=0))

    def classify(self, problem: Problem, labelers: Array, newcomer: Cells) -> Classified:
        count = len(self.prevalence_draws())
        cells = {}
        for kind in problem.kinds:
            known = cell_draws(self.variables, kind) if kind.variable in self.variables else None
            stranger = np.broadcast_to(newcomer[kind], (count, *newcomer[kind].shape))
            cells[kind] = for_labelers(known, stranger, labelers)
        blocks = item_draws(self.spec, self.variables, problem, np.arange(problem.n_items), cells)
        means = [(block.apparent.mean(axis=2), block.true.mean(axis=2)) for block in blocks]
        return Classified(*map(np.concatenate, zip(*means, strict=True)))


@dataclass(frozen=True, eq=False)
class MeanFieldPosterior(Posterior):
    """Draws are made only on request."""

    factors: Factors
    at_mean: bool
    seed: int
    n_draws: int
    saved_draws: Draws | None = None  # Another NumPy might draw others from the same seed.

    @cached_property
    def draws(self) -> Draws:
        if self.saved_draws:
            return self.saved_draws
        count = self.affordable_draws(MOST_DRAWN_VALUES)
        if count < self.n_draws:
            warn(f"The posterior is large, so it holds {count:,} draws, not {self.n_draws:,}.")
        return self.draw(count)

    def some_draws(self, most: int) -> Draws:
        return self.draw(min(most, self.affordable_draws(MOST_DRAWN_VALUES // 10)))

    def affordable_draws(self, values: int) -> int:
        size = sum(
            kind.to_variable(cells).size for kind, cells in self.factors.labelers.counts.items()
        )
        return min(self.n_draws, max(values // size, 1))

    def draw(self, count: int) -> Draws:
        rng = np.random.default_rng(self.seed)
        draws: Draws = {}
        items, labelers = self.factors
        for position in range(count):
            for name, value in (items.sample(rng) | labelers.sample(rng)).items():
                if not position:
                    draws[name] = np.empty((1, count, *value.shape))
                draws[name][0, position] = value
        return draws

    def prevalence_draws(self) -> Array:
        rng = np.random.default_rng(self.seed)
        return np.stack([self.factors.items.sample(rng)["pi"] for _ in range(self.n_draws)])

    def joint(self) -> Array:
        items = self.factors.items
        return np.asarray(items.true_given_apparent() * dirichlet.mean(items.concentration))

    def cells(self, kind: VoteKind) -> Moments:
        concentration = self.factors.labelers.concentration(kind)
        mean = dirichlet.mean(concentration)
        variance = mean * (1 - mean) / (concentration.sum(axis=0) + 1)
        return Moments(mean, variance + self.factors.labelers.prior_effect(kind) ** 2)

    def weighted_sum(self, kind: VoteKind, weights: Array) -> Moments:
        concentration = self.factors.labelers.concentration(kind)
        mean = dirichlet.mean(concentration)
        first, second = (np.einsum("ajqk,aqk->jqk", mean, w) for w in (weights, weights**2))
        variance = ((second - first**2) / (concentration.sum(axis=0) + 1)).sum(axis=(1, 2))
        variance += np.einsum("ajqk,aqk->j", self.factors.labelers.prior_effect(kind), weights) ** 2
        return Moments(first.sum(axis=(1, 2)), np.maximum(variance, 0))

    def classify(self, problem: Problem, labelers: Array, newcomer: Cells) -> Classified:
        items, fitted = self.factors
        known = fitted.log_cells(at_mean=self.at_mean)
        cells = {
            k: for_labelers(known.get(k), np.log(newcomer[k]), labelers) for k in problem.kinds
        }
        apparent = sweep(problem, as_table(cells), items.weights(problem)).probabilities
        return Classified(apparent, items.true_probabilities(apparent))


def cell_draws(draws: Draws, kind: VoteKind) -> Array:
    """(draw, answer, labeler, question, class)"""
    matrices = draws[kind.variable]
    return kind.from_variable(matrices.reshape(-1, *matrices.shape[2:]))


def joint_draws(spec: LabelSpec, draws: Draws) -> Array:
    """(draw, true class, apparent class)"""
    joint = spec.items.joint(draws)
    return joint.reshape(-1, *joint.shape[2:])


def item_draws(
    spec: LabelSpec, draws: Draws, problem: Problem, items: Array, cells: Cells | None = None
) -> Iterator[ItemDraws]:
    """Per-item values never leave Stan; they follow from the draws, a block at a time."""
    cells = cells or {kind: cell_draws(draws, kind) for kind in problem.kinds}
    matrix = problem.matrix[items]
    used = np.unique(matrix.indices)
    matrix = matrix[:, used]
    log_table = _log_table(cells, used)
    joint = np.ascontiguousarray(np.moveaxis(joint_draws(spec, draws), 0, -1))
    prevalence = np.maximum(joint.sum(axis=0), _TINY)
    log_prevalence = np.log(prevalence)
    true_given_apparent = joint / prevalence
    differ = joint[~np.eye(len(joint), dtype=bool)].any()

    step = max(BLOCK_VALUES // prevalence.size, 1)
    for start in range(0, len(items), step):
        block = items[start : start + step]
        scores = matrix[start : start + step] @ log_table
        apparent = scores.reshape(len(block), *prevalence.shape)
        apparent += (
            spec.items.log_priors(problem, draws, block)
            if isinstance(spec.items, PerItem)
            else log_prevalence
        )
        log_likelihood = normalise(apparent, axis=1)
        true = np.einsum("kys,iys->iks", true_given_apparent, apparent) if differ else apparent
        yield ItemDraws(block, apparent, true, log_likelihood)


def _log_table(cells: Cells, columns: Array) -> Array:
    """These columns by class and draw. A few draws at a time stay in the processor's cache."""
    count, *_, classes = next(iter(cells.values())).shape
    logs = np.empty((len(columns), classes, count))

    def fill(start: int) -> None:
        own = slice(start, start + _DRAWS_AT_A_TIME)
        table = as_table({kind: part[own] for kind, part in cells.items()}).take(columns, axis=1)
        logs[..., own] = np.moveaxis(np.log(np.maximum(table, _TINY)), 0, -1)

    list(in_threads(fill, range(0, count, _DRAWS_AT_A_TIME)))
    return logs.reshape(len(columns), classes * count)
