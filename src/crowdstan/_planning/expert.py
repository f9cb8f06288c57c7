"""Questions for a labeler whose answers are gold."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import entr

from crowdstan._labels.fitting.state import FitState
from crowdstan._planning.batch import Batch
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.questions import Candidates, unpack
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

_ENOUGH_RANDOM = 100  # So large an audit can back a precision of 95%. Until there is one,
_EARLY_SHARE = 0.1  # this share of the expert's first 100 questions is random,
_LATER_SHARE = 0.5  # and this share of the later ones, which find fewer mistakes anyway.
_FIRST_STEP = 15
_NEARLY_ALL = 0.9  # Of the items. A draw from fewer can't represent the rest.


def add_for_expert(
    batch: Batch,
    problem: Problem,
    candidates: Candidates,
    fitted: Callable[[], FitState],
    min_gain: float,
    rng: np.random.Generator,
) -> Array:
    """Let the expert's questions join, in place of the weakest. The result is the random ones.

    The expert removes all of an item's doubt, but votes may remove it for less. So a question must
    promise more for its cost than every vote does, and none may be on its way for that item.
    """
    ledger = batch.ledger
    nothing = np.empty(0, dtype=np.int64)
    items = candidates.items[problem.gold[candidates.items] < 0]
    codes = candidates.open_for(items, candidates.labelers)[0][:, 0]
    to_beat = max(batch.rates.max(initial=0), min_gain)
    if not len(codes) or ledger.rate(np.log([problem.n_classes]), codes[:1])[0] <= to_beat:
        return nothing
    item = unpack(codes)[0]
    gains = entr(fitted().probabilities[item]).sum(axis=1)
    worthwhile = (ledger.rate(gains, codes) > to_beat) & ~np.isin(item, unpack(ledger.pending)[0])
    price = float(ledger.cost(codes[:1])[0])
    affordable = ledger.remaining(problem.votes) / price if price else math.inf
    count = int(min(worthwhile.sum(), batch.size, batch.room[ledger.expert], affordable))
    if batch.codes:  # Each answer teaches the fit where else to look, so go in steps.
        count = min(count, max(_FIRST_STEP, len(ledger.consulted) // 2))

    drawn = rng.permutation(len(codes))[: _random_due(count, len(codes), fitted(), ledger)]
    worthwhile[drawn] = False
    best = np.argsort(-gains * worthwhile, kind="stable")[: count - len(drawn)]
    chosen = np.append(drawn, best)
    settled = np.isin(unpack(np.array(batch.codes, dtype=np.int64))[0], item[chosen])
    for place in np.flatnonzero(settled)[::-1]:
        batch.remove(int(place))
    while batch.codes and (len(batch.codes) + count > batch.size or batch.budget < count * price):
        batch.remove(int(batch.rates.argmin()))
    for place in chosen:
        batch.add(int(codes[place]), ledger.expert, price, float(gains[place]))
    return np.asarray(codes[drawn])


def with_random_draws(problem: Problem, ledger: Ledger) -> Problem:
    """The expert's answers to random questions join the audit. The others are gold."""
    drawn = unpack(np.intersect1d(ledger.consulted, ledger.sampled))[0]
    return replace(problem, design=problem.design.with_random(drawn))


def _random_due(count: int, allowed: int, fit: FitState, ledger: Ledger) -> int:
    out = ledger.pending[unpack(ledger.pending)[1] == ledger.expert]
    if allowed + len(out) < _NEARLY_ALL * (fit.problem.gold < 0).sum():
        return 0
    standing = fit.audit.checks * int((fit.audit_of_labels.others > 1e-6).sum())
    asked = np.append(ledger.consulted, out)
    early = min(len(asked) + count, _ENOUGH_RANDOM)
    due = math.ceil(_EARLY_SHARE * early + _LATER_SHARE * (len(asked) + count - early))
    share = due - np.isin(asked, ledger.sampled).sum()
    lacking = _ENOUGH_RANDOM - standing - np.isin(out, ledger.sampled).sum()
    return int(np.clip(min(share, lacking), 0, count))
