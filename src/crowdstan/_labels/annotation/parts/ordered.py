"""Labelers who rate on a scale: their mistakes fall near the truth, unless their votes say not.

With x the classes' standardised positions, a labeler's votes about class k have the prior
``Dirichlet(floor + concentration * softmax(crowd[k] - skill * |x - x[k]| + leniency * x -
narrowness * x**2))``, where ``crowd[k] ~ normal(-1.5 * |x - x[k]|, 1)``.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from crowdstan._inference.stan_data import AnswerRows, StanPart, shipped
from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.dirichlet import NEGLIGIBLE_COUNT
from crowdstan._labels.annotation.parts.pooled_prior import FLOOR, USUAL, Hyperprior
from crowdstan._labels.annotation.parts.traits import Normal, TraitChain, TraitPrior
from crowdstan._labels.annotation.protocols import Dims, LabelerFactor
from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._reading.kinds.rating import RATING_KIND
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array, Draws

TRAITS = ("skill", "leniency", "narrowness")
DECAY = 1.5  # In log-odds per sd of the votes, so a typical mistake is two thirds of that sd.
_TRAIT_SDS = np.array([1, 1, 0.5])  # The last multiplies a square, whose spread is the greater.
_STEPS = 4  # Of L-BFGS in each sweep, since the next sweep replaces the counts.


@dataclass(frozen=True)
class OrderedFactor(LabelerFactor):
    """The hyperparameters are at their mode, with rough sds from the curvature there."""

    traits: TraitPrior
    mode: Array
    sd: Array
    objective: float = 0.0

    def log_evidence(self) -> float:
        return self.objective

    def prior_movement(self, earlier: LabelerFactor | None) -> float:
        if not isinstance(earlier, OrderedFactor) or earlier.mode.shape != self.mode.shape:
            return np.inf
        return float(np.mean(((self.mode - earlier.mode) / self.sd) ** 2))

    def sample(self, rng: np.random.Generator) -> Draws:
        drawn = rng.normal(self.mode, self.sd)
        answers = LabelerFactor(self.traits.cells(drawn), self.counts).sample(rng)
        return answers | self.traits.reported(drawn, TRAITS)

    def plain_starts(self) -> dict[str, Array]:
        size = len(self.counts[RATING_KIND])
        return {
            "crowd_vote": self.mode[: size**2].reshape(size, size).T,
            "trait": self.traits.traits(self.mode),
        }

    def prior_effect(self, kind: VoteKind) -> Array:
        step = np.zeros_like(self.sd)
        self.traits.traits(step)[:, 0] = self.traits.traits(self.sd)[:, 0]
        high, low = (
            dirichlet.mean(self.traits.cells(self.mode + s)[kind] + self.counts[kind])
            for s in (step, -step)
        )
        return np.asarray((high - low) / 2)

    def newcomer(self, kinds: Sequence[VoteKind]) -> Cells:
        typical = np.append(self.mode[: self.traits.edges[-1] + 1], np.zeros(len(TRAITS)))
        return {RATING_KIND: dirichlet.mean(self.traits.cells(typical)[RATING_KIND])}

    def saved(self) -> dict[str, Array]:
        return {
            "confusion_counts": self.counts[RATING_KIND],
            "pool": np.stack([self.mode, self.sd]),
        }


@dataclass(frozen=True)
class OrderedLabelers:
    hyper: Hyperprior = USUAL
    columns: ClassVar = ("narrowness",)
    learns_prior: ClassVar[bool] = True
    dims: ClassVar[Dims] = {**dict.fromkeys(TRAITS, ("labeler",)), "concentration": ("vote_kind",)}

    def update(
        self, problem: Problem, counts: Cells, previous: LabelerFactor | None
    ) -> OrderedFactor:
        from scipy.optimize import minimize  # Slow to import.

        prior = self._prior(problem)
        cells = counts[RATING_KIND] * (counts[RATING_KIND] > NEGLIGIBLE_COUNT)
        start = prior.normal.mean
        target = prior.target({RATING_KIND: cells})
        if isinstance(previous, OrderedFactor):
            start = np.append(previous.mode, start[len(previous.mode) :])
        sd = _rough_sds(prior, cells[:, :, 0], prior.cells(start)[RATING_KIND][:, :, 0])

        def loss(step: Array) -> tuple[float, Array]:
            value, gradient = target(start + step * sd)
            return -value, -gradient * sd

        found = minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
        mode = prior.along_ridges(start + found.x * sd, np.zeros(len(TRAITS)))
        return OrderedFactor(
            prior.cells(mode), {RATING_KIND: cells}, prior, mode, sd, target(mode)[0]
        )

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> OrderedFactor:
        prior = self._prior(problem)
        mode, sd = arrays["pool"]
        return OrderedFactor(
            prior.cells(mode), {RATING_KIND: arrays["confusion_counts"]}, prior, mode, sd
        )

    def chain(self, problem: Problem, pilot: OrderedFactor, rng: np.random.Generator) -> TraitChain:
        return TraitChain(pilot.traits, Normal(pilot.mode, pilot.sd), TRAITS, rng)

    def stan(self, problem: Problem, pilot: OrderedFactor) -> StanPart:
        rows = AnswerRows(problem)
        prior = pilot.traits
        places = np.arange(problem.n_cells).reshape(problem.shape(RATING_KIND))
        data = rows.data(pilot.counts) | {
            "effect": prior.effects[RATING_KIND].reshape(len(TRAITS), -1),
            "row_order": rows.stacked({RATING_KIND: places}) + 1,
            "floor_count": FLOOR / problem.n_classes,
            "pool_mean": prior.normal.mean,
            "pool_sd": prior.normal.sd,
            "pool_centre": pilot.mode,
            "pool_spread": pilot.sd,
        }

        def decode(variables: Mapping[str, Array]) -> Draws:
            return rows.decode(variables) | prior.reported(variables["pool"], TRAITS)

        starts = rows.starts(learned_prior=True) | {"pool": (pilot.mode, pilot.sd / 2)}
        return StanPart(shipped("parts/ordered"), data, starts, decode)

    def prior_draw(self, problem: Problem, rng: np.random.Generator) -> Draws:
        prior = self._prior(problem)
        nothing: Cells = {RATING_KIND: np.zeros(problem.shape(RATING_KIND))}
        return OrderedFactor(nothing, nothing, prior, *prior.normal).sample(rng)

    def log_prior(self, problem: Problem, draws: Draws) -> Draws:
        """Up to constants. The crowd's own logits aren't kept, and so are left out."""
        sds = zip(TRAITS, self.hyper.skill_sd * _TRAIT_SDS, strict=True)
        found = {name: -((draws[name] / sd) ** 2).sum(axis=-1) / 2 for name, sd in sds}
        return found | {"concentration": self.hyper.log_density(draws["concentration"])}

    @property
    def plain_file(self) -> Path:
        return shipped("plain/crowd/ordered")

    def plain_data(self, problem: Problem) -> dict[str, Any]:
        return {
            "x": _standardised(problem),
            "decay": DECAY,
            "trait_sd": self.hyper.skill_sd * _TRAIT_SDS,
            "floor_count": FLOOR,
            "typical_concentration": np.exp(self.hyper.log_concentration),
        }

    def _prior(self, problem: Problem) -> TraitPrior:
        x = _standardised(problem)
        effects = np.stack(
            np.broadcast_arrays(-np.abs(x[:, None] - x), x[:, None], -(x**2)[:, None])
        )
        trait_sds = np.tile(self.hyper.skill_sd * _TRAIT_SDS, problem.n_labelers)
        mean = np.hstack([DECAY * effects[0].ravel(), self.hyper.log_concentration, 0 * trait_sds])
        return TraitPrior(
            {RATING_KIND: effects},
            Normal(mean, np.append(np.ones(len(x) ** 2 + 1), trait_sds)),
            problem.n_classes,
        )


def _standardised(problem: Problem) -> Array:
    """The classes' positions in sds of the votes, counting one more vote for each class."""
    assert problem.scale.positions is not None
    weights = np.bincount(problem.votes.codes.answer, minlength=problem.n_classes) + 1
    centred = problem.scale.positions - np.average(problem.scale.positions, weights=weights)
    return np.asarray(centred / np.sqrt(np.average(centred**2, weights=weights)))


def _rough_sds(prior: TraitPrior, counts: Array, alpha: Array) -> Array:
    """A labeler's votes in one row are correlated, so their effective number is smaller."""
    total = counts.sum(axis=0)
    strength = alpha.sum(axis=0)
    effects = prior.effects[RATING_KIND]
    effective_votes = total * (1 + strength) / (total + strength)
    shares = alpha / strength
    first, second = (np.einsum("ajk,tak->jkt", shares, e) for e in (effects, effects**2))
    by_trait = np.einsum("jk,jkt->jt", effective_votes, second - first**2)
    by_crowd = np.einsum("ajk,jk->ak", shares, effective_votes)
    pinned = ((total / (total + strength)) ** 2).sum()
    return np.asarray(
        (np.hstack([by_crowd.ravel(), pinned, by_trait.ravel()]) + prior.normal.sd**-2) ** -0.5
    )
