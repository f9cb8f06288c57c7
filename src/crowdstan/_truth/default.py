"""The truth stage without gold: discount the crowd stage's evidence, and hedge it.

docs/models.md gives the basis. benchmarks/constants.py chooses the constants again with each
real set left out.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from crowdstan._core.problem import Problem, normalise
from crowdstan._core.questions import FULL_KIND
from crowdstan._types import Array

# The correlation of votes on one item. Hard items give any crowd some, and a small panel adds
# habits that never average out.
CORRELATION, PANEL = 0.1, 4.0
HEDGE, ANCHORED_HEDGE = 0.2, 0.5  # The chance that the vote shares are the better guide.


class Evidence(NamedTuple):
    """Items by classes."""

    probabilities: Array
    log_discounted: Array  # Before the hedge.
    shares: Array


@dataclass(frozen=True)
class Default:
    correlation: float
    hedge: float
    mix: Array  # Of the classes among all votes. It is zero for a class that can't occur.

    @staticmethod
    def of(problem: Problem, *, anchored: bool) -> "Default":
        mix = problem.tally.named.sum(axis=0)
        if problem.kinds == (FULL_KIND,) and len(problem.votes):
            mix += np.bincount(problem.gold[problem.gold_items], minlength=len(mix)) > 0
        else:  # A class that nobody affirmed may still be what is left.
            mix += 1
        correlation = min(CORRELATION + PANEL / max(problem.n_labelers, 1), 1)
        return Default(correlation, ANCHORED_HEDGE if anchored else HEDGE, mix / mix.sum())

    def apply(self, problem: Problem, apparent: Array) -> Evidence:
        """n votes are worth n / (1 + (n - 1) * correlation) independent ones (Kish, 1965)."""
        tally = problem.tally
        inflation = 1 + self.correlation * np.maximum(tally.votes - 1, 0)
        logs = np.log(np.maximum(apparent.T, 1e-300), order="C")
        logs[self.mix == 0] = np.log(1e-300)
        logs /= inflation
        discounted = logs.copy()
        logs -= normalise(discounted, axis=0)
        shares = tally.shares
        return Evidence((1 - self.hedge) * discounted.T + self.hedge * shares, logs.T, shares)

    def saved(self) -> dict[str, Array]:
        return {"truth_default": np.hstack(astuple(self))}

    @staticmethod
    def restore(arrays: Mapping[str, Array]) -> "Default":
        values = arrays["truth_default"]
        return Default(values[0], values[1], values[2:])
