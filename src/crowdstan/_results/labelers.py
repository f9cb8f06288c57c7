"""How good each labeler is, against the truth as far as that can be known.

The crowd stage judges a labeler by each item's apparent class. The truth stage expects some
more mistakes than that, and gold items show by how much both are off.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from crowdstan._calibration.mean_rating import MeanRating
from crowdstan._core.sweep import expected_counts
from crowdstan._gold.weights import effective_size
from crowdstan._inference.posterior import MeanFieldPosterior, Moments
from crowdstan._kinds.kind import VoteKind
from crowdstan._results.scorers import scorer_columns
from crowdstan._results.state import FitState, per_fit
from crowdstan._results.tables import beta_interval
from crowdstan._softmax import normalise
from crowdstan._types import Array

_TRAIT_DRAWS = 200
_Z = 1.645  # Of a 90% interval.
# Informedness runs from 0, for answers that ignore the item, to 1. These mark the lowest part.
_USELESS = 0.15
_BARELY_USEFUL = 0.3
_VOTES_TO_JUDGE = 10  # With fewer, the prior would decide the flag.
# How far labelers' true rates lie from their predicted ones, in common and each on their own.
# Gold chooses among these sds, with the smaller ones likelier at first.
_BIASES = np.array([0.002, 0.02, 0.05, 0.1, 0.2])
_BIAS_PRIOR = np.log([0.5, 0.25, 0.125, 0.0625, 0.0625])
_UNCHECKED_SD = 0.15  # Of an accuracy that only votes have judged, where they earn no trust.
GOLD_TO_CHECK = 20  # Items. With fewer, the votes still decide a labeler's accuracy.
_LEAST_SPREAD = 0.1  # The variance of one vote's residual, where one item in ten surprises.
_MEAN_FIELD_INFLATION = 2.0  # It takes classes as known. This restores coverage in simulation.

Weights = Callable[[VoteKind], Array]  # On (answer, question, class).


@per_fit
def labelers_table(state: FitState) -> pd.DataFrame:
    problem = state.problem
    size = state.problem.n_classes
    prevalence = _prevalence(state)
    judge = _Judge(state)

    def right(kind: VoteKind) -> Array:
        return np.asarray(kind.hits(size) * prevalence / len(kind.questions(size)))

    apparent = judge.apparent(right)
    accuracy = judge.true(right, lambda kind: kind.hits(size), lambda _: np.ones((1, 1, 1)))
    naming = judge.naming()
    measure = problem.scale.informedness(prevalence, naming)
    informed = judge.apparent(lambda kind: kind.naming_weights(measure.weights))
    # A labeler whom gold shows to be better than the crowd thinks isn't flagged for it.
    credit = np.maximum(accuracy.mean - apparent.mean, 0) * size / (size - 1)
    typical = informed.mean / measure.unit + credit
    best_case = typical + _Z * np.sqrt(informed.variance) / measure.unit
    votes = np.bincount(problem.votes.codes.labeler, minlength=problem.n_labelers)
    contrary = (best_case < 0) & (typical < _BARELY_USEFUL * measure.least)
    uninformative = (votes >= _VOTES_TO_JUDGE) & (typical < _USELESS) & (best_case < _BARELY_USEFUL)

    recall = np.einsum("jkk->jk", naming)
    gold = problem.gold_counts.answers
    gold_votes = sum(np.einsum("ajqk->j", counts) for counts in gold.values())
    hits = sum(np.einsum("ajqk,aqk->j", n, kind.hits(size)) for kind, n in gold.items())
    if (sided := state.remedies.one_sided >= 0).any():
        apparent, accuracy = _of_rules(state, sided, apparent, accuracy)
    low, high = beta_interval(accuracy)
    shown = getattr(state.spec.labelers, "columns", ())
    draws = state.posterior.some_draws(_TRAIT_DRAWS) if shown else {}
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
            "checked": _checked(state),
            **_leniency(state),
            **traits,
            **scorer_columns(state),
        },
        index=problem.votes.labelers.rename("labeler"),
    )


def by_class_table(state: FitState) -> pd.DataFrame:
    size = state.problem.n_classes
    prevalence = _prevalence(state)
    judge = _Judge(state)
    columns: dict[str, Array] = {}
    for name in ("sensitivity", "specificity"):
        found = []
        for own in np.eye(size):
            among = own if name == "sensitivity" else 1 - own
            shares = among * prevalence / (among @ prevalence)

            def naming(kind: VoteKind, rows: Array = shares, own: Array = own) -> Array:
                return kind.naming_weights(np.outer(rows, own))

            def asked(kind: VoteKind, rows: Array = among) -> Array:
                return np.asarray(naming(kind, rows).sum(axis=0, keepdims=True))

            rate = judge.true(naming, partial(naming, rows=among), asked)
            found.append(rate if name == "sensitivity" else Moments(1 - rate.mean, rate.variance))
        moments = Moments(*np.stack(found, axis=-1).reshape(2, -1))
        low, high = beta_interval(moments)
        columns |= {name: moments.mean, f"{name}_low": low, f"{name}_high": high}
    votes = state.problem.votes
    index = pd.MultiIndex.from_product([votes.labelers, votes.classes], names=["labeler", "class"])
    sided = state.remedies.one_sided[:, None]  # Such a labeler says nothing of other classes.
    table = pd.DataFrame(columns, index)
    table["taken_for"] = votes.classes.astype(object)[_taken_for(state, judge).ravel()]
    table.loc[((sided >= 0) & (sided != np.arange(size))).ravel()] = np.nan
    return table


def _checked(state: FitState) -> Array:
    """Per labeler, whether random gold has corrected their accuracy."""
    problem = state.problem
    if not state.truth.corrects or state.gold.unfit:
        return np.zeros(problem.n_labelers, dtype=bool)
    item, labeler = problem.votes.codes.where(problem.gold[problem.votes.codes.item] >= 0)[:2]
    seen = np.unique(np.stack([labeler, item]), axis=1)[0]
    return np.asarray(np.bincount(seen, minlength=problem.n_labelers) >= GOLD_TO_CHECK)


def _taken_for(state: FitState, judge: "_Judge") -> Array:
    """Per labeler and true class, the other class that is named most often."""
    naming = state.posterior.joint() @ judge.naming()
    return np.asarray(np.where(np.eye(state.problem.n_classes), -1, naming).argmax(axis=2))


def _leniency(state: FitState) -> dict[str, Array]:
    """On a scale, how far each labeler rates above the median labeler."""
    problem = state.problem
    if problem.scale.positions is None:
        return {}
    offset = MeanRating.of(problem, problem.scale.positions).offset[:-1]
    return {"leniency": offset - np.median(offset)}


def _of_rules(
    state: FitState, sided: Array, apparent: Moments, true: Moments
) -> tuple[Moments, Moments]:
    """A one-sided labeler is judged by the votes that it cast, and not by its silence."""
    item, labeler, _, answer = state.problem.votes.codes
    votes = np.bincount(labeler, minlength=len(sided)) + 1
    seen, right = (
        (np.bincount(labeler, p[item, answer], len(sided)) + 0.5) / votes
        for p in (state.apparent, state.probabilities)
    )
    mean = right + state.calibration.trust * (seen - right) / 2
    found = mean, mean * (1 - mean) / votes + (right - seen) ** 2
    return apparent._replace(mean=np.where(sided, seen, apparent.mean)), Moments(
        *np.where(sided, found, true)
    )


class _Judge:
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
        if not state.truth.corrects:
            return
        # Copies are judged by all their votes, and not only those that were kept.
        self.problem = replace(state.remedies, experts=True).apply(state.problem).fitted
        gold = self.problem.only(self.problem.gold_items)
        weights = _gold_weights(state)[:, None]
        expected = (state.held_out.gold_apparent + state.held_out.gold_probabilities) / 2
        self.counts = {
            "apparent": expected_counts(self.problem, state.apparent).answers,
            "true": expected_counts(self.problem, state.probabilities).answers,
            "gold": expected_counts(gold, weights * np.eye(gold.n_classes)[gold.gold]).answers,
            "expected": expected_counts(gold, weights * expected).answers,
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
        return Moments(total[0], total[1] ** 2)

    def true(self, weights: Weights, hit: Weights, trial: Weights) -> Moments:
        """``hit`` and ``trial`` weigh counts of votes, and their ratio is the same rate."""
        mean, variance = self.apparent(weights)
        if not self.state.truth.corrects:
            return Moments(mean, variance)
        if isinstance(self.state.posterior, MeanFieldPosterior):
            variance = variance * _MEAN_FIELD_INFLATION

        def total(name: str, by: Weights) -> Array:
            parts = [
                (n * by(kind)[..., None, :, :]).sum(axis=(0, 2, 3))
                for kind, n in self.counts[name].items()
            ]
            return np.asarray(sum(parts))

        def rate(name: str, unseen: float = _VOTES_TO_JUDGE) -> Array:
            return np.asarray((total(name, hit) + unseen * mean) / (total(name, trial) + unseen))

        # The truth is taken to lie between the two stages' readings, give or take their gap.
        shift = (rate("true") - rate("apparent")) / 2
        residual = rate("gold", 1) - rate("expected", 1)
        doubt = (2 * shift) ** 2
        if not self.state.problem.has_gold_votes:
            doubt += (_UNCHECKED_SD * (1 - self.state.calibration.trust)) ** 2
        bias = _bias(residual, total("gold", trial), doubt)
        return Moments(np.clip(mean + shift + bias.mean, 0.001, 0.999), variance + bias.variance)


def _gold_weights(state: FitState) -> Array:
    """Per gold item. They sum to the size of the unweighted sample that is as precise."""
    gold = state.gold
    weights = np.ones(state.problem.n_items)
    if len(gold.items):
        size = effective_size(gold.weights, gold.units)
        weights[gold.items] = gold.weights * size / gold.weights.sum()
    return np.asarray(weights[state.problem.gold_items])


def _bias(residual: Array, trials: Array, doubt: Array) -> Moments:
    """A normal random-effects model of the gold residuals, over a grid of its two sds.

    ``doubt`` is the variance that each labeler's bias has even without them.
    """
    if not trials.any():
        return Moments(np.zeros(len(trials)), doubt)
    common, own = (x.reshape(-1, 1) ** 2 for x in np.meshgrid(_BIASES, _BIASES))
    own = own + doubt
    spread = np.maximum(np.abs(residual), _LEAST_SPREAD)
    precision = trials / (spread + own * trials)
    shared_variance = 1 / (1 / common + precision.sum(axis=1, keepdims=True))
    shared = shared_variance * (precision @ residual)[:, None]
    fit = shared**2 / shared_variance + np.log(shared_variance / common)
    fit -= (precision * residual**2 + np.log(spread + own * trials)).sum(axis=1, keepdims=True)
    weights = np.add.outer(_BIAS_PRIOR, _BIAS_PRIOR).ravel() + fit[:, 0] / 2
    normalise(weights, axis=0)
    trust = own * precision
    means = shared + trust * (residual - shared)
    variances = own * (1 - trust) + (1 - trust) ** 2 * shared_variance
    mean = weights @ means
    return Moments(mean, weights @ (variances + (means - mean) ** 2))


def _prevalence(state: FitState) -> Array:
    return np.asarray(state.posterior.joint().sum(axis=0))
