"""The posterior of a label model from any engine, with what shows whether it converged."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._inference.diagnostics import Diagnostics, variational_diagnostics
from crowdstan._inference.engines.protocols import SamplerRun
from crowdstan._inference.mixing import rhat_and_ess
from crowdstan._inference.runner import Runner, diagnose
from crowdstan._labels.annotation.ascent import Approximation
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.annotation.generated import LOG_JOINT, of_edited
from crowdstan._labels.annotation.likelihood import Independent, likelihood_of
from crowdstan._labels.annotation.permutation import permutation_problems
from crowdstan._labels.annotation.posterior import (
    Classified,
    DrawsPosterior,
    MeanFieldPosterior,
    Posterior,
)
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array, Draws, Index, as_index


class Inference(NamedTuple):
    posterior: Posterior
    classified: Classified  # The fitted problem's items.
    newcomer: Cells


def infer(task: LabelTask, runner: Runner) -> Inference:
    spec = task.spec
    problem = task.problem
    classified = Classified(*np.zeros((2, problem.n_items, problem.n_classes)))
    posteriors: list[DrawsPosterior] = []

    def judge(sample: SamplerRun) -> Diagnostics:
        likelihood, draws = likelihood_of(spec), sample.draws
        if runner.options.stan_code:
            likelihood, draws = of_edited(likelihood, problem, draws)
        posteriors[:] = [DrawsPosterior(spec, draws, likelihood)]
        return _judge(posteriors[0], problem, sample, classified)

    output = runner.run(task, judge)
    if isinstance(output, SamplerRun):
        return Inference(posteriors[0], classified, task.pilot.labelers.newcomer(spec.kinds))
    assert isinstance(output, Approximation)
    items, labelers = output.factors
    permuted = permutation_problems(problem, [as_table(labelers.log_cells(at_mean=True))])
    runner.diagnostics = variational_diagnostics(output.elbo, output.converged, permuted)
    options = runner.options
    return Inference(
        MeanFieldPosterior(
            output.factors, spec.ends_at_mean, options.seed, options.draws, Independent(spec)
        ),
        Classified(output.probabilities, items.true_probabilities(output.probabilities)),
        labelers.newcomer(spec.kinds),
    )


def coordinates(spec: LabelSpec, problem: Problem) -> dict[str, Index]:
    classes = problem.votes.classes
    names = dict.fromkeys(("true_class", "apparent_class"), classes)
    names["labeler"] = problem.votes.labelers
    names["vote_kind"] = pd.Index([kind.key for kind in problem.kinds])
    for kind in problem.kinds:
        names |= {dim: as_index(own) for dim, own in kind.coordinates(classes.tolist()).items()}
    if side := problem.side:
        groups = side.groups if len(side.groups) else pd.Index(["all"])
        names |= {"group": groups, "feature": side.features, "classifier": side.sources}
    return names | (spec.whole.coordinates(problem) if spec.whole else {})


def _judge(
    posterior: DrawsPosterior, problem: Problem, sample: SamplerRun, classified: Classified
) -> Diagnostics:
    """One pass over the items both fills ``classified`` and judges their mixing."""
    draws = posterior.draws
    mixing = np.zeros((problem.n_items, 2))
    for block in posterior.likelihood.item_draws(problem, draws):
        classified.apparent[block.items] = block.apparent.mean(axis=2)
        classified.true[block.items] = means = block.true.mean(axis=2)
        if not sample.is_approximation:
            # Summing the other classes keeps its precision where the label's rounds to 1.
            others = np.arange(problem.n_classes) != means.argmax(axis=1, keepdims=True)
            doubt = np.einsum("iks,ik->is", block.true, others.astype(float))
            mixing[block.items] = rhat_and_ess(doubt.reshape(-1, *draws["pi"].shape[:2]))

    dims = posterior.spec.dims
    names = coordinates(posterior.spec, problem)
    axes = {name: [names[dim] for dim in dims[name]] for name in draws if name in dims}
    for name, values in draws.items():  # An edited program's own, unless some are constants.
        if name not in (*dims, LOG_JOINT) and (np.ptp(values, axis=(0, 1)) > 0).all():
            axes[name] = [pd.RangeIndex(size) for size in values.shape[2:]]
    items = pd.DataFrame(mixing, problem.votes.items.rename("item"), ["rhat", "ess"])
    permuted = permutation_problems(problem, _chain_tables(draws, problem))
    return diagnose(sample, lambda: (draws, axes), permuted, items=items[problem.gold < 0])


def _chain_tables(draws: Draws, problem: Problem) -> Array:
    means = {kind: kind.from_variable(draws[kind.variable].mean(axis=1)) for kind in problem.kinds}
    return np.asarray(np.log(np.maximum(as_table(means), 1e-300)))
