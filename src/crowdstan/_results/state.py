"""All that a fit of a label model knows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, TypeAlias, TypeVar

import numpy as np

from crowdstan._checks.dependence import Dependence
from crowdstan._checks.shared_error import shared_error
from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._errors import InputError
from crowdstan._kinds.kind import Cells
from crowdstan._results.base import BaseFit, Run
from crowdstan._results.posterior import Posterior
from crowdstan._side.encoder import SideEncoder
from crowdstan._truth.calibration import Calibration
from crowdstan._truth.remedies import Remedied, Remedies
from crowdstan._truth.signs import Signs
from crowdstan._truth.stage import TruthStage
from crowdstan._truth.terms import log_likelihood
from crowdstan._types import Array

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class FitState:
    """``state_of(fit)`` opens it to the package, and not to users."""

    run: Run
    spec: LabelSpec
    problem: Problem  # The votes as they were given,
    remedied: Remedied  # and after any remedies.
    posterior: Posterior
    probabilities: Array
    newcomer: Cells
    truth: TruthStage | None
    encoder: SideEncoder
    known_apparent: Array | None = field(default=None, repr=False)
    known_dependence: Dependence | None = None  # Where the crowd stage checked this very fit.
    results: dict[str, Any] = field(default_factory=dict, init=False, repr=False)  # See per_fit.

    @property
    def fitted(self) -> Problem:
        """What the engine had."""
        return self.remedied.fitted

    @cached_property
    def remedies(self) -> Remedies:
        return self.truth.remedies if self.truth else Remedies.none(self.problem)

    @cached_property
    def means(self) -> Cells:
        return self.posterior.means(self.fitted.kinds)

    @cached_property
    def log_likelihood(self) -> Array:
        return log_likelihood(self.remedied.read, self.means)

    @cached_property
    def calibration(self) -> Calibration:
        """A fit without a truth stage has one only to be judged by."""
        if self.truth:
            return self.truth.calibration
        return self.before_gold(shared_error(self.fitted, self.apparent, self.means))

    def before_gold(self, shared: float) -> Calibration:
        """The truth stage that this much shared error would give."""
        theta = self.truth.calibration.reader.theta if self.truth else np.zeros(0)
        signs = Signs(shared, self.truth.calibration.signs.stacking if self.truth else 0.0)
        prevalence = self.posterior.joint().sum(axis=1)
        return Calibration.before_gold(
            self.remedied.counted, self.log_likelihood, prevalence, theta, signs
        )

    @cached_property
    def apparent(self) -> Array:
        """The crowd stage's probabilities, which a loaded fit works out again."""
        if self.known_apparent is not None:
            return self.known_apparent
        everybody = np.arange(self.problem.n_labelers)
        return self.posterior.classify(self.remedied.read, everybody, self.newcomer).apparent

    @cached_property
    def ignoring_gold(self) -> Array:
        """The crowd stage's probabilities, with those of gold items from their votes alone."""
        found = self.apparent.copy()
        gold = self.problem.gold_items
        unknown = replace(self.remedied.read.only(gold), gold=np.full(len(gold), -1))
        everybody = np.arange(self.problem.n_labelers)
        found[gold] = self.posterior.classify(unknown, everybody, self.newcomer).apparent
        return found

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


FitLike: TypeAlias = BaseFit | FitState  # What the plots take: a Fit, or the report's state.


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
