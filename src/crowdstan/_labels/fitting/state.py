"""All that a fit of a label model knows."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from crowdstan._auditing.audited import Audited
from crowdstan._inference.run import Run
from crowdstan._labels.annotation.side.encoder import SideEncoder
from crowdstan._labels.dependence.dependence import Dependence
from crowdstan._labels.recalibration.annotation_fit import AnnotationFit
from crowdstan._labels.recalibration.calibration import Calibration
from crowdstan._labels.recalibration.recalibrator import Recalibration
from crowdstan._reading.names import locate
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError
from crowdstan._support.types import Array


@dataclass(frozen=True, eq=False)
class FitState(AnnotationFit, Audited):
    """``state_of(fit)`` opens it to the package. Users get only copies of what it holds."""

    run: Run
    probabilities: Array
    recalibration: Recalibration
    encoder: SideEncoder
    known_dependence: Dependence | None = None  # Where the quick fit was this very fit.
    results: dict[str, Any] = field(default_factory=dict, init=False, repr=False)  # See per_fit.

    @staticmethod
    def of(annotation: AnnotationFit, *rest: Any) -> "FitState":
        state = FitState(*(getattr(annotation, each.name) for each in fields(AnnotationFit)), *rest)
        vars(state).update(vars(annotation))  # With the properties that it has cached.
        return state

    @cached_property
    def calibration(self) -> Calibration:
        return self.recalibration.calibration_of(self)

    @cached_property
    def held_out(self) -> Array:
        return self.recalibration.held_out(self)

    def item_columns(self, problem: Problem) -> dict[str, Array]:
        """What the model adds to the table of labels, for the fitted items or for new ones."""
        if self.likelihood.independent:
            return {}
        labelers = locate(self.problem.votes.labelers, problem.votes.labelers)
        return self.likelihood.item_columns(problem, self.posterior.draws, labelers)

    @property
    def seed(self) -> int:
        return self.run.seed

    @property
    def expected_errors(self) -> float:
        labels = self.problem.scale.labels(self.probabilities)
        return float(
            self.problem.scale.chance_wrong(labels, self.probabilities)[self.problem.gold < 0].sum()
        )


def is_fit(value: object) -> bool:
    return isinstance(getattr(value, "_state", None), FitState)


def state_of(fit: object) -> FitState:
    state = getattr(fit, "_state", fit)
    if not isinstance(state, FitState):
        raise InputError(
            "This needs the fit of CrowdModel, YesNoModel or DawidSkeneModel, not a "
            f"{type(fit).__name__}."
        )
    return state
