"""A collapsed Gibbs sampler of the posterior that the Stan programs define.

A sweep draws each item's class with the answer probabilities integrated out, and then each
part's own parameters given the classes. Answer probabilities are drawn only to be reported.
"""

import math
import threading
import time
from collections.abc import Iterator

import numpy as np

from crowdstan._core.chains import ItemChain, LabelerChain, Sampled
from crowdstan._core.problem import Problem
from crowdstan._core.sweep import sweep
from crowdstan._engines.label_task import LabelTask
from crowdstan._engines.options import Options
from crowdstan._engines.progress import progress_bar
from crowdstan._engines.protocols import Cost, SamplerRun, Task
from crowdstan._kinds.cells import as_table
from crowdstan._machine import in_threads, rounds_of
from crowdstan._types import Array, Draws

# Rough seconds of an iteration, with its share of the summaries: per vote and class, per item,
# and per answer probability under a fixed prior and under one with hyperparameters.
_PER_VOTE = 1e-8
_PER_ITEM = 3e-7
_PER_FIXED_CELL = 2e-7
_PER_POOLED_CELL = 4e-7
# The worst of a large crowd's many thousands of series passes 1.01 by chance, at any usual length.
_LIMITS = {"rhat_limit": 1.05, "least_ess": 100}
_ITEM_SWEEPS = 2  # Classes mix slowest, and cost least.


class Gibbs:
    name = "gibbs"
    options = ()

    def supports(self, task: Task) -> bool:
        return isinstance(task, LabelTask) and task.spec.all_parts(Sampled)

    def cost(self, task: Task, options: Options) -> Cost:
        assert isinstance(task, LabelTask)
        problem = task.problem
        seconds = _PER_VOTE * len(problem.votes) * problem.n_classes + _PER_ITEM * problem.n_items
        seconds += problem.n_cells * (
            _PER_POOLED_CELL if task.spec.labelers.learns_prior else _PER_FIXED_CELL
        )
        steps = rounds_of(options.chains) * (options.warmup + options.draws)
        return Cost(steps * seconds, options.chains * options.draws)

    def run(self, task: Task, options: Options) -> SamplerRun:
        assert isinstance(task, LabelTask)
        chains = [_chain(task, options.warmup, rng) for rng in options.rng().spawn(options.chains)]
        task.pilot  # noqa: B018 (So that the next line times Numba alone.)
        began = time.perf_counter()
        first = next(_chain(task, 0, options.rng()))
        compile_seconds = time.perf_counter() - began
        stop = threading.Event()
        shape = options.chains, options.draws
        draws, stats = ({n: np.empty((*shape, *np.shape(x))) for n, x in d.items()} for d in first)

        def run_chain(chain: int) -> None:
            for number, found in zip(
                range(-options.warmup, options.draws), chains[chain], strict=False
            ):
                if stop.is_set():
                    return
                for name, value in (found[0] | found[1]).items():
                    (draws if name in draws else stats)[name][chain, number] = value
                bar.update()

        with progress_bar("Gibbs", options) as bar:
            try:
                list(in_threads(run_chain, range(options.chains)))
            finally:
                stop.set()
        stats["diverging"] = np.zeros(shape, dtype=bool)
        return SamplerRun(draws, stats, compile_seconds=compile_seconds, limits=_LIMITS)


def _chain(task: LabelTask, warmup: int, rng: np.random.Generator) -> Iterator[tuple[Draws, Draws]]:
    """Draws with their statistics, without end. Those of the warmup are empty."""
    from crowdstan._engines.gibbs_kernel import draw_answers, sweep_items

    spec = task.spec
    problem = task.problem
    pilot = task.pilot
    assert isinstance(spec.items, Sampled) and isinstance(spec.labelers, Sampled)
    items: ItemChain = spec.items.chain(problem, pilot.items, rng)
    labelers: LabelerChain = spec.labelers.chain(problem, pilot.labelers, rng)
    table = as_table(pilot.labelers.log_cells(at_mean=True))
    start = sweep(problem, table, pilot.items.weights(problem)).probabilities
    classes = rng.gumbel(np.log(start + 1e-300)).argmax(axis=1)
    counts = problem.matrix.T @ np.eye(problem.n_classes)[classes]
    classes[(problem.votes_per_item == 0) & (problem.gold < 0)] = -1
    votes = _layout(problem)
    by_kind = problem.split(counts)
    while True:
        tuning = warmup > 0
        warmup = warmup - 1
        weights, draw = items.step(classes, tuning)
        prior, more, accepted = labelers.step(by_kind, tuning)
        log_likelihood = 0.0
        for kind in () if tuning else problem.kinds:
            cells = np.empty(problem.shape(kind))
            flat = (x.reshape(len(cells), -1) for x in (prior[kind], by_kind[kind], cells))
            log_likelihood += draw_answers(next(flat), next(flat), next(flat), rng)
            draw[kind.variable] = kind.to_variable(cells)
        log_likelihood += weights.rows[weights.row_of_item, classes][classes >= 0].sum()
        stats = {"lp": np.array(log_likelihood), "acceptance_rate": np.array(accepted)}
        chances = np.exp(weights.rows)
        table = as_table(prior)
        for _ in range(_ITEM_SWEEPS):
            sweep_items(votes, chances, weights.row_of_item, table, counts, classes, rng)
        yield ({}, {}) if tuning else (draw | more, stats)


def _layout(problem: Problem) -> tuple[Array, Array, Array, Array, Array]:
    from crowdstan._engines.gibbs_kernel import earlier_votes

    parts = []
    start = 0
    for kind in problem.kinds:
        answers = problem.shape(kind)[0]
        asked = math.prod(problem.shape(kind)[1:3])
        parts.append(np.tile(start + np.arange(asked), answers))
        start += asked
    first, column = (x.astype(np.int64) for x in (problem.matrix.indptr, problem.matrix.indices))
    question = np.concatenate(parts)
    return (
        first,
        column,
        question,
        earlier_votes(first, column),
        earlier_votes(first, question[column]),
    )
