"""The second stage of a fit, from the crowd stage's evidence to the chance of each true class.

A robust fit has the regression, and a plain fit the identity. Only this file asks which.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from crowdstan._calibration.calibration import Calibration
from crowdstan._calibration.crowd_fit import CrowdFit
from crowdstan._calibration.gold_views import GoldViews
from crowdstan._calibration.regression import regress
from crowdstan._calibration.signs import Signs
from crowdstan._calibration.terms import log_likelihood
from crowdstan._checks.shared_error import shared_error
from crowdstan._core import dirichlet
from crowdstan._core.ascent import Solver, ascend
from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._gold.held_out import LEAST_GOLD, held_out
from crowdstan._kinds.kind import Cells
from crowdstan._remedies.deciding import QuickFit, fit_with, remedied_fit
from crowdstan._remedies.remedies import Remedied, Remedies
from crowdstan._types import Array

_SLIGHT = 0.05  # A smaller lean on the vote shares leaves settled items settled.


class HeldOutGold(NamedTuple):
    """Each gold item's probabilities, had it not been gold. The fields name the saved arrays."""

    gold_apparent: Array  # Of its apparent class,
    gold_probabilities: Array  # of its true class,
    gold_like_others: Array  # and of that, had it no more votes than the other items have.


class TruthStage(ABC):
    # Whether it remedies the votes and corrects by gold, so that its confidences hold.
    corrects: ClassVar[bool]

    @staticmethod
    @abstractmethod
    def quick_fit(spec: LabelSpec, problem: Problem, solve: Solver) -> QuickFit: ...

    @staticmethod
    def before_gold(quick: QuickFit) -> "TruthStage":
        return Identity()

    def learned(self, quick: QuickFit, crowd: CrowdFit) -> "TruthStage":
        """For the posterior of any engine, and after the gold."""
        return self

    @staticmethod
    def restore(crowd: CrowdFit, arrays: Mapping[str, Array]) -> "TruthStage":
        return Identity()

    @abstractmethod
    def probabilities(self, votes: Remedied, means: Cells, plain: Callable[[], Array]) -> Array:
        """``means`` holds the labelers' cells, and ``plain`` gives the posterior's own answer."""

    @abstractmethod
    def held_out(self, crowd: CrowdFit) -> HeldOutGold: ...

    @abstractmethod
    def calibration_of(self, crowd: CrowdFit) -> Calibration:
        """The regression that judges the fit, whether or not it made the labels."""

    def gold_apparent(self, crowd: CrowdFit) -> Array:
        """The votes' view of each gold item, without any refit that hasn't been made yet."""
        return crowd.ignoring_gold[crowd.problem.gold_items]

    def for_labelers(self, counted: Problem, positions: Array) -> "TruthStage":
        """``positions`` holds the fitted position of each of the problem's labelers, or -1."""
        return self

    def for_planning(self) -> "TruthStage":
        """What scores questions. The posterior's doubts rank items well, unless it drifted."""
        return self

    def saved(self, remedies: Remedies) -> dict[str, Array]:
        return {}


class Identity(TruthStage):
    corrects = False

    @staticmethod
    def quick_fit(spec: LabelSpec, problem: Problem, solve: Solver) -> QuickFit:
        return fit_with(Remedies.none(problem), spec, problem, solve)

    def probabilities(self, votes: Remedied, means: Cells, plain: Callable[[], Array]) -> Array:
        return plain()

    def held_out(self, crowd: CrowdFit) -> HeldOutGold:
        fitted = ascend(crowd.spec, crowd.problem)
        apparent = held_out(crowd.spec, crowd.problem, fitted)
        true = fitted.factors.items.true_probabilities(apparent)
        return HeldOutGold(apparent, true, true)

    def calibration_of(self, crowd: CrowdFit) -> Calibration:
        signs = Signs(shared_error(crowd.fitted, crowd.apparent, crowd.means), 0.0)
        return prior_calibration(crowd, np.zeros(0), signs)


@dataclass(frozen=True)
class Regression(TruthStage):
    calibration: Calibration
    gold: HeldOutGold | None = None
    corrects = True

    @staticmethod
    def quick_fit(spec: LabelSpec, problem: Problem, solve: Solver) -> QuickFit:
        return remedied_fit(spec, problem, solve)

    @staticmethod
    def before_gold(quick: QuickFit) -> "Regression":
        items, labelers = quick.result.factors
        return Regression(
            Calibration.before_gold(
                quick.votes.counted,
                log_likelihood(quick.votes.fitted, labelers.means()),
                dirichlet.mean(items.concentration),
                items.coefficients,
                Signs.of_quick_fit(*quick.votes_alone),
            )
        )

    def learned(self, quick: QuickFit, crowd: CrowdFit) -> "Regression":
        first = self.calibration
        calibration = prior_calibration(crowd, first.reader.theta, first.signs)
        gold = GoldViews.of(quick)
        found = np.stack([calibration.probabilities(*view) for view in gold.views])
        if len(gold.voted) >= LEAST_GOLD:
            calibration, found[:, gold.voted] = regress(calibration, gold.design(calibration))
        return Regression(calibration, HeldOutGold(gold.apparent, found[0], found[-1]))

    @staticmethod
    def restore(crowd: CrowdFit, arrays: Mapping[str, Array]) -> "Regression":
        gold = HeldOutGold(*(arrays[name] for name in HeldOutGold._fields))
        if "truth_coefficients" in arrays:
            return Regression(Calibration.restore(crowd.problem, arrays), gold)
        # A file from before format 4 had another truth stage. Its labels stay as they were saved.
        quick = fit_with(crowd.remedies, crowd.remedies.spec(crowd.spec), crowd.problem, ascend)
        return replace(Regression.before_gold(quick).learned(quick, crowd), gold=gold)

    def probabilities(self, votes: Remedied, means: Cells, plain: Callable[[], Array]) -> Array:
        return self.calibration.probabilities(votes.counted, log_likelihood(votes.fitted, means))

    def held_out(self, crowd: CrowdFit) -> HeldOutGold:
        assert self.gold
        return self.gold

    def gold_apparent(self, crowd: CrowdFit) -> Array:
        return self.held_out(crowd).gold_apparent

    def calibration_of(self, crowd: CrowdFit) -> Calibration:
        return self.calibration

    def for_labelers(self, counted: Problem, positions: Array) -> "Regression":
        return replace(self, calibration=self.calibration.for_labelers(counted, positions))

    def for_planning(self) -> TruthStage:
        return self if self.calibration.lean > _SLIGHT else Identity()

    def saved(self, remedies: Remedies) -> dict[str, Array]:
        gold = self.gold._asdict() if self.gold else {}
        return gold | remedies.saved() | self.calibration.saved()


def stage_of(spec: LabelSpec) -> type[TruthStage]:
    return Regression if spec.robust else Identity


def prior_calibration(crowd: CrowdFit, theta: Array, signs: Signs) -> Calibration:
    """The regression before gold. ``theta`` holds the coefficients of any side information."""
    counted = crowd.remedied.counted
    return Calibration.before_gold(counted, crowd.log_likelihood, crowd.prevalence, theta, signs)
