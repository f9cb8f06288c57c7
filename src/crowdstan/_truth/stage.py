"""The second stage, which turns the crowd stage's evidence into the chance of each true class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from crowdstan._checks.departure import judging_weights
from crowdstan._checks.gold_draw import gold_draw
from crowdstan._core.problem import Problem
from crowdstan._kinds.cells import for_labelers
from crowdstan._truth.held_out import FOLDS
from crowdstan._truth.regression import Correction, regress
from crowdstan._truth.remedies import Remedies
from crowdstan._truth.wariness import Wariness
from crowdstan._types import Array


@dataclass(frozen=True)
class TruthStage:
    remedies: Remedies
    wariness: Wariness
    correction: Correction | None
    # For each gold item, had it not been gold: its apparent class, and its true class.
    gold_apparent: Array
    gold_probabilities: Array
    gold_like_others: Array  # The latter, had it no more votes than the other items have.

    @staticmethod
    def learn(
        remedies: Remedies,
        wariness: Wariness,
        problem: Problem,
        gold: Problem,
        apparent: Array,
        *,
        by_class: bool,
    ) -> "TruthStage":
        """``gold`` holds the problem's gold items, with the votes to learn from.

        ``apparent`` is what the crowd stage would make of those, were the items not gold.
        """
        wariness = wariness.with_gold(gold, apparent, judging_weights(problem))
        probabilities = wariness.apply(gold, apparent).probabilities
        correction = None
        voted = np.flatnonzero(gold.votes_per_item)
        if len(voted) >= FOLDS:
            gold = gold.only(voted)
            evidence = wariness.apply(gold, apparent[voted])
            influence = gold_draw(problem).influence[voted]
            correction, probabilities[voted] = regress(gold, evidence, influence, by_class=by_class)
        return TruthStage(remedies, wariness, correction, apparent, probabilities, probabilities)

    def apply(self, counted: Problem, apparent: Array, labelers: Array | None = None) -> Array:
        """``labelers`` holds the fitted position of each of the problem's, or -1."""
        wariness = self.wariness if labelers is None else self.wariness.for_labelers(labelers)
        evidence = wariness.apply(counted, apparent)
        if self.correction is None:
            return evidence.probabilities
        correction = self.correction
        if labelers is not None:
            size = counted.n_classes
            known = correction.by_answer
            effects = {
                kind: for_labelers(known.get(kind), np.zeros(kind.shape(1, size)), labelers)
                for kind in counted.kinds
            }
            correction = replace(correction, by_answer=effects)
        return correction.apply(counted, evidence)

    def saved(self) -> dict[str, Array]:
        arrays = {
            "gold_apparent": self.gold_apparent,
            "gold_probabilities": self.gold_probabilities,
            "gold_like_others": self.gold_like_others,
        }
        arrays |= self.correction.saved() if self.correction else {}
        return arrays | self.remedies.saved() | self.wariness.saved()

    @staticmethod
    def restore(problem: Problem, arrays: Mapping[str, Array]) -> "TruthStage":
        return TruthStage(
            Remedies.restore(arrays),
            Wariness.restore(arrays),
            Correction.restore(problem, arrays) if "truth_slopes" in arrays else None,
            arrays["gold_apparent"],
            arrays["gold_probabilities"],
            arrays.get("gold_like_others", arrays["gold_probabilities"]),
        )
