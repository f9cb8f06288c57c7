"""The items of a comparison that have no votes.

A system that crashes on hard prompts has no grades there, so it looks better than it is.
"""

from typing import NamedTuple

import numpy as np

from crowdstan._reading.item_tables import GroupsLike, read_groups, rows_for
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array, Index


class Groups(NamedTuple):
    names: Index
    of_item: Array
    absent: Array  # Per group, the listed items that the fit doesn't have.

    @staticmethod
    def of(problem: Problem, by: GroupsLike) -> "Groups":
        group, listed = read_groups(by, problem.votes)
        of_item = group.codes[rows_for(problem.votes.items, listed, "groups")]
        listed_counts, own = (
            np.bincount(x, minlength=len(group.names)) for x in (group.codes, of_item)
        )
        return Groups(group.names, of_item, listed_counts - own)

    def without_votes(self, problem: Problem) -> Array:
        silent = ~problem.has_evidence & (problem.gold < 0)
        return np.asarray(
            self.absent + np.bincount(self.of_item[silent], minlength=len(self.names))
        )


class Side(NamedTuple):
    """One of two groups."""

    answered: Array  # Its items with evidence or gold,
    shared: Array  # and those of them that the other group can be compared on.
    gaps: Array  # The cluster of each missing item.


def sides(problem: Problem, groups: Groups, places: tuple[int, int]) -> list[Side]:
    """The groups are paired where most of the clusters of either are shared.

    An item of one then needs a counterpart in the other, even if no table lists that.
    """
    has_answer = problem.has_evidence | (problem.gold >= 0)
    answered = [np.flatnonzero((groups.of_item == place) & has_answer) for place in places]
    units = [problem.units[items] for items in answered]
    both = np.intersect1d(units[0], units[1])
    paired = 2 * len(both) > min(len(np.unique(own)) for own in units)
    without_votes = groups.without_votes(problem)
    found = []
    for own, other in ((0, 1), (1, 0)):
        gaps = units[other][~np.isin(units[other], both) & paired]
        further = problem.n_items + np.arange(without_votes[places[own]] - len(gaps))
        shared = answered[own][np.isin(units[own], both) | (not paired)]
        found.append(Side(answered[own], shared, np.append(gaps, further)))
    return found
