"""From an engine's output to all that a fit knows."""

import time

import numpy as np
import pandas as pd

from crowdstan._checks.dependence import Dependence
from crowdstan._core.ascent import Approximation
from crowdstan._core.problem import Problem
from crowdstan._core.questions import as_table
from crowdstan._engines import registry
from crowdstan._engines.cavi import solver
from crowdstan._engines.label_task import LabelTask
from crowdstan._engines.options import Options
from crowdstan._engines.protocols import Engine, SamplerRun
from crowdstan._results.base import Run
from crowdstan._results.diagnostics import Diagnostics, chain_diagnostics, variational_diagnostics
from crowdstan._results.fit import coordinates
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
from crowdstan._results.state import FitState
from crowdstan._truth.remedies import prepare
from crowdstan._truth.stage import TruthStage
from crowdstan._types import Array, Draws


def infer(task: LabelTask, engine: Engine, options: Options) -> tuple[FitState, Dependence | None]:
    given, began = task.problem, time.perf_counter()
    crowd = prepare(task.spec, given, solver(engine, options)) if task.spec.robust else None
    if crowd:
        task = LabelTask(crowd.spec, crowd.fitted, crowd.result)
    spec, problem = task.spec, task.problem
    output = registry.run(engine, task, options)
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
    truth = TruthStage.learn(crowd) if crowd else None
    probabilities = (
        truth.apply(crowd.thinned, apparent) if crowd and truth else probabilities.copy()
    )
    probabilities[given.gold_items] = np.eye(given.n_classes)[given.gold[given.gold_items]]

    run = Run(
        spec.name,
        spec.settings,
        engine.name,
        options.seed,
        diagnostics,
        timing_since(began, inferred, sample.compile_seconds),
        sample.sample_stats,
        tuple(spec.notes(given) if spec.notes else ()),
    )
    newcomer = factors.labelers.newcomer(spec.kinds)
    state = FitState(run, spec, given, problem, posterior, probabilities, newcomer, truth, apparent)
    same = crowd and crowd.plain is output  # Then it has checked this very fit for dependence.
    return state, crowd.dependence if crowd and same else None


def _from_draws(task: LabelTask, sample: SamplerRun) -> tuple[Classified, Diagnostics]:
    problem, draws = task.problem, sample.draws
    unknown = np.flatnonzero(problem.gold < 0)
    probabilities = Classified(*np.zeros((2, problem.n_items, problem.n_classes)))
    mixing = np.zeros((problem.n_items, 2))
    for block in item_draws(task.spec, draws, problem, np.arange(problem.n_items)):
        probabilities.apparent[block.items] = block.apparent.mean(axis=2)
        probabilities.true[block.items] = means = block.true.mean(axis=2)
        if sample.elbo is None:
            # Summing the other classes keeps its precision where the label's rounds to 1.
            others = np.arange(problem.n_classes) != means.argmax(axis=1, keepdims=True)
            doubt = np.einsum("iks,ik->is", block.true, others.astype(float))
            mixing[block.items] = rhat_and_ess(doubt.reshape(-1, *draws["pi"].shape[:2]))

    permuted = permutation_problems(problem, _chain_tables(draws, problem))
    if sample.elbo is not None:
        return probabilities, variational_diagnostics(sample.elbo, sample.converged, permuted)
    names, items = coordinates(problem), problem.votes.items[unknown].rename("item")
    return probabilities, chain_diagnostics(
        draws,
        {variable: [names[dim] for dim in task.spec.dims[variable]] for variable in draws},
        int(np.sum(sample.sample_stats.get("diverging", 0))),
        items=pd.DataFrame(mixing[unknown], items, ["rhat", "ess"]),
        problems=permuted,
    )


def _chain_tables(draws: Draws, problem: Problem) -> Array:
    means = {kind: kind.from_matrices(draws[kind.variable].mean(axis=1)) for kind in problem.kinds}
    return np.asarray(np.log(np.maximum(as_table(means), 1e-300)))
