"""How many items each gold item stands for."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import bdtr

from crowdstan._core.problem import Problem
from crowdstan._errors import listing
from crowdstan._types import Array

_FALSE_ALARMS = 0.01  # Of weighting random gold by group, which costs little.
_MOST_UNSEEN = 0.02  # Of the items, in groups without gold.


class Weights(NamedTuple):
    """The arrays have an entry per gold item."""

    weights: Array  # The items that each stands for, itself included.
    influence: Array  # On the truth stage. It is 1 on average.
    how: str = "a random sample"  # It completes "The gold is taken to be".
    unfit: str = ""  # Why it can't stand for the other items, if it can't.


def sampling_weights(problem: Problem) -> Weights:
    """By the user's weights, or else by any groups in which gold is unequally common."""
    gold = problem.gold_items
    voted = problem.votes_per_item[gold] > 0
    others = problem.n_items - len(gold)
    if problem.gold_weights is not None:
        given = problem.gold_weights[gold]
        drawn = voted & (given > 0)
        if drawn.any():
            how = "a sample with the weights that it was given"
            if (voted & ~drawn).any():
                how += ", in which an item without a weight stands for itself alone"
            return _weighted(given, drawn, others, how)
    if problem.side and voted.any():
        group = problem.side.group
        sampled = np.bincount(group[gold[voted]], minlength=problem.side.n_groups)
        sizes = sampled + np.bincount(group[problem.gold < 0], minlength=len(sampled))
        if _is_unequal(sampled, sizes):
            each = (sizes / np.maximum(sampled, 1))[group[gold]]
            how = "random within each group, and weighted since some groups have more than others"
            draw = _weighted(each, voted, others, how)
            if sizes[sampled == 0].sum() <= _MOST_UNSEEN * sizes.sum():
                return draw
            unseen = problem.side.groups[(sampled == 0) & (sizes > 0)]
            return draw._replace(unfit=f"there is no gold in the groups {listing(unseen)}")
    return Weights(1 + voted * others / max(voted.sum(), 1), np.ones(len(gold)))


def drift(values: Array, chosen: Array, weights: Array, units: Array | None = None) -> Array:
    """The weighted mean of the chosen rows less the mean of all rows, in sds of a random draw.

    With ``units``, that draw takes the rows of each unit together.
    """
    if len(weights) in (0, len(values)):
        return np.zeros(values.shape[1:])
    weights = weights * len(values) / weights.sum()
    gap = weights @ values[chosen] / len(values) - values.mean(axis=0)
    spread = values.std(axis=0) * np.sqrt(max(weights @ (weights - 1), 0)) / len(values)
    if units is not None:
        spread = spread * np.sqrt(design_effect(values - values.mean(axis=0), units))
    return np.asarray(gap / np.maximum(spread, 1e-9))


def effective_size(weights: Array, units: Array | None = None) -> float:
    """The size of the unweighted sample that is as precise (Kish, 1965). A unit counts once."""
    weights = weights if units is None else np.bincount(units, weights)
    return float(weights.sum() ** 2 / max(weights @ weights, 1e-300))


def design_effect(deviations: Array, units: Array) -> Array:
    """How many times larger the variance of their sum is, where whole units are drawn."""
    together = np.square(totals(deviations, units)).sum(axis=0)
    return np.asarray(np.maximum(together / (np.square(deviations).sum(axis=0) + 1e-300), 1))


def totals(values: Array, keys: Array, count: int | None = None) -> Array:
    """The sum of the rows with each key."""
    shape = int(keys.max(initial=-1)) + 1 if count is None else count, len(keys)
    return np.asarray(
        sparse.csr_array((np.ones(len(keys)), (keys, np.arange(len(keys)))), shape) @ values
    )


def _weighted(given: Array, drawn: Array, others: int, how: str) -> Weights:
    """Only the ratios count, so an audit may be stopped early or joined with another."""
    influence = np.where(drawn, given / given[drawn].mean(), 1)
    beyond = np.maximum(influence * (1 + others / drawn.sum()) - 1, 0) * drawn
    return Weights(1 + beyond * others / max(beyond.sum(), 1e-300), influence, how)


def _is_unequal(sampled: Array, sizes: Array) -> bool:
    """Whether any group has more or less gold than a random sample would give it."""
    shares = sizes / sizes.sum()
    total = int(sampled.sum())
    tails = np.minimum(bdtr(sampled, total, shares), bdtr(total - sampled, total, 1 - shares))
    return bool(tails.min() < _FALSE_ALARMS / (2 * len(sizes)))
