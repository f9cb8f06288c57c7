"""Which labels to accept at a stated precision, and which to review."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr, gammaln

from crowdstan._auditing.audit import Audit
from crowdstan._auditing.audited import Audited
from crowdstan._auditing.label_table import labels_of
from crowdstan._support.errors import check_share, counted, listing
from crowdstan._support.record import Record
from crowdstan._support.types import Array

_SIMULATIONS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Triage(Record):
    """The items without gold, split into those to accept and those to review.

    Attributes
    ----------
    accepted, review : pandas.DataFrame
        Rows of ``fit.labels``. The first has the most confident first, and the second the least.
    checked : bool
        Whether an audit backs the bound. Otherwise the split rests on the model's confidences.
    precision_low : float
        The share of right labels among the accepted is at least this, at the stated confidence.
        It is NaN where nothing is accepted or checked.
    precision : float
        The model's own estimate of that share.
    gold_needed : int
        About how many more items in the audit would let more be accepted. It is 0
        where they would make little difference.
    advice : str
    gold_drawn : str
        How the audit is taken to have been drawn, or why nothing checks this and what would.
    """

    accepted: pd.DataFrame
    review: pd.DataFrame
    checked: bool
    precision_low: float
    precision: float
    gold_needed: int
    advice: str
    gold_drawn: str = ""

    def __repr__(self) -> str:
        accepted = counted(len(self.accepted), "label")
        return f"Accept {accepted} and review {len(self.review):,}. {self.advice}"


class _Part(NamedTuple):
    """The items for which one promise is made."""

    accepted: Array  # Places among the ranked labels.
    aim: int = 0  # The labels that more gold should back,
    needed: int = 0  # and how many more gold items that takes.


class Doubts(NamedTuple):
    """About the known labels themselves."""

    contradicted: int  # How many of them the votes make more likely wrong than right.
    widespread: bool  # Whether so many are wrong that more such labels wouldn't help.


def split_labels(
    state: Audited, doubts: Doubts, precision: float, confidence: float, *, per_class: bool
) -> Triage:
    check_share("precision", precision)
    check_share("confidence", confidence)
    problem = state.problem
    gold = state.audit_of_labels
    labels = labels_of(state)
    unasked = labels[(problem.gold < 0) & ~problem.has_evidence]
    unknown = labels[(problem.gold < 0) & problem.has_evidence]
    ranked = unknown.sort_values("confidence", ascending=False, kind="stable")
    sure = ranked["confidence"].to_numpy()

    # A promise for each class shares the allowed chance of failure among them (Bonferroni).
    part_of = problem.scale.labels(state.probabilities)[labels.index.get_indexer(ranked.index)]
    part_of *= per_class
    promises = np.unique(part_of)
    each = 1 - (1 - confidence) / max(len(promises), 1)
    parts = []
    for number in promises:
        own = gold.where(gold.labels * per_class == number)
        places = np.flatnonzero(part_of == number)
        parts.append(_part(places, sure[places], own, precision, each))

    accepted = np.zeros(len(ranked), dtype=bool)
    for part in parts:
        accepted[part.accepted] = True
    count = int(accepted.sum())
    needed = min(max((part.needed for part in parts), default=0) * len(parts), len(ranked))

    if not gold.checks:
        advice = ["This is the model's estimate, and is unchecked."]
    elif count:
        least = f"At least {math.floor(1000 * precision) / 10:.1f}% of the accepted are right"
        advice = [f"{least}{' in each class' * per_class}, with {confidence:.0%} confidence."]
    else:
        none = f"The audit can't show {precision:.0%} precision for any labels"
        advice = [f"{none}, with {confidence:.0%} confidence."]
    advice.append(gold.note)
    if len(unasked):
        advice.append(f"{counted(len(unasked), 'item')} without a vote can't be accepted.")
    if gold.per_unit > 1 and count < len(ranked):
        advice.append(f"Each of its {len(np.unique(gold.units)):,} clusters counts as one item.")
    left_out = [k for k, part in zip(promises, parts, strict=True) if not len(part.accepted)]
    if count and left_out:
        advice.append(f"No label {listing(problem.votes.classes[left_out])} is accepted.")
    if count < len(ranked) and doubts.contradicted:
        advice.append(
            f"The votes contradict {counted(doubts.contradicted, 'gold label')}, and wrong gold "
            "counts against right labels. Recheck the first rows of fit.suspect_gold."
        )
    if doubts.widespread:
        needed = 0
    else:
        advice += _next_step(parts, needed, len(ranked), backed=count * gold.checks)
    return Triage(
        ranked[accepted],
        pd.concat([unasked, ranked[~accepted][::-1]]),
        gold.checks,
        precision if count and gold.checks else math.nan,
        float(sure[accepted].mean()) if count else math.nan,
        needed,
        " ".join(advice),
        gold.note,
    )


def acceptable(state: Audited, precisions: Sequence[float], confidence: float = 0.9) -> Array:
    """How many labels :func:`triage` accepts at each of these."""
    problem = state.problem
    gold = state.audit_of_labels
    inferred = (problem.gold < 0) & problem.has_evidence
    sure = -np.sort(-labels_of(state)["confidence"].to_numpy()[inferred])
    places = np.arange(len(sure))
    if not len(sure):
        return np.zeros(len(precisions), dtype=int)
    return np.array([len(_part(places, sure, gold, p, confidence).accepted) for p in precisions])


def _part(
    places: Array,
    sure: Array,
    gold: Audit,
    precision: float,
    confidence: float,
) -> _Part:
    running = sure.cumsum() / np.arange(1, len(sure) + 1)
    if gold.checks:
        count = _certified(sure, gold, precision, confidence)
    else:
        count = int((running >= precision).sum())

    # The aim is the labels whose expected errors are half of those allowed.
    aim = int((running >= (1 + precision) / 2).sum())
    if not aim or (count >= aim and gold.checks):
        return _Part(places[:count], count * gold.checks)
    have = len(gold.items) * gold.checks
    total = math.ceil(_sample_size(precision, confidence) * gold.per_unit * len(sure) / aim)
    return _Part(places[:count], aim, min(max(total - have, have // 2), len(sure)))


def _next_step(parts: list[_Part], needed: int, labels: int, backed: int) -> list[str]:
    if not needed:
        hopeless = labels and not any(len(part.accepted) for part in parts)
        advice = "Too few labels are sure enough for a larger audit to help. Collect more votes."
        return [advice] if hopeless else []
    aim = sum(part.aim for part in parts)
    how = "audit(n, by=fit.labels['label'])" if len(parts) > 1 else "audit"
    # Only the gold that falls among the aimed-for labels is work that a review wouldn't be.
    if needed * aim / labels >= aim - backed or needed >= labels - backed:
        return [f"Reviewing the {aim:,} surest labels would cost no more than auditing them."]
    return [f"About {needed:,} more items, drawn by {how}, should back {aim:,} labels."]


def _certified(sure: Array, gold: Audit, precision: float, confidence: float) -> int:
    """Test ever lower thresholds, and stop at the first that fails.

    The order is fixed before any gold label is looked at, so each test may use the whole error
    rate (Angelopoulos et al., "Learn then Test", 2021).
    """
    truth = gold.truth
    if not len(truth):
        return 0
    chances = gold.probabilities[np.arange(len(truth)), gold.labels]
    order = np.lexsort((gold.keys, -chances.round(10)))  # Ties go by chance.
    others = gold.others[order]
    # Weighted gold counts as the smaller sample that is as precise (Korn and Graubard, 1998). A
    # few clusters can't show how alike their errors are, so each counts as one item.
    of_unit = pd.Series(others).groupby(gold.units[order]).cumsum().to_numpy()
    population = others.cumsum()
    sizes = np.floor(population**2 / (others * (2 * of_unit - others)).cumsum() + 1e-6).astype(int)
    errors = sizes * (others * (1 - truth[order, gold.labels[order]])).cumsum() / population
    expected = (others * (1 - chances[order])).cumsum() / population
    # The audited items above a threshold back no more items than they represent.
    above = np.searchsorted(-sure, -chances[order], side="right")
    counts = np.minimum(above, np.rint(population)).astype(int)
    counts[-1] = len(sure)

    tests: list[int] = []  # The first threshold that can bear no error, then one, and so on.
    each = gold.per_unit
    for place, (size, count) in enumerate(zip(sizes.tolist(), counts.tolist(), strict=True)):
        count = math.ceil(count / each)
        too_many = _tolerated(count, precision) + 1
        if count and _chance(len(tests), size, count, too_many) <= 1 - confidence:
            tests.append(place)
    if not tests:
        return 0
    allowed = np.append(np.arange(len(tests)), len(tests) - 1)
    tests.append(len(truth) - 1)
    first = _best_start(sizes[tests], expected[tests], allowed, counts[tests])
    return int(_reached(errors[None, tests] <= allowed + 1e-6, counts[tests])[0, first])


def _best_start(sizes: Array, error_rates: Array, allowed: Array, counts: Array) -> int:
    """The first test that accepts most on average, with errors simulated from the confidences."""
    more = np.diff(np.maximum.accumulate(sizes), prepend=0)
    rates = np.clip(np.diff(sizes * error_rates, prepend=0) / np.maximum(more, 1), 0, 1)
    errors = np.random.default_rng(0).binomial(more, rates, (_SIMULATIONS, len(more))).cumsum(1)
    return int(_reached(errors <= allowed, counts).mean(axis=0).argmax())


def _reached(passes: Array, counts: Array) -> Array:
    """For each row of results and each first test, the count at the last test before a failure."""
    place = np.arange(len(counts))
    failure = np.minimum.accumulate(np.where(passes, len(counts), place)[:, ::-1], axis=1)[:, ::-1]
    return np.where(passes, counts[failure - 1], 0)


def _tolerated(count: int, precision: float) -> int:
    return math.floor(count * (1 - precision) + 1e-9)


def _chance(errors: int, gold: int, others: int, their_errors: int) -> float:
    """Fisher's exact test: the chance that a random split leaves so few errors among the gold."""
    # By hand, since importing scipy.stats takes longer than a whole fit.
    wrong = errors + their_errors
    right = gold + others - wrong
    seen = np.arange(max(gold - right, 0), min(errors, gold) + 1)
    logs = (
        _log_choose(wrong, seen)
        + _log_choose(right, gold - seen)
        - _log_choose(gold + others, gold)
    )
    return float(np.exp(logs).sum()) if right >= 0 else math.nan


def _log_choose(n: int, k: Array | int) -> Array:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))


def _sample_size(precision: float, confidence: float) -> int:
    """At which a test passes with half of the errors that the precision allows."""
    sizes = np.ceil(1.05 ** np.arange(350))
    passes = (
        bdtr(np.round(sizes * (1 - precision) / 2), sizes.astype(np.int64), 1 - precision)
        <= 1 - confidence
    )
    return int(sizes[passes.argmax()])
