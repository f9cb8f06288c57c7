"""What a planner knows, as a value: every change makes a new one, so a failure changes nothing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crowdstan._active.questions import answered
from crowdstan._api.label_models import LabelModel
from crowdstan._engines import cavi
from crowdstan._engines.options import Options
from crowdstan._models.belief import Belief
from crowdstan._models.kinds import Kind
from crowdstan._models.problem import Problem, kinds_in
from crowdstan._types import Array, Index
from crowdstan._votes.gold import GoldLike, match_gold, read_gold
from crowdstan._votes.merge import merge_votes
from crowdstan._votes.names import extend
from crowdstan._votes.votes import Votes

_SWEEPS_PER_ROUND = 2  # A round adds few votes, and the next round sweeps again.
_CAUTIOUS_SWEEPS = 3
_SPARSE_VOTES_PER_ITEM = 8  # Yes/no votes; a full one counts as two.


@dataclass(frozen=True, eq=False)
class State:
    model: LabelModel
    problem: Problem
    belief: Belief
    apparent: Array

    @staticmethod
    def cold(model: LabelModel, problem: Problem) -> "State":
        if _is_sparse(problem) and not problem.has_gold_votes:
            return State.cautious(model, problem)
        fitted = cavi.ascend(model, problem, sweeps=Options.iterations)
        return State(model, problem, fitted.belief, fitted.probabilities)

    @staticmethod
    def cautious(model: LabelModel, problem: Problem) -> "State":
        """A few sweeps from the majority vote.

        With few votes per item, sweeping on from round to round drifts to whatever reading is
        tidiest, and the questions chosen under that reading never correct it.
        """
        tally, at_mean = problem.start().tally, model._ends_at_mean
        fitted = cavi.settle(model, problem, tally, None, sweeps=_CAUTIOUS_SWEEPS, at_mean=at_mean)
        return State(model, problem, fitted.belief, fitted.probabilities)

    @cached_property
    def answered(self) -> Array:
        return answered(self.problem.votes)

    def with_names(self, items: Index, labelers: Index) -> "State":
        old = self.problem.votes
        items, labelers = extend(old.items, items)[0], extend(old.labelers, labelers)[0]
        if items is old.items and labelers is old.labelers:
            return self
        return self._moved_to(replace(old, items=items, labelers=labelers), sweeps=1)

    def with_votes(self, new: Votes) -> "State":
        self.model._check_kinds(new)
        votes = replace(merge_votes(self.problem.votes, new), gold=None)
        if 2 * len(self.problem.votes) < len(votes):  # The old fit is little help.
            return State.cold(self.model, self._problem_of(votes))
        return self._moved_to(votes, sweeps=_SWEEPS_PER_ROUND)

    def with_gold(self, gold: GoldLike) -> "State":
        votes, known = self.problem.votes, self.problem.gold_items
        old = pd.Series(votes.classes[self.problem.gold[known]], votes.items[known], dtype=object)
        every = pd.concat([old, read_gold(gold).astype(object)])
        votes, codes = match_gold(replace(votes, _classes_listed=True), every)
        return State.cold(self.model, Problem(votes, codes, self.problem.kinds))

    def _problem_of(self, votes: Votes) -> Problem:
        gold = np.append(self.problem.gold, np.full(len(votes.items) - self.problem.n_items, -1))
        kinds = tuple(k for k in Kind if k in self.problem.kinds + kinds_in(votes))
        return Problem(votes, gold.astype(np.int32), kinds)

    def _moved_to(self, votes: Votes, *, sweeps: int) -> "State":
        problem, start = self._problem_of(votes), self.apparent
        if _is_sparse(problem):
            return State.cautious(self.model, problem)
        if problem.n_items > len(start):
            start = np.vstack([start, problem.start().probabilities[len(start) :]])
        model, tally = self.model, problem.tally(start)
        fitted = cavi.settle(
            model, problem, tally, self.belief, sweeps=sweeps, at_mean=model._ends_at_mean
        )
        return State(model, problem, fitted.belief, fitted.probabilities)


def _is_sparse(problem: Problem) -> bool:
    weight = len(problem.votes) + int(problem.is_kind(Kind.FULL).sum())
    return weight <= _SPARSE_VOTES_PER_ITEM * problem.n_items
