"""Correlated repeats: a labeler's several answers to one question.

A repeat copies the earlier answer with some chance, and is otherwise independent. That chance
is the correlation of the repeats, and the effective number of m is m / (1 + (m - 1) * correlation).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._reading.anonymous import by_voter
from crowdstan._reading.kinds.codes import question_keys
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.votes import Votes
from crowdstan._support.types import Array

_UNSEEN = 5  # The prior sample size of a correlation, in expected disagreements.


class Repeats(NamedTuple):
    """The votes on questions that their labeler answered more than once."""

    votes: Array  # Their positions.
    question: Array  # For each: a number for its item, labeler and question,
    size: Array  # how many answers that question got,
    alike: Array  # and how many of them are the same as this one.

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
        number = pd.factorize(keys[rows])[0]
        same = pd.factorize(number * (answer.max() + np.int64(1)) + answer[rows])[0]
        return Repeats(rows, number, np.bincount(number)[number], np.bincount(same)[same])

    def weights(self, votes: Votes, correlation: Array) -> Array:
        """The weight of every vote, given each labeler's correlation."""
        weights = np.ones(len(votes))
        own = correlation[votes.codes.labeler[self.votes]]
        weights[self.votes] = 1 / (1 + (self.size - 1) * own)
        return weights

    def correlation(self, votes: Votes, weights: Array, apparent: Array, means: Cells) -> Array:
        """Per labeler, and then for a newcomer, from a fit to votes with these weights.

        It is the share of the disagreements that independent repeats would show, and these don't.
        A labeler with few repeats is taken to be like the others.
        """
        item, labeler, question, answer = votes.codes.where(self.votes)
        again = np.zeros((len(item), len(votes.classes)))
        for kind, cells in means.items():
            own = kind.owns(question)
            asked = kind.asked(question[own], len(votes.classes))
            again[own] = cells[answer[own], labeler[own], asked]
        # Each answer in turn takes the place of its question's answers as evidence of the class.
        logs = pd.DataFrame(np.log(again))
        logs -= logs.mul(weights[self.votes], axis=0).groupby(self.question).transform("sum")
        classes = apparent[item] * np.exp(logs.to_numpy())
        chance = np.einsum("vk,vk->v", again, classes) / classes.sum(axis=1)
        count = len(votes.labelers) + 1
        expected = np.bincount(labeler, (1 - 1 / self.size) * (1 - chance), count)
        differing = np.bincount(labeler, 1 - self.alike / self.size, count)
        usual = differing.sum() / (expected.sum() + _UNSEEN)
        fresh = (differing + _UNSEEN * usual) / (expected + _UNSEEN)
        return np.asarray(np.clip(1 - fresh, 0, 1))
