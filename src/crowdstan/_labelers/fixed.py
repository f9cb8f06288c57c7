"""Independent labelers under a fixed Dirichlet prior."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from crowdstan._core import dirichlet
from crowdstan._core.parts import Dims, LabelerFactor
from crowdstan._core.problem import Problem
from crowdstan._core.questions import Cells, QuestionKind
from crowdstan._core.stan_data import AnswerRows, StanPart, shipped
from crowdstan._types import Array

JEFFREYS = 0.5  # The count of every answer under Jeffreys' prior, which the paper uses.


def better_than_chance(kind: QuestionKind, labelers: int, classes: int) -> Array:
    """A weak prior that favours right answers, which is what names the classes."""
    shape = kind.shape(labelers, classes)
    return np.broadcast_to(JEFFREYS + kind.right(classes) * (shape[0] + 1) / 2, shape)


def default_prior(problem: Problem, kind: QuestionKind) -> Array:
    return better_than_chance(kind, problem.n_labelers, problem.n_classes)


class FixedFactor(LabelerFactor):
    def newcomer(self, kinds: Sequence[QuestionKind]) -> Cells:
        """A kind that nobody has answered gets the default prior."""
        classes = next(iter(self.prior.values())).shape[-1]
        default = {kind: dirichlet.mean(better_than_chance(kind, 1, classes)) for kind in kinds}
        return default | super().newcomer(kinds)


@dataclass(frozen=True)
class FixedLabelers:
    prior: Callable[[Problem, QuestionKind], Array] = default_prior
    dims: ClassVar[Dims] = {}

    def update(
        self, problem: Problem, counts: Cells, previous: LabelerFactor | None
    ) -> LabelerFactor:
        return FixedFactor({kind: self.prior(problem, kind) for kind in problem.kinds}, counts)

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> LabelerFactor:
        return FixedFactor(*LabelerFactor.saved_cells(problem, arrays))

    def stan(self, problem: Problem, pilot: LabelerFactor) -> StanPart:
        rows = AnswerRows(problem)
        data = rows.data(pilot.counts) | {"fixed_prior": rows.stacked(pilot.prior)}
        return StanPart(shipped("parts/fixed"), data, rows.starts(), rows.decode)
