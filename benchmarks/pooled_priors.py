"""Why the pooled prior has two implementations: each is the quicker for one engine.

CAVI's is in NumPy and takes one Newton step a sweep. Gibbs's is a Numba kernel for the gradient.
"""

import subprocess
import sys

import numpy as np
import pandas as pd
from common import show, timed
from scipy.optimize import minimize

import crowdstan as cs
from crowdstan._labels.annotation.parts import pooled_prior
from crowdstan._labels.fitting.state import state_of

STEPS = 4  # Of L-BFGS in a sweep, as the ordered model takes with that kernel.


def milliseconds(votes):
    state = state_of(cs.CrowdModel(robust=False).fit(votes, method="cavi"))
    problem, labelers = state.problem, state.spec.labelers
    factor = state.posterior.factors.labelers
    kernel = labelers.chain(problem, factor, np.random.default_rng(0)).prior.target(factor.counts)
    mode, sd = factor.mode.flat(), factor.sd.flat()
    occupied = {k: pooled_prior.OccupiedCounts.of(k, n) for k, n in factor.counts.items()}

    def loss(step):
        value, slope = kernel(mode + step * sd)
        return -value, -slope * sd

    runs = {
        "sweep, NumPy": lambda: labelers.update(problem, factor.counts, factor),
        "sweep, Numba": lambda: minimize(
            loss, 0 * mode + 0.1, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}
        ),
        "gradient, NumPy": lambda: pooled_prior.derivatives(factor.mode.like(mode), occupied),
        "gradient, Numba": lambda: kernel(mode),
    }
    return {name: 1000 * timed(run, 9)[1] for name, run in runs.items()}


if __name__ == "__main__":
    crowds = {
        "20 labelers, 4 classes": cs.simulate.crowd(500, 20, 4, seed=0),
        "2,000 labelers, 20 classes": cs.simulate.crowd(20_000, 2_000, 20, seed=0),
    }
    show("Milliseconds", pd.DataFrame({n: milliseconds(c.votes) for n, c in crowds.items()}).T)
    commands = {name: [sys.executable, "-c", f"import {name}"] for name in ("numpy", "numba")}
    seconds = {
        n: [timed(lambda c=c: subprocess.run(c, check=True), 3)[1]] for n, c in commands.items()
    }
    show("Seconds to import", seconds)
