"""Run BBMC's Gibbs sampler in parallel chains."""

import threading
import time

import numpy as np

from crowdstan._bbmc.gibbs_start import Search
from crowdstan._bbmc.problem import PreferencePrior, PreferenceProblem
from crowdstan._engines.options import Options
from crowdstan._engines.progress import progress_bar
from crowdstan._engines.protocols import SamplerRun
from crowdstan._machine import in_threads
from crowdstan._types import Array

_SWEEPS_PER_CALL = 50  # Compiled code can't be interrupted or show progress.


def run_gibbs(
    prior: PreferencePrior,
    problem: PreferenceProblem,
    options: Options,
    starts: list[tuple[Array, Array]] | None = None,
) -> SamplerRun:
    """``starts`` holds a (z, gamma) per chain. By default each chain searches for its own."""
    began = time.perf_counter()
    from crowdstan._bbmc.gibbs_kernel import run_sweeps

    size = prior.max_preferences
    total = options.warmup + options.draws
    z = np.zeros((options.chains, total + 1, len(problem.gram), size), dtype=np.int8)
    gamma = np.zeros((options.chains, total + 1, size, problem.x.shape[1]))
    generators = options.rng().spawn(options.chains)
    data = np.ascontiguousarray(problem.signed_x), problem.first_vote, problem.gram
    constants = *data, prior.alpha / size, float(prior.sigma)

    def advance(chain: int, done: int, count: int) -> None:
        slots = np.s_[chain, done + 1 : done + 1 + count]
        state = z[chain, done].copy(), gamma[chain, done].copy()
        run_sweeps(*constants, *state, z[slots], gamma[slots], generators[chain])

    advance(0, 0, 0)
    compile_seconds = time.perf_counter() - began
    stop = threading.Event()
    starts = starts or list(map(Search(prior, problem).start, generators))
    z[:, 0], gamma[:, 0] = (np.stack(part) for part in zip(*starts, strict=True))

    def run_chain(chain: int) -> None:
        for done in range(0, total, _SWEEPS_PER_CALL):
            if stop.is_set():
                return
            advance(chain, done, count := min(_SWEEPS_PER_CALL, total - done))
            bar.update(count)

    with progress_bar("Gibbs", options) as bar:
        try:
            list(in_threads(run_chain, range(options.chains)))
        finally:
            stop.set()
    kept = np.s_[:, options.warmup + 1 :]
    draws: dict[str, Array] = {"z": z[kept].copy(), "gamma": gamma[kept].copy()}
    return SamplerRun(draws, compile_seconds=compile_seconds)
