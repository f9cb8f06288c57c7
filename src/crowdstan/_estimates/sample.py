"""The items that an estimate is about, with their predictions and their gold."""

from typing import NamedTuple

import numpy as np

from crowdstan._estimates.estimator import LEAST_UNITS
from crowdstan._gold.weights import effective_size
from crowdstan._results.state import FitState
from crowdstan._types import Array


class Sample(NamedTuple):
    """One group. The arrays have an entry for each of its items."""

    items: Array
    predicted: Array  # Class probabilities, with a gold item's as if it weren't gold.
    truth: Array  # The gold's class, or -1.
    weights: Array  # The group's items that each gold item stands for, and 0 for the others.
    clusters: Array  # Items with one number aren't independent,
    units: Array  # and their gold was drawn together.
    unfit: str  # Why its gold can't check an estimate, if it can't.
    drawn: str

    @property
    def is_gold(self) -> Array:
        return np.asarray(self.truth >= 0)


def samples(state: FitState, groups: list[Array], *, paired: bool = False) -> list[Sample]:
    """One for each array of items. Gold need only be random among the groups that have any."""
    problem = state.problem
    with_gold = [items for items in groups if (problem.gold[items] >= 0).any()]
    among = np.sort(np.concatenate(with_gold)) if with_gold else np.arange(problem.n_items)
    gold = state.gold_among(among, paired=paired)
    predicted = state.probabilities.copy()
    predicted[gold.items] = gold.probabilities
    others = np.zeros(problem.n_items)
    others[gold.items] = gold.others
    clusters = problem.units
    units = clusters if gold.per_unit > 1 else np.arange(problem.n_items)

    def of_group(items: Array) -> Sample:
        truth = problem.gold[items]
        rest = (truth < 0).sum()
        weights = (truth >= 0) + others[items] * rest / max(others[items].sum(), 1e-300)
        own_clusters, own_units = (
            np.unique(x[items], return_inverse=True)[1] for x in (clusters, units)
        )
        unfit = ""
        if not (truth >= 0).any():
            unfit = "there is no gold"
        elif rest:
            size = effective_size(others[items], own_units)
            unfit = gold.unfit or too_little(size, gold.per_unit > 1)
        return Sample(
            items, predicted[items], truth, weights, own_clusters, own_units, unfit, gold.drawn
        )

    return list(map(of_group, groups))


def too_little(size: float, clustered: bool) -> str:
    if size > LEAST_UNITS - 1e-6:
        return ""
    if clustered:
        return f"the gold lies in too few clusters, where it takes {LEAST_UNITS} of about one size"
    return f"there is too little gold, where it takes {LEAST_UNITS} items"


def members(group: Array) -> list[Array]:
    """The items of each group, given each item's group."""
    return np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum()[:-1])
