"""How far Markov chains are extended, and threaded chains that extend in constant memory."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from crowdstan._inference.engines.options import Options
from crowdstan._inference.engines.progress import progress_bar
from crowdstan._inference.engines.protocols import Cost, SamplerRun
from crowdstan._support.limits import MAX_EXTENSION, MAX_EXTENSION_WORK
from crowdstan._support.machine import in_threads
from crowdstan._support.types import Array, Draws

RHAT_LIMIT = 1.01  # As Vehtari et al. (2021) recommend.
ESS_PER_CHAIN = 100


def may_extend(options: Options, work: float, thin: int, most: int) -> bool:
    """``work`` is the seconds of the first round, and the last one was ``thin`` times as long."""
    affordable = 4 * thin * work <= MAX_EXTENSION_WORK  # All rounds, with the next.
    return options.extends and affordable and 2 * thin <= most


class Chain(Protocol):
    def advance(self, tuning: bool) -> None:
        """One iteration."""

    def draw(self) -> Mapping[str, Array | float]:
        """What is kept of the present state."""


class Chains:
    """Extends in rounds, each twice as long as the last and keeping as many draws.

    Earlier rounds become warmup, since a chain that hasn't mixed may have been near its start.
    """

    def __init__(self, example: Chain, options: Options, cost: Cost) -> None:
        """``example`` is a spare chain. Running it compiles what the others need."""
        self.options = options
        self.cost = cost
        example.advance(False)
        self.draws: Draws = {
            name: np.empty((options.chains, options.draws, *np.shape(x)), np.asarray(x).dtype)
            for name, x in example.draw().items()
        }

    def sample(
        self, chains: Sequence[Chain], as_run: Callable[[Draws], SamplerRun], thin: int = 1
    ) -> SamplerRun:
        self._run(chains, thin)
        goes_on = may_extend(self.options, self.cost.work, thin, MAX_EXTENSION)
        longer = partial(self.sample, chains, as_run, 2 * thin) if goes_on else None
        return replace(as_run(dict(self.draws)), thin=thin, longer=longer)

    def _run(self, chains: Sequence[Chain], thin: int) -> None:
        stop = threading.Event()
        iterations = range(1 - self.options.warmup, 1 + self.options.draws * thin)

        def run_chain(number: int) -> None:
            chain = chains[number]
            for done in iterations:
                if stop.is_set():
                    return
                chain.advance(done <= 0)
                if done > 0 and done % thin == 0:
                    for name, value in chain.draw().items():
                        self.draws[name][number, done // thin - 1] = value
                bar.update()

        title = "Gibbs" if thin == 1 else f"Gibbs, extended to {thin} times the length"
        with progress_bar(title, self.options, len(iterations)) as bar:
            try:
                list(in_threads(run_chain, range(len(chains))))
            finally:
                stop.set()
