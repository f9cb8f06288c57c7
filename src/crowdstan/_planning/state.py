"""What a planner knows, as a value: every change makes a new one, so a failure changes nothing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crowdstan._core.ascent import ascend, iterate
from crowdstan._core.parts import Factors, LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._core.questions import FULL_KIND, in_order, kinds_in
from crowdstan._errors import InputError, listing
from crowdstan._models.base import check_kinds
from crowdstan._planning.questions import Listed, answered, pack
from crowdstan._truth.side import Side
from crowdstan._types import Array, Index
from crowdstan._votes.gold import GoldLike, match_gold, read_gold
from crowdstan._votes.merge import merge_votes
from crowdstan._votes.names import as_index, extend
from crowdstan._votes.votes import Votes

_SWEEPS_PER_ROUND = 2  # A round adds few votes, and the next round sweeps again.
_CAUTIOUS_SWEEPS = 3  # See State.cautious.
_SPARSE_VOTES_PER_ITEM = 8  # Yes/no votes; a full one counts as two.


@dataclass(frozen=True, eq=False)
class State:
    spec: LabelSpec
    problem: Problem
    factors: Factors
    apparent: Array
    side: Side

    @staticmethod
    def cold(spec: LabelSpec, problem: Problem, side: Side) -> "State":
        """Evidence from many features is learned anew here, and so whenever the votes double."""
        if side.given and side.encoder.length:
            encoder, context = side.encoder.trained(
                side.given, problem, problem.start().probabilities
            )
            problem, side = replace(problem, context=context), side._replace(encoder=encoder)
        if _is_sparse(problem) and not problem.has_gold_votes:
            return State.cautious(spec, problem, side)
        fitted = ascend(spec, problem)
        return State(spec, problem, fitted.factors, fitted.probabilities, side)

    @staticmethod
    def cautious(spec: LabelSpec, problem: Problem, side: Side) -> "State":
        """A few sweeps from the majority vote.

        With few votes per item, sweeping on from round to round drifts to whatever reading is
        tidiest, and the questions chosen under that reading never correct it.
        """
        counts, at_mean = problem.start().counts, spec.ends_at_mean
        fitted = iterate(spec, problem, counts, None, sweeps=_CAUTIOUS_SWEEPS, at_mean=at_mean)
        return State(spec, problem, fitted.factors, fitted.probabilities, side)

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
        check_kinds(self.spec, new)
        votes = replace(merge_votes(self.problem.votes, new), gold=None)
        before = len(self.problem.votes)
        doubled = self.side.encoder.length and before.bit_length() < len(votes).bit_length()
        if 2 * before < len(votes) or doubled:  # The old fit is little help.
            return State.cold(self.spec, self._problem_of(votes), self.side)
        return self._moved_to(votes, sweeps=_SWEEPS_PER_ROUND)

    def without_votes(self, questions: Array) -> "State":
        old = self.problem.votes
        kept = ~np.isin(pack(*old.codes[:3]), questions)
        return self._moved_to(replace(old, codes=old.codes.where(kept)), sweeps=_SWEEPS_PER_ROUND)

    def knowing(self, listed: Listed) -> "State":
        """With any new items and labelers of these questions."""
        labelers = as_index([]) if listed.labeler is None else listed.labeler.names
        return self.with_names(listed.item.names, labelers)

    def with_gold(self, gold: GoldLike) -> "State":
        votes, known = self.problem.votes, self.problem.gold_items
        old = pd.Series(votes.classes[self.problem.gold[known]], votes.items[known], dtype=object)
        every = pd.concat([old, read_gold(gold, classes=votes.classes).astype(object)])
        votes, codes = match_gold(
            replace(votes, classes_listed=True), every, on_scale=self.spec.ordered
        )
        return State.cold(self.spec, replace(self._problem_of(votes), gold=codes), self.side)

    def _problem_of(self, votes: Votes) -> Problem:
        gold = np.append(self.problem.gold, np.full(len(votes.items) - self.problem.n_items, -1))
        kinds = in_order(*self.problem.kinds, *kinds_in(votes))
        if self.problem.context and len(new := votes.items[self.problem.n_items :]):
            raise InputError(
                f"The planner's features, classifier or groups lack the items {listing(new, 3)}. "
                "Start a planner with side information for every item."
            )
        return replace(self.problem, votes=votes, gold=gold.astype(np.int32), kinds=kinds)

    def _moved_to(self, votes: Votes, *, sweeps: int) -> "State":
        problem, start = self._problem_of(votes), self.apparent
        if _is_sparse(problem):
            return State.cautious(self.spec, problem, self.side)
        if problem.n_items > len(start):
            start = np.vstack([start, problem.start().probabilities[len(start) :]])
        spec, counts = self.spec, problem.count(start)
        fitted = iterate(
            spec, problem, counts, self.factors, sweeps=sweeps, at_mean=spec.ends_at_mean
        )
        return State(spec, problem, fitted.factors, fitted.probabilities, self.side)


def _is_sparse(problem: Problem) -> bool:
    weight = len(problem.votes) + int(problem.is_kind(FULL_KIND).sum())
    return weight <= _SPARSE_VOTES_PER_ITEM * problem.n_items
