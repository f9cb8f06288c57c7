"""Classes drawn from one prevalence, ``pi ~ Dirichlet``."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from crowdstan._inference.stan_data import StanPart, counts_data, from_log_odds, raw_starts, shipped
from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.chains import ClassChances, ItemChain
from crowdstan._labels.annotation.protocols import Dims, ItemFactor
from crowdstan._labels.annotation.sweep import pinned_weights
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array, Draws


def _uniform(problem: Problem) -> Array:
    return np.ones(problem.n_classes)


@dataclass(frozen=True)
class Prevalence:
    prior: Callable[[Problem], Array] = _uniform
    gold_by_class: bool = False  # Then gold items say nothing about pi.
    dims: ClassVar[Dims] = {"pi": ("true_class",)}

    def update(self, problem: Problem, counts: Array, previous: ItemFactor | None) -> ItemFactor:
        prior = self.prior(problem)
        concentration = prior + (counts[0] if self.gold_by_class else counts.sum(axis=0))
        log_pi = dirichlet.expected_log(concentration)
        weights = pinned_weights(log_pi, gold_counts_for_pi=not self.gold_by_class)
        return ItemFactor(concentration, weights, dirichlet.divergence(concentration, prior))

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> ItemFactor:
        return ItemFactor(arrays["apparent"], arrays["log_weights"])

    def joint(self, draws: Draws) -> Array:
        return np.asarray(draws["pi"][..., None] * np.eye(draws["pi"].shape[-1]))

    def chain(self, problem: Problem, pilot: ItemFactor, rng: np.random.Generator) -> ItemChain:
        return _Chain(problem, self.prior(problem), self.gold_by_class, rng)

    def prior_draw(self, problem: Problem, rng: np.random.Generator) -> Draws:
        return {"pi": dirichlet.sample(self.prior(problem), rng)}

    def log_prior(self, problem: Problem, draws: Draws) -> Draws:
        return {"pi": dirichlet.log_density(draws["pi"], self.prior(problem))}

    @property
    def plain_file(self) -> Path:
        return shipped("plain/crowd/prevalence")

    def plain_data(self, problem: Problem) -> dict[str, Any]:
        return {"rho": self.prior(problem), "gold_weight": float(not self.gold_by_class)}

    def stan(self, problem: Problem, pilot: ItemFactor) -> StanPart:
        counts = {"pi": pilot.concentration[None]}
        return StanPart(
            shipped("parts/prevalence"),
            Prevalence.plain_data(self, problem) | counts_data(counts),
            raw_starts(counts),
            lambda variables: {"pi": from_log_odds(variables["pi_log_odds"][:, :, 0])},
        )


class _Chain:
    """The sweeps integrate ``pi`` out. Held fixed, it would keep the classes' sizes from moving."""

    def __init__(
        self, problem: Problem, prior: Array, gold_by_class: bool, rng: np.random.Generator
    ) -> None:
        self.problem = problem
        self.prior = prior
        self.rng = rng
        self.counted = problem.gold < 0 if gold_by_class else slice(None)
        self.possible = np.exp(pinned_weights(np.zeros(problem.n_classes)))
        self.counts: Array = np.zeros(problem.n_classes)

    def step(self, classes: Array, tuning: bool) -> ClassChances:
        self.counts = np.bincount(classes[self.counted] + 1, minlength=len(self.prior) + 1)[1:]
        return ClassChances(self.possible, self.problem.gold_group, self.prior + self.counts)

    def draw(self) -> tuple[Draws, float]:
        log_pi = dirichlet.sample_log(self.prior + self.counts, self.rng)
        return {"pi": np.exp(log_pi)}, float(self.counts @ log_pi)
