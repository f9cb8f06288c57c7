"""The second stage, which turns the crowd stage's evidence into the chance of each true class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdstan._checks.gold_draw import gold_draw
from crowdstan._checks.thinning import excess_votes
from crowdstan._core.ascent import Approximation
from crowdstan._core.parts import LabelSpec
from crowdstan._truth.calibration import Calibration
from crowdstan._truth.held_out import FOLDS, HeldOut
from crowdstan._truth.regression import GoldDesign, GoldView, regress
from crowdstan._truth.remedies import Remedied, Remedies
from crowdstan._types import Array


class HeldOutGold(NamedTuple):
    """What the crowd stage would make of each gold item, had it not been gold."""

    remedies: Remedies
    apparent: Array
    views: list[GoldView]  # With all their votes, and then with as few as the other items have.
    influence: Array
    by_class: bool

    @staticmethod
    def of(
        spec: LabelSpec, remedies: Remedies, votes: Remedied, result: Approximation
    ) -> "HeldOutGold":
        counted, read, fitted = votes
        items = counted.gold_items
        held_out = HeldOut.of(spec, fitted, result)
        views = [GoldView(counted.only(items), held_out.log_likelihood(read.only(items)))]
        codes = counted.votes.codes
        excess = excess_votes(counted)
        # A rule's dropped vote would read as its "no".
        excess[excess] = remedies.one_sided[codes.labeler[excess]] < 0
        if excess.any():
            thinned = remedies.apply(counted.with_codes(codes.where(~excess)).only(items))
            views.append(GoldView(thinned.counted, held_out.log_likelihood(thinned.read)))
        influence = gold_draw(counted).influence
        return HeldOutGold(remedies, held_out.apparent, views, influence, spec.items.gold_by_class)

    @property
    def voted(self) -> Array:
        return np.flatnonzero(self.views[0].counted.votes_per_item)

    def design(self, calibration: Calibration) -> GoldDesign:
        views = [view.only(self.voted) for view in self.views]
        return GoldDesign.of(calibration, views, self.influence[self.voted], self.by_class)


@dataclass(frozen=True)
class TruthStage:
    remedies: Remedies
    calibration: Calibration
    # For each gold item, had it not been gold: its apparent class, and its true class.
    gold_apparent: Array
    gold_probabilities: Array
    gold_like_others: Array  # The latter, had it no more votes than the other items have.

    @staticmethod
    def learn(calibration: Calibration, gold: HeldOutGold) -> "TruthStage":
        """``calibration`` is the one before gold."""
        found = np.stack([calibration.probabilities(*view) for view in gold.views])
        if len(gold.voted) >= FOLDS:
            calibration, found[:, gold.voted] = regress(calibration, gold.design(calibration))
        return TruthStage(gold.remedies, calibration, gold.apparent, found[0], found[-1])

    def saved(self) -> dict[str, Array]:
        arrays = {
            "gold_apparent": self.gold_apparent,
            "gold_probabilities": self.gold_probabilities,
            "gold_like_others": self.gold_like_others,
        }
        return arrays | self.remedies.saved() | self.calibration.saved()

    @staticmethod
    def restore(calibration: Calibration, arrays: Mapping[str, Array]) -> "TruthStage":
        return TruthStage(
            Remedies.restore(arrays),
            calibration,
            arrays["gold_apparent"],
            arrays["gold_probabilities"],
            arrays["gold_like_others"],
        )
