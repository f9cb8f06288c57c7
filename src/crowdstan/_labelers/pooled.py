"""Labelers pooled toward the crowd, under the prior of :mod:`pooled_prior`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from crowdstan._core import dirichlet
from crowdstan._core.parts import Dims, LabelerFactor
from crowdstan._core.problem import Problem
from crowdstan._core.questions import Cells, QuestionKind
from crowdstan._core.stan_data import AnswerRows, Rows, Scaling, StanPart, scaling_data, shipped
from crowdstan._labelers import pooled_prior
from crowdstan._labelers.fixed import FixedFactor
from crowdstan._labelers.pooled_prior import OccupiedCounts, PooledPrior
from crowdstan._types import Array, Draws

_FIRST_STEPS = 8  # From the hyperprior, so that the first sweep already has a fitted prior.


@dataclass(frozen=True)
class PooledFactor(FixedFactor):
    """The hyperparameters are at their mode, with sds from the curvature there."""

    mode: PooledPrior
    sd: PooledPrior
    objective: float = 0.0  # Kept, since it is the costly part of the ELBO.
    learns_prior: ClassVar[bool] = True

    def log_evidence(self) -> float:
        return self.objective

    def sample(self, rng: np.random.Generator) -> Draws:
        drawn = self.mode.like(rng.normal(self.mode.flat(), self.sd.flat()))
        answers = LabelerFactor(drawn.priors, self.counts).sample(rng)
        return answers | _reported(drawn.skill, np.array(list(drawn.log_concentration.values())))

    def prior_effect(self, kind: QuestionKind) -> Array:
        high, low = (
            dirichlet.mean(self.mode.with_skill(skill).priors[kind] + self.counts[kind])
            for skill in (self.mode.skill + self.sd.skill, self.mode.skill - self.sd.skill)
        )
        return np.asarray((high - low) / 2)

    def newcomer(self, kinds: Sequence[QuestionKind]) -> Cells:
        return FixedFactor(self.mode.with_skill(np.zeros(1)).priors, {}).newcomer(kinds)

    def for_labelers(self, positions: Array) -> "PooledFactor":
        return replace(self, mode=self.mode.with_skill(np.append(self.mode.skill, 0)[positions]))

    def saved(self) -> dict[str, Array]:
        return super().saved() | {"pool": np.stack([self.mode.flat(), self.sd.flat()])}


class PooledLabelers:
    dims: ClassVar[Dims] = {"skill": ("labeler",), "concentration": ("vote_kind",)}

    def update(
        self, problem: Problem, counts: Cells, previous: LabelerFactor | None
    ) -> PooledFactor:
        if isinstance(previous, PooledFactor) and tuple(previous.prior) == problem.kinds:
            mode, steps = previous.mode, 1
            if joined := problem.n_labelers - len(mode.skill):
                mode = mode.with_skill(np.pad(mode.skill, (0, joined)))
        else:
            mode, steps = _typical(problem), _FIRST_STEPS
        occupied = {kind: OccupiedCounts.of(cells) for kind, cells in counts.items()}
        for _ in range(steps):
            mode, sd, objective = pooled_prior.improve(mode, occupied)
        kept = {kind: part.counts for kind, part in occupied.items()}
        return PooledFactor(mode.priors, kept, mode, sd, objective)

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> PooledFactor:
        mode, sd = map(_typical(problem).like, arrays["pool"])
        return PooledFactor(*LabelerFactor.saved_cells(problem, arrays), mode, sd)

    def stan(self, problem: Problem, pilot: PooledFactor) -> StanPart:
        rows, scaling = AnswerRows(problem), _scaling(pilot.mode, pilot.sd, problem.n_classes)
        answers = [kind.answers(problem.n_classes) for kind in problem.kinds]
        data = rows.data(pilot.counts) | scaling_data(scaling)
        data |= {
            "margin": list(map(pooled_prior.margin, answers)),
            "floor_count": list(map(pooled_prior.floor_count, answers)),
            "typical_log_concentration": pooled_prior.TYPICAL_LOG_CONCENTRATION,
        }

        def decode(variables: Mapping[str, Array]) -> Draws:
            hyperparameters = _reported(variables["skill"], variables["log_concentration"])
            return rows.decode(variables) | hyperparameters

        return StanPart(shipped("parts/pooled"), data, scaling | rows.starts(), decode)


def _typical(problem: Problem) -> PooledPrior:
    return PooledPrior.typical(problem.kinds, problem.n_labelers, problem.n_classes)


def _reported(skill: Array, log_concentration: Array) -> Draws:
    """Skill is against the average labeler, which is the part that votes identify."""
    relative = skill - skill.mean(axis=-1, keepdims=True)
    return {"skill": relative, "concentration": np.exp(log_concentration)}


def _scaling(mode: PooledPrior, sd: PooledPrior, classes: int) -> Scaling:
    mean_skill = np.average(mode.skill, weights=sd.skill**-2)
    centres, spreads = [], []
    for kind in mode.crowd:
        layout = Rows(kind, 1, classes)
        logits, variances = layout.rows(mode.crowd[kind]), layout.rows(sd.crowd[kind]) ** 2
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
