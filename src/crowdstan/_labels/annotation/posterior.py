"""A label model's posterior, held as draws or as variational factors, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.likelihood import (
    ItemDraws,
    Likelihood,
    cell_draws,
    count_of,
    joint_draws,
)
from crowdstan._labels.annotation.protocols import Factors, LabelSpec
from crowdstan._labels.annotation.sweep import sweep
from crowdstan._reading.kinds.cells import as_table, for_labelers
from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._reading.problem import Problem
from crowdstan._support.budgets import MOST_DRAWN_VALUES
from crowdstan._support.errors import warn
from crowdstan._support.types import Array, Draws


class Moments(NamedTuple):
    mean: Array
    variance: Array


class Classified(NamedTuple):
    """Items by classes: the one that votes respond to, and the true one as the model has it."""

    apparent: Array
    true: Array


class Posterior(ABC):
    likelihood: Likelihood

    @property
    @abstractmethod
    def draws(self) -> Draws: ...

    def some_draws(self, most: int) -> Draws:
        """Evenly spaced, as one chain."""
        return thinned(self.draws, most)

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

    def classify_fitted(self, problem: Problem, newcomer: Cells) -> Classified:
        return self.classify(problem, np.arange(problem.n_labelers), newcomer)


@dataclass(frozen=True, eq=False)
class DrawsPosterior(Posterior):
    spec: LabelSpec
    variables: Draws
    likelihood: Likelihood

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
        return _means(self.likelihood.of_new_items(problem, self.variables, labelers, newcomer))

    def classify_fitted(self, problem: Problem, newcomer: Cells) -> Classified:
        return _means(self.likelihood.item_draws(problem, self.variables))


@dataclass(frozen=True, eq=False)
class MeanFieldPosterior(Posterior):
    """Draws are made only on request."""

    factors: Factors
    at_mean: bool
    seed: int
    n_draws: int
    likelihood: Likelihood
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


def thinned(draws: Draws, most: int) -> Draws:
    """Evenly spaced, as one chain."""
    total = count_of(draws)
    chosen = np.linspace(0, total - 1, min(most, total)).astype(int)
    return {name: x[np.unravel_index(chosen, x.shape[:2])][None] for name, x in draws.items()}


def _means(blocks: Iterator[ItemDraws]) -> Classified:
    means = [(block.apparent.mean(axis=2), block.true.mean(axis=2)) for block in blocks]
    return Classified(*map(np.concatenate, zip(*means, strict=True)))
