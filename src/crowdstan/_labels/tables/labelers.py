"""How good each labeler is.

Each rate and its interval are the posterior's, unless an audit or gold by class corrects them.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crowdstan._auditing.audit import AUDIT_TO_CHECK
from crowdstan._auditing.audited import per_fit
from crowdstan._auditing.label_table import INTERVAL
from crowdstan._labels.annotation.posterior import MeanFieldPosterior, Moments
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.recalibration.mean_rating import MeanRating
from crowdstan._labels.tables.intervals import beta_interval
from crowdstan._labels.tables.labeler_rates import KnownVotes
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
_MEAN_FIELD_INFLATION = 2.0  # Of CAVI's variances. It restores their coverage in simulation.

Weights = Callable[[VoteKind], Array]  # On (answer, question, class).


@per_fit
def labelers_table(state: FitState) -> pd.DataFrame:
    problem = state.problem
    size = state.problem.n_classes
    prevalence = _prevalence(state)
    rates = _PosteriorRates(state)

    def right(kind: VoteKind) -> Array:
        return np.asarray(kind.hits(size) * prevalence / len(kind.questions(size)))

    apparent = rates.apparent(right)
    if (rule_class := state.adjustments.rule_classes >= 0).any():
        apparent = Moments(*np.where(rule_class, _of_rules(state), apparent))
    accuracy = apparent
    audited = np.zeros(problem.n_labelers)
    if known := KnownVotes.of(state, problem):
        correct = _table(problem, lambda kind: kind.hits(size))
        accuracy, audited = known.rate(apparent, correct, np.ones_like(correct))
    accuracy = _with_shared_error(state, accuracy, known)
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
    low, high = beta_interval(accuracy)
    shown = getattr(state.spec.labelers, "columns", ())
    draws = state.posterior.some_draws(SOME_DRAWS) if shown else {}
    traits = {name: draws[name].mean(axis=(0, 1)) for name in shown if name in draws}
    return pd.DataFrame(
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


def by_class_table(state: FitState) -> pd.DataFrame:
    size = state.problem.n_classes
    prevalence = _prevalence(state)
    rates = _PosteriorRates(state)
    known = KnownVotes.of(state, state.fitted)
    columns: dict[str, Array] = {}
    sizes = []
    for name in ("sensitivity", "specificity"):
        found = []
        for own in np.eye(size):
            among = own if name == "sensitivity" else 1 - own
            shares = among * prevalence / (among @ prevalence)

            def naming(kind: VoteKind, rows: Array = shares, own: Array = own) -> Array:
                return kind.naming_weights(np.outer(rows, own))

            def asked(kind: VoteKind, rows: Array = among) -> Array:
                return np.asarray(naming(kind, rows).sum(axis=0, keepdims=True))

            rate = rates.apparent(naming)
            trials = np.zeros(state.problem.n_labelers)
            if known:
                tables = (_table(state.fitted, by) for by in (partial(naming, rows=among), asked))
                rate, trials = known.rate(rate, *tables)
            rate = _with_shared_error(state, rate, known)
            sizes.append(trials)
            found.append(rate if name == "sensitivity" else Moments(1 - rate.mean, rate.variance))
        moments = Moments(*np.stack(found, axis=-1).reshape(2, -1))
        low, high = beta_interval(moments)
        columns |= {name: moments.mean, f"{name}_low": low, f"{name}_high": high}
    votes = state.problem.votes
    index = pd.MultiIndex.from_product([votes.labelers, votes.classes], names=["labeler", "class"])
    rule_class = state.adjustments.rule_classes[
        :, None
    ]  # Such a labeler says nothing of other classes.
    table = pd.DataFrame(columns, index)
    table["taken_for"] = votes.classes.astype(object)[_taken_for(state, rates).ravel()]
    table.loc[((rule_class >= 0) & (rule_class != np.arange(size))).ravel()] = np.nan
    fewest = np.reshape(sizes, (2, size, -1)).min(axis=0).T.ravel()
    return table.assign(checked=fewest > AUDIT_TO_CHECK - 1e-6)


def _with_shared_error(state: FitState, rate: Moments, known: KnownVotes | None) -> Moments:
    """Mistakes that labelers share move every rate, until known labels have measured them."""
    if not state.recalibration.recalibrates:
        return rate
    unmeasured = AUDIT_TO_CHECK / (AUDIT_TO_CHECK + (known.size if known else 0))
    log_odds = _SHARED_SD * (1 - state.calibration.goodness_of_fit) * unmeasured
    return Moments(rate.mean, rate.variance + (log_odds * rate.mean * (1 - rate.mean)) ** 2)


def _taken_for(state: FitState, rates: "_PosteriorRates") -> Array:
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


class _PosteriorRates:
    """Estimates a rate of each labeler that is a weighted sum of their answer probabilities."""

    def __init__(self, state: FitState) -> None:
        self.state = state
        fitted = state.fitted
        labeler = fitted.votes.codes.labeler
        count = fitted.n_labelers
        votes = {k: np.bincount(labeler[fitted.is_kind(k)], minlength=count) for k in fitted.kinds}
        total = sum(votes.values())
        self.kind_shares = {
            k: np.where(total, n / np.maximum(total, 1), 1 / len(votes)) for k, n in votes.items()
        }

    def naming(self) -> Array:
        """(labeler, apparent class, class): the chance that the labeler names the latter."""
        means = self.state.means
        parts = [share[:, None, None] * k.naming(means[k]) for k, share in self.kind_shares.items()]
        return np.asarray(sum(parts))

    def apparent(self, weights: Weights) -> Moments:
        """The kinds' errors are added as sds, since skill ties them together."""
        total = np.zeros((2, self.state.problem.n_labelers))
        for kind, share in self.kind_shares.items():
            mean, variance = self.state.posterior.weighted_sum(kind, weights(kind))
            total += share * np.stack([mean, np.sqrt(variance)])
        widened = self.state.recalibration.recalibrates and isinstance(
            self.state.posterior, MeanFieldPosterior
        )
        return Moments(total[0], total[1] ** 2 * (_MEAN_FIELD_INFLATION if widened else 1))


def _of_rules(state: FitState) -> Moments:
    """A rule that abstains is judged by the votes that it cast, and not by its silence."""
    item, labeler, _, answer = state.problem.votes.codes
    count = state.problem.n_labelers
    votes = np.bincount(labeler, minlength=count) + 1
    mean = (np.bincount(labeler, state.apparent[item, answer], count) + 0.5) / votes
    return Moments(mean, _MEAN_FIELD_INFLATION * mean * (1 - mean) / votes)


def _table(problem: Problem, weights: Weights) -> Array:
    cells = {k: np.broadcast_to(weights(k)[:, None], problem.shape(k)) for k in problem.kinds}
    return as_table(cells)


def _prevalence(state: FitState) -> Array:
    return np.asarray(state.posterior.joint().sum(axis=0))
