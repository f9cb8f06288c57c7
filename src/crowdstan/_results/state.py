"""All that a fit of a label model knows."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from crowdstan._calibration.calibration import Calibration
from crowdstan._calibration.crowd_fit import CrowdFit
from crowdstan._calibration.stage import TruthStage
from crowdstan._checks.dependence import Dependence
from crowdstan._errors import InputError
from crowdstan._gold.audit import Audit
from crowdstan._gold.balance import Imbalance, Traits
from crowdstan._inference.run import Run
from crowdstan._side.encoder import SideEncoder
from crowdstan._types import Array

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class FitState(CrowdFit):
    """``state_of(fit)`` opens it to the package. Users get only copies of what it holds."""

    run: Run
    probabilities: Array
    truth: TruthStage
    encoder: SideEncoder
    known_dependence: Dependence | None = None  # Where the quick fit was this very fit.
    results: dict[str, Any] = field(default_factory=dict, init=False, repr=False)  # See per_fit.

    @staticmethod
    def of(crowd: CrowdFit, *rest: Any) -> "FitState":
        return FitState(*(getattr(crowd, each.name) for each in fields(CrowdFit)), *rest)

    @cached_property
    def calibration(self) -> Calibration:
        return self.truth.calibration_of(self)

    @cached_property
    def held_out(self) -> Array:
        """Each gold item's probabilities, had its label not been known."""
        return self.truth.held_out(self)

    @cached_property
    def declared_audit(self) -> Audit:
        """Before its balance check."""
        problem = self.problem
        nothing = np.zeros((len(problem.gold_items), problem.n_classes))
        return Audit.of(problem, self.held_out if len(problem.design.audit) else nothing)

    @cached_property
    def traits(self) -> Traits:
        return Traits.of(self.problem)

    @cached_property
    def imbalance(self) -> Imbalance:
        audit = self.declared_audit
        if not audit.checks:
            return Imbalance()
        return audit.imbalance(self.traits, np.flatnonzero(self.problem.gold < 0), self.other_gold)

    @cached_property
    def audit(self) -> Audit:
        return self.declared_audit.checked_for_balance(self.imbalance)

    @cached_property
    def audit_of_labels(self) -> Audit:
        """As a sample of the items whose label was inferred from evidence."""
        problem = self.problem
        inferred = (problem.gold < 0) & problem.has_evidence
        audit = self.audit.where(problem.has_evidence[self.audit.items])
        if len(self.other_gold) and inferred.any():
            chances = self.probabilities[inferred]
            least = chances[np.arange(len(chances)), problem.scale.labels(chances)].min()
            reviewed = len(self.other_gold) / (len(self.other_gold) + len(chances))
            audit = audit.after_review(least, reviewed)
        return audit.representing(int(inferred.sum()))

    @cached_property
    def other_gold(self) -> Array:
        return np.setdiff1d(self.problem.gold_items, self.problem.design.audit)

    @property
    def expected_errors(self) -> float:
        labels = self.problem.scale.labels(self.probabilities)
        return float(
            self.problem.scale.chance_wrong(labels, self.probabilities)[self.problem.gold < 0].sum()
        )


def per_fit(function: Callable[[FitState], T]) -> Callable[[FitState], T]:
    """A function of a fit's state, which is worked out once for each fit."""

    @wraps(function)
    def remembered(state: FitState) -> T:
        if function.__name__ not in state.results:
            state.results[function.__name__] = function(state)
        result: T = state.results[function.__name__]
        return result

    return remembered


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
