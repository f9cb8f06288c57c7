"""The items that more votes won't settle."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._fit import Fit
from crowdstan._planning import questions as coded
from crowdstan._planning.batch import scored, shortlists
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.state import State
from crowdstan._results.state import FitState, state_of
from crowdstan._types import Array

_STILL_POSSIBLE = 0.01  # More votes seldom revive a class that is less likely than this.


def beyond_the_crowd(
    fit: Fit,
    state: State,
    ledger: Ledger,
    allowed: coded.Candidates,
    confidence: float,
    least_gain: float,
) -> pd.DataFrame:
    labels = fit.labels
    doubtful = np.flatnonzero(labels["confidence"] < confidence)
    table = state.gain_table(list(ledger.costs), ledger.pending[:0])
    allowed = replace(allowed, items=doubtful, closed=(state.answered, ledger.skipped))
    cost = ledger.cost(allowed.questions)
    best = np.zeros(state.problem.n_items)
    for items in shortlists(table, allowed, allowed.labelers, 1):
        codes, gains = scored(table, allowed, items, allowed.labelers)
        np.maximum.at(best, coded.unpack(codes[:, 0])[0], (gains / cost).max(axis=1))
    # The most that any apparent class which the item may still have would allow.
    ceiling = np.where(state.apparent > _STILL_POSSIBLE, _ceilings(state_of(fit)), 0).max(axis=1)
    stuck = (best < least_gain) | (ceiling < confidence)
    return labels.take(doubtful[stuck[doubtful]]).sort_values("confidence", kind="stable")


def _ceilings(fit: FitState) -> Array:
    """Per apparent class, the confidence that more votes could bring."""
    if fit.truth is None:
        joint = fit.posterior.joint()
        return np.asarray((joint / joint.sum(axis=0)).max(axis=0))
    if fit.truth.correction is None:
        return np.ones(fit.problem.n_classes)
    # Gold has set it, and the items that the crowd is sure of show where.
    settled = (fit.apparent > 1 - _STILL_POSSIBLE) & (fit.problem.gold < 0)[:, None]
    reached = (settled * fit.probabilities.max(axis=1, keepdims=True)).max(axis=0)
    return np.where(settled.any(axis=0), reached, 1)
