"""Whether a fit's classes have left the meaning that the votes give them."""

import numpy as np

from crowdstan._labels.checks.check import Check, Criterion
from crowdstan._reading.kinds.tally import winners
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import counted, listing
from crowdstan._support.types import Array

# On real crowds, fits whose latent classes keep their meaning stay under this.
MOST_DISTANCE = 0.04
_MOST_OVERRULED = 0.05  # Of the unanimous items.
_FEW_ITEMS = 3  # A handful of items is no pattern.
_CLEAR = 2.5  # Times the next share. A narrower majority for a rare class is often wrong.
_MOST_GROWTH = 0.5  # Of the items that the majority gives to other classes.

_DISTANCE = Criterion(
    "majority_distance",
    "The majority's share of an item's votes less that of the model's label, on average",
    f"It is over {MOST_DISTANCE}, or more for yes/no votes and scores. Known labels or a good "
    "fit can excuse it.",
)
_UNANIMOUS = Criterion(
    "unanimous_overruled",
    "The share of the items with unanimous votes that got another label",
    f"It is over {_MOST_OVERRULED}. Known labels or a good fit can excuse it.",
)
_SWALLOWING = Criterion(
    "swallowed_classes",
    "The largest share of other classes' clear majorities that one class took",
    f"It is over {_MOST_GROWTH}. Known labels or a good fit can excuse it.",
)


def distance(problem: Problem, probabilities: Array) -> float:
    """The mean, over items, of the majority's vote share less that of the model's label."""
    shares = problem.tally.shares
    rows = _judged(problem)
    lost = (
        shares[rows, problem.tally.leader[rows]] - shares[rows, probabilities.argmax(axis=1)[rows]]
    )
    return float(lost.sum() / max(len(rows), 1))


def is_far(problem: Problem, distance: float) -> bool:
    return distance > MOST_DISTANCE * max(kind.departure_slack for kind in problem.kinds)


def _judging_weights(problem: Problem) -> Array:
    """Each gold item's weight when the model's labels are scored against the majority's.

    Without an audit each class counts equally, and gold that lacks a class can't judge: a fit
    that gives every item the gold's class is right about all of it.
    """
    design = problem.design
    if len(design.audit):
        weights = np.bincount(design.audit, design.weights / design.weights.mean(), problem.n_items)
        return np.asarray(weights[problem.gold_items])
    gold = problem.gold[problem.gold_items]
    voted = problem.votes_per_item[problem.gold_items] > 0
    counts = np.bincount(gold[voted], minlength=problem.n_classes)
    fewest = counts[problem.tally.named.any(axis=0)].min()
    return np.asarray(voted * fewest / np.maximum(counts[gold], 1))


def better_on_gold(problem: Problem, these: Array) -> bool:
    """Whether these probabilities get more gold right than the majority, by one item and an sd."""
    those = problem.tally.shares[problem.gold_items]
    gold = np.arange(len(these)), problem.gold[problem.gold_items]
    gains = (winners(these)[gold] - winners(those)[gold]) * _judging_weights(problem)
    return bool(gains.sum() > np.sqrt(gains @ gains) + np.abs(gains).max(initial=0))


def check_distance(problem: Problem, apparent: Array, *, pooled: bool, excused: bool) -> Check:
    """``pooled`` says that the recalibration has pooled the model with the vote shares."""
    value = distance(problem, apparent)
    consequence = (
        "So the labels mostly follow the vote shares. "
        if pooled
        else "CrowdModel() falls back on the vote shares in such a case. "
    )
    return _DISTANCE.result(
        value,
        is_far(problem, value) and not excused,
        "The model often disagrees with the majority, and its latent classes may not be the ones "
        "that the labelers mean. ",
        consequence,
        "An audit would show which is right.",
        grave=not pooled,
    )


def check_unanimous(problem: Problem, probabilities: Array, *, excused: bool) -> Check:
    agreed = problem.tally.unanimous
    rows = np.flatnonzero((agreed >= 0) & (problem.gold < 0))
    overruled = int((probabilities.argmax(axis=1)[rows] != agreed[rows]).sum())
    share = overruled / max(len(rows), 1)
    return _UNANIMOUS.result(
        share,
        share > _MOST_OVERRULED and overruled > _FEW_ITEMS and not excused,
        f"The labels overrule {overruled:,} of {counted(len(rows), 'item')} on which all votes "
        "agree. Look at some of them, and give their true classes as gold.",
        grave=True,
    )


def check_swallowing(problem: Problem, probabilities: Array, *, excused: bool) -> Check:
    """The most that one class took of the items that a clear majority gives to the others."""
    rows = _judged(problem)
    voted = problem.tally.leader
    labels = probabilities.argmax(axis=1)
    second, first = np.partition(problem.tally.shares[rows], -2, axis=1)[:, -2:].T
    rows = rows[first > _CLEAR * second]
    before, after = (np.bincount(x[rows], minlength=problem.n_classes) for x in (voted, labels))
    growth = (after - before) / np.maximum(len(rows) - before, 1)
    worst = int(growth.argmax())
    return _SWALLOWING.result(
        growth[worst],
        growth[worst] > _MOST_GROWTH and (after - before)[worst] > _FEW_ITEMS and not excused,
        f"The class {listing(problem.votes.classes[[worst]])} has {after[worst]:,} items where "
        f"clear majorities give it {before[worst]:,}. Add gold labels for every class, or more "
        "votes per item.",
        grave=True,
    )


def _judged(problem: Problem) -> Array:
    return np.flatnonzero((problem.gold < 0) & (problem.votes_per_item > 0))
