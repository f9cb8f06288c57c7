"""A collapsed Gibbs sampler of the posterior that the Stan programs define."""

import time
from typing import ClassVar

import numpy as np

from crowdstan._inference.engines.extending import Chains
from crowdstan._inference.engines.options import Options
from crowdstan._inference.engines.protocols import Cost, SamplerRun, Task
from crowdstan._labels.annotation.chains import Sampled
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._support.types import Draws

# Rough seconds of an iteration, with its share of the summaries: per vote and class, per item,
# and per answer probability under a fixed prior and under one with hyperparameters.
_PER_VOTE = 1e-8
_PER_ITEM = 3e-7
_PER_FIXED_CELL = 2e-7
_PER_POOLED_CELL = 4e-7
# The worst of a large crowd's many thousands of series passes 1.01 by chance, at any usual length.
LIMITS = {"rhat_limit": 1.05, "least_ess": 100}


class Gibbs:
    name = "gibbs"
    options = ()
    defaults: ClassVar = {"warmup": 200}

    def supports(self, task: Task) -> bool:
        return isinstance(task, LabelTask) and task.spec.all_parts(Sampled) and not task.spec.whole

    def cost(self, task: Task, options: Options) -> Cost:
        assert isinstance(task, LabelTask)
        problem = task.problem
        seconds = _PER_VOTE * len(problem.votes) * problem.n_classes + _PER_ITEM * problem.n_items
        seconds += problem.n_cells * (
            _PER_POOLED_CELL if task.spec.labelers.learns_prior else _PER_FIXED_CELL
        )
        steps = options.warmup + options.draws
        return Cost(steps * seconds, options.chains * options.draws, chains=options.chains)

    def run(self, task: Task, options: Options) -> SamplerRun:
        assert isinstance(task, LabelTask)
        task.pilot  # noqa: B018 (So that the next lines time Numba alone.)
        began = time.perf_counter()
        from crowdstan._labels.annotation.engines.gibbs_chain import LabelChain, Layout

        layout = Layout.of(task)
        seeds = np.random.SeedSequence(options.seed).spawn(options.chains + 1)
        generators = map(np.random.Generator, map(np.random.SFC64, seeds))  # NumPy's quickest.
        spare, *each = (LabelChain(task, layout, rng) for rng in generators)
        chains = Chains(spare, options, self.cost(task, options))
        compile_seconds = time.perf_counter() - began

        def as_run(draws: Draws) -> SamplerRun:
            stats = {name: draws.pop(name) for name in ("lp", "acceptance_rate")}
            stats["diverging"] = np.zeros(stats["lp"].shape, dtype=bool)
            cells = task.problem.split(draws.pop("table"))
            draws |= {kind.variable: kind.to_variable(own) for kind, own in cells.items()}
            return SamplerRun(draws, stats, compile_seconds=compile_seconds, limits=LIMITS)

        return chains.sample(each, as_run)
