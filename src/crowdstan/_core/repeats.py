"""A labeler's repeated answers to one question, which are worth less than other labelers' are.

A repeat echoes the labeler's earlier answer with some chance, and is otherwise fresh. That chance
is the correlation of the repeats, under which m of them are worth m / (1 + (m - 1) * correlation).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._kinds.codes import question_keys
from crowdstan._kinds.kind import Cells
from crowdstan._types import Array
from crowdstan._votes.anonymous import by_voter
from crowdstan._votes.votes import Votes

_UNSEEN = 5  # Fresh repeats that would differ. So few are needed to move a correlation.


class Repeats(NamedTuple):
    """The votes on questions that their labeler answered more than once."""

    votes: Array  # Their positions, ordered by question and then by answer.
    question: Array  # For each: a number for its item, labeler and question,
    place: Array  # how many of that question's answers come before it,
    size: Array  # and how many there are.

    @staticmethod
    def none() -> "Repeats":
        return Repeats(*np.empty((4, 0), dtype=int))

    @staticmethod
    def of(votes: Votes) -> "Repeats":
        item, labeler, question, answer = by_voter(votes.codes, votes.labelers)
        asked = question_keys(labeler, question)
        shape = len(votes.items), int(asked.max(initial=0)) + 1
        # A sparse matrix merges repeats far quicker than sorting finds them, and most have none.
        merged = sparse.csr_array((np.ones(len(item), dtype=bool), (item, asked)), shape=shape)
        if merged.nnz == len(item):
            return Repeats.none()
        keys = item * np.int64(shape[1]) + asked
        rows = np.flatnonzero(pd.Index(keys).duplicated(keep=False))
        rows = rows[np.lexsort((answer[rows], keys[rows]))]
        _, first, number, size = np.unique(
            keys[rows], return_index=True, return_inverse=True, return_counts=True
        )
        return Repeats(rows, number, np.arange(len(rows)) - first[number], size[number])

    def weights(self, votes: Votes, correlation: Array) -> Array:
        """The weight of every vote, given each labeler's correlation."""
        weights = np.ones(len(votes))
        own = correlation[votes.codes.labeler[self.votes]]
        weights[self.votes] = 1 / (1 + (self.size - 1) * own)
        return weights

    def sample(self, weights: Array, starts: Array) -> Array:
        """Which votes to keep, each with its weight as its chance, and at least one per question.

        This is systematic sampling. ``starts`` holds a uniform number for each repeated vote,
        which is the same within a question.
        """
        kept = np.ones(len(weights), dtype=bool)
        step = weights[self.votes]
        before = starts + self.place * step
        kept[self.votes] = np.floor(before + step + 1e-12) > np.floor(before + 1e-12)
        return kept

    def correlation(self, votes: Votes, kept: Array, apparent: Array, means: Cells) -> Array:
        """Per labeler, and then for a newcomer, from a fit that ``kept`` one answer per question.

        It is the share of the differences from that answer which fresh repeats would show, and
        these don't. A labeler with few repeats is taken to be like the others.
        """
        item, labeler, question, answer = votes.codes.where(self.votes)
        first = answer[kept[self.votes]][self.question]
        chance = np.zeros(len(item))
        for kind, cells in means.items():
            own = kind.owns(question)
            asked = kind.asked(question[own], len(votes.classes))
            again = cells[first[own], labeler[own], asked]
            chance[own] = np.einsum("vk,vk->v", again, apparent[item[own]])
        others = ~kept[self.votes]
        size = len(votes.labelers) + 1
        expected = np.bincount(labeler, others * (1 - chance), size)
        differing = np.bincount(labeler, answer != first, size)
        usual = differing.sum() / (expected.sum() + _UNSEEN)
        fresh = (differing + _UNSEEN * usual) / (expected + _UNSEEN)
        return np.asarray(np.clip(1 - fresh, 0, 1))
