"""The decisions that a fit supports."""

from typing import Any

import pandas as pd

from crowdstan._decisions import audit, comparisons, prevalence, triage
from crowdstan._results.fit import LabelResult, check_label_fit
from crowdstan._types import Seed
from crowdstan._votes.item_tables import GroupsLike


class DecidingFit(LabelResult):
    """A :class:`Fit` but for its report, which is drawn from one."""

    def triage(self, precision: float = 0.95, confidence: float = 0.9) -> triage.Triage:
        """Split the items without gold into labels to accept and labels to review.

        Given random gold, the accepted labels reach the ``precision`` with probability
        ``confidence``, even where the model is wrong. Otherwise the split is the model's
        estimate, and is marked as unchecked.
        """
        gold = self._state.problem.gold
        return triage.triage(self.labels, gold, self._sample, precision, confidence)

    def audit(self, n: int, seed: Seed = None) -> pd.DataFrame:
        """``n`` random items to get gold for, with an empty ``label`` to fill in.

        The rows are in random order, so any first part of them is a random sample too. Pass
        the filled table or file back as gold, in a list with any earlier gold.
        """
        return audit.audit(self._state, n, seed)

    def prevalence(self, by: GroupsLike | None = None, level: float = 0.9) -> pd.DataFrame:
        """The ``share`` of the fit's items in each class, between ``low`` and ``high``.

        ``by`` gives each item's group, as a Series, a mapping or a table. Given random gold,
        the intervals hold even where the model is wrong. Otherwise they are the crowd's view,
        and a warning says so.
        """
        return prevalence.prevalence(self._state, self._sample, by, level)

    def compare_labelers(
        self, first: Any, second: Any, *, margin: float = 0.0
    ) -> comparisons.Comparison:
        """The chance that ``first`` is at least as accurate as ``second``, less ``margin``.

        Each is a labeler, or a list of labelers whose mean accuracy counts.
        """
        return comparisons.compare_labelers(self.votes, self.labelers, first, second, margin)

    def changes(self, earlier: LabelResult) -> pd.DataFrame:
        """The items whose label differs from an earlier fit's, with its surest ones first."""
        check_label_fit(earlier)
        return comparisons.changes(self.labels, earlier.labels)
