"""What an item's other labelers make of it, against which each vote can be judged."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from crowdstan._labels.dependence.sampling import of_some_items
from crowdstan._labels.fitting.state import FitState
from crowdstan._reading.kinds.cells import as_table, for_labelers
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.budgets import ENOUGH_CELLS
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array


class FittedVotes(NamedTuple):
    """Votes after a fit's adjustments, with what the fit knows of their labelers."""

    problem: Problem
    cells: Cells
    prevalence: Array  # Of the classes that votes respond to.

    @staticmethod
    def of(state: FitState, read: Problem, labelers: Array | None = None) -> "FittedVotes":
        """``labelers`` holds the fitted position of each of the problem's, or -1."""
        labelers = np.arange(read.n_labelers) if labelers is None else labelers
        cells = {
            kind: for_labelers(state.means.get(kind), state.newcomer[kind], labelers)
            for kind in read.kinds
        }
        return FittedVotes(read, cells, state.posterior.joint().sum(axis=0))

    def sampled(self) -> "FittedVotes":
        """With few enough items to be quick."""
        problem = self.problem
        votes = np.arange(len(problem.votes))
        votes = of_some_items(problem, votes, len(votes) * problem.n_classes, ENOUGH_CELLS)
        return self._replace(problem=problem.only(np.unique(problem.votes.codes.item[votes])))

    def others_view(self, judged: Codes, heard: Array | None = None) -> Array:
        """For each judged vote, its item's class probabilities by the other labelers' votes.

        ``heard`` marks the fitted' votes that count.
        """
        problem = self.problem
        item, labeler = problem.votes.codes[:2]
        weights = problem.vote_weights * (1 if heard is None else heard)
        keys = np.append(item, judged.item).astype(np.int64) * problem.n_labelers
        pairs, pair = np.unique(keys + np.append(labeler, judged.labeler), return_inverse=True)

        column, width = problem.columns()
        log_table = np.log(np.maximum(as_table(self.cells), 1e-300))
        by_item = sparse.csr_array((weights, (item, column)), (problem.n_items, width))
        by_pair = sparse.csr_array((weights, (pair[: len(item)], column)), (len(pairs), width))
        scores = (by_item @ log_table)[judged.item] - (by_pair @ log_table)[pair[len(item) :]]
        scores += np.log(np.maximum(self.prevalence, 1e-300))
        normalise(scores, axis=1)
        return np.asarray(scores)
