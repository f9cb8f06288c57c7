"""The items that more votes won't settle."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._labels.fitting.state import FitState, state_of
from crowdstan._labels.models.fit import Fit
from crowdstan._planning import questions as coded
from crowdstan._planning.batch import scored, shortlists
from crowdstan._planning.ledger import ROUNDING, Ledger
from crowdstan._planning.state import State
from crowdstan._reading.kinds.codes import NO_QUESTION
from crowdstan._support.errors import InputError, check_count, check_positive
from crowdstan._support.types import Array

_STILL_POSSIBLE = 0.01  # More votes seldom revive a class that is less likely than this.


def beyond_the_crowd(
    fit: Fit,
    state: State,
    ledger: Ledger,
    allowed: coded.Candidates,
    confidence: float,
    least_gain: float,
    count: int | None,
) -> pd.DataFrame:
    """Those under the confidence; or so many, by the doubt that votes would leave."""
    labels = fit.labels
    sure = labels["confidence"].to_numpy()
    doubtful = np.flatnonzero(sure < confidence if count is None else state.problem.gold < 0)
    table = state.gain_table(list(ledger.costs), ledger.pending[:0])
    allowed = replace(allowed, items=doubtful, closed=(state.answered, ledger.skipped))
    left = ledger.remaining(state.problem.votes)
    best = np.zeros(state.problem.n_items)
    for items in shortlists(table, allowed, allowed.labelers, 1):
        codes, gains = scored(table, allowed, items, allowed.labelers)
        rates = np.where(ledger.cost(codes) <= left, ledger.rate(gains, codes), 0)
        np.maximum.at(best, coded.unpack(codes[:, 0])[0], rates.max(axis=1))
    # The most that any apparent class which the item may still have would allow.
    ceiling = np.where(state.apparent > _STILL_POSSIBLE, _ceilings(state_of(fit)), 0).max(axis=1)
    reachable = np.where(best < least_gain, sure, np.maximum(ceiling, sure))[doubtful]
    if count is None:
        chosen = doubtful[reachable < confidence]
    else:
        chosen = np.sort(doubtful[np.lexsort((sure[doubtful], reachable))[:count]])
    return labels.take(chosen).sort_values("confidence", kind="stable")


def affordable_reviews(ledger: Ledger, n: int | None, budget: float | None) -> int | None:
    if n is not None:
        check_count("n", n, 0)
    if budget is None:
        return n
    check_positive("budget", budget)
    if ledger.expert < 0:
        raise InputError("A budget needs the expert's price. Pass expert= and prices=, or give n.")
    price = float(ledger.cost(coded.pack(0, ledger.expert, NO_QUESTION)))
    return int(min(budget / max(price, ROUNDING * budget) + ROUNDING, math.inf if n is None else n))


def _ceilings(fit: FitState) -> Array:
    """Per apparent class, the confidence that more votes could bring."""
    if not fit.recalibration.recalibrates:
        joint = fit.posterior.joint()
        return np.asarray((joint / joint.sum(axis=0)).max(axis=0))
    if fit.calibration.effects is None:
        return np.ones(fit.problem.n_classes)
    # Gold has set it, and the items that the crowd is sure of show where.
    settled = (fit.apparent > 1 - _STILL_POSSIBLE) & (fit.problem.gold < 0)[:, None]
    reached = (settled * fit.probabilities.max(axis=1, keepdims=True)).max(axis=0)
    return np.where(settled.any(axis=0), reached, 1)
