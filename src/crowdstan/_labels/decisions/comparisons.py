"""One labeler beside another, and one fit beside an earlier one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from crowdstan._auditing.audit import AUDIT_TO_CHECK
from crowdstan._auditing.label_table import INTERVAL
from crowdstan._auditing.weights import effective_size
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.labelers import labelers_table
from crowdstan._reading.names import class_key, locate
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
        Whether an audit has corrected it, which takes votes by each side on 20 such
        items. Otherwise this is the crowd's view, which favours whoever agrees with the most
        labelers.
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
        view = "" if self.checked else "This is the crowd's view, which no audit has checked. "
        claim = f"no more than {self.margin:g} less accurate" if self.margin else "as accurate"
        return (
            f"The chance that the first is {claim} is {self.chance:.0%}. The difference is "
            f"{self.difference:+.3f} ({self.low:+.3f} to {self.high:+.3f}). {view}{self.gold_drawn}"
        )


def compare_labelers(state: FitState, first: Any, second: Any, margin: float) -> Comparison:
    votes = state.problem.votes
    table = labelers_table(state)
    if not isinstance(margin, int | float) or not 0 <= margin < 1:
        raise InputError(f"margin must be a share of at least 0, such as 0.02, not {margin!r}.")
    named = (side if pd.api.types.is_list_like(side) else [side] for side in (first, second))
    one, other = ({labeler_position(votes, name) for name in side} for side in named)
    if not one or not other or one & other:
        raise InputError("Each side needs at least one labeler, and nobody can be on both.")
    sides = [table.iloc[sorted(side)] for side in (one, other)]
    half_width = ndtri(INTERVAL[1])
    # A group's members may share their biases, so their errors aren't taken to average out.
    sd = np.hypot(
        *((s["accuracy_high"] - s["accuracy_low"]).mean() / (2 * half_width) for s in sides)
    )
    gap = float(sides[0]["accuracy"].mean() - sides[1]["accuracy"].mean())
    chance = float(ndtr((gap + margin) / sd))
    ends = gap - half_width * sd, gap + half_width * sd
    return Comparison(chance, gap, *ends, *_backing(state, one, other), margin)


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
