"""Leave gold items as few votes as the other items have.

A cascade or a planner has every labeler judge the gold, and only a few judge each other item.
What is learned from all those votes together can be far from true of a few of them.
"""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from crowdstan._reading.fingerprints import scrambled, uniform
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

_FOUND: "WeakKeyDictionary[Problem, Array]" = WeakKeyDictionary()


def excess_votes(problem: Problem) -> Array:
    """The recalibration and the balance check both need these, so each problem's are kept."""
    if problem not in _FOUND:
        _FOUND[problem] = _excess_votes(problem)
    return _FOUND[problem]


def _excess_votes(problem: Problem) -> Array:
    """Which votes to drop. Each gold item keeps as many as the other item at its quantile has.

    Pareto sampling (Rosén, 1997) favours the labelers whom the other items have.
    """
    item, labeler = problem.votes.codes[:2]
    excess = np.zeros(len(item), dtype=bool)
    counts = np.bincount(item, minlength=problem.n_items)
    gold = problem.gold_items[counts[problem.gold_items] > 0]
    others = np.sort(counts[(problem.gold < 0) & (counts > 0)])
    if not len(gold) or not len(others) or counts[gold].max() <= others[0]:
        return excess
    keys = np.zeros(problem.n_items)
    keys[gold] = gold_keys(problem, gold)
    gold = gold[np.lexsort((keys[gold], counts[gold]))]
    room = counts.copy()
    room[gold] = others[((np.arange(len(gold)) + 0.5) / len(gold) * len(others)).astype(int)]

    is_gold = problem.gold[item] >= 0
    on_gold, elsewhere = (np.bincount(labeler, rows) for rows in (is_gold, ~is_gold))
    votes = np.flatnonzero((room < counts)[item])
    own = labeler[votes]
    chance = np.clip(elsewhere[own] / len(others) / (on_gold[own] / len(gold)), 1e-9, 1 - 1e-9)
    column = problem.columns()[0]
    random_key = uniform(
        keys[item[votes]] + np.bincount(column, problem.fingerprints[item])[column[votes]]
    )
    # Votes that nothing tells apart, as those of exact duplicates, stay or go together.
    rank = (
        pd.Series(random_key / (1 - random_key) * (1 - chance) / chance)
        .groupby(item[votes])
        .rank("min")
    )
    place = rank.to_numpy() - 1
    excess[votes] = place >= room[item[votes]]
    return excess


def gold_keys(problem: Problem, items: Array) -> Array:
    """A distinct pseudo-random number for each of these gold items, which no name affects."""
    votes_for_class = np.einsum("ik->k", problem.tally.named).round(6)
    keys = scrambled(problem.fingerprints[items] + votes_for_class[problem.gold[items]])
    return scrambled(keys + pd.Series(keys).groupby(keys).cumcount().to_numpy())
