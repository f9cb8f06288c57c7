"""Gold as a sample of the items, by which the fit's other labels can be judged."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crowdstan._checks.design import gold_selection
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
    unfit: str = ""  # Why it can't stand for the other items, if it can't.


@per_fit
def gold_sample(state: FitState) -> GoldSample:
    """Gold on the least confident items is weighted down, in strata of confidence."""
    problem = state.problem
    voted = problem.votes_per_item[problem.gold_items] > 0
    items = problem.gold_items[voted]
    rest = np.flatnonzero(problem.gold < 0)
    if not len(items):
        return GoldSample(items, state.probabilities[items], items, np.ones(0), "there is no gold")
    if state.truth:
        probabilities = state.truth.gold_probabilities[voted]
    else:
        fitted = ascend(state.spec, problem)
        probabilities = fitted.factors.items.true_probabilities(
            held_out(state.spec, problem, fitted)
        )[voted]
    sample = GoldSample(
        items,
        probabilities,
        problem.scale.labels(probabilities),
        np.full(len(items), 1 + len(rest) / len(items)),
    )
    if state.spec.settings.get("gold_by_class"):
        return sample._replace(unfit="the gold was picked by class")
    if not len(rest):
        return sample

    # The crowd stage's own confidence, which ignores an item's gold, ranks all items alike.
    every = np.append(items, rest)
    rank = pd.Series(state.ignoring_gold[every].max(axis=1).round(12)).rank().to_numpy()
    drift = _drift(rank[:, None], sample.weights)[0]
    if drift > -ndtri(_FALSE_ALARMS):
        return sample._replace(unfit="the gold items are easier than the others")
    if drift < -_UNEVEN:
        if np.mean(rank > np.quantile(rank[: len(items)], 0.95)) > _MOST_UNSAMPLED:
            return sample._replace(unfit="the gold items are all among the least confident")
        sample = sample._replace(weights=_stratum_weights(rank, len(items)))
    by_class = np.abs(_drift(problem.tally.shares[every], sample.weights)).max()
    # Hard items skew the classes too, but a quota does so with votes that agree as usual.
    selection = gold_selection(problem)
    quota = selection.picked_by_class and selection.by_agreement > -_UNEVEN
    if quota or by_class > -ndtri(_FALSE_ALARMS / (2 * problem.n_classes)):
        return sample._replace(unfit="the gold seems to have been picked by class")
    return sample


def _drift(values: Array, weights: Array) -> Array:
    """The weighted mean of the first rows, which are gold, less that of all rows, in sds."""
    gap = weights @ values[: len(weights)] / weights.sum() - values.mean(axis=0)
    spread = values.std(axis=0) * np.sqrt(weights @ (weights - 1)) / len(values)
    return np.asarray(gap / np.maximum(spread, 1e-12))


def _stratum_weights(rank: Array, gold: int) -> Array:
    """Strata are the steps of a falling curve, fitted to the share of gold at each rank."""
    from scipy.optimize import isotonic_regression  # Slow to import, and rarely needed.

    _, level, items = np.unique(rank, return_inverse=True, return_counts=True)
    sampled = np.bincount(level[:gold], minlength=len(items))
    steps = isotonic_regression(sampled / items, weights=items, increasing=False).blocks
    edges = [0]
    before = np.append(0, sampled.cumsum())
    for step in steps[1:-1]:
        if min(before[step] - before[edges[-1]], gold - before[step]) >= _LEAST_PER_STRATUM:
            edges.append(step)
    weights = np.add.reduceat(items, edges) / np.add.reduceat(sampled, edges)
    return np.asarray(weights[np.searchsorted(edges, level[:gold], side="right") - 1])
