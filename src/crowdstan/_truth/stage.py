"""The second stage, which turns the crowd stage's evidence into the chance of each true class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from crowdstan._checks.departure import judging_weights
from crowdstan._checks.gold_draw import gold_draw
from crowdstan._core.problem import Problem
from crowdstan._truth.held_out import FOLDS
from crowdstan._truth.regression import Correction, regress
from crowdstan._truth.remedies import Remedies
from crowdstan._truth.wariness import Wariness
from crowdstan._types import Array

_PREFIXES = ("", "whole_")  # Of the corrections' arrays in a file.


@dataclass(frozen=True)
class TruthStage:
    remedies: Remedies
    wariness: Wariness
    corrections: tuple[Correction, ...]  # Each takes over from the last as an item's votes grow.
    # For each gold item, had it not been gold: its apparent class, and its true class.
    gold_apparent: Array
    gold_probabilities: Array
    gold_like_others: Array  # The latter, had it no more votes than the other items have.

    @staticmethod
    def learn(
        remedies: Remedies, wariness: Wariness, problem: Problem, apparent: Array, *, by_class: bool
    ) -> "TruthStage":
        """``apparent`` is what the crowd stage would make of each gold item, were it not gold."""
        gold = problem.only(problem.gold_items)
        wariness = wariness.with_gold(gold, apparent, judging_weights(problem))
        corrections, found = _corrected(wariness, problem, gold, apparent, by_class)
        return TruthStage(remedies, wariness, corrections, apparent, found, found)

    def with_thinned(
        self, problem: Problem, gold: Problem, apparent: Array, *, by_class: bool
    ) -> "TruthStage":
        """Learn again from ``gold``, the problem's gold items with as few votes as the others."""
        corrections, found = _corrected(self.wariness, problem, gold, apparent, by_class)
        whole = [each.beyond(gold.votes_per_item.mean()) for each in self.corrections]
        return replace(self, corrections=(*corrections, *whole), gold_like_others=found)

    def apply(self, counted: Problem, apparent: Array, labelers: Array | None = None) -> Array:
        """``labelers`` holds the fitted position of each of the problem's, or -1."""
        wariness = self.wariness if labelers is None else self.wariness.for_labelers(labelers)
        evidence = wariness.apply(counted, apparent)
        probabilities = evidence.probabilities
        for each in self.corrections:
            correction = each if labelers is None else each.for_labelers(counted, labelers)
            probabilities = correction.apply(counted, evidence, probabilities)
        return probabilities

    def saved(self) -> dict[str, Array]:
        arrays = {
            "gold_apparent": self.gold_apparent,
            "gold_probabilities": self.gold_probabilities,
            "gold_like_others": self.gold_like_others,
        }
        for correction, prefix in zip(self.corrections, _PREFIXES, strict=False):
            arrays |= correction.saved(prefix)
        return arrays | self.remedies.saved() | self.wariness.saved()

    @staticmethod
    def restore(problem: Problem, arrays: Mapping[str, Array]) -> "TruthStage":
        prefixes = [prefix for prefix in _PREFIXES if f"{prefix}truth_slopes" in arrays]
        return TruthStage(
            Remedies.restore(arrays),
            Wariness.restore(arrays),
            tuple(Correction.restore(problem, arrays, prefix) for prefix in prefixes),
            arrays["gold_apparent"],
            arrays["gold_probabilities"],
            arrays.get("gold_like_others", arrays["gold_probabilities"]),
        )


def _corrected(
    wariness: Wariness, problem: Problem, gold: Problem, apparent: Array, by_class: bool
) -> tuple[tuple[Correction, ...], Array]:
    """The regression on gold, if there is enough, and the gold's probabilities out of fold."""
    probabilities = wariness.apply(gold, apparent).probabilities
    voted = np.flatnonzero(gold.votes_per_item)
    if len(voted) < FOLDS:
        return (), probabilities
    gold = gold.only(voted)
    evidence = wariness.apply(gold, apparent[voted])
    influence = gold_draw(problem).influence[voted]
    correction, probabilities[voted] = regress(gold, evidence, influence, by_class=by_class)
    return (correction,), probabilities
