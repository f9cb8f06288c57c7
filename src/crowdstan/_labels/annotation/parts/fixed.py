"""Independent labelers under a fixed Dirichlet prior."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from crowdstan._inference.stan_data import AnswerRows, StanPart, shipped
from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.dirichlet import JEFFREYS
from crowdstan._labels.annotation.protocols import Dims, LabelerFactor
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._reading.kinds.score import SCORE_KIND
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array, Draws


def better_than_chance(kind: VoteKind, labelers: int, classes: int) -> Array:
    """A weak prior that favours right answers, which is what names the classes."""
    shape = kind.shape(labelers, classes)
    return np.broadcast_to(JEFFREYS + kind.right(classes) * (shape[0] + 1) / 2, shape)


def default_prior(problem: Problem, kind: VoteKind) -> Array:
    return better_than_chance(kind, problem.n_labelers, problem.n_classes)


class FixedFactor(LabelerFactor):
    def newcomer(self, kinds: Sequence[VoteKind]) -> Cells:
        """A kind that nobody has answered gets the default prior."""
        classes = next(iter(self.prior.values())).shape[-1]
        default = {kind: dirichlet.mean(better_than_chance(kind, 1, classes)) for kind in kinds}
        return default | super().newcomer(kinds)


@dataclass(frozen=True)
class FixedChain:
    prior: Array

    def step(self, counts: Array, tuning: bool) -> tuple[Array, float]:
        return self.prior, 1.0

    def draw(self) -> Draws:
        return {}


@dataclass(frozen=True)
class FixedLabelers:
    prior: Callable[[Problem, VoteKind], Array] = default_prior
    learns_prior: ClassVar[bool] = False
    dims: ClassVar[Dims] = {}

    def update(
        self, problem: Problem, counts: Cells, previous: LabelerFactor | None
    ) -> LabelerFactor:
        return FixedFactor({kind: self.prior(problem, kind) for kind in problem.kinds}, counts)

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> LabelerFactor:
        return FixedFactor(*LabelerFactor.saved_cells(problem, arrays))

    def chain(self, problem: Problem, pilot: LabelerFactor, rng: np.random.Generator) -> FixedChain:
        return FixedChain(np.array(as_table(pilot.prior), dtype=float, order="C"))

    def prior_draw(self, problem: Problem, rng: np.random.Generator) -> Draws:
        nothing = {kind: np.zeros(problem.shape(kind)) for kind in problem.kinds}
        return self.update(problem, nothing, None).sample(rng)

    def log_prior(self, problem: Problem, draws: Draws) -> Draws:
        found = {}
        for kind in problem.kinds:
            cells = np.moveaxis(kind.from_variable(draws[kind.variable]), 2, -1)
            rows = dirichlet.log_density(cells, np.moveaxis(self.prior(problem, kind), 0, -1))
            found[kind.variable] = rows.sum(axis=(2, 3, 4))
        return found

    @property
    def plain_file(self) -> Path:
        return shipped("plain/crowd/fixed")

    def plain_data(self, problem: Problem) -> dict[str, Any]:
        yes_no, full, score = (
            (self.prior if kind in problem.kinds else default_prior)(problem, kind)
            for kind in (YES_NO_KIND, FULL_KIND, SCORE_KIND)
        )
        beta, alpha = yes_no.swapaxes(2, 3)
        return {
            "theta_alpha": alpha,
            "theta_beta": beta,
            "confusion_alpha": FULL_KIND.to_variable(full),
            "scoring_alpha": SCORE_KIND.to_variable(score),
        }

    def stan(self, problem: Problem, pilot: LabelerFactor) -> StanPart:
        rows = AnswerRows(problem)
        data = rows.data(pilot.counts) | {"fixed_prior": rows.stacked(pilot.prior)}
        return StanPart(shipped("parts/fixed"), data, rows.starts(), rows.decode)
