"""From an engine's output to all that a fit knows."""

import time

import numpy as np
import pandas as pd

from crowdstan._core.ascent import Approximation
from crowdstan._core.problem import Problem
from crowdstan._core.questions import as_table
from crowdstan._engines import registry
from crowdstan._engines.label_task import LabelTask
from crowdstan._engines.options import Options
from crowdstan._engines.protocols import Engine, SamplerRun
from crowdstan._results.base import Run
from crowdstan._results.diagnostics import Diagnostics, chain_diagnostics, variational_diagnostics
from crowdstan._results.fit import FitState, coordinates
from crowdstan._results.mixing import rhat_and_ess
from crowdstan._results.permutation import permutation_problems
from crowdstan._results.posterior import DrawsPosterior, MeanFieldPosterior, Posterior, item_draws
from crowdstan._results.record import timing_since
from crowdstan._types import Array, Draws


def infer(task: LabelTask, engine: Engine, options: Options) -> FitState:
    spec, problem, began = task.spec, task.problem, time.perf_counter()
    output = registry.run(engine, task, options)
    inferred = time.perf_counter()
    posterior: Posterior
    if isinstance(output, Approximation):
        factors, sample = output.factors, SamplerRun({})
        posterior = MeanFieldPosterior(factors, spec.ends_at_mean, options.seed, options.draws)
        probabilities = factors.items.true_probabilities(output.probabilities)
        permuted = permutation_problems(
            problem, [as_table(factors.labelers.log_cells(at_mean=True))]
        )
        diagnostics = variational_diagnostics(output.elbo, output.converged, permuted)
    else:
        factors, sample, posterior = task.pilot, output, DrawsPosterior(spec, output.draws)
        probabilities, diagnostics = _from_draws(task, output)

    gold = problem.gold_items
    probabilities[gold] = np.eye(problem.n_classes)[problem.gold[gold]]
    run = Run(
        spec.name,
        spec.settings,
        engine.name,
        options.seed,
        diagnostics,
        timing_since(began, inferred, sample.compile_seconds),
        sample.sample_stats,
        (*_overlap_notes(problem), *(spec.notes(problem) if spec.notes else ())),
    )
    run.warn_if_unconverged()
    newcomer = factors.labelers.newcomer(spec.kinds)
    return FitState(run, spec, problem, posterior, probabilities, newcomer)


def _from_draws(task: LabelTask, sample: SamplerRun) -> tuple[Array, Diagnostics]:
    problem, draws = task.problem, sample.draws
    unknown = np.flatnonzero(problem.gold < 0)
    probabilities = np.zeros((problem.n_items, problem.n_classes))
    mixing = np.zeros((problem.n_items, 2))
    for block in item_draws(task.spec, draws, problem, unknown):
        probabilities[block.items] = means = block.true.mean(axis=2)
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


def _overlap_notes(problem: Problem) -> list[str]:
    if problem.has_gold_votes:
        return []
    item, labeler = problem.votes.codes[:2]
    some_labeler = np.zeros(problem.n_items, dtype=np.int32)
    some_labeler[item] = labeler
    if (some_labeler[item] != labeler).any():
        return []
    return [
        "No item has votes from two labelers, and no gold item has any, so nothing shows who is "
        "right. Accuracy and confidence rest on the prior, which may overrule votes for a rare "
        "class. Have some items labelled twice, or add gold labels."
    ]


def _chain_tables(draws: Draws, problem: Problem) -> Array:
    means = {kind: kind.from_matrices(draws[kind.variable].mean(axis=1)) for kind in problem.kinds}
    return np.asarray(np.log(np.maximum(as_table(means), 1e-300)))
