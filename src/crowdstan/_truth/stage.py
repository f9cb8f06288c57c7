"""The second stage, which turns the crowd stage's evidence into the chance of each true class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from crowdstan._core.problem import Problem
from crowdstan._core.questions import KINDS, Cells, for_labelers
from crowdstan._truth.default import Default
from crowdstan._truth.held_out import FOLDS
from crowdstan._truth.regression import Correction, regress
from crowdstan._truth.remedies import CrowdStage, Remedies
from crowdstan._types import Array


@dataclass(frozen=True)
class TruthStage:
    remedies: Remedies
    default: Default
    correction: Correction | None
    # For each gold item, had it not been gold: its apparent class, and its true class.
    gold_apparent: Array
    gold_probabilities: Array
    plain: Cells  # The plain fit's Dirichlet counts, where the fit is anchored.

    @staticmethod
    def learn(crowd: CrowdStage) -> "TruthStage":
        problem, anchored = crowd.thinned, crowd.remedies.anchored
        default, correction = (
            Default.of(problem, crowd.result.factors.items, anchored=anchored),
            None,
        )
        apparent = crowd.gold_held_out()
        gold = problem.only(problem.gold_items)
        probabilities = default.apply(gold, apparent).probabilities
        if len(voted := np.flatnonzero(gold.votes_per_item)) >= FOLDS:
            by_class = crowd.spec.items.by_class() == crowd.spec.items
            gold = gold.only(voted)
            evidence = default.apply(gold, apparent[voted])
            correction, probabilities[voted] = regress(gold, evidence, by_class=by_class)
        labelers = crowd.plain.factors.labelers
        plain = {kind: labelers.concentration(kind) for kind in crowd.fitted.kinds if anchored}
        return TruthStage(crowd.remedies, default, correction, apparent, probabilities, plain)

    def apply(self, thinned: Problem, apparent: Array, labelers: Array | None = None) -> Array:
        """``labelers`` holds the fitted position of each of the problem's, or -1."""
        evidence = self.default.apply(thinned, apparent)
        if self.correction is None:
            return evidence.probabilities
        correction = self.correction
        if labelers is not None:
            size, known = thinned.n_classes, correction.by_answer
            effects = {
                kind: for_labelers(known.get(kind), np.zeros(kind.shape(1, size)), labelers)
                for kind in thinned.kinds
            }
            correction = replace(correction, by_answer=effects)
        return correction.apply(thinned, evidence)

    def saved(self) -> dict[str, Array]:
        arrays = {
            "gold_apparent": self.gold_apparent,
            "gold_probabilities": self.gold_probabilities,
        }
        arrays |= {f"{kind.variable}_plain": cells for kind, cells in self.plain.items()}
        arrays |= self.correction.saved() if self.correction else {}
        return arrays | self.remedies.saved() | self.default.saved()

    @staticmethod
    def restore(problem: Problem, arrays: Mapping[str, Array]) -> "TruthStage":
        return TruthStage(
            Remedies.restore(arrays),
            Default.restore(arrays),
            Correction.restore(problem, arrays) if "truth_slopes" in arrays else None,
            arrays["gold_apparent"],
            arrays["gold_probabilities"],
            {k: arrays[name] for k in KINDS if (name := f"{k.variable}_plain") in arrays},
        )
