"""The first step of a fit, which decides the adjustments and turns many features into evidence."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdstan._inference.runner import Runner
from crowdstan._labels.annotation.ascent import Solver
from crowdstan._labels.annotation.engines.cavi import Cavi, solver
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.annotation.posterior import Posterior
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.annotation.side.encoder import SideEncoder
from crowdstan._labels.dependence.adjustments import Adjusted, Adjustments
from crowdstan._labels.dependence.deciding import QuickFit
from crowdstan._labels.dependence.dependence import Dependence
from crowdstan._labels.fitting.warm_start import warm_start
from crowdstan._labels.recalibration.annotation_fit import AnnotationFit
from crowdstan._labels.recalibration.recalibrator import recalibration_of
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array


class Prepared(NamedTuple):
    task: LabelTask  # What the engine fits.
    given: Problem  # The votes and gold as the user gave them.
    adjustments: Adjustments
    votes: Adjusted
    quick: QuickFit | None = None  # A plain model without side information needs none.
    dependence: Dependence | None = None  # Where the quick fit is the final one too.

    def with_posterior(
        self, posterior: Posterior, newcomer: Cells, apparent: Array
    ) -> AnnotationFit:
        found = self.given, self.adjustments, self.votes, posterior, newcomer, apparent
        return AnnotationFit(self.task.spec, *found)


def prepare(task: LabelTask, runner: Runner) -> Prepared:
    given = task.problem
    recalibration = recalibration_of(task.spec)
    if (earlier := runner.options.warm_start) is not None:
        start = warm_start(earlier, recalibration.annotated(given))
        runner.options = replace(runner.options, warm_start=start)
    if not recalibration.recalibrates and not given.side:
        return Prepared(task, given, Adjustments.none(given), Adjusted(given, given))
    quick = quick_fit(task.spec, given, solver(runner.engine, runner.options), task.encoder)
    is_final = runner.engine.name == Cavi.name and not given.side
    return Prepared(
        LabelTask(quick.spec, quick.votes.fitted, quick.result, quick.encoder),
        replace(given, side=quick.votes.fitted.side) if given.side else given,
        quick.adjustments,
        quick.votes,
        quick,
        quick.dependence if is_final else None,
    )


def quick_fit(spec: LabelSpec, problem: Problem, solve: Solver, encoder: SideEncoder) -> QuickFit:
    """The votes alone decide the adjustments, and features join after."""
    recalibration = recalibration_of(spec)
    problem = recalibration.annotated(problem)
    side = problem.side
    bare = replace(problem, side=side.groups_alone()) if side else problem
    quick = recalibration.quick_fit(spec.for_problem(bare), bare, solve)
    if not side or not side.varies_in_groups:
        return quick._replace(encoder=encoder)

    plain = quick.result.probabilities
    means = quick.result.factors.labelers.means()
    labels = recalibration.before_gold(quick).probabilities(quick.votes, means, lambda: plain)
    labels = np.where(problem.gold[:, None] < 0, labels, plain)
    usable = (problem.votes_per_item > 0) | (problem.gold >= 0)
    encoder, side = encoder.trained(side, problem.votes.items, bare.fingerprints, labels, usable)
    spec = quick.spec.for_problem(problem)
    votes = quick.adjustments.apply(replace(problem, side=side))
    return quick._replace(spec=spec, votes=votes, result=solve(spec, votes.fitted), encoder=encoder)
