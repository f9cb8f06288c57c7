"""How known labels update the recalibration."""

from dataclasses import replace

import numpy as np

from crowdstan._labels.recalibration.annotation_fit import AnnotationFit
from crowdstan._labels.recalibration.calibration import Calibration, vote_coverage
from crowdstan._labels.recalibration.gold_rows import GoldRows
from crowdstan._labels.recalibration.regression import regress
from crowdstan._labels.recalibration.terms import Evidence
from crowdstan._support.budgets import ENOUGH_ITEMS
from crowdstan._support.softmax import log_softmax
from crowdstan._support.types import Array

_SWEEPS = 20


def after_gold(
    before: Calibration, annotation: AnnotationFit, evidence: Evidence
) -> tuple[Calibration, Array]:
    """With each gold item's probabilities out of fold."""
    counted = annotation.adjusted.counted
    rows = GoldRows.of(before, annotation, evidence)
    after, out_of_fold = regress(before, rows, counted)
    if rows.selected_share > 0:
        # Only an audit can teach the classes' shares, so other gold leaves them as they were.
        items = counted.some_items(counted.n_items // ENOUGH_ITEMS)
        covered = vote_coverage(counted, rows.usual_votes)[:, None]
        earlier, later = (each.scores(counted, evidence)[items] for each in (before, after))
        intercepts = rows.selected_share * _matching_intercepts(earlier, later, covered[items])
        out_of_fold += covered[annotation.problem.gold_items] * intercepts
        # An item's shares sum to 1, so their effects can hold an intercept.
        assert after.effects
        by_share = after.effects.by_share + intercepts
        after = replace(after, effects=after.effects._replace(by_share=by_share))
    return after, np.exp(log_softmax(out_of_fold))


def _matching_intercepts(before: Array, after: Array, covered: Array) -> Array:
    """Those that give the later scores the earlier mean probabilities, by iterative scaling."""
    shares = np.exp(log_softmax(before)).mean(axis=0)
    intercepts = np.zeros(len(shares))
    for _ in range(_SWEEPS):
        found = np.exp(log_softmax(after + covered * intercepts)).mean(axis=0)
        intercepts += np.log(shares / found)
    return intercepts
