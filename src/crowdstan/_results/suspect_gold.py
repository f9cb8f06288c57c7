"""Gold labels that the votes contradict.

Each gold label is taken to be wrong with one unknown chance, and then to name any other class.
The votes' view of each item comes from a fit that wasn't given its label. It is discounted as it
would be without gold, since wrong gold teaches the truth stage to doubt the votes.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._checks.check import Check
from crowdstan._checks.shared_error import shared_error
from crowdstan._errors import listing
from crowdstan._results.state import FitState, per_fit
from crowdstan._softmax import normalise
from crowdstan._truth.wariness import wary_correlation
from crowdstan._types import Array

_RATES = np.linspace(0, 0.5, 51)  # Of wrong gold. Their prior is exponential,
_USUAL_RATE = 0.05  # with this mean.
_HARMFUL_RATE = 0.025  # It uses up half of the errors that a precision of 95% allows.
_SURE = 0.95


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
    seen = _votes_view(state, voted) if len(items) else np.zeros((0, problem.n_classes))

    wrong = np.outer(_RATES, 1 - seen[own]) / (problem.n_classes - 1)
    likelihood = wrong + np.outer(1 - _RATES, seen[own]) + 1e-300
    # Gold that stands for itself alone may have been chosen for looking wrong.
    weights = problem.gold_weights
    drawn = np.ones(len(items)) if weights is None else 1.0 * (weights[items] > 0)
    drawn = drawn if drawn.any() else 1 - drawn
    posterior = np.log(likelihood) @ drawn - _RATES / _USUAL_RATE
    normalise(posterior, axis=0)

    seen[own] = -1
    classes = problem.votes.classes
    table = pd.DataFrame(
        {
            "label": classes[problem.gold[items]],
            "suggested": classes[seen.argmax(axis=1)],
            "chance_wrong": posterior @ (wrong / likelihood),
        },
        problem.votes.items[items].rename("item"),
    ).sort_values("chance_wrong", ascending=False, kind="stable")
    # On a scale, a careful person and the raters often differ by a grade with nobody at fault.
    found = problem.scale.positions is None and posterior[_RATES > _HARMFUL_RATE].sum() > _SURE
    return Suspects(table, float(table["chance_wrong"].sum() / max(len(items), 1)), bool(found))


def check_suspects(state: FitState) -> Check:
    found = suspects(state)
    return Check.of(
        "suspect_gold",
        found.rate,
        found.found,
        f"The votes contradict about {found.rate:.0%} of the gold labels, such as those of "
        f"{listing(found.table.index[:3])}. Recheck the first rows of fit.suspect_gold. Where the "
        "gold stands, the labelers share a mistake. The fit takes all gold to be right.",
    )


def _votes_view(state: FitState, voted: Array) -> Array:
    items = state.problem.gold_items
    apparent = state.truth.gold_apparent if state.truth else state.ignoring_gold[items]
    # Held to its wrong gold, an item would seem to be a mistake that all labelers share.
    shared = shared_error(state.fitted, state.ignoring_gold, state.means)
    wariness = replace(state.wariness, correlation=wary_correlation(shared))
    gold = state.remedied.counted.only(items[voted])
    if state.truth is None:  # Its wariness knows no side information.
        gold = replace(gold, side=None)
    return np.asarray(np.exp(wariness.readings(gold, apparent[voted]).log_discounted))
