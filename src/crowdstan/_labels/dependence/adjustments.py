"""What a robust fit changes about its votes, where the plain model would miscount them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._labels.dependence.repeats import without_repeats
from crowdstan._reading.anonymous import by_voter
from crowdstan._reading.kinds.codes import question_keys
from crowdstan._reading.kinds.full import silence_as_no
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array


class Adjusted(NamedTuple):
    """Two forms of one problem. Without any adjustment they are both that problem."""

    counted: Problem  # With weights on near-duplicates and repeats, for the recalibration.
    fitted: Problem  # A rule's silence is a "no" as well. Engines fit this.

    def only(self, items: Array) -> "Adjusted":
        counted = self.counted.only(items)
        return Adjusted(
            counted, counted if self.fitted is self.counted else self.fitted.only(items)
        )


@dataclass(frozen=True)
class Adjustments:
    near_duplicates: Array  # Per labeler, a group that counts as one labeler, or -1.
    rule_classes: Array  # Per labeler, the class that silence denies, or -1.
    repeats: Array  # Per labeler and then for a newcomer, the correlation of repeated answers.
    experts: bool = False  # The groups were found, but each member's votes are kept.

    @staticmethod
    def none(problem: Problem) -> "Adjustments":
        nobody = np.full(problem.n_labelers, -1)
        return Adjustments(nobody, nobody, np.zeros(problem.n_labelers + 1))

    def with_labelers(self, count: int) -> "Adjustments":
        """The same adjustments for so many labelers, of whom the last may be newcomers."""
        joined = (0, count - len(self.near_duplicates))
        return replace(
            self,
            near_duplicates=np.pad(self.near_duplicates, joined, constant_values=-1),
            rule_classes=np.pad(self.rule_classes, joined, constant_values=-1),
            repeats=np.pad(self.repeats, joined, mode="edge"),
        )

    def apply(self, problem: Problem, labelers: Array | None = None) -> Adjusted:
        """``labelers`` holds the fitted position of each of the problem's, or -1."""
        labelers = np.arange(problem.n_labelers) if labelers is None else labelers
        counted = self._weighted(problem, labelers)
        rule_class = np.append(self.rule_classes, -1)[labelers]
        if (rule_class < 0).all():
            return Adjusted(counted, counted)
        spoken = problem.with_codes(silence_as_no(problem.votes.codes, rule_class, problem.n_items))
        return Adjusted(counted, self._weighted(spoken, labelers))

    def _weighted(self, problem: Problem, labelers: Array) -> Problem:
        weights = problem.repeats.weights(problem.votes, self.repeats[labelers])
        group = np.append(self.near_duplicates, -1)[labelers]
        if not self.experts and (group >= 0).any():
            _, first, number = np.unique(group, return_index=True, return_inverse=True)
            sources = np.where(group < 0, np.arange(len(group)), first[number])
            weights /= members_answering(problem, sources)
            return replace(problem, weights=weights, sources=sources)
        return problem if (weights == 1).all() else replace(problem, weights=weights)

    def saved(self) -> dict[str, Array]:
        return {
            "copies": self.near_duplicates,
            "one_sided": self.rule_classes,
            "repeat_correlation": self.repeats,
            "findings": np.array([self.experts], dtype=float),
        }

    @staticmethod
    def restore(problem: Problem, arrays: Mapping[str, Array]) -> "Adjustments":
        if "copies" not in arrays:
            return Adjustments.none(problem)
        by_labeler = (arrays[name] for name in ("copies", "one_sided", "repeat_correlation"))
        near_duplicates, rule_classes, repeats = by_labeler
        return Adjustments(near_duplicates, rule_classes, repeats, bool(arrays["findings"][0]))


def members_answering(problem: Problem, sources: Array) -> Array:
    """For each vote, how many labelers of its source answered that question about its item."""
    item, labeler, question, _ = by_voter(problem.votes.codes, problem.votes.labelers)
    source = np.where(labeler < len(sources), sources.take(labeler, mode="clip"), labeler)
    asked = question_keys(source, question)
    case = pd.factorize(item * (asked.max(initial=0) + np.int64(1)) + asked)[0]
    return np.asarray(np.bincount(case, without_repeats(problem).vote_weights)[case])
