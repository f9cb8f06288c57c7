"""A sample of the votes, which bounds the cost of a check."""

import numpy as np
import pandas as pd

from crowdstan._core.problem import Problem
from crowdstan._types import Array


def uncrowded(problem: Problem, votes: Array, most: int) -> Array:
    """Keep at most ``most`` of these votes on each item: those of the busiest labelers.

    Without this, one item that everybody answered would outweigh all the others.
    """
    item, labeler = problem.votes.codes[:2]
    if problem.votes_per_item.max(initial=0) <= most:
        return votes
    crowded = problem.votes_per_item[item[votes]] > most
    own = votes[crowded]
    own = own[np.lexsort((labeler[own], -np.bincount(labeler)[labeler[own]]))]
    place = pd.Series(item[own]).groupby(item[own]).cumcount().to_numpy()
    return np.sort(np.append(votes[~crowded], own[place < most]))


def of_some_items(problem: Problem, votes: Array, cost: float, budget: float) -> Array:
    """Keep the votes on evenly spaced items, where all of them would cost too much."""
    step = int(cost // budget)
    item = problem.votes.codes.item
    return votes if step < 2 else votes[(np.arange(problem.n_items) % step == 0)[item[votes]]]
