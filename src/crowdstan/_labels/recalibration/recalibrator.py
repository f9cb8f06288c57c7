"""The step from the annotation model's evidence to the chance of each true class.

A robust fit has the regression, and a plain fit the identity. Only this file asks which.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.ascent import Solver, coordinate_ascent
from crowdstan._labels.annotation.held_out import importance_sampled, left_out
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.dependence.adjustments import Adjusted, Adjustments
from crowdstan._labels.dependence.deciding import QuickFit, adjusted_fit, fit_with
from crowdstan._labels.dependence.shared_error import shared_error
from crowdstan._labels.recalibration.annotation_fit import AnnotationFit
from crowdstan._labels.recalibration.calibration import Calibration
from crowdstan._labels.recalibration.misfit import Misfit
from crowdstan._labels.recalibration.update import after_gold
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

_SLIGHT = 0.05  # Up to this fallback weight, the planner scores questions by the posterior.


class Recalibration(ABC):
    # False where the probabilities are the posterior's own, and the votes are fitted as given.
    recalibrates: ClassVar[bool]

    @staticmethod
    def annotated(problem: Problem) -> Problem:
        """What the annotation model sees."""
        return problem

    @staticmethod
    @abstractmethod
    def quick_fit(spec: LabelSpec, problem: Problem, solve: Solver) -> QuickFit: ...

    @staticmethod
    def before_gold(quick: QuickFit) -> "Recalibration":
        return Identity()

    @staticmethod
    @abstractmethod
    def learned(
        quick: QuickFit | None, annotation: AnnotationFit, plain: Array
    ) -> tuple["Recalibration", Array]:
        """For the posterior of any engine and after the gold, with each item's probabilities."""

    @staticmethod
    def restore(annotation: AnnotationFit, arrays: Mapping[str, Array]) -> "Recalibration":
        return Identity()

    @abstractmethod
    def probabilities(self, votes: Adjusted, means: Cells, plain: Callable[[], Array]) -> Array:
        """``means`` holds the labelers' cells, and ``plain`` gives the posterior's own answer."""

    @abstractmethod
    def held_out(self, annotation: AnnotationFit) -> Array:
        """Each gold item's probabilities, had its label not been known."""

    @abstractmethod
    def calibration_of(self, annotation: AnnotationFit) -> Calibration:
        """The regression that the checks use, whether or not it made the labels."""

    def for_labelers(self, counted: Problem, positions: Array) -> "Recalibration":
        """``positions`` holds the fitted position of each of the problem's labelers, or -1."""
        return self

    def for_planning(self) -> "Recalibration":
        """What scores the questions. The posterior does, unless it departs from the majority."""
        return self

    def saved(self, adjustments: Adjustments) -> dict[str, Array]:
        return {}


class Identity(Recalibration):
    recalibrates = False

    @staticmethod
    def quick_fit(spec: LabelSpec, problem: Problem, solve: Solver) -> QuickFit:
        return fit_with(Adjustments.none(problem), spec, problem, solve)

    @staticmethod
    def learned(
        quick: QuickFit | None, annotation: AnnotationFit, plain: Array
    ) -> tuple[Recalibration, Array]:
        return Identity(), plain.copy()

    def probabilities(self, votes: Adjusted, means: Cells, plain: Callable[[], Array]) -> Array:
        return plain()

    def held_out(self, annotation: AnnotationFit) -> Array:
        if not annotation.likelihood.independent:
            blocks = annotation.item_draws(annotation.posterior.draws)
            return importance_sampled(annotation.problem, blocks)
        fitted = coordinate_ascent(annotation.spec, annotation.problem)
        return fitted.factors.items.true_probabilities(left_out(annotation.problem, fitted))

    def calibration_of(self, annotation: AnnotationFit) -> Calibration:
        # Gold is ignored here, since a wrong gold label would look like a shared error.
        misfit = Misfit(
            shared_error(annotation.fitted, annotation.ignoring_gold, annotation.means), 0.0
        )
        found = annotation.adjusted, annotation.means, annotation.prevalence
        return Calibration.before_gold(*found, np.zeros(0), misfit)[0]


@dataclass(frozen=True)
class Regression(Recalibration):
    calibration: Calibration
    out_of_fold: Array | None = None
    recalibrates = True

    @staticmethod
    def annotated(problem: Problem) -> Problem:
        return problem.without_gold()

    @staticmethod
    def quick_fit(spec: LabelSpec, problem: Problem, solve: Solver) -> QuickFit:
        return adjusted_fit(spec, problem, solve)

    @staticmethod
    def before_gold(quick: QuickFit) -> "Regression":
        items, labelers = quick.result.factors
        found = quick.votes, labelers.means(), dirichlet.mean(items.concentration)
        misfit = Misfit.of_quick_fit(*quick.votes_alone)
        return Regression(Calibration.before_gold(*found, items.coefficients, misfit)[0])

    @staticmethod
    def learned(
        quick: QuickFit | None, annotation: AnnotationFit, plain: Array
    ) -> tuple[Recalibration, Array]:
        assert quick
        calibration, evidence = Calibration.before_gold(
            annotation.adjusted,
            annotation.means,
            annotation.prevalence,
            quick.result.factors.items.coefficients,
            Misfit.of_quick_fit(*quick.votes_alone),
        )
        evidence = evidence.edited(annotation.edit)
        counted = annotation.adjusted.counted
        out_of_fold = None
        if annotation.problem.has_gold_votes:
            calibration, out_of_fold = after_gold(calibration, annotation, evidence)
        probabilities = calibration.probabilities(counted, evidence)
        if out_of_fold is None:
            out_of_fold = probabilities[annotation.problem.gold_items]
        return Regression(calibration, out_of_fold), probabilities

    @staticmethod
    def restore(annotation: AnnotationFit, arrays: Mapping[str, Array]) -> Recalibration:
        if "truth_coefficients" in arrays:
            calibration = Calibration.restore(annotation.problem, arrays)
        else:  # An earlier format had another recalibration. Its labels stay as they were saved.
            quick = fit_with(
                annotation.adjustments,
                annotation.spec,
                annotation.problem.without_gold(),
                coordinate_ascent,
            )
            calibration = Regression.learned(quick, annotation, annotation.apparent)[
                0
            ].calibration_of(annotation)
        return Regression(calibration, arrays["gold_like_others"])

    def probabilities(self, votes: Adjusted, means: Cells, plain: Callable[[], Array]) -> Array:
        evidence = self.calibration.evidence(votes, means)
        return self.calibration.probabilities(votes.counted, evidence)

    def held_out(self, annotation: AnnotationFit) -> Array:
        assert self.out_of_fold is not None
        return self.out_of_fold

    def calibration_of(self, annotation: AnnotationFit) -> Calibration:
        return self.calibration

    def for_labelers(self, counted: Problem, positions: Array) -> "Regression":
        return replace(self, calibration=self.calibration.for_labelers(counted, positions))

    def for_planning(self) -> Recalibration:
        return self if self.calibration.fallback_weight > _SLIGHT else Identity()

    def saved(self, adjustments: Adjustments) -> dict[str, Array]:
        held_out = {} if self.out_of_fold is None else {"gold_like_others": self.out_of_fold}
        return held_out | adjustments.saved() | self.calibration.saved()


def recalibration_of(spec: LabelSpec) -> type[Recalibration]:
    return Regression if spec.robust else Identity
