"""One labeler beside another, and one fit beside an earlier one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from crowdstan._auditing.audit import AUDIT_TO_CHECK
from crowdstan._auditing.estimates.estimator import Confidence, PseudoItems, interval
from crowdstan._auditing.estimates.means import mean_of
from crowdstan._auditing.label_table import INTERVAL
from crowdstan._auditing.leave_one_out import agreement_gaps
from crowdstan._auditing.weights import effective_size
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.labelers import labelers_table
from crowdstan._reading.names import class_key, locate
from crowdstan._reading.problem import Problem
from crowdstan._reading.votes import labeler_position
from crowdstan._support.errors import InputError, listing
from crowdstan._support.record import Record


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Record):
    """The accuracy of one labeler or group against another's.

    Attributes
    ----------
    chance : float
        That the first is at least as accurate as the second, less any margin.
    difference, low, high : float
        The first's accuracy less the second's, with its 90% interval.
    checked : bool
        Whether an audit has corrected it, which takes votes by each side on 20 audited items.
        Otherwise the figures are of agreement with the other labelers, and not of accuracy.
    gold_drawn : str
        How the audit is taken to have been drawn, or why nothing checks this and what would.
    margin : float
    """

    chance: float
    difference: float
    low: float
    high: float
    checked: bool
    gold_drawn: str = ""
    margin: float = 0.0

    def __repr__(self) -> str:
        view = "" if self.checked else "That is of agreement, which no audit has checked. "
        claim = (
            f"is no more than {self.margin:g} less accurate" if self.margin else "is as accurate"
        )
        if not self.checked:
            claim = "agrees as often with the other labelers"
            claim += f", to within {self.margin:g}," * bool(self.margin)
        return (
            f"The chance that the first {claim} is {self.chance:.0%}. The difference is "
            f"{self.difference:+.3f} ({self.low:+.3f} to {self.high:+.3f}). {view}{self.gold_drawn}"
        )


def compare_labelers(state: FitState, first: Any, second: Any, margin: float) -> Comparison:
    votes = state.problem.votes
    if not isinstance(margin, int | float) or not 0 <= margin < 1:
        raise InputError(f"margin must be a share of at least 0, such as 0.02, not {margin!r}.")
    named = (side if pd.api.types.is_list_like(side) else [side] for side in (first, second))
    one, other = ({labeler_position(votes, name) for name in side} for side in named)
    if not one or not other or one & other:
        raise InputError("Each side needs at least one labeler, and nobody can be on both.")
    checked, note = _backing(state, one, other)
    if not checked:
        return _by_agreement(state.problem, one, other, note, margin)
    sides = [labelers_table(state).iloc[sorted(side)] for side in (one, other)]
    half_width = ndtri(INTERVAL[1])
    # A group's members may share their biases, so their errors aren't taken to average out.
    sd = np.hypot(
        *((s["accuracy_high"] - s["accuracy_low"]).mean() / (2 * half_width) for s in sides)
    )
    gap = float(sides[0]["accuracy"].mean() - sides[1]["accuracy"].mean())
    chance = float(ndtr((gap + margin) / sd))
    ends = gap - half_width * sd, gap + half_width * sd
    return Comparison(chance, gap, *ends, True, note, margin)


def _by_agreement(
    problem: Problem, one: set[int], other: set[int], note: str, margin: float
) -> Comparison:
    gaps = agreement_gaps(problem.votes, np.array(list(one)), np.array(list(other)))
    if gaps.empty:
        raise InputError(
            "No item has answers to one question from both sides and from a third labeler, so "
            f"their agreement can't be compared. {note}"
        )
    units = np.unique(problem.units[gaps.index], return_inverse=True)[1]
    ones = np.ones(len(gaps))
    (gap,), deviations = mean_of(gaps.to_numpy()[:, None], ones, units)
    size = effective_size(ones, units)
    moves = (np.array([[1], [0], [0], [-1]]) - gap) / (size + 1)
    (shift,), (further,) = PseudoItems(moves, moves, 2).effect(np.zeros(1))
    sd = np.sqrt(np.square(deviations).sum() + further)
    low, high = interval(gap, shift, Confidence(0.9).quantile(size, size) * sd).clip(-1, 1)
    chance = stdtr(max(size - 1, 1), (gap + shift + margin) / sd)
    return Comparison(float(chance), float(gap), float(low), float(high), False, note, margin)


def _backing(state: FitState, *sides: set[int]) -> tuple[bool, str]:
    """Whether an audit has checked a comparison of these sides, and the sentence that says how."""
    audit = state.audit
    if not audit.checks:
        return False, audit.note
    item, labeler = state.problem.votes.codes[:2]
    seen = (np.isin(audit.items, item[np.isin(labeler, list(side))]) for side in sides)
    fewest = round(min(effective_size(audit.weights[own], audit.units[own]) for own in seen))
    if fewest < AUDIT_TO_CHECK:
        return False, f"It takes {AUDIT_TO_CHECK} audited items a side, and one has {fewest}."
    return True, audit.note


def changes(labels: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    rows = locate(earlier.index, labels.index)
    if (rows < 0).all():
        raise InputError(
            f"The two fits share no item: this one has {listing(labels.index, 3)}, and the earlier "
            f"one {listing(earlier.index, 3)}."
        )
    now = labels[rows >= 0]
    then = earlier.iloc[rows[rows >= 0]].set_axis(now.index)
    keys = [table["label"].astype("category").map(class_key).to_numpy() for table in (now, then)]
    table = pd.concat([then.drop(columns="is_gold").add_prefix("earlier_"), now], axis=1)
    changed: pd.DataFrame = table[keys[0] != keys[1]]
    return changed.sort_values("earlier_confidence", ascending=False, kind="stable")
