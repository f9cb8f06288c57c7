"""From an engine's output to a :class:`Fit`."""

import time
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowdstan._engines.cavi import Approximation
from crowdstan._engines.options import Options, Sample
from crowdstan._models.belief import Belief, Draws, LabelSpec
from crowdstan._models.kinds import as_table
from crowdstan._models.problem import Problem
from crowdstan._results.base import Run
from crowdstan._results.diagnostics import Diagnostics, chain_diagnostics, variational_diagnostics
from crowdstan._results.fit import Fit, coordinates
from crowdstan._results.mixing import rhat_and_ess
from crowdstan._results.permutation import permutation_problems
from crowdstan._results.posterior import (
    DIMS,
    Factored,
    Posterior,
    Sampled,
    item_draws,
    true_probabilities,
)
from crowdstan._results.record import timing_since
from crowdstan._types import Array


@dataclass(frozen=True)
class Assembly:
    """Made before the engine runs, so that it can time it."""

    model: LabelSpec
    problem: Problem
    method: str
    options: Options
    began: float = field(default_factory=time.perf_counter)

    def from_approximation(self, fitted: Approximation) -> Fit:
        inferred, belief = time.perf_counter(), fitted.belief
        permuted = permutation_problems(self.problem, [as_table(belief.log_cells(at_mean=True))])
        return self._fit(
            Factored(belief, self.model._ends_at_mean, self.options.seed, self.options.draws),
            true_probabilities(belief, fitted.probabilities),
            variational_diagnostics(fitted.elbo, fitted.settled, permuted),
            belief,
            Sample({}),
            inferred,
        )

    def from_sample(self, sample: Sample, rough: Belief) -> Fit:
        inferred, problem, draws = time.perf_counter(), self.problem, sample.draws
        unknown = np.flatnonzero(problem.gold < 0)
        probabilities = np.zeros((problem.n_items, problem.n_classes))
        mixing = np.zeros((problem.n_items, 2))
        for block in item_draws(draws, problem, unknown):
            probabilities[block.items] = means = block.true.mean(axis=2)
            if sample.elbo is None:
                # Summing the other classes keeps its precision where the label's rounds to 1.
                others = np.arange(problem.n_classes) != means.argmax(axis=1, keepdims=True)
                doubt = np.einsum("iks,ik->is", block.true, others.astype(float))
                mixing[block.items] = rhat_and_ess(doubt.reshape(-1, *draws["pi"].shape[:2]))

        permuted = permutation_problems(problem, _chain_tables(draws, problem))
        if sample.elbo is not None:
            diagnostics = variational_diagnostics(sample.elbo, sample.settled, permuted)
        else:
            names, items = coordinates(problem), problem.votes.items[unknown].rename("item")
            diagnostics = chain_diagnostics(
                draws,
                {variable: [names[dim] for dim in DIMS[variable]] for variable in draws},
                int(sample.sample_stats["diverging"].sum()),
                items=pd.DataFrame(mixing[unknown], items, ["rhat", "ess"]),
                problems=permuted,
            )
        return self._fit(Sampled(draws), probabilities, diagnostics, rough, sample, inferred)

    def _fit(
        self,
        posterior: Posterior,
        probabilities: Array,
        diagnostics: Diagnostics,
        belief: Belief,
        sample: Sample,
        inferred: float,
    ) -> Fit:
        model, problem, gold = self.model, self.problem, self.problem.gold_items
        probabilities[gold] = np.eye(problem.n_classes)[problem.gold[gold]]
        run = Run(
            type(model).__name__,
            model._settings(),
            self.method,
            self.options.seed,
            diagnostics,
            timing_since(self.began, inferred, sample.compile_seconds),
            sample.sample_stats,
            (*_overlap_notes(problem), *model._notes(problem)),
        )
        run.warn_if_unconverged()
        return Fit(run, problem, posterior, probabilities, model._newcomer(problem, belief))


def _overlap_notes(problem: Problem) -> list[str]:
    if problem.has_gold_votes:
        return []
    item, labeler = problem.votes._codes[:2]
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
    means = {kind: kind.from_matrices(draws[kind.value].mean(axis=1)) for kind in problem.kinds}
    return np.asarray(np.log(np.maximum(as_table(means), 1e-300)))
