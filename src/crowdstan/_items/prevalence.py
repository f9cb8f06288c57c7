"""Classes drawn from one prevalence, ``pi ~ Dirichlet``."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from crowdstan._core import dirichlet
from crowdstan._core.parts import Dims, ItemFactor
from crowdstan._core.problem import Problem, pinned_weights
from crowdstan._core.stan_data import StanPart, counts_data, from_log_odds, raw_starts, shipped
from crowdstan._types import Array, Draws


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

    def by_class(self) -> "Prevalence":
        return replace(self, gold_by_class=True)

    def joint(self, draws: Draws) -> Array:
        return np.asarray(draws["pi"][..., None] * np.eye(draws["pi"].shape[-1]))

    def stan(self, problem: Problem, pilot: ItemFactor) -> StanPart:
        counts = {"pi": pilot.concentration[None]}
        data = {"rho": self.prior(problem), "gold_weight": float(not self.gold_by_class)}
        return StanPart(
            shipped("parts/prevalence"),
            data | counts_data(counts),
            raw_starts(counts),
            lambda variables: {"pi": from_log_odds(variables["pi_log_odds"][:, :, 0])},
        )
