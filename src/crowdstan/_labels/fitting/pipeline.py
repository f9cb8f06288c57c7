"""The steps from votes to labels, in order.

``model.fit`` and ``planner.current`` call :func:`fit`, and ``fit.predict`` calls :func:`predict`.
Between its fits, the planner keeps the first step up to date.
"""

from dataclasses import replace

from crowdstan._inference.runner import Runner
from crowdstan._labels.annotation.engines.cavi import Cavi, solver
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.annotation.infer import infer
from crowdstan._labels.checks.design import is_identified, share_with_labelers
from crowdstan._labels.dependence.adjustments import Adjusted, Adjustments
from crowdstan._labels.fitting.quick_fit import quick_fit
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.fitting.warm_start import warm_start
from crowdstan._labels.recalibration.annotation_fit import AnnotationFit
from crowdstan._labels.recalibration.recalibrator import recalibration_of
from crowdstan._reading.kinds.cells import for_labelers
from crowdstan._reading.names import locate
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

_NARROW = (
    "The votes don't identify this model, and an approximation's intervals can then be a third of "
    "their true width. Use NUTS or Gibbs for intervals."
)


def fit(task: LabelTask, runner: Runner) -> FitState:
    given = task.problem
    stage = recalibration_of(task.spec)
    if (earlier := runner.options.warm_start) is not None:
        runner.options = replace(
            runner.options, warm_start=warm_start(earlier, stage.annotated(given))
        )

    # 1. A quick fit decides the adjustments, and turns many features into evidence.
    quick = None
    adjustments = Adjustments.none(given)
    votes = Adjusted(given, given)
    if stage.recalibrates or given.side:
        quick = quick_fit(task.spec, given, solver(runner.engine, runner.options), task.encoder)
        adjustments = quick.adjustments
        votes = quick.votes
        task = LabelTask(quick.spec, votes.fitted, quick.result, quick.encoder)
        given = replace(given, side=votes.fitted.side) if given.side else given

    # 2. The chosen engine fits the adjusted votes.
    posterior, classified, newcomer = infer(task, runner)
    annotation = AnnotationFit(
        task.spec, given, adjustments, votes, posterior, newcomer, classified.apparent
    )

    # 3. The recalibration weighs that fit against the votes, and gives each item its probabilities.
    recalibration, probabilities = stage.learned(quick, annotation, classified.true)

    notes = task.spec.notes(given) if task.spec.notes else []
    approximate = runner.diagnostics.max_rhat is None
    if approximate and not is_identified(task.problem) and share_with_labelers(task.problem, 2):
        notes.append(_NARROW)
    checked = runner.engine.name == Cavi.name and not given.side
    return FitState.of(
        annotation,
        runner.record(task.spec.name, task.spec.settings, notes),
        _with_gold(given, probabilities),
        recalibration,
        replace(task.encoder, tables=None, kept=None),
        quick.dependence if quick and checked else None,
    )


def predict(state: FitState, problem: Problem) -> Array:
    """The probabilities of other items, under a fit's adjustments, posterior and recalibration."""
    labelers = locate(state.problem.votes.labelers, problem.votes.labelers)
    votes = state.adjustments.apply(problem, labelers)
    means = {
        kind: for_labelers(state.means.get(kind), state.newcomer[kind], labelers)
        for kind in votes.fitted.kinds
    }

    def plain() -> Array:
        return state.posterior.classify(votes.fitted, labelers, state.newcomer).true.copy()

    recalibration = state.recalibration.for_labelers(votes.counted, labelers)
    return _with_gold(problem, recalibration.probabilities(votes, means, plain))


def _with_gold(problem: Problem, probabilities: Array) -> Array:
    probabilities[problem.gold_items] = problem.known(problem.gold_items)
    return probabilities
