"""What a planner knows, as a value: every change makes a new one, so a failure changes nothing."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crowdstan._auditing.label_table import gold_labels
from crowdstan._labels.annotation.ascent import coordinate_ascent, iterate
from crowdstan._labels.annotation.protocols import Factors, LabelSpec
from crowdstan._labels.annotation.side.encoder import SideEncoder
from crowdstan._labels.annotation.sweep import expected_counts, first_sweep
from crowdstan._labels.dependence.adjustments import Adjustments
from crowdstan._labels.fitting.posing import check_kinds
from crowdstan._labels.fitting.preparing import quick_fit
from crowdstan._labels.recalibration.recalibrator import Recalibration, recalibration_of
from crowdstan._planning.gain import GainTable, Redundant
from crowdstan._planning.questions import Listed, answered, pack, unpack
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.registry import in_order, kinds_in
from crowdstan._reading.matched_gold import match_gold
from crowdstan._reading.merge import merge_votes
from crowdstan._reading.names import extend
from crowdstan._reading.problem import Problem
from crowdstan._reading.scores import binned, check_same_scale
from crowdstan._reading.votes import Votes, votes_where, with_classes
from crowdstan._support.errors import InputError, listing
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array, Index, as_index

_SWEEPS_PER_ROUND = 2  # A round adds few votes, and the next round sweeps again.
_CAUTIOUS_SWEEPS = 3  # See State._moved_to.
_GROWTH = 1.25  # The adjustments are decided again whenever the votes have grown by this factor.
_SPARSE_VOTES_PER_ITEM = 8  # In yes/no votes, or their equivalent.


@dataclass(frozen=True, eq=False)
class State:
    spec: LabelSpec
    problem: Problem
    factors: Factors
    apparent: Array
    encoder: SideEncoder
    adjustments: Adjustments
    recalibration: Recalibration  # It scores the questions.

    @staticmethod
    def cold(spec: LabelSpec, problem: Problem, encoder: SideEncoder) -> "State":
        """The quick fit of ``planner.current``: its adjustments, and its evidence from features."""
        quick = quick_fit(spec, problem, coordinate_ascent, encoder)
        problem = replace(problem, side=quick.votes.fitted.side)
        result = quick.result
        if problem.has_gold_votes and not quick.votes.fitted.has_gold_votes:
            # Gold questions are there to show whom to ask, and this fit makes no label.
            result = coordinate_ascent(quick.spec, quick.adjustments.apply(problem).fitted)
        state = State(
            spec,
            problem,
            result.factors,
            result.probabilities,
            quick.encoder,
            quick.adjustments,
            recalibration_of(spec).before_gold(quick).for_planning(),
        )
        if _is_sparse(problem) and not problem.has_gold_votes:
            return state._moved_to(problem.votes, sweeps=0)
        return state

    def gain_table(self, kinds: list[VoteKind], pending: Array) -> GainTable:
        asked = unpack(np.append(self.answered, pending))[:2] if self._has_near_duplicates else None
        return GainTable.of(
            self.factors, self._beliefs, kinds, Redundant.of(self.adjustments, asked)
        )

    @property
    def _has_near_duplicates(self) -> bool:
        return not self.adjustments.experts and bool((self.adjustments.near_duplicates >= 0).any())

    @cached_property
    def _beliefs(self) -> Array:
        votes = self.adjustments.apply(self.problem)
        means = self.factors.labelers.means()

        def plain() -> Array:
            # A gold item's belief comes from its votes alone, as any other item's does.
            items = self.problem.gold_items
            logs = votes.fitted.matrix[items] @ np.log(
                as_table({k: means[k] for k in votes.fitted.kinds})
            )
            logs += self.factors.items.log_prior(self.problem, items)
            normalise(logs, axis=1)
            found = self.apparent.copy()
            found[items] = logs
            return found

        # Sparse votes get few sweeps, which stay near the vote shares as it is.
        return (
            plain()
            if _is_sparse(self.problem)
            else self.recalibration.probabilities(votes, means, plain)
        )

    @cached_property
    def answered(self) -> Array:
        return answered(self.problem.votes)

    def with_names(self, items: Index, labelers: Index) -> "State":
        old = self.problem.votes
        items = extend(old.items, items)[0]
        labelers = extend(old.labelers, labelers)[0]
        if items is old.items and labelers is old.labelers:
            return self
        return self._moved_to(replace(old, items=items, labelers=labelers), sweeps=1)

    def check(self, new: Votes) -> None:
        check_kinds(self.spec, new)
        check_same_scale(new, self.problem.votes)
        with_classes(new, self.problem.votes.classes)

    def with_votes(self, new: Votes) -> "State":
        self.check(new)
        votes = replace(merge_votes(self.problem.votes, new), gold=None)
        before = len(self.problem.votes)
        if 2 * before < len(votes):  # The old fit is little help.
            return State.cold(self.spec, self._problem_of(votes), self.encoder)
        state = self
        learns = recalibration_of(self.spec).recalibrates or self.encoder.length
        if learns and _size_band(before) < _size_band(len(votes)):
            state = State.cold(self.spec, self._problem_of(votes), self.encoder)
        return state._moved_to(votes, sweeps=_SWEEPS_PER_ROUND)

    def without_votes(self, questions: Array) -> "State":
        old = self.problem.votes
        kept = ~np.isin(pack(*old.codes[:3]), questions)
        return self._moved_to(votes_where(old, kept), sweeps=_SWEEPS_PER_ROUND)

    def knowing(self, listed: Listed) -> "State":
        """With any new items and labelers of these questions."""
        labelers = as_index([]) if listed.labeler is None else listed.labeler.names
        return self.with_names(listed.item.names, labelers)

    @property
    def gold_table(self) -> pd.DataFrame:
        votes = self.problem.votes
        known = self.problem.gold_items
        labels = gold_labels(self.problem, known)
        table = pd.DataFrame({"item": votes.items[known], "label": labels}, known, dtype=object)
        design = self.problem.design
        # A cluster goes by the name of its first item, as on a sheet.
        audited = pd.Series(votes.items[design.audit], design.audit)[design.clusters >= 0]
        return table.assign(
            weight=pd.Series(design.weights, design.audit),
            cluster=audited.groupby(design.clusters[design.clusters >= 0]).transform("first"),
        ).reset_index(drop=True)

    def with_gold(self, gold: GoldLike | None, audit: GoldLike | None = None) -> "State":
        known = [self.gold_table] if gold is None else [self.gold_table, gold]
        listed = replace(self.problem.votes, classes_listed=True)
        found = match_gold(listed, known, audit, on_scale=self.problem.kinds[0].on_scale)
        problem = replace(
            self._problem_of(found.votes),
            gold=found.codes,
            design=found.design._replace(by_class=self.spec.gold_by_class),
            gold_ratings=found.ratings,
        )
        return State.cold(self.spec, problem, self.encoder)

    def _problem_of(self, votes: Votes) -> Problem:
        votes = binned(votes)
        joined = 0, len(votes.items) - self.problem.n_items
        gold = np.pad(self.problem.gold, joined, constant_values=-1).astype(np.int32)
        ratings = self.problem.gold_ratings
        if ratings is not None:
            ratings = np.pad(ratings, joined, constant_values=np.nan)
        kinds = in_order(*self.problem.kinds, *kinds_in(votes.codes))
        if self.problem.side and len(new := votes.items[self.problem.n_items :]):
            raise InputError(
                f"The planner's features, classifier or groups lack the items {listing(new, 3)}. "
                "Start a planner with side information for every item."
            )
        return replace(self.problem, votes=votes, gold=gold, kinds=kinds, gold_ratings=ratings)

    def _moved_to(self, votes: Votes, *, sweeps: int) -> "State":
        """With few votes per item, it starts again from the majority vote.

        Sweeps that went on from round to round could settle in a wrong mode, and the
        questions chosen under that mode would never correct it.
        """
        problem = self._problem_of(votes)
        adjustments = self.adjustments.with_labelers(problem.n_labelers)
        fitted = adjustments.apply(problem).fitted
        if _is_sparse(problem):
            counts = first_sweep(fitted).counts
            factors = None
            sweeps = _CAUTIOUS_SWEEPS
        else:
            start = self.apparent
            if problem.n_items > len(start):
                start = np.vstack([start, first_sweep(fitted).probabilities[len(start) :]])
            counts = expected_counts(fitted, start)
            factors = self.factors
        spec = self.spec
        found = iterate(spec, fitted, counts, factors, sweeps=sweeps, at_mean=spec.ends_at_mean)
        known = np.arange(problem.n_labelers)
        known[self.problem.n_labelers :] = -1
        recalibration = self.recalibration.for_labelers(problem, known)
        return State(
            self.spec,
            problem,
            found.factors,
            found.probabilities,
            self.encoder,
            adjustments,
            recalibration,
        )


def _size_band(votes: int) -> int:
    return math.floor(math.log(votes + 1, _GROWTH))


def _is_sparse(problem: Problem) -> bool:
    weight = sum(
        kind.yes_no_equivalent * int(problem.is_kind(kind).sum()) for kind in problem.kinds
    )
    return weight <= _SPARSE_VOTES_PER_ITEM * problem.n_items
