"""Each labeler's accuracy by period, and the periods in which it changed.

A vote is right with one chance per labeler and period. The item's class is known as far as gold or
the other labelers show it. A likelihood ratio compares each period with the labeler's others, after
the items are weighted to one mix of classes, since a labeler may find some classes harder.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri

from crowdstan._auditing.weights import totals
from crowdstan._labels.annotation.posterior import Moments
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.intervals import beta_interval
from crowdstan._labels.tables.others_view import FittedVotes
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.registry import by_kind
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, advice
from crowdstan._support.limits import MAX_PERIOD_ROWS
from crowdstan._support.types import Array

# Of marking anybody, by Bonferroni's bound. With few votes, the tests err up to twice as often.
_FALSE_ALARMS = 0.025
_LEAST_CHANGE = 0.02  # Millions of votes would show changes that matter to nobody.
_LEAST_VOTES = 5  # A period with fewer isn't tested.
_MOST_ROUNDS = 12
# Votes are binned by their chance of being right, starting from even odds.
_SUPPORT = np.linspace(0, 1, 21)
_JEFFREYS = np.isin(_SUPPORT, (0, 1)) / 2
_HALVINGS = 16
_MIX_STEPS = 10
_USUAL_VOTES = 10  # The prior sample size of each period's mix of classes.


class _Rows(NamedTuple):
    """The table's rows, and the votes that have a time."""

    labeler: Array
    period: "pd.PeriodIndex"
    votes: Codes
    row: Array  # Of each vote.


def has_times(votes: Votes) -> bool:
    return "time" in votes.columns and not np.isnat(votes.columns["time"]).all()


def monitor(state: FitState, period: str) -> pd.DataFrame:
    votes = state.problem.votes
    rows = _rows(votes, period)
    fitted = FittedVotes.of(state, state.adjusted.fitted)
    pairs = _pairs(rows.votes, len(votes.labelers))
    their_pairs = _pairs(fitted.problem.votes.codes, len(votes.labelers))
    _, pair, times = np.unique(pairs, return_inverse=True, return_counts=True)
    weights = 1 / times[pair]  # One labeler's answers about an item err together.
    alike = weights * _to_one_mix(state, rows)

    # A labeler who has changed misleads the judging of others, so the clearest are marked first.
    changed = np.zeros(len(rows.labeler), dtype=bool)
    for _ in range(_MOST_ROUNDS):
        heard = ~np.isin(their_pairs, pairs[changed[rows.row]])
        bins = np.rint(
            _support(fitted, state.problem.gold, rows.votes, heard) * (len(_SUPPORT) - 1)
        ).astype(int)
        counts, compared = (
            np.bincount(
                rows.row * len(_SUPPORT) + bins, each, len(changed) * len(_SUPPORT)
            ).reshape(len(changed), -1)
            for each in (weights, alike)
        )
        clearest = _clearest_changes(compared, rows.labeler, changed)
        if not len(clearest):
            break
        changed[clearest] = True

    accuracy = _likeliest(counts + _JEFFREYS)
    information = ((counts + _JEFFREYS) * _derivatives(accuracy) ** 2).sum(axis=1)
    variance = np.minimum(1 / information, accuracy * (1 - accuracy) / 2)
    low, high = beta_interval(Moments(accuracy, variance))
    names = [votes.labelers[rows.labeler], rows.period]
    return pd.DataFrame(
        {
            "votes": np.bincount(rows.row),
            "accuracy": accuracy,
            "accuracy_low": low,
            "accuracy_high": high,
            "changed": changed,
        },
        pd.MultiIndex.from_arrays(names, names=["labeler", "period"]),
    )


def _rows(votes: Votes, period: str) -> _Rows:
    if not has_times(votes):
        raise InputError(
            "These votes have no times that could be read. Give them a column 'time', with times "
            "such as 2026-01-31 14:00, or name that column with ",
            advice("{columns}.", columns={"time": ...}),
        )
    times = pd.DatetimeIndex(votes.columns["time"])
    try:
        each = times.dropna().to_period(period or "?")
    except (ValueError, TypeError) as error:
        raise InputError(
            advice("{period}", period=period), " is unknown. Use 'h', 'D', 'W', 'M', 'Q' or 'Y'."
        ) from error
    periods = each.unique().sort_values()
    number = periods.get_indexer(each)
    if getattr(each.freq, "n", 1) != 1:  # pandas would make them overlap.
        raise InputError(advice("{period} must be one unit long, such as 'D', 'W' or 'M'."))
    timed = votes.codes.where(np.asarray(times.notna()))
    keys, row = np.unique(timed.labeler * np.int64(len(periods)) + number, return_inverse=True)
    if len(keys) > MAX_PERIOD_ROWS:
        raise InputError(
            f"Labelers and periods make {len(keys):,} rows; the limit is {MAX_PERIOD_ROWS:,}. ",
            advice("Choose a longer {period}."),
        )
    labeler, own = np.divmod(keys, len(periods))
    return _Rows(labeler, periods[own], timed, row)


def _to_one_mix(state: FitState, rows: _Rows) -> Array:
    """Per vote, a weight that standardises its period to the overall mix of classes."""
    chances = state.apparent[rows.votes.item]
    period = pd.factorize(rows.period)[0][rows.row]
    usual = chances.mean(axis=0) + 1e-9
    ratio = np.ones((period.max() + 1, len(usual)))
    for _ in range(_MIX_STEPS):  # EM for each period's prevalence (Saerens and others, 2002).
        shifted = chances * ratio[period]
        counts = totals(shifted / shifted.sum(axis=1, keepdims=True), period) / usual + _USUAL_VOTES
        ratio = counts / (np.bincount(period) + _USUAL_VOTES)[:, None]
    weights = 1 / np.einsum("vk,vk->v", chances, ratio[period])
    return np.asarray(
        weights * (np.bincount(rows.row, weights) / np.bincount(rows.row, weights**2))[rows.row]
    )


def _pairs(codes: Codes, labelers: int) -> Array:
    return np.asarray(codes.item * np.int64(labelers) + codes.labeler)


def _support(fitted: FittedVotes, known: Array, votes: Codes, heard: Array) -> Array:
    """How well each vote fits a labeler who is right, as against one who is wrong."""
    problem = fitted.problem
    view = fitted.others_view(votes, heard)
    gold = known[votes.item]
    view[gold >= 0] = np.eye(problem.n_classes)[gold[gold >= 0]]
    support = np.empty(len(view))
    for kind, places, own in by_kind(votes, problem.kinds):
        hits = kind.hits(problem.n_classes)
        asked = kind.asked(own.question, problem.n_classes)
        right = np.einsum("vk,vk->v", view[places], (hits / hits.sum(axis=0))[own.answer, asked])
        misses = (1 - hits) / (1 - hits).sum(axis=0)
        wrong = np.einsum("vk,vk->v", view[places], misses[own.answer, asked])
        support[places] = right / (right + wrong)
    return support


def _clearest_changes(counts: Array, labeler: Array, changed: Array) -> Array:
    """At most a row per labeler. Rows that are marked already are no part of the comparison."""
    usual = counts * ~changed[:, None]
    totals = np.zeros((labeler.max() + 1, len(_SUPPORT)))
    np.add.at(totals, labeler, usual)
    rest = np.maximum(totals[labeler] - usual, 0)
    own, others, both = (_likeliest(votes) for votes in (usual, rest, usual + rest))
    ratio = _fit(usual, own) + _fit(rest, others) - _fit(usual + rest, both)
    tested = np.minimum(usual.sum(axis=1), rest.sum(axis=1)) > _LEAST_VOTES - 1e-9
    limit = chdtri(1, _FALSE_ALARMS / max(tested.sum(), 1)) / 2
    found = tested & (ratio > limit) & (np.abs(own - others) > _LEAST_CHANGE)
    clear = np.flatnonzero(found & (ratio >= ratio[found].max(initial=0) / 2))
    # After a lasting change, earlier periods differ from the rest as clearly as later ones do.
    return np.asarray(clear[~pd.Index(labeler[clear]).duplicated(keep="last")])


def _chances(accuracy: Array) -> Array:
    return np.asarray(np.outer(accuracy, _SUPPORT) + np.outer(1 - accuracy, 1 - _SUPPORT))


def _derivatives(accuracy: Array) -> Array:
    return np.asarray((2 * _SUPPORT - 1) / _chances(accuracy))


def _fit(counts: Array, accuracy: Array) -> Array:
    return np.asarray((counts * np.log(_chances(accuracy))).sum(axis=1))


def _likeliest(counts: Array) -> Array:
    """By bisection, since the log-likelihood is concave."""
    accuracy = np.full(len(counts), 0.5)
    for halving in range(2, _HALVINGS):
        accuracy += np.sign((counts * _derivatives(accuracy)).sum(axis=1)) / 2**halving
    return accuracy
