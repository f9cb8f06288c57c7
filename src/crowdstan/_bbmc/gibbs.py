"""Run BBMC's Gibbs sampler in parallel chains."""

import time
from typing import Any

import numpy as np

from crowdstan._bbmc.gibbs_start import Search
from crowdstan._bbmc.problem import PreferencePrior, PreferenceProblem
from crowdstan._inference.engines.extending import Chains
from crowdstan._inference.engines.options import Options
from crowdstan._inference.engines.protocols import Cost, SamplerRun
from crowdstan._support.types import Array

# Beta jumps when a labeler takes up a preference, so 1.01 would take very long runs.
LIMITS: dict[str, Any] = {"rhat_limit": 1.1, "least_ess": 40}
State = tuple[Array, Array]  # z and gamma.


class PreferenceChain:
    def __init__(
        self,
        prior: PreferencePrior,
        problem: PreferenceProblem,
        start: State,
        rng: np.random.Generator,
    ) -> None:
        from crowdstan._bbmc.gibbs_kernel import sweep

        self.sweep = sweep
        data = np.ascontiguousarray(problem.signed_x), problem.first_vote, problem.gram
        self.constants = *data, prior.alpha / prior.max_preferences, float(prior.sigma)
        self.z = np.array(start[0], dtype=np.int8, order="C")
        self.gamma = np.array(start[1], dtype=float, order="C")
        self.rng = rng

    def advance(self, tuning: bool) -> None:
        self.sweep(*self.constants, self.z, self.gamma, self.rng)

    def draw(self) -> dict[str, Array]:
        return {"z": self.z, "gamma": self.gamma}


def gibbs_cost(problem: PreferenceProblem, options: Options) -> Cost:
    """From that of a sweep's latents, rows of Z and draw of gamma."""
    votes = problem.votes
    width = problem.x.shape[1]
    sweep = len(votes) * (1e-7 + 5e-9 * width) + len(votes.labelers) * (8e-6 + 3e-8 * width**2)
    seconds = (options.warmup + options.draws) * (sweep + 2e-8 * width**3)
    return Cost(seconds, options.chains * options.draws, chains=options.chains)


def run_gibbs(
    prior: PreferencePrior,
    problem: PreferenceProblem,
    options: Options,
    starts: list[State] | None = None,
) -> SamplerRun:
    """``starts`` holds one state per chain. By default each chain searches for its own."""
    *generators, spare = options.rng().spawn(options.chains + 1)
    starts = starts or list(map(Search(prior, problem).start, generators))
    began = time.perf_counter()
    example = PreferenceChain(prior, problem, starts[0], spare)
    chains = Chains(example, options, gibbs_cost(problem, options))
    compile_seconds = time.perf_counter() - began
    each = [PreferenceChain(prior, problem, *own) for own in zip(starts, generators, strict=True)]
    return chains.sample(
        each, lambda draws: SamplerRun(draws, compile_seconds=compile_seconds, limits=LIMITS)
    )
