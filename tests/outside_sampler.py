"""An engine written outside the package: a blocked Gibbs sampler for any conjugate model."""

import numpy as np

from crowdstan._inference.engines.protocols import Cost, SamplerRun
from crowdstan._labels.annotation.sweep import (
    ClassWeights,
    expected_counts,
    first_sweep,
    pinned_weights,
    sweep,
)
from crowdstan._reading.kinds.cells import as_table


class BlockedGibbs:
    name, options = "blocked", ()

    def supports(self, task):
        return task.name in ("OneCoinModel", "DawidSkeneModel")

    def cost(self, task, options):
        return Cost(seconds=0, draws=options.chains * options.draws)

    def run(self, task, options):
        rngs = options.rng().spawn(options.chains)
        chains = [list(chain(task, options, rng))[options.warmup :] for rng in rngs]
        names = chains[0][0]
        return SamplerRun({n: np.array([[draw[n] for draw in c] for c in chains]) for n in names})


def chain(task, options, rng):
    problem = task.problem
    chances = first_sweep(problem).probabilities
    for _ in range(options.warmup + options.draws):
        items, labelers = task.spec.update(
            problem, expected_counts(problem, rng.multinomial(1, chances))
        )
        yield (draw := items.sample(rng) | labelers.sample(rng))
        cells = {kind: np.log(kind.from_variable(draw[kind.variable])) for kind in problem.kinds}
        weights = ClassWeights(pinned_weights(np.log(draw["pi"])), problem.gold_group)
        chances = sweep(problem, as_table(cells), weights).probabilities
