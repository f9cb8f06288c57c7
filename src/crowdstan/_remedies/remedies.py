"""What a robust fit changes about its votes, where the plain model would miscount them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._kinds.full import silence_as_no
from crowdstan._types import Array
from crowdstan._votes.names import lots_by_name


class Remedied(NamedTuple):
    """Three forms of one problem. Without any remedy they are all that problem."""

    counted: Problem  # Copies take turns, and repeats are weighted. The truth stage reads this.
    read: Problem  # A rule's silence is a "no" as well. Items are classified from this.
    fitted: Problem  # A sample of the repeats stands in for their weights. Engines fit this.


@dataclass(frozen=True)
class Remedies:
    copies: Array  # Per labeler, a group that counts as one labeler, or -1.
    one_sided: Array  # Per labeler, the class that silence denies, or -1.
    repeats: Array  # Per labeler and then for a newcomer, the correlation of repeated answers.
    experts: bool = False  # The groups were found, but each member's votes are kept.
    gold_by_class: bool = False  # The gold seems picked by class, and doesn't inform prevalence.

    @staticmethod
    def none(problem: Problem) -> "Remedies":
        nobody = np.full(problem.n_labelers, -1)
        return Remedies(nobody, nobody, np.zeros(problem.n_labelers + 1))

    def spec(self, spec: LabelSpec) -> LabelSpec:
        return spec.by_class() if self.gold_by_class else spec

    def with_labelers(self, count: int) -> "Remedies":
        """The same remedies for so many labelers, of whom the last may be newcomers."""
        joined = (0, count - len(self.copies))
        return replace(
            self,
            copies=np.pad(self.copies, joined, constant_values=-1),
            one_sided=np.pad(self.one_sided, joined, constant_values=-1),
            repeats=np.pad(self.repeats, joined, mode="edge"),
        )

    def apply(self, problem: Problem, labelers: Array | None = None) -> Remedied:
        """``labelers`` holds the fitted position of each of the problem's, or -1."""
        labelers = np.arange(problem.n_labelers) if labelers is None else labelers
        thinned = self._in_turns(problem, labelers)
        spoken = self._with_silence(thinned, labelers)
        counted = self._weighted(thinned, labelers)
        read = counted if spoken is thinned else self._weighted(spoken, labelers)
        if read.weights is None:
            return Remedied(counted, read, read)
        kept = sampled_repeats(spoken, read.weights, labelers)
        return Remedied(counted, read, spoken.with_codes(spoken.votes.codes.where(kept)))

    def _in_turns(self, problem: Problem, labelers: Array) -> Problem:
        """One member of each group keeps its votes on an item, and the members take turns."""
        if self.experts or (self.copies < 0).all():
            return problem
        item = problem.votes.codes.item
        group = np.append(self.copies, -1)[labelers[problem.votes.codes.labeler]]
        votes = np.flatnonzero(group >= 0)
        turn = pd.Series(_lots(problem, votes, labelers))
        kept = group < 0
        kept[votes] = turn == turn.groupby([item[votes], group[votes]]).transform("min")
        return problem.with_codes(problem.votes.codes.where(kept))

    def _with_silence(self, problem: Problem, labelers: Array) -> Problem:
        """A one-sided labeler answers yes or no about every item."""
        sided = np.append(self.one_sided, -1)[labelers]
        if (sided < 0).all():
            return problem
        return problem.with_codes(silence_as_no(problem.votes.codes, sided, problem.n_items))

    def _weighted(self, problem: Problem, labelers: Array) -> Problem:
        if not self.repeats.any() or not len(problem.repeats.votes):
            return problem
        weights = problem.repeats.weights(problem.votes, self.repeats[labelers])
        return problem if (weights == 1).all() else replace(problem, weights=weights)

    def saved(self) -> dict[str, Array]:
        return {
            "copies": self.copies,
            "one_sided": self.one_sided,
            "repeat_correlation": self.repeats,
            "findings": np.array([self.experts, self.gold_by_class], dtype=float),
        }

    @staticmethod
    def restore(problem: Problem, arrays: Mapping[str, Array]) -> "Remedies":
        if "copies" not in arrays:
            return Remedies.none(problem)
        by_labeler = (arrays[name] for name in ("copies", "one_sided", "repeat_correlation"))
        copies, one_sided, repeats = by_labeler
        experts, gold_by_class = map(bool, arrays["findings"])
        return Remedies(copies, one_sided, repeats, experts, gold_by_class)


def sampled_repeats(problem: Problem, weights: Array, labelers: Array) -> Array:
    """Which votes are kept, where each has its weight as its chance."""
    starts = _lots(problem, problem.repeats.votes, labelers) / 2.0**64
    return problem.repeats.sample(weights, starts)


def one_answer_each(problem: Problem) -> Array:
    """Which votes are kept, where each labeler keeps one answer to each question."""
    weights = problem.repeats.weights(problem.votes, np.ones(problem.n_labelers))
    return sampled_repeats(problem, weights, np.arange(problem.n_labelers))


def _lots(problem: Problem, votes: Array, labelers: Array) -> Array:
    """A random number for these votes' item and labeler.

    It goes by the item's name, so that ``predict`` keeps the votes that the fit kept.
    """
    if not len(votes):
        return np.empty(0, dtype=np.uint64)
    item, labeler = problem.votes.codes.where(votes)[:2]
    names = lots_by_name(problem.votes.items)
    return pd.util.hash_array(names[item] + labelers[labeler].astype(np.uint64))
