"""The steps from votes to labels, in order.

``model.fit`` and ``planner.current`` call :func:`fit`, and ``fit.predict`` calls :func:`predict`.
Between its fits, the planner keeps the first step up to date.
"""

import time
from dataclasses import replace

import numpy as np

from crowdstan._checks.design import is_identified
from crowdstan._core.problem import Problem
from crowdstan._engines import registry
from crowdstan._engines.cavi import Cavi, solver
from crowdstan._engines.label_task import LabelTask
from crowdstan._engines.options import Options
from crowdstan._engines.protocols import Engine
from crowdstan._fitting.crowd_stage import crowd_stage
from crowdstan._fitting.inference import Inference, infer
from crowdstan._fitting.warm_start import warm_start
from crowdstan._kinds.cells import for_labelers
from crowdstan._results.base import Run, Transient
from crowdstan._results.record import timing_since
from crowdstan._results.state import FitState
from crowdstan._truth.remedies import Remedied
from crowdstan._truth.terms import log_likelihood
from crowdstan._types import Array
from crowdstan._votes.names import locate

_NARROW = (
    "The votes don't identify this model, and an approximation's intervals can then be a third of "
    "their true width. Use NUTS or Gibbs for intervals."
)


def fit(task: LabelTask, engine: Engine, options: Options) -> FitState:
    began = time.perf_counter()
    given = task.problem
    registry.check_cost(engine, task, options)
    if options.warm_start is not None:
        options = replace(options, warm_start=warm_start(options.warm_start, given))

    # 1. A quick fit decides the remedies, and turns many features into evidence.
    crowd = None
    votes = Remedied(given, given, given)
    if task.spec.robust or given.side:
        crowd = crowd_stage(task.spec, given, solver(engine, options), task.encoder)
        votes = crowd.votes
        task = LabelTask(crowd.spec, votes.fitted, crowd.result, crowd.encoder)
        given = replace(given, side=votes.fitted.side) if given.side else given

    # 2. The chosen engine fits the remedied votes.
    inference = infer(task, engine, options)
    posterior = inference.posterior

    # 3. The truth stage learns how far to trust that fit, and gives each item its probabilities.
    truth = None
    if crowd and task.spec.robust:
        logs = log_likelihood(votes.read, posterior.means(votes.fitted.kinds))
        truth = crowd.truth_stage(logs, posterior.joint().sum(axis=1))
        probabilities = truth.calibration.probabilities(votes.counted, logs)
    else:
        probabilities = inference.classified.true.copy()

    checked = crowd and engine.name == Cavi.name and not given.side
    return FitState(
        _record(task, given, engine, options, inference, began),
        task.spec,
        given,
        votes,
        posterior,
        _with_gold(given, probabilities),
        inference.newcomer,
        truth,
        replace(task.encoder, tables=None, kept=None),
        inference.classified.apparent if votes.read is votes.fitted else None,
        crowd.dependence if crowd and checked else None,
    )


def predict(state: FitState, problem: Problem) -> Array:
    """The probabilities of other items, under a fit's remedies, posterior and truth stage."""
    labelers = locate(state.problem.votes.labelers, problem.votes.labelers)
    votes = state.remedies.apply(problem, labelers)
    if state.truth is None:
        classified = state.posterior.classify(votes.read, labelers, state.newcomer)
        return _with_gold(problem, classified.true.copy())
    means = {
        kind: for_labelers(state.means.get(kind), state.newcomer[kind], labelers)
        for kind in votes.read.kinds
    }
    calibration = state.truth.calibration.for_labelers(votes.counted, labelers)
    probabilities = calibration.probabilities(votes.counted, log_likelihood(votes.read, means))
    return _with_gold(problem, probabilities)


def _with_gold(problem: Problem, probabilities: Array) -> Array:
    gold = problem.gold_items
    probabilities[gold] = np.eye(problem.n_classes)[problem.gold[gold]]
    return probabilities


def _record(
    task: LabelTask,
    given: Problem,
    engine: Engine,
    options: Options,
    inference: Inference,
    began: float,
) -> Run:
    spec = task.spec
    sample = inference.sample
    notes = spec.notes(given) if spec.notes else []
    if inference.diagnostics.max_rhat is None and not is_identified(task.problem):
        notes.append(_NARROW)
    return Run(
        spec.name,
        spec.settings,
        engine.name,
        options.seed,
        inference.diagnostics,
        timing_since(began, inference.finished, sample.compile_seconds),
        sample.sample_stats,
        tuple(notes),
        Transient(sample.cmdstan),
        edited=bool(options.stan_code),
    )
