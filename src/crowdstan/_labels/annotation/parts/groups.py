"""A prevalence for each population, ``group_pi[g] ~ Dirichlet`` (Hui and Walter, 1980)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from crowdstan._inference.stan_data import (
    StanPart,
    by_vote_count,
    counts_data,
    from_log_odds,
    raw_starts,
    shipped,
)
from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.chains import ClassChances, ItemChain
from crowdstan._labels.annotation.protocols import Dims, ItemFactor
from crowdstan._labels.annotation.sweep import ClassWeights, pinned_weights
from crowdstan._reading.problem import Problem
from crowdstan._reading.side.side import Side
from crowdstan._support.types import Array, Draws


@dataclass(frozen=True)
class GroupFactor(ItemFactor):
    by_group: Array = field(kw_only=True)  # Dirichlet counts, on (class, group).
    side: Side = field(kw_only=True)

    def weights(self, problem: Problem) -> ClassWeights:
        return _weights(problem, dirichlet.expected_log(self.by_group))

    def log_prior(self, problem: Problem, items: Array) -> Array:
        return np.asarray(dirichlet.expected_log(self.by_group).T[_side(problem).group[items]])

    def sample(self, rng: np.random.Generator) -> Draws:
        return _reported(self.side, dirichlet.sample(self.by_group, rng).T)

    def saved(self) -> dict[str, Array]:
        return {"group_counts": self.by_group}


@dataclass(frozen=True)
class GroupPrevalence:
    prior: Callable[[Problem], Array]
    dims: ClassVar[Dims] = {"pi": ("true_class",), "group_pi": ("group", "true_class")}

    def update(self, problem: Problem, counts: Array, previous: ItemFactor | None) -> ItemFactor:
        by_item = counts[problem.n_classes + 1 :]
        return self._factor(problem, self._prior(problem) + by_item.T @ _side(problem).members)

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> ItemFactor:
        return self._factor(problem, arrays["group_counts"])

    def joint(self, draws: Draws) -> Array:
        return np.asarray(draws["pi"][..., None] * np.eye(draws["pi"].shape[-1]))

    def log_priors(self, problem: Problem, draws: Draws, items: Array) -> Array:
        by_group = np.moveaxis(np.concatenate(list(draws["group_pi"])), 0, -1)
        return np.asarray(np.log(by_group + 1e-300)[_side(problem).group[items]])

    def chain(self, problem: Problem, pilot: ItemFactor, rng: np.random.Generator) -> ItemChain:
        return _Chain(problem, self._prior(problem), rng)

    def prior_draw(self, problem: Problem, rng: np.random.Generator) -> Draws:
        return self._factor(problem, self._prior(problem)).sample(rng)

    def log_prior(self, problem: Problem, draws: Draws) -> Draws:
        densities = dirichlet.log_density(draws["group_pi"], self.prior(problem))
        return {"group_pi": densities.sum(axis=-1)}

    def stan(self, problem: Problem, pilot: GroupFactor) -> StanPart:
        side = _side(problem)
        counts = {"group_pi": pilot.by_group.T}
        order = by_vote_count(problem, np.arange(problem.n_items))
        column = pilot.weights(problem).row_of_item[order] + 1
        return StanPart(
            shipped("parts/groups"),
            {"G": side.n_groups, "rho": self.prior(problem), "group": column} | counts_data(counts),
            raw_starts(counts),
            lambda variables: _reported(side, from_log_odds(variables["group_pi_log_odds"])),
        )

    def _prior(self, problem: Problem) -> Array:
        return np.tile(self.prior(problem)[:, None], _side(problem).n_groups)

    def _factor(self, problem: Problem, by_group: Array) -> GroupFactor:
        side = _side(problem)
        overall = dirichlet.mean(by_group) @ np.bincount(side.group, minlength=side.n_groups)
        return GroupFactor(
            overall,
            np.log(dirichlet.mean(overall))[None],
            dirichlet.divergence(by_group, self._prior(problem)),
            by_group=by_group,
            side=side,
        )


class _Chain:
    def __init__(self, problem: Problem, prior: Array, rng: np.random.Generator) -> None:
        self.problem = problem
        self.prior = prior
        self.rng = rng
        self.counts: Array = np.zeros(prior.shape)
        self.log_pi: Array = np.zeros(prior.shape)

    def step(self, classes: Array, tuning: bool) -> ClassChances:
        size, groups = self.prior.shape
        cell = (classes + 1) * groups + _side(self.problem).group
        self.counts = np.bincount(cell, minlength=(size + 1) * groups).reshape(-1, groups)[1:]
        self.log_pi = dirichlet.sample_log(self.prior + self.counts, self.rng)
        rows, row_of_item = _weights(self.problem, self.log_pi)
        return ClassChances(np.exp(rows), row_of_item)

    def draw(self) -> tuple[Draws, float]:
        drawn = _reported(_side(self.problem), np.exp(self.log_pi).T)
        return drawn, float((self.counts * self.log_pi).sum())


def _side(problem: Problem) -> Side:
    assert problem.side is not None
    return problem.side


def _weights(problem: Problem, log_pi: Array) -> ClassWeights:
    rows = np.vstack(list(map(pinned_weights, log_pi.T)))
    return ClassWeights(rows, _side(problem).group * (problem.n_classes + 1) + problem.gold_group)


def _reported(side: Side, by_group: Array) -> Draws:
    """``pi`` weights each population by its number of items."""
    shares = np.bincount(side.group, minlength=side.n_groups) / len(side.group)
    return {"pi": shares @ by_group, "group_pi": by_group}
