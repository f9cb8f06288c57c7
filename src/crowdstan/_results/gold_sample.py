"""Gold as a sample of the items, by which the fit's other labels can be judged."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crowdstan._checks.design import gold_selection
from crowdstan._checks.gold_draw import drift, gold_draw
from crowdstan._core.ascent import ascend
from crowdstan._results.state import FitState, per_fit
from crowdstan._truth.held_out import held_out
from crowdstan._types import Array

_UNEVEN = 2.6  # Sds of gold's mean rank by confidence. Weighting random gold costs little.
_FALSE_ALARMS = 0.001  # Of setting random gold aside as picked, by each test.
_LEAST_PER_STRATUM = 10
_MOST_UNSAMPLED = 0.2  # Of the items, at the confident end, without any gold among them.


class GoldSample(NamedTuple):
    items: Array  # The gold items with votes,
    probabilities: Array  # what the fit would say of them had they not been gold,
    labels: Array
    weights: Array  # and how many items each stands for, itself included.
    how: str = ""  # It completes "The gold is taken to be".
    unfit: str = ""  # Why it can't stand for the other items, if it can't.

    def where(self, kept: Array) -> "GoldSample":
        return self._replace(
            items=self.items[kept],
            probabilities=self.probabilities[kept],
            labels=self.labels[kept],
            weights=self.weights[kept],
        )

    @property
    def others(self) -> Array:
        """The items without gold that each stands for. It is never quite zero."""
        return np.asarray(self.weights - 1 + 1e-9)

    @property
    def drawn(self) -> str:
        """The sentence with which a result states its assumption."""
        if self.unfit:
            return f"No gold stands for the other items, since {self.unfit}."
        return f"The gold is taken to be {self.how}."


@per_fit
def gold_sample(state: FitState) -> GoldSample:
    problem = state.problem
    voted = problem.votes_per_item[problem.gold_items] > 0
    items = problem.gold_items[voted]
    if not len(items):
        nothing = state.probabilities[items]
        return GoldSample(items, nothing, items, np.ones(0), unfit="there is no gold")
    if state.truth:
        probabilities = state.truth.gold_like_others[voted]
    else:
        fitted = ascend(state.spec, problem)
        apparent = held_out(state.spec, problem, fitted)
        probabilities = fitted.factors.items.true_probabilities(apparent)[voted]
    draw = gold_draw(problem)
    labels = problem.scale.labels(probabilities)
    sample = GoldSample(items, probabilities, labels, draw.weights[voted], draw.how, draw.unfit)
    if state.spec.settings.get("gold_by_class") and problem.gold_weights is None:
        return sample._replace(unfit="the gold was picked by class")
    if sample.unfit or len(problem.gold_items) == problem.n_items:
        return sample
    return _checked_against_votes(state, sample)


def _checked_against_votes(state: FitState, sample: GoldSample) -> GoldSample:
    """Gold on the least confident items is weighted down, in strata of confidence."""
    problem = state.problem
    every = np.append(sample.items, np.flatnonzero(problem.gold < 0))
    gold = np.arange(len(sample.items))
    # The crowd stage's own confidence, which ignores an item's gold, ranks all items alike.
    rank = pd.Series(state.ignoring_gold[every].max(axis=1).round(12)).rank().to_numpy()
    ease = drift(rank, gold, sample.weights)
    if ease > -ndtri(_FALSE_ALARMS):
        return sample._replace(unfit="the gold items are easier than the others")
    if ease < -_UNEVEN:
        if np.mean(rank > np.quantile(rank[gold], 0.95)) > _MOST_UNSAMPLED:
            return sample._replace(unfit="the gold items are all among the least confident")
        how = f"{sample.how}, with extra hard items that were weighted down"
        sample = sample._replace(weights=_stratum_weights(rank, sample.weights), how=how)
    by_class = np.abs(drift(problem.tally.shares[every], gold, sample.weights)).max()
    # Hard items skew the classes too, but a quota does so with votes that agree as usual.
    selection = gold_selection(problem)
    quota = selection.picked_by_class and selection.by_agreement > -_UNEVEN
    if quota or by_class > -ndtri(_FALSE_ALARMS / (2 * problem.n_classes)):
        return sample._replace(unfit="the gold seems to have been picked by class")
    return sample


def _stratum_weights(rank: Array, weights: Array) -> Array:
    """Scale the weights of the first items, which are gold, to the size of their strata.

    Strata are the steps of a falling curve, fitted to the share of gold at each rank.
    """
    from scipy.optimize import isotonic_regression  # Slow to import, and rarely needed.

    _, level, items = np.unique(rank, return_inverse=True, return_counts=True)
    level = level[: len(weights)]
    stood_for = np.bincount(level, weights, len(items))
    steps = isotonic_regression(stood_for / items, weights=items, increasing=False).blocks
    before = np.append(0, np.bincount(level, minlength=len(items)).cumsum())
    edges = [0]
    for step in steps[1:-1]:
        if min(before[step] - before[edges[-1]], len(level) - before[step]) >= _LEAST_PER_STRATUM:
            edges.append(step)
    scale = np.add.reduceat(items, edges) / np.add.reduceat(stood_for, edges)
    return np.maximum(weights * scale[np.searchsorted(edges, level, side="right") - 1], 1)
