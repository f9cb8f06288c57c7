"""From an engine's output to all that a fit knows."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._checks.dependence import Dependence
from crowdstan._checks.design import is_identified
from crowdstan._core.ascent import Approximation
from crowdstan._core.problem import Problem
from crowdstan._engines import registry
from crowdstan._engines.cavi import solver
from crowdstan._engines.label_task import LabelTask
from crowdstan._engines.options import Options
from crowdstan._engines.protocols import Engine, SamplerRun
from crowdstan._kinds.cells import as_table
from crowdstan._results.base import Run, Transient
from crowdstan._results.diagnostics import Diagnostics, chain_diagnostics, variational_diagnostics
from crowdstan._results.mixing import rhat_and_ess
from crowdstan._results.permutation import permutation_problems
from crowdstan._results.posterior import (
    Classified,
    DrawsPosterior,
    MeanFieldPosterior,
    Posterior,
    item_draws,
)
from crowdstan._results.record import timing_since
from crowdstan._results.state import EDITED, FitState
from crowdstan._results.workflow import coordinates
from crowdstan._side.encoder import SideEncoder
from crowdstan._truth.crowd_stage import prepare
from crowdstan._truth.remedies import Remedied
from crowdstan._truth.stage import TruthStage
from crowdstan._types import Array, Draws

_NARROW = (
    "The votes don't identify this model, and an approximation's intervals can then be a third of "
    "their true width. Use NUTS or Gibbs for intervals."
)


def infer(task: LabelTask, engine: Engine, options: Options) -> tuple[FitState, Dependence | None]:
    given, began = task.problem, time.perf_counter()
    registry.check_cost(engine, task, options)
    crowd = None
    if task.spec.robust or given.side:
        crowd = prepare(task.spec, given, solver(engine, options), task.encoder)
        task = LabelTask(crowd.spec, crowd.votes.fitted, crowd.result)
        given = replace(given, side=crowd.votes.fitted.side) if given.side else given
    spec, problem = task.spec, task.problem
    output = engine.run(task, options)
    inferred = time.perf_counter()

    posterior: Posterior
    if isinstance(output, Approximation):
        factors, sample, apparent = output.factors, SamplerRun({}), output.probabilities
        posterior = MeanFieldPosterior(factors, spec.ends_at_mean, options.seed, options.draws)
        probabilities = factors.items.true_probabilities(apparent)
        permuted = permutation_problems(
            problem, [as_table(factors.labelers.log_cells(at_mean=True))]
        )
        diagnostics = variational_diagnostics(output.elbo, output.converged, permuted)
    else:
        factors, sample, posterior = task.pilot, output, DrawsPosterior(spec, output.draws)
        (apparent, probabilities), diagnostics = _from_draws(task, output)
    newcomer = factors.labelers.newcomer(spec.kinds)
    if crowd and crowd.votes.read is not problem:
        apparent = posterior.classify(
            crowd.votes.read, np.arange(given.n_labelers), newcomer
        ).apparent
    truth = TruthStage.learn(crowd) if crowd and spec.robust else None
    probabilities = (
        truth.apply(crowd.votes.counted, apparent) if crowd and truth else probabilities.copy()
    )
    probabilities[given.gold_items] = np.eye(given.n_classes)[given.gold[given.gold_items]]

    notes = (spec.notes(given) if spec.notes else []) + [EDITED] * bool(options.stan_code)
    if diagnostics.max_rhat is None and not is_identified(problem):
        notes.append(_NARROW)
    run = Run(
        spec.name,
        spec.settings,
        engine.name,
        options.seed,
        diagnostics,
        timing_since(began, inferred, sample.compile_seconds),
        sample.sample_stats,
        tuple(notes),
        Transient(sample.cmdstan),
    )
    encoder = replace(crowd.encoder, tables=None) if crowd else SideEncoder()
    remedied = crowd.votes if crowd else Remedied(given, given, given)
    state = FitState(
        run, spec, given, remedied, posterior, probabilities, newcomer, truth, encoder, apparent
    )
    checked = crowd and crowd.result is output and not problem.side
    return state, crowd.dependence if crowd and checked else None


def _from_draws(task: LabelTask, sample: SamplerRun) -> tuple[Classified, Diagnostics]:
    problem, draws = task.problem, sample.draws
    unknown = np.flatnonzero(problem.gold < 0)
    probabilities = Classified(*np.zeros((2, problem.n_items, problem.n_classes)))
    mixing = np.zeros((problem.n_items, 2))
    for block in item_draws(task.spec, draws, problem, np.arange(problem.n_items)):
        probabilities.apparent[block.items] = block.apparent.mean(axis=2)
        probabilities.true[block.items] = means = block.true.mean(axis=2)
        if not sample.is_approximation:
            # Summing the other classes keeps its precision where the label's rounds to 1.
            others = np.arange(problem.n_classes) != means.argmax(axis=1, keepdims=True)
            doubt = np.einsum("iks,ik->is", block.true, others.astype(float))
            mixing[block.items] = rhat_and_ess(doubt.reshape(-1, *draws["pi"].shape[:2]))

    permuted = permutation_problems(problem, _chain_tables(draws, problem))
    if sample.is_approximation:
        found = variational_diagnostics(sample.elbo, sample.converged, permuted, sample.pareto_k)
        return probabilities, found
    dims = task.spec.dims
    names, items = coordinates(problem), problem.votes.items[unknown].rename("item")
    return probabilities, chain_diagnostics(
        draws,
        {
            variable: [names[dim] for dim in dims[variable]]
            for variable in draws
            if variable in dims
        },
        sample.sample_stats,
        items=pd.DataFrame(mixing[unknown], items, ["rhat", "ess"]),
        problems=permuted,
        **sample.limits,
    )


def _chain_tables(draws: Draws, problem: Problem) -> Array:
    means = {kind: kind.from_variable(draws[kind.variable].mean(axis=1)) for kind in problem.kinds}
    return np.asarray(np.log(np.maximum(as_table(means), 1e-300)))
