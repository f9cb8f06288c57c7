"""Run an engine, and judge what it returns."""

import time
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._core.problem import Problem
from crowdstan._engines.label_task import LabelTask
from crowdstan._engines.options import Options
from crowdstan._engines.protocols import Engine, SamplerRun
from crowdstan._kinds.cells import as_table
from crowdstan._kinds.kind import Cells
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
from crowdstan._results.workflow import coordinates
from crowdstan._types import Array, Draws


class Inference(NamedTuple):
    posterior: Posterior
    classified: Classified  # The fitted problem's items.
    newcomer: Cells
    diagnostics: Diagnostics
    sample: SamplerRun
    finished: float  # The clock's reading when the engine ended.


def infer(task: LabelTask, engine: Engine, options: Options) -> Inference:
    spec = task.spec
    output = engine.run(task, options)
    finished = time.perf_counter()
    if isinstance(output, SamplerRun):
        classified, diagnostics = _from_draws(task, output)
        while longer := output.run_on(diagnostics.max_rhat, diagnostics.min_ess):
            output = longer
            finished = time.perf_counter()
            classified, diagnostics = _from_draws(task, output)
        newcomer = task.pilot.labelers.newcomer(spec.kinds)
        draws = DrawsPosterior(spec, output.draws)
        return Inference(draws, classified, newcomer, diagnostics, output, finished)

    items, labelers = output.factors
    table = as_table(labelers.log_cells(at_mean=True))
    permuted = permutation_problems(task.problem, [table])
    return Inference(
        MeanFieldPosterior(output.factors, spec.ends_at_mean, options.seed, options.draws),
        Classified(output.probabilities, items.true_probabilities(output.probabilities)),
        labelers.newcomer(spec.kinds),
        variational_diagnostics(output.elbo, output.converged, permuted),
        SamplerRun({}),
        finished,
    )


def _from_draws(task: LabelTask, sample: SamplerRun) -> tuple[Classified, Diagnostics]:
    problem = task.problem
    draws = sample.draws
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
    names = coordinates(problem)
    axes = {name: [names[dim] for dim in dims[name]] for name in draws if name in dims}
    for name, values in draws.items():  # An edited program's own, unless some are constants.
        if name not in dims and (np.ptp(values, axis=(0, 1)) > 0).all():
            axes[name] = [pd.RangeIndex(size) for size in values.shape[2:]]
    items = problem.votes.items[unknown].rename("item")
    return probabilities, chain_diagnostics(
        draws,
        axes,
        sample.sample_stats,
        items=pd.DataFrame(mixing[unknown], items, ["rhat", "ess"]),
        problems=permuted,
        thin=sample.thin,
        **sample.limits,
    )


def _chain_tables(draws: Draws, problem: Problem) -> Array:
    means = {kind: kind.from_variable(draws[kind.variable].mean(axis=1)) for kind in problem.kinds}
    return np.asarray(np.log(np.maximum(as_table(means), 1e-300)))
