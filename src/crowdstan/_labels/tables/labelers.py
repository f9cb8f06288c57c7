"""How good each labeler is.

Each rate and its interval are the posterior's, unless known labels correct them.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crowdstan._auditing.audit import AUDIT_TO_CHECK
from crowdstan._auditing.audited import per_fit
from crowdstan._auditing.label_table import INTERVAL
from crowdstan._labels.annotation.posterior import Moments
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.recalibration.mean_rating import MeanRating
from crowdstan._labels.tables.labeler_rates import KnownVotes
from crowdstan._labels.tables.posterior_rates import (
    MEAN_FIELD_INFLATION,
    PosteriorRates,
    Rate,
    Weights,
)
from crowdstan._labels.tables.scorers import scorer_columns
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.problem import Problem
from crowdstan._support.budgets import SOME_DRAWS
from crowdstan._support.types import Array

# Informedness runs from 0, for answers that ignore the item, to 1. These mark the lowest part.
_USELESS = 0.15
_BARELY_USEFUL = 0.3
_VOTES_TO_JUDGE = 10  # With fewer, the prior would decide the flag.
_SHARED_SD = 1.0  # The further sd of a rate's log-odds, where the model fits worst.


@per_fit
def labelers_table(state: FitState) -> pd.DataFrame:
    problem = state.problem
    size = state.problem.n_classes
    prevalence = _prevalence(state)
    rates = PosteriorRates(state)

    def right(kind: VoteKind) -> Array:
        return np.asarray(kind.hits(size) / len(kind.questions(size)))

    apparent = rates.apparent(lambda kind: right(kind) * prevalence)
    found = rates.rate(right, np.ones(size))
    if (rule_class := state.adjustments.rule_classes >= 0).any():
        apparent = Moments(*np.where(rule_class, _of_rules(state), apparent))
        found = Rate(apparent)
    known = KnownVotes.of(state, problem)
    correct = _table(problem, lambda kind: kind.hits(size))
    found, audited = _corrected(state, found, known, correct, np.ones_like(correct))
    accuracy = found.moments

    naming = rates.naming()
    measure = problem.scale.informedness(prevalence, naming)
    informed = rates.apparent(lambda kind: kind.naming_weights(measure.weights))
    # A labeler whom gold shows to be better than the crowd thinks isn't flagged for it.
    credit = np.maximum(accuracy.mean - apparent.mean, 0) * size / (size - 1)
    typical = informed.mean / measure.unit + credit
    best_case = typical + ndtri(INTERVAL[1]) * np.sqrt(informed.variance) / measure.unit
    votes = np.bincount(problem.votes.codes.labeler, minlength=problem.n_labelers)
    contrary = (best_case < 0) & (typical < _BARELY_USEFUL * measure.least)
    item, labeler = problem.votes.codes[:2]
    compared = np.bincount(labeler, problem.labelers_per_item[item] > 1, problem.n_labelers)
    uninformative = (
        (compared >= _VOTES_TO_JUDGE) & (typical < _USELESS) & (best_case < _BARELY_USEFUL)
    )

    recall = np.einsum("jkk->jk", naming)
    gold = problem.gold_counts.answers
    gold_votes = sum(np.einsum("ajqk->j", counts) for counts in gold.values())
    hits = sum(np.einsum("ajqk,aqk->j", n, kind.hits(size)) for kind, n in gold.items())
    low, high = found.interval
    shown = getattr(state.spec.labelers, "columns", ())
    draws = state.posterior.some_draws(SOME_DRAWS) if shown else {}
    traits = {name: draws[name].mean(axis=(0, 1)) for name in shown if name in draws}
    table = pd.DataFrame(
        {
            "votes": votes,
            "accuracy": accuracy.mean,
            "accuracy_low": low,
            "accuracy_high": high,
            "weakest_class": problem.votes.classes[np.argmin(recall, axis=1)],
            "flag": np.select([contrary, uninformative], ["contrary", "uninformative"], ""),
            "apparent_accuracy": apparent.mean,
            "gold_votes": np.rint(gold_votes).astype(int),
            "gold_accuracy": hits / np.where(gold_votes, gold_votes, np.nan),
            "checked": state.audit.checks & (audited > AUDIT_TO_CHECK - 1e-6),
            **_leniency(state),
            **traits,
            **scorer_columns(state),
        },
        index=problem.votes.labelers.rename("labeler"),
    )
    table.attrs["view"] = _view(known)
    return table


def by_class_table(state: FitState) -> pd.DataFrame:
    size = state.problem.n_classes
    rates = PosteriorRates(state)
    known = KnownVotes.of(state, state.fitted)
    columns: dict[str, Array] = {}
    sizes = []
    for name in ("sensitivity", "specificity"):
        found = []
        for own in np.eye(size):
            among = own if name == "sensitivity" else 1 - own
            naming = partial(_naming, among=among, named=own)
            tables = (_table(state.fitted, by) for by in (naming, partial(_asked, naming=naming)))
            rate, trials = _corrected(state, rates.rate(naming, among), known, *tables)
            sizes.append(trials)
            found.append(rate if name == "sensitivity" else rate.complement())
        low, high = np.stack([rate.interval for rate in found], axis=-1).reshape(2, -1)
        mean = np.stack([rate.moments.mean for rate in found], axis=-1).ravel()
        columns |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    votes = state.problem.votes
    index = pd.MultiIndex.from_product([votes.labelers, votes.classes], names=["labeler", "class"])
    rule_class = state.adjustments.rule_classes[
        :, None
    ]  # Such a labeler says nothing of other classes.
    table = pd.DataFrame(columns, index)
    table["taken_for"] = votes.classes.astype(object)[_taken_for(state, rates).ravel()]
    table.loc[((rule_class >= 0) & (rule_class != np.arange(size))).ravel()] = np.nan
    fewest = np.reshape(sizes, (2, size, -1)).min(axis=0).T.ravel()
    table["checked"] = fewest > AUDIT_TO_CHECK - 1e-6
    table.attrs["view"] = _view(known)
    return table


def _naming(kind: VoteKind, among: Array, named: Array) -> Array:
    return kind.naming_weights(np.outer(among, named))


def _asked(kind: VoteKind, naming: Weights) -> Array:
    return np.asarray(naming(kind).sum(axis=0, keepdims=True))


def _corrected(
    state: FitState, rate: Rate, known: KnownVotes | None, hit: Array, trial: Array
) -> tuple[Rate, Array]:
    """With each labeler's effective number of trials among the known labels."""
    trials = np.zeros(state.problem.n_labelers)
    if known:
        moments, trials = known.rate(rate.moments, hit, trial)
        rate = Rate(moments)
    if not state.recalibration.recalibrates:
        return rate, trials
    # Mistakes that labelers share move every rate, until known labels have measured them.
    mean, variance = rate.moments
    unmeasured = AUDIT_TO_CHECK / (AUDIT_TO_CHECK + (known.size if known else 0))
    log_odds = _SHARED_SD * (1 - state.calibration.goodness_of_fit) * unmeasured
    return Rate(Moments(mean, variance + (log_odds * mean * (1 - mean)) ** 2)), trials


def _view(known: KnownVotes | None) -> str:
    if known:
        return f"The rates are corrected by {'the audit' if known.random else 'the gold by class'}."
    return "The rates are the posterior's."


def _taken_for(state: FitState, rates: PosteriorRates) -> Array:
    """Per labeler and true class, the other class that is named most often."""
    naming = state.posterior.joint() @ rates.naming()
    return np.asarray(np.where(np.eye(state.problem.n_classes), -1, naming).argmax(axis=2))


def _leniency(state: FitState) -> dict[str, Array]:
    """On a scale, how far each labeler rates above the median labeler."""
    problem = state.problem
    if problem.scale.positions is None:
        return {}
    offset = MeanRating.of(problem, problem.scale.positions).offset[:-1]
    return {"leniency": offset - np.median(offset)}


def _of_rules(state: FitState) -> Moments:
    """A rule that abstains is judged by the votes that it cast, and not by its silence."""
    item, labeler, _, answer = state.problem.votes.codes
    count = state.problem.n_labelers
    votes = np.bincount(labeler, minlength=count) + 1
    mean = (np.bincount(labeler, state.apparent[item, answer], count) + 0.5) / votes
    return Moments(mean, MEAN_FIELD_INFLATION * mean * (1 - mean) / votes)


def _table(problem: Problem, weights: Weights) -> Array:
    cells = {k: np.broadcast_to(weights(k)[:, None], problem.shape(k)) for k in problem.kinds}
    return as_table(cells)


def _prevalence(state: FitState) -> Array:
    return np.asarray(state.posterior.joint().sum(axis=0))
