"""A sample of the votes, which bounds the cost of a check."""

import numpy as np
import pandas as pd

from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array


def uncrowded(problem: Problem, votes: Array, most: int) -> Array:
    """Keep at most ``most`` of these votes on each item: those of the busiest labelers.

    Without this, one item that everybody answered would outweigh all the others.
    """
    item, labeler = problem.votes.codes[:2]
    if problem.votes_per_item.max(initial=0) <= most:
        return votes
    crowded = problem.votes_per_item[item[votes]] > most
    own = votes[crowded]
    fingerprint = np.bincount(labeler, problem.fingerprints[item])
    own = own[np.lexsort((fingerprint[labeler[own]], -np.bincount(labeler)[labeler[own]]))]
    place = pd.Series(item[own]).groupby(item[own]).cumcount().to_numpy()
    return np.sort(np.append(votes[~crowded], own[place < most]))


def of_some_items(problem: Problem, votes: Array, cost: float, budget: float) -> Array:
    """Keep the votes on a sample of the items, where all of them would cost too much."""
    step = int(cost // budget)
    if step < 2:
        return votes
    kept = np.zeros(problem.n_items, dtype=bool)
    kept[problem.some_items(step)] = True
    return np.asarray(votes[kept[problem.votes.codes.item[votes]]])
