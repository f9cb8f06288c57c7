"""The truth stage without gold: discount the crowd stage's evidence, and hedge it.

docs/models.md gives the basis. benchmarks/constants.py chooses the constants again with each
real set left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from crowdstan._core import scale
from crowdstan._core.parts import ItemFactor
from crowdstan._core.problem import Problem, normalise
from crowdstan._core.questions import FULL_KIND
from crowdstan._items.covariates import CovariateFactor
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
    vote_variance: float = 0.0  # In an anchored fit on a scale, which hedges with the mean vote.
    theta: Array = field(default_factory=lambda: np.zeros(0))  # Of a context's regression.

    @staticmethod
    def of(problem: Problem, items: ItemFactor | None = None, *, anchored: bool) -> "Default":
        mix = problem.tally.named.sum(axis=0)
        if problem.kinds == (FULL_KIND,) and len(problem.votes) and problem.positions is None:
            mix += np.bincount(problem.gold[problem.gold_items], minlength=len(mix)) > 0
        else:  # A class that nobody affirmed may still be what is left.
            mix += 1
        correlation = min(CORRELATION + PANEL / max(problem.n_labelers, 1), 1)
        default = Default(correlation, ANCHORED_HEDGE if anchored else HEDGE, mix / mix.sum())
        if anchored and problem.positions is not None:
            default = replace(
                default, vote_variance=scale.vote_variance(problem.positions, problem.tally)
            )
        if isinstance(items, CovariateFactor):
            return replace(default, mix=(mix > 0) * np.exp(items.log_weights[0]), theta=items.theta)
        return default

    def apply(self, problem: Problem, apparent: Array) -> Evidence:
        """n votes are worth n / (1 + (n - 1) * correlation) independent ones (Kish, 1965)."""
        tally, shares = problem.tally, problem.tally.shares
        if self.vote_variance and problem.positions is not None:
            shares = scale.around_the_mean(problem.positions, tally, self.vote_variance)
        inflation = 1 + self.correlation * np.maximum(tally.votes - 1, 0)
        logs = np.log(np.maximum(apparent.T, 1e-300), order="C")
        logs[self.mix == 0] = np.log(1e-300)
        logs /= inflation
        guide = shares
        if (
            problem.context
        ):  # What it adds shares no mistakes with the votes, and so counts in full.
            added = problem.context.log_priors(self.theta) - np.log(np.where(self.mix, self.mix, 1))
            logs += added.T * (1 - 1 / inflation)
            normalise(guide := np.log(shares) + added, axis=1)
        discounted = logs.copy()
        logs -= normalise(discounted, axis=0)
        return Evidence((1 - self.hedge) * discounted.T + self.hedge * guide, logs.T, shares)

    def saved(self) -> dict[str, Array]:
        numbers = [self.correlation, self.hedge, self.vote_variance, *self.mix]
        return {"truth_default": np.array(numbers), "truth_context": self.theta}

    @staticmethod
    def restore(arrays: Mapping[str, Array]) -> "Default":
        correlation, hedge, variance, *mix = arrays["truth_default"]
        return Default(correlation, hedge, np.array(mix), variance, arrays["truth_context"])
