"""A label model's posterior, held as draws or as variational factors, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crowdstan._errors import warn
from crowdstan._models import dirichlet, look_alike
from crowdstan._models.belief import Belief, Draws
from crowdstan._models.crowd import relative_skill
from crowdstan._models.kinds import Kind, as_table
from crowdstan._models.problem import Problem, normalise
from crowdstan._types import Array

DIMS = {
    "pi": ("true_class",),
    "look_alike": ("true_class", "apparent_class"),
    "skill": ("labeler",),
    "concentration": ("vote_kind",),
} | {kind.value: kind.dims for kind in Kind}

_BLOCK_VALUES = 1 << 20
_MOST_DRAWN_VALUES = 60_000_000
_TINY = np.finfo(float).tiny


class Moments(NamedTuple):
    mean: Array
    variance: Array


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

    @abstractmethod
    def joint(self) -> Array:
        """The expected share of items by true class (rows) and apparent class."""

    @abstractmethod
    def prevalence_draws(self) -> Array:
        """(draw, class), without drawing anything else."""

    @abstractmethod
    def cells(self, kind: Kind) -> Moments: ...

    @abstractmethod
    def weighted_sum(self, kind: Kind, weights: Array) -> Moments:
        """Per labeler, of ``sum(weights * cells)``; the weights are (answer, question, class)."""

    @abstractmethod
    def classify(self, problem: Problem, labelers: Array, newcomer: dict[Kind, Array]) -> Array:
        """True-class probabilities for other votes. ``labelers`` is -1 for a stranger."""


@dataclass(frozen=True, eq=False)
class Sampled(Posterior):
    variables: Draws

    @property
    def draws(self) -> Draws:
        return self.variables

    def joint(self) -> Array:
        return np.asarray(_joints(self.variables).mean(axis=0))

    def prevalence_draws(self) -> Array:
        return np.concatenate(list(self.variables["pi"]))

    def cells(self, kind: Kind) -> Moments:
        cells = cell_draws(self.variables, kind)
        return Moments(cells.mean(axis=0), cells.var(axis=0))

    def weighted_sum(self, kind: Kind, weights: Array) -> Moments:
        sums = np.einsum("sajqk,aqk->sj", cell_draws(self.variables, kind), weights)
        return Moments(sums.mean(axis=0), sums.var(axis=0))

    def classify(self, problem: Problem, labelers: Array, newcomer: dict[Kind, Array]) -> Array:
        count = len(_joints(self.variables))
        cells = {}
        for kind in problem.kinds:
            known = cell_draws(self.variables, kind) if kind.value in self.variables else None
            stranger = np.broadcast_to(newcomer[kind], (count, *newcomer[kind].shape))
            cells[kind] = _for_labelers(known, stranger, labelers)
        blocks = item_draws(self.variables, problem, np.arange(problem.n_items), cells)
        return np.concatenate([block.true.mean(axis=2) for block in blocks])


@dataclass(frozen=True, eq=False)
class Factored(Posterior):
    """Draws are made only on request. They vary the crowd-level prior by its rough sd too."""

    belief: Belief
    at_mean: bool
    seed: int
    n_draws: int
    saved_draws: Draws | None = None  # Another NumPy might draw others from the same seed.

    @cached_property
    def draws(self) -> Draws:
        if self.saved_draws:
            return self.saved_draws
        count = self.affordable_draws(_MOST_DRAWN_VALUES)
        if count < self.n_draws:
            warn(f"The posterior is large, so it holds {count:,} draws, not {self.n_draws:,}.")
        return self.draw(count)

    def affordable_draws(self, values: int) -> int:
        size = sum(kind.to_matrices(cells).size for kind, cells in self.belief.counts.items())
        return min(self.n_draws, max(values // size, 1))

    def draw(self, count: int) -> Draws:
        rng = np.random.default_rng(self.seed)
        draws: Draws = {}
        for position in range(count):
            for name, value in self._draw_once(rng).items():
                if not position:
                    draws[name] = np.empty((1, count, *value.shape))
                draws[name][0, position] = value
        return draws

    def prevalence_draws(self) -> Array:
        rng = np.random.default_rng(self.seed)
        return np.stack([self._draw_classes(rng)["pi"] for _ in range(self.n_draws)])

    def _draw_classes(self, rng: np.random.Generator) -> Draws:
        classes = self.belief.classes
        apparent = dirichlet.sample(classes.apparent, rng)
        if classes.origin is None:
            return {"pi": apparent}
        return look_alike.forward(apparent, dirichlet.sample(classes.origin, rng))

    def _draw_once(self, rng: np.random.Generator) -> Draws:
        belief, prior, pooled = self.belief, self.belief.prior, {}
        draw = self._draw_classes(rng)
        if belief.pool and belief.pool_spread:
            pool = belief.pool.like(rng.normal(belief.pool.flat(), belief.pool_spread.flat()))
            prior = pool.priors
            concentration = np.exp(list(pool.log_concentration.values()))
            pooled = {"skill": relative_skill(pool.skill), "concentration": concentration}
        for kind, counts in belief.counts.items():
            draw[kind.value] = kind.to_matrices(dirichlet.sample(prior[kind] + counts, rng))
        return draw | pooled

    def joint(self) -> Array:
        classes = self.belief.classes
        return np.asarray(classes.true_given_apparent() * dirichlet.mean(classes.apparent))

    def cells(self, kind: Kind) -> Moments:
        concentration = self.belief.concentration(kind)
        mean = dirichlet.mean(concentration)
        variance = mean * (1 - mean) / (concentration.sum(axis=0) + 1)
        return Moments(mean, variance + self._skill_effect(kind) ** 2)

    def weighted_sum(self, kind: Kind, weights: Array) -> Moments:
        concentration = self.belief.concentration(kind)
        mean = dirichlet.mean(concentration)
        first, second = (np.einsum("ajqk,aqk->jqk", mean, w) for w in (weights, weights**2))
        variance = ((second - first**2) / (concentration.sum(axis=0) + 1)).sum(axis=(1, 2))
        variance += np.einsum("ajqk,aqk->j", self._skill_effect(kind), weights) ** 2
        return Moments(first.sum(axis=(1, 2)), np.maximum(variance, 0))

    def _skill_effect(self, kind: Kind) -> Array:
        """How far one sd of skill moves each cell's mean."""
        pool, spread, counts = self.belief.pool, self.belief.pool_spread, self.belief.counts[kind]
        if pool is None or spread is None:
            return np.zeros_like(counts)
        high, low = (
            dirichlet.mean(pool.with_skill(pool.skill + shift).priors[kind] + counts)
            for shift in (spread.skill, -spread.skill)
        )
        return np.asarray((high - low) / 2)

    def classify(self, problem: Problem, labelers: Array, newcomer: dict[Kind, Array]) -> Array:
        known = self.belief.log_cells(at_mean=self.at_mean)
        cells = {
            k: _for_labelers(known.get(k), np.log(newcomer[k]), labelers) for k in problem.kinds
        }
        apparent = problem.sweep(as_table(cells), self.belief.classes.log_weights).probabilities
        return true_probabilities(self.belief, apparent)


def true_probabilities(belief: Belief, apparent: Array) -> Array:
    if belief.classes.origin is None:
        return apparent
    return np.asarray(apparent @ belief.classes.true_given_apparent().T)


def cell_draws(draws: Draws, kind: Kind) -> Array:
    """(draw, answer, labeler, question, class)"""
    matrices = draws[kind.value]
    return kind.from_matrices(matrices.reshape(-1, *matrices.shape[2:]))


def item_draws(
    draws: Draws, problem: Problem, items: Array, cells: dict[Kind, Array] | None = None
) -> Iterator[ItemDraws]:
    """Per-item values never leave Stan; they follow from the draws, a block at a time."""
    cells = cells or {kind: cell_draws(draws, kind) for kind in problem.kinds}
    log_table = np.ascontiguousarray(np.moveaxis(as_table(cells), 0, -1))
    log_table = np.log(np.maximum(log_table, _TINY)).reshape(len(log_table), -1)
    joint = np.ascontiguousarray(np.moveaxis(_joints(draws), 0, -1))
    prevalence = np.maximum(joint.sum(axis=0), _TINY)
    log_prevalence, origin = np.log(prevalence), joint / prevalence

    step = max(_BLOCK_VALUES // prevalence.size, 1)
    for start in range(0, len(items), step):
        block = items[start : start + step]
        apparent = (problem.matrix[block] @ log_table).reshape(len(block), *prevalence.shape)
        apparent += log_prevalence
        log_likelihood = normalise(apparent, axis=1)
        true = np.einsum("kys,iys->iks", origin, apparent) if "look_alike" in draws else apparent
        yield ItemDraws(block, apparent, true, log_likelihood)


def _joints(draws: Draws) -> Array:
    classes = draws["pi"].shape[-1]
    joints = draws["pi"][..., None] * draws.get("look_alike", np.eye(classes))
    return np.asarray(joints.reshape(-1, classes, classes))


def _for_labelers(known: Array | None, stranger: Array, labelers: Array) -> Array:
    if known is None:
        return np.repeat(stranger, len(labelers), axis=-3)
    return np.concatenate([known, stranger], axis=-3)[..., labelers, :, :]
