"""Whether a batch of new votes looks like those that were fitted."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from crowdstan._auditing.audited import per_fit
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.others_view import FittedVotes
from crowdstan._reading.kinds.registry import by_kind
from crowdstan._reading.names import locate
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import CheckWarning, warn
from crowdstan._support.types import Array

_Z = 2.6  # Each of the two tests then raises a false alarm in one batch of 200 at most.
_FALSE_ALARMS = 0.005
# Smaller changes than these do little harm. The fit's own votes also flatter it by some of this.
_LEAST_COHERENCE = 0.7  # Of the fitted votes'.
_MOST_SHIFT = 0.2  # Of the items, from some classes to others.


class _Coherence(NamedTuple):
    """How well each vote follows from the others on its item: 1 as fitted, and 0 for noise."""

    value: float
    sd: float


def check_batch(state: FitState, problem: Problem) -> None:
    if not len(problem.votes):
        return
    labelers = locate(state.problem.votes.labelers, problem.votes.labelers)
    batch = FittedVotes.of(state, state.adjustments.apply(problem, labelers).fitted, labelers)
    new = _coherence(batch.sampled())
    usual = _usual_coherence(state)
    fix = "Fit these votes together with the earlier ones, and get gold for some of them."
    if min(usual.value, 1) * _LEAST_COHERENCE - new.value > _Z * np.hypot(new.sd, usual.sd):
        warn(
            f"These votes agree with each other only {max(new.value / usual.value, 0):.0%} as well "
            "as the fitted ones do, beyond chance, so the confidences are too high. The items, "
            f"the labelers or the instructions may have changed. {fix}",
            category=CheckWarning,
        )
    elif not problem.side and (shift := _class_shift(state.problem, problem)) > _MOST_SHIFT:
        warn(
            f"These votes name the classes in other shares than the fitted ones do, by {shift:.0%} "
            f"of the votes, and the labels assume the old shares. {fix}",
            category=CheckWarning,
        )


@per_fit
def _usual_coherence(state: FitState) -> _Coherence:
    return _coherence(FittedVotes.of(state, state.adjusted.fitted).sampled())


def _coherence(fitted: FittedVotes) -> _Coherence:
    """The votes' log score above that of noise, as a share of what the model expects it to be."""
    problem = fitted.problem
    codes = problem.votes.codes
    view = fitted.others_view(codes)
    gained, expected, spread = np.zeros((3, len(view)))
    for kind, places, own in by_kind(codes, problem.kinds):
        asked = kind.asked(own.question, problem.n_classes)
        informed = _answer_chances(fitted.cells[kind], own.labeler, asked, view[places])
        blind = (fitted.cells[kind] @ fitted.prevalence)[:, own.labeler, asked]
        scores = np.log(informed / blind)
        scores -= (blind * scores).sum(axis=0)
        gained[places] = scores[own.answer, np.arange(len(asked))]
        expected[places] = (informed * scores).sum(axis=0)
        spread[places] = (informed * scores**2).sum(axis=0) - expected[places] ** 2
    total = expected.sum()
    if total < 1e-6:  # No item has two labelers.
        return _Coherence(1.0, np.inf)
    value = gained.sum() / total
    # Votes on an item vary together. The model's own variance keeps a few items from seeming sure.
    residuals = np.bincount(codes.item, gained - value * expected)
    variance = max(residuals @ residuals, 2 * spread.sum())
    return _Coherence(float(value), float(np.sqrt(variance) / total))


def _answer_chances(cells: Array, labeler: Array, asked: Array, view: Array) -> Array:
    """Answers by votes. An answer at a time, which bounds the memory."""
    return np.stack([np.einsum("vk,vk->v", own[labeler, asked], view) for own in cells])


def _class_shift(fitted: Problem, new: Problem) -> float:
    """The total variation between the two mixes of classes, or 0 where chance explains it."""
    if fitted.kinds != new.kinds:
        return 0.0
    old_shares, new_shares = (_voted_shares(problem) for problem in (fitted, new))
    mix = old_shares.mean(axis=0)
    gap = new_shares.mean(axis=0) - mix
    variance = old_shares.var(axis=0) * (1 / len(new_shares) + 1 / len(old_shares))
    limit = chdtri(1, _FALSE_ALARMS / len(mix))
    return float(np.abs(gap).sum() / 2) if (gap**2 > limit * variance).any() else 0.0


def _voted_shares(problem: Problem) -> Array:
    """Of each item that a vote names a class for."""
    named = problem.tally.named
    total = named.sum(axis=1, keepdims=True)
    return np.asarray((named / np.maximum(total, 1))[problem.votes_per_item > 0])
