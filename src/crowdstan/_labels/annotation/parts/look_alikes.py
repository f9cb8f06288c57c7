"""Items that pass for another class with every labeler.

True class k appears as class y with probability ``look_alike[k, y]``, and votes depend on
y alone. Only gold items tell the two apart, so without them this is plain prevalence.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy.special import xlogy

from crowdstan._inference.stan_data import (
    Rows,
    StanPart,
    counts_data,
    from_log_odds,
    raw_starts,
    shipped,
)
from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.chains import ClassChances, ItemChain, class_counts
from crowdstan._labels.annotation.parts.prevalence import Prevalence
from crowdstan._labels.annotation.protocols import Dims, ItemFactor
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array, Draws

DIAGONAL = 8  # So about one item in ten is a look-alike until gold says otherwise.
_MOST_STEPS = 200  # Well inside the tolerance of the ascent around them.
_TOLERANCE = 1e-5


def look_alike_prior(classes: int, diagonal: float = DIAGONAL) -> Array:
    return diagonal * np.eye(classes) + 1 / classes


def from_reverse(apparent: Array, true_given_apparent: Array) -> Draws:
    """``pi`` and ``look_alike``, from the other factorisation. Leading axes pass through."""
    joint = true_given_apparent * apparent[..., None, :]
    pi = joint.sum(axis=-1)
    return {"pi": pi, "look_alike": joint / pi[..., None]}


@dataclass(frozen=True)
class LookAlikeFactor(ItemFactor):
    reverse: Array = field(kw_only=True)  # A Dirichlet over true classes per apparent class.

    def true_given_apparent(self) -> Array:
        return dirichlet.mean(self.reverse)

    def true_probabilities(self, apparent: Array) -> Array:
        return np.asarray(apparent @ self.true_given_apparent().T)

    def sample(self, rng: np.random.Generator) -> Draws:
        return from_reverse(super().sample(rng)["pi"], dirichlet.sample(self.reverse, rng))

    def saved(self) -> dict[str, Array]:
        return super().saved() | {"origin": self.reverse}


@dataclass(frozen=True)
class LookAlikes(Prevalence):
    diagonal: float = DIAGONAL
    dims: ClassVar[Dims] = {**Prevalence.dims, "look_alike": ("true_class", "apparent_class")}

    def update(self, problem: Problem, counts: Array, previous: ItemFactor | None) -> ItemFactor:
        if not problem.has_gold_votes:
            return super().update(problem, counts, previous)
        return raise_elbo(
            counts, previous, self.prior(problem), self.diagonal, gold_by_class=self.gold_by_class
        )

    def pseudo_counts(self, problem: Problem) -> Array:
        return look_alike_prior(problem.n_classes, self.diagonal)

    def chain(self, problem: Problem, pilot: ItemFactor, rng: np.random.Generator) -> ItemChain:
        if not isinstance(pilot, LookAlikeFactor):
            return super().chain(problem, pilot, rng)
        return _Chain(self, problem, np.maximum(self.joint(pilot.sample(rng)), 1e-100), rng)

    def prior_draw(self, problem: Problem, rng: np.random.Generator) -> Draws:
        draw = super().prior_draw(problem, rng)
        if problem.has_gold_votes:
            draw["look_alike"] = dirichlet.sample(self.pseudo_counts(problem), rng).T
        return draw

    def log_prior(self, problem: Problem, draws: Draws) -> Draws:
        found = super().log_prior(problem, draws)
        if "look_alike" in draws:
            rows = dirichlet.log_density(draws["look_alike"], self.pseudo_counts(problem))
            found["look_alike"] = rows.sum(axis=-1)
        return found

    @property
    def plain_file(self) -> Path:
        return shipped("plain/crowd/look_alikes")

    def plain_data(self, problem: Problem) -> dict[str, Any]:
        own = {
            "has_gold": int(problem.has_gold_votes),
            "look_alike_prior": self.pseudo_counts(problem),
        }
        return super().plain_data(problem) | own

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> ItemFactor:
        if "origin" not in arrays:
            return super().restore(problem, arrays)
        return LookAlikeFactor(arrays["apparent"], arrays["log_weights"], reverse=arrays["origin"])

    def joint(self, draws: Draws) -> Array:
        if "look_alike" not in draws:
            return super().joint(draws)
        return np.asarray(draws["pi"][..., None] * draws["look_alike"])

    def stan(self, problem: Problem, pilot: ItemFactor) -> StanPart:
        if not isinstance(pilot, LookAlikeFactor):
            return super().stan(problem, pilot)
        square = Rows(FULL_KIND, 1, problem.n_classes)
        counts = {"apparent": pilot.concentration[None], "reverse": square.rows(pilot.reverse)}
        data = self.plain_data(problem) | {"reverse_order": square.table_order()}

        def decode(variables: Mapping[str, Array]) -> Draws:
            reverse = square.cells(from_log_odds(variables["reverse_log_odds"]))[..., 0, 0, :]
            return from_reverse(from_log_odds(variables["apparent_log_odds"][:, :, 0]), reverse)

        file = shipped("parts/look_alikes")
        return StanPart(file, data | counts_data(counts), raw_starts(counts), decode)


class _Chain:
    def __init__(
        self, part: LookAlikes, problem: Problem, joint: Array, rng: np.random.Generator
    ) -> None:
        self.problem = problem
        self.by_class = part.gold_by_class
        self.pseudo = part.pseudo_counts(problem)
        self.rho = part.prior(problem)
        self.joint = joint
        self.rng = rng
        self.counts = self.rows = np.ones((len(joint) + 1, len(joint)))

    def step(self, classes: Array, tuning: bool) -> ClassChances:
        from crowdstan._labels.annotation.parts.look_alike_kernel import move_joint

        self.counts = counts = class_counts(self.problem, classes)
        joint = self.joint
        excess = self.pseudo.sum(axis=1) - self.rho + self.by_class * counts[1:].sum(axis=1)
        move_joint(joint, self.pseudo + counts[1:], counts[0], excess, self.rng)
        of_gold = joint / joint.sum(axis=1, keepdims=True) if self.by_class else joint
        self.rows = np.concatenate([joint.sum(axis=0, keepdims=True), of_gold])
        return ClassChances(self.rows, self.problem.gold_group)

    def draw(self) -> tuple[Draws, float]:
        pi = self.joint.sum(axis=1)
        drawn = {"pi": pi, "look_alike": self.joint / pi[:, None]}
        return drawn, float(xlogy(self.counts, self.rows).sum())


def raise_elbo(
    counts: Array, previous: ItemFactor | None, rho: Array, diagonal: float, *, gold_by_class: bool
) -> ItemFactor:
    """Raise the ELBO in ``joint[k, y] = pi[k] * look_alike[k, y]``.

    The terms are ``sum(unlabeled * log(apparent)) + sum(seen * log(joint)) - sum(excess *
    log(pi))``. Bounding the last by its tangent leaves a closed form. Plain EM would impute
    the true class of each unlabeled item, and slow down in step with their number.
    """
    unlabeled = counts[0]
    gold = counts[1:]
    pseudo = look_alike_prior(len(unlabeled), diagonal)
    seen = pseudo + gold
    excess = (pseudo.sum(axis=1) - rho + gold_by_class * gold.sum(axis=1))[:, None]
    joint = seen / seen.sum()
    if isinstance(previous, LookAlikeFactor):
        joint = previous.true_given_apparent() * dirichlet.mean(previous.concentration)

    for _ in range(_MOST_STEPS):
        tangent = excess / joint.sum(axis=1, keepdims=True)
        padded = seen + (tangent.max() - tangent) * joint
        apparent = dirichlet.mean(unlabeled + padded.sum(axis=0))
        joint, before = dirichlet.mean(padded) * apparent, joint
        if np.abs(joint / before - 1).max() < _TOLERANCE:
            break

    log_pi = np.log(joint.sum(axis=1, keepdims=True))
    log_look_alike = np.log(joint) - log_pi
    return LookAlikeFactor(
        apparent * (unlabeled.sum() + (not gold_by_class) * gold.sum() + rho.sum()),
        np.vstack([np.log(apparent), log_look_alike if gold_by_class else np.log(joint)]),
        -float((pseudo * log_look_alike).sum() + rho @ log_pi[:, 0]),
        reverse=dirichlet.mean(joint) * seen.sum(axis=0),
    )
