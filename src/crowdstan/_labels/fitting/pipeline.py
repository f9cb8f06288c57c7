"""The steps from votes to labels, in order.

``model.fit`` and ``planner.current`` call :func:`fit`, and ``fit.predict`` calls :func:`predict`.
Between its fits, the planner keeps the first step up to date.
"""

from dataclasses import replace

from crowdstan._inference.runner import Runner
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.annotation.generated import EDITED, unavailable
from crowdstan._labels.annotation.infer import infer
from crowdstan._labels.checks.design import is_identified, share_with_labelers
from crowdstan._labels.fitting.preparing import prepare
from crowdstan._labels.fitting.state import FitState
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
    # 1. Weight the votes for any dependence between them, which a quick fit by CAVI shows.
    prepared = prepare(task, runner)

    # 2. Fit the annotation model to those votes, by the chosen engine.
    posterior, classified, newcomer = infer(prepared.task, runner)
    annotation = prepared.with_posterior(posterior, newcomer, classified.apparent)

    # 3. Recalibrate its probabilities, by the vote shares and any known labels.
    recalibration, probabilities = recalibration_of(task.spec).learned(
        prepared.quick, annotation, classified.true
    )
    return FitState.of(
        annotation,
        runner.record(task.spec.name, task.spec.settings, _caveats(annotation, runner)),
        _with_gold(task.problem, probabilities),
        recalibration,
        replace(prepared.task.encoder, tables=None, kept=None),
        prepared.dependence,
    )


def predict(state: FitState, problem: Problem) -> Array:
    """The probabilities of other items, under a fit's adjustments, posterior and recalibration."""
    if not state.likelihood.known:
        raise unavailable("predict new items", "Fit them together with the earlier ones.")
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


def _caveats(annotation: AnnotationFit, runner: Runner) -> list[str]:
    notes = annotation.spec.notes(annotation.problem) if annotation.spec.notes else []
    approximate = runner.diagnostics.max_rhat is None
    fitted = annotation.fitted
    if approximate and not is_identified(fitted) and share_with_labelers(fitted, 2):
        notes.append(_NARROW)
    return notes if annotation.likelihood.known else [EDITED]
