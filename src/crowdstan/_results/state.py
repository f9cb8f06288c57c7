"""All that a fit of a label model knows."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from crowdstan._calibration.calibration import Calibration
from crowdstan._calibration.crowd_fit import CrowdFit
from crowdstan._calibration.stage import HeldOutGold, TruthStage
from crowdstan._checks.dependence import Dependence
from crowdstan._core.problem import Problem
from crowdstan._errors import InputError
from crowdstan._gold.draw import Draw, draw_of, given_confidence
from crowdstan._gold.gold import Gold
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
    def held_out(self) -> HeldOutGold:
        return self.truth.held_out(self)

    @cached_property
    def draw(self) -> Draw:
        """How the votes show the gold to have been drawn. It is quick, where ``gold`` may refit."""
        return draw_of(self.problem, by_class=self._by_class)

    @cached_property
    def gold(self) -> Gold:
        return self._gold_of(self.problem, self.draw, np.arange(self.problem.n_items))

    def gold_among(self, items: Array, *, paired: bool = False) -> Gold:
        """As a sample of these items alone, which are given in ascending order.

        A good system's gold is often all of one class. It wasn't picked for that if the other
        gold has more classes, or if it is ``paired`` with another group's.
        """
        if len(items) == self.problem.n_items:
            return self.gold
        some = self.problem.only(items)
        varied = len(np.unique(self.problem.gold[self.problem.gold_items])) > 1
        draw = draw_of(some, by_class=self._by_class, vouched=paired or varied)
        return self._gold_of(some, draw, items)

    def _gold_of(self, problem: Problem, draw: Draw, items: Array) -> Gold:
        known = items[problem.gold_items]
        held_out = self.probabilities[known]
        if problem.has_gold_votes:
            rows = np.searchsorted(self.problem.gold_items, known)
            held_out = self.held_out.gold_like_others[rows]
        if not draw.unfit and len(known) < len(items):
            draw = given_confidence(draw, problem, self.ignoring_gold[items].max(axis=1))
        least = self.probabilities[items[problem.gold < 0]].max(axis=1).min(initial=1)
        gold = Gold.of(problem, draw, held_out).after_picks(least)
        return gold._replace(items=items[gold.items])

    @property
    def _by_class(self) -> bool:
        return bool(self.spec.settings.get("gold_by_class"))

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
