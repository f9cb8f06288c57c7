"""Gold labels that the votes contradict.

Each gold label is taken to be wrong with one unknown chance, and then to name any other class.
The votes' view of each item comes from a fit that wasn't given its label. It is the truth stage's
before any gold, since wrong gold teaches that stage to doubt the votes. Its coefficients vary as
between real crowds, so a crowd that is often fooled explains its own mistakes. As far as the crowd
stage is trusted, they may also be those of its plain posterior.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._calibration.calibration import Calibration
from crowdstan._calibration.stage import prior_calibration
from crowdstan._calibration.terms import TERMS
from crowdstan._checks.check import Check
from crowdstan._checks.shared_error import shared_error
from crowdstan._errors import listing
from crowdstan._results.state import FitState, per_fit
from crowdstan._softmax import log_softmax, normalise
from crowdstan._types import Array

_RATES = np.linspace(0, 0.5, 51)  # Of wrong gold. Their prior is exponential,
_USUAL_RATE = 0.05  # with this mean.
_HARMFUL_RATE = 0.025  # It uses up half of the errors that a precision of 95% allows.
_SURE = 0.8  # The chance of a harmful rate at which the check fails.
_DRAWS = 200
_PLAIN = 0, 1, 1, 1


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
    calibration, terms = _votes_view(state, items)
    # Gold that stands for itself alone may have been chosen for looking wrong.
    weights = problem.gold_weights
    drawn = np.ones(len(items)) if weights is None else 1.0 * (weights[items] > 0)
    drawn = drawn if drawn.any() else 1 - drawn

    # For each draw: its log evidence, then the chances of a harmful rate and of each wrong label.
    evidence = np.zeros(_DRAWS)
    harmful = np.zeros(_DRAWS)
    chances = np.zeros((_DRAWS, len(items)))
    candidates = calibration.draws((_DRAWS,), seed=0)
    candidates[: round(calibration.trust * _DRAWS / 2)] = _PLAIN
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
    classes = problem.votes.classes
    table = pd.DataFrame(
        {
            "label": classes[problem.gold[items]],
            "suggested": classes[scores.argmax(axis=1)],
            "chance_wrong": evidence @ chances,
        },
        problem.votes.items[items].rename("item"),
    ).sort_values("chance_wrong", ascending=False, kind="stable")
    # On a scale, a careful person and the raters often differ by a grade with nobody at fault.
    found = problem.scale.positions is None and evidence @ harmful > _SURE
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


def _votes_view(state: FitState, items: Array) -> tuple[Calibration, Array]:
    """The truth stage before gold, and its terms for these gold items."""
    if not len(items):
        return state.calibration, np.zeros((len(TERMS), 0, state.problem.n_classes))
    apparent = state.truth.gold_apparent(state)[np.searchsorted(state.problem.gold_items, items)]
    # Held to its wrong gold, an item would seem to be a mistake that all labelers share.
    shared = shared_error(state.fitted, state.ignoring_gold, state.means)
    signs = state.calibration.signs._replace(shared_error=shared)
    calibration = prior_calibration(state, state.calibration.reader.theta, signs)
    logs = np.log(np.maximum(apparent, 1e-300))
    evidence = calibration.evidence(state.remedied.counted.only(items), logs)
    evidence = evidence._replace(log_likelihood=evidence.log_likelihood - evidence.log_prior)
    return calibration, calibration.terms(evidence)
