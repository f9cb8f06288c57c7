"""Labelers pooled toward the crowd, under the prior of :mod:`pooled_prior`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from crowdstan._inference.stan_data import (
    AnswerRows,
    Rows,
    Scaling,
    StanPart,
    scaling_data,
    shipped,
)
from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.parts import pooled_prior
from crowdstan._labels.annotation.parts.fixed import FixedFactor
from crowdstan._labels.annotation.parts.pooled_prior import Hyperprior, OccupiedCounts, PooledPrior
from crowdstan._labels.annotation.parts.traits import Normal, TraitChain, TraitPrior
from crowdstan._labels.annotation.protocols import Dims, LabelerFactor
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._reading.kinds.score import SCORE_KIND
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array, Draws

_FIRST_STEPS = 8  # From the hyperprior, so that the first sweep already has a fitted prior.
_MANY = 40_000  # Cells. With more, those steps cost more than the sweeps that they save.


@dataclass(frozen=True)
class PooledFactor(FixedFactor):
    """The hyperparameters are at their mode, with sds from the curvature there."""

    mode: PooledPrior
    sd: PooledPrior
    occupied: dict[VoteKind, OccupiedCounts] = field(default_factory=dict)

    def log_evidence(self) -> float:
        return pooled_prior.objective(self.mode, self.occupied)

    def prior_movement(self, earlier: LabelerFactor | None) -> float:
        if (
            not isinstance(earlier, PooledFactor)
            or earlier.mode.flat().shape != self.sd.flat().shape
        ):
            return np.inf
        return float(np.mean(((self.mode.flat() - earlier.mode.flat()) / self.sd.flat()) ** 2))

    def sample(self, rng: np.random.Generator) -> Draws:
        drawn = self.mode.like(rng.normal(self.mode.flat(), self.sd.flat()))
        answers = LabelerFactor(drawn.priors, self.counts).sample(rng)
        return answers | _reported(drawn.skill, np.array(list(drawn.log_concentration.values())))

    def plain_starts(self) -> dict[str, Array]:
        starts = {"ability": self.mode.skill}
        crowd = self.mode.crowd
        if YES_NO_KIND in crowd:
            starts["crowd_yes"] = (crowd[YES_NO_KIND][1, 0] - crowd[YES_NO_KIND][0, 0]).T
        if FULL_KIND in crowd:
            starts["crowd_vote"] = FULL_KIND.to_variable(crowd[FULL_KIND])[0]
        if SCORE_KIND in crowd:
            starts["crowd_score"] = SCORE_KIND.to_variable(crowd[SCORE_KIND])[0]
        return starts

    def prior_effect(self, kind: VoteKind) -> Array:
        high, low = (
            dirichlet.mean(self.mode.with_skill(skill).priors[kind] + self.counts[kind])
            for skill in (self.mode.skill + self.sd.skill, self.mode.skill - self.sd.skill)
        )
        return np.asarray((high - low) / 2)

    def newcomer(self, kinds: Sequence[VoteKind]) -> Cells:
        return FixedFactor(self.mode.with_skill(np.zeros(1)).priors, {}).newcomer(kinds)

    def for_labelers(self, positions: Array) -> "PooledFactor":
        return replace(self, mode=self.mode.with_skill(np.append(self.mode.skill, 0)[positions]))

    def saved(self) -> dict[str, Array]:
        counts = {f"{kind.variable}_counts": n for kind, n in self.counts.items()}
        return counts | {"pool": np.stack([self.mode.flat(), self.sd.flat()])}


@dataclass(frozen=True)
class PooledLabelers:
    hyper: Hyperprior = pooled_prior.USUAL
    learns_prior: ClassVar[bool] = True
    dims: ClassVar[Dims] = {"skill": ("labeler",), "concentration": ("vote_kind",)}

    def update(
        self, problem: Problem, counts: Cells, previous: LabelerFactor | None
    ) -> PooledFactor:
        if isinstance(previous, PooledFactor) and tuple(previous.prior) == problem.kinds:
            mode = previous.mode
            steps = 1
            if joined := problem.n_labelers - len(mode.skill):
                mode = mode.with_skill(np.pad(mode.skill, (0, joined)))
        else:
            mode = self._typical(problem)
            steps = _FIRST_STEPS if problem.n_cells < _MANY else 2
        occupied = {kind: OccupiedCounts.of(kind, cells) for kind, cells in counts.items()}
        for _ in range(steps):
            mode, sd = pooled_prior.improve(mode, occupied)
        kept = {kind: part.counts for kind, part in occupied.items()}
        return PooledFactor(mode.priors, kept, mode, sd, occupied)

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> PooledFactor:
        mode, sd = map(self._typical(problem).like, arrays["pool"])
        counts = {kind: arrays[f"{kind.variable}_counts"] for kind in problem.kinds}
        return PooledFactor(mode.priors, counts, mode, sd)

    def stan(self, problem: Problem, pilot: PooledFactor) -> StanPart:
        rows = AnswerRows(problem)
        scaling = _scaling(pilot.mode, pilot.sd, problem.n_classes)
        answers = [kind.answers(problem.n_classes) for kind in problem.kinds]
        data = rows.data(pilot.counts) | scaling_data(scaling)
        data |= {
            "margin": list(map(pooled_prior.margin, answers)),
            "floor_count": list(map(pooled_prior.floor_count, answers)),
            "typical_log_concentration": self.hyper.log_concentration,
            "skill_sd": self.hyper.skill_sd,
        }

        def decode(variables: Mapping[str, Array]) -> Draws:
            hyperparameters = _reported(variables["skill"], variables["log_concentration"])
            return rows.decode(variables) | hyperparameters

        starts = scaling | rows.starts(learned_prior=True)
        return StanPart(shipped("parts/pooled"), data, starts, decode)

    def chain(self, problem: Problem, pilot: PooledFactor, rng: np.random.Generator) -> TraitChain:
        rights = {kind: kind.right(problem.n_classes) for kind in problem.kinds}
        effects = {kind: right.reshape(1, len(right), -1) for kind, right in rights.items()}
        prior = Normal(self._typical(problem).flat(), self._prior_sd(problem).flat())
        start = Normal(pilot.mode.flat(), pilot.sd.flat())
        return TraitChain(TraitPrior(effects, prior, problem.n_classes), start, ("skill",), rng)

    def prior_draw(self, problem: Problem, rng: np.random.Generator) -> Draws:
        typical = self._typical(problem)
        sd = self._prior_sd(problem)
        nothing = {kind: np.zeros(problem.shape(kind)) for kind in problem.kinds}
        return PooledFactor(nothing, nothing, typical, sd).sample(rng)

    def log_prior(self, problem: Problem, draws: Draws) -> Draws:
        """Up to constants. The crowd's own logits aren't kept, and so are left out."""
        return {
            "skill": -((draws["skill"] / self.hyper.skill_sd) ** 2).sum(axis=-1) / 2,
            "concentration": self.hyper.log_density(draws["concentration"]),
        }

    @property
    def plain_file(self) -> Path:
        return shipped("plain/crowd/pooled")

    def plain_data(self, problem: Problem) -> dict[str, Any]:
        return {
            "floor_count": pooled_prior.FLOOR,
            "skill_sd": self.hyper.skill_sd,
            "typical_concentration": np.exp(self.hyper.log_concentration),
        }

    def _prior_sd(self, problem: Problem) -> PooledPrior:
        ones = (typical := self._typical(problem)).like(np.ones_like(typical.flat()))
        return ones.with_skill(ones.skill * self.hyper.skill_sd)

    def _typical(self, problem: Problem) -> PooledPrior:
        return PooledPrior.typical(problem.kinds, problem.n_labelers, problem.n_classes, self.hyper)


def _reported(skill: Array, log_concentration: Array) -> Draws:
    """Skill is against the average labeler, which is the part that votes identify."""
    relative = skill - skill.mean(axis=-1, keepdims=True)
    return {"skill": relative, "concentration": np.exp(log_concentration)}


def _scaling(mode: PooledPrior, sd: PooledPrior, classes: int) -> Scaling:
    mean_skill = np.average(mode.skill, weights=sd.skill**-2)
    centres = []
    spreads = []
    for kind in mode.crowd:
        layout = Rows(kind, 1, classes)
        logits = layout.rows(mode.crowd[kind])
        variances = layout.rows(sd.crowd[kind]) ** 2
        centres.append((logits[:, 1:] - logits[:, :1] - mean_skill).ravel(order="F"))
        spreads.append(np.sqrt(variances[:, 1:] + variances[:, :1]).ravel(order="F"))
    return {
        "crowd": (np.concatenate(centres), np.concatenate(spreads)),
        "skill": (mode.skill - mean_skill, sd.skill),
        "log_concentration": (
            np.array(list(mode.log_concentration.values())),
            np.array(list(sd.log_concentration.values())),
        ),
    }
