"""The gold items as the truth stage's regression takes them."""

from typing import NamedTuple

import numpy as np

from crowdstan._calibration.calibration import Calibration
from crowdstan._calibration.regression import GoldDesign, GoldView
from crowdstan._gold.held_out import HeldOut
from crowdstan._gold.thinning import excess_votes
from crowdstan._gold.weights import sampling_weights
from crowdstan._remedies.deciding import QuickFit
from crowdstan._types import Array


class GoldViews(NamedTuple):
    """What the crowd stage would make of each gold item, had it not been gold."""

    apparent: Array
    views: list[GoldView]  # With all their votes, and then with as few as the other items have.
    influence: Array
    by_class: bool

    @staticmethod
    def of(quick: QuickFit) -> "GoldViews":
        remedies = quick.remedies
        counted, fitted = quick.votes
        items = counted.gold_items
        held_out = HeldOut.of(quick.spec, fitted, quick.result)
        views = [GoldView(counted.only(items), held_out.log_likelihood(fitted.only(items)))]
        codes = counted.votes.codes
        excess = excess_votes(counted)
        # A rule's dropped vote would read as its "no".
        excess[excess] = remedies.one_sided[codes.labeler[excess]] < 0
        if excess.any():
            thinned = remedies.apply(counted.with_codes(codes.where(~excess)).only(items))
            views.append(GoldView(thinned.counted, held_out.log_likelihood(thinned.fitted)))
        influence = sampling_weights(counted).influence
        return GoldViews(held_out.apparent, views, influence, quick.spec.items.gold_by_class)

    @property
    def voted(self) -> Array:
        return np.flatnonzero(self.views[0].counted.votes_per_item)

    def design(self, calibration: Calibration) -> GoldDesign:
        views = [view.only(self.voted) for view in self.views]
        return GoldDesign.of(calibration, views, self.influence[self.voted], self.by_class)
