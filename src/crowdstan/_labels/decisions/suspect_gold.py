"""Gold labels that the votes contradict.

Each gold label is taken to be wrong with one unknown chance, and then to name any other class.
The votes' view of each item is the recalibration's before any gold, since wrong gold teaches it
to doubt the votes. Its coefficients are drawn from their prior, so a crowd that shares mistakes
needs no wrong gold to explain them. Half the pool's weight on the model goes to Bayes' rule.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._auditing.audited import per_fit
from crowdstan._auditing.label_table import gold_labels
from crowdstan._labels.checks.check import Check, Criterion
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.recalibration.prior import prior_mean
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import listing
from crowdstan._support.softmax import log_softmax, normalise
from crowdstan._support.types import Array

_RATES = np.linspace(0, 0.5, 51)  # Of wrong gold. Their prior is exponential,
_USUAL_RATE = 0.05  # with this mean.
_HARMFUL_RATE = 0.025  # It uses up half of the errors that a precision of 95% allows.
_SURE = 0.8  # The chance of a harmful rate at which the check fails.
_DRAWS = 200

_SUSPECT_GOLD = Criterion(
    "suspect_gold",
    "The expected share of the gold labels that are wrong",
    f"It is over {_HARMFUL_RATE} with a probability of {_SURE}. Ratings never fail.",
)


class Suspects(NamedTuple):
    table: pd.DataFrame
    rate: float = 0.0  # The share of the gold that is expected to be wrong.
    found: bool = False  # Whether that is surely enough to do harm.

    @property
    def likely(self) -> pd.DataFrame:
        """The rows that are worth a second look."""
        rows = round(self.rate * len(self.table)) if self.found else 0
        return self.table.iloc[: max(rows, int((self.table["chance_wrong"] > 0.5).sum()))]


@per_fit
def suspects(state: FitState) -> Suspects:
    problem = state.problem
    voted = problem.votes_per_item[problem.gold_items] > 0
    items = problem.gold_items[voted]
    own = np.arange(len(items)), problem.gold[items]
    if not len(items):
        return Suspects(_table(problem, items, items, np.zeros(0)))
    calibration = state.calibration.without_gold()
    terms = calibration.terms(calibration.evidence(state.adjusted.only(items), state.means))
    # Gold outside the audit may have been chosen for looking wrong.
    drawn = 1.0 * np.isin(items, problem.design.audit)
    drawn = drawn if drawn.any() else 1 - drawn

    # For each draw: its log evidence, then the chances of a harmful rate and of each wrong label.
    evidence = np.zeros(_DRAWS)
    harmful = np.zeros(_DRAWS)
    chances = np.zeros((_DRAWS, len(items)))
    candidates = calibration.draws((_DRAWS,), seed=0)
    candidates[: round(calibration.pool_weight * _DRAWS / 2)] = prior_mean(1)
    for draw, coefficients in enumerate(candidates):
        seen = np.exp(log_softmax(np.tensordot(coefficients, terms, 1))[own])
        wrong = np.outer(_RATES, 1 - seen) / (problem.n_classes - 1)
        likelihood = wrong + np.outer(1 - _RATES, seen) + 1e-300
        rates = np.log(likelihood) @ drawn - _RATES / _USUAL_RATE
        evidence[draw] = normalise(rates, axis=0)
        harmful[draw] = rates[_RATES > _HARMFUL_RATE].sum()
        chances[draw] = rates @ (wrong / likelihood)
    normalise(evidence, axis=0)

    scores = np.tensordot(calibration.coefficients, terms, 1)
    scores[own] = -np.inf
    table = _table(problem, items, scores.argmax(axis=1), evidence @ chances)
    # On a scale, a careful person and the raters often differ by a grade with nobody at fault.
    found = problem.scale.positions is None and evidence @ harmful > _SURE
    return Suspects(table, float(table["chance_wrong"].sum() / max(len(items), 1)), bool(found))


def _table(problem: Problem, items: Array, suggested: Array, chances: Array) -> pd.DataFrame:
    columns = {
        "label": gold_labels(problem, items),
        "suggested": problem.votes.classes[suggested],
        "chance_wrong": chances,
    }
    table = pd.DataFrame(columns, problem.votes.items[items].rename("item"))
    return table.sort_values("chance_wrong", ascending=False, kind="stable")


def check_suspects(state: FitState) -> Check:
    found = suspects(state)
    return _SUSPECT_GOLD.result(
        found.rate,
        found.found,
        f"The votes contradict about {found.rate:.0%} of the gold labels, such as those of "
        f"{listing(found.table.index[:3])}. Recheck the first rows of fit.suspect_gold. Where the "
        "gold stands, it was chosen for that, or the labelers share a mistake. The fit takes all "
        "gold to be right.",
    )
