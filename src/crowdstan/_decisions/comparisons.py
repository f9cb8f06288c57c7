"""One labeler beside another, and one fit beside an earlier one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from crowdstan._errors import InputError, listing
from crowdstan._results.record import Record
from crowdstan._results.tables import INTERVAL
from crowdstan._votes.names import class_key, locate
from crowdstan._votes.votes import Votes, labeler_position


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
        Whether both have votes on gold. Otherwise this is the crowd's view, which favours
        whoever agrees with the most labelers.
    """

    chance: float
    difference: float
    low: float
    high: float
    checked: bool

    def __repr__(self) -> str:
        return (
            f"The chance that the first is as accurate is {self.chance:.0%}. The difference is "
            f"{self.difference:+.3f} ({self.low:+.3f} to {self.high:+.3f})."
        ) + ("" if self.checked else " This is the crowd's view, which no gold has checked.")


def compare_labelers(
    votes: Votes, table: pd.DataFrame, first: Any, second: Any, margin: float
) -> Comparison:
    if not isinstance(margin, int | float) or not 0 <= margin < 1:
        raise InputError(f"margin must be a share of at least 0, such as 0.02, not {margin!r}.")
    named = (side if pd.api.types.is_list_like(side) else [side] for side in (first, second))
    one, other = ({labeler_position(votes, name) for name in side} for side in named)
    if not one or not other or one & other:
        raise InputError("Each side needs at least one labeler, and nobody can be on both.")
    sides = [table.iloc[sorted(side)] for side in (one, other)]
    reach = ndtri(INTERVAL[1])
    # A group's members may share their biases, so their errors aren't taken to average out.
    sd = np.hypot(*((s["accuracy_high"] - s["accuracy_low"]).mean() / (2 * reach) for s in sides))
    gap = float(sides[0]["accuracy"].mean() - sides[1]["accuracy"].mean())
    checked = all(side["gold_votes"].any() for side in sides)
    return Comparison(
        float(ndtr((gap + margin) / sd)), gap, gap - reach * sd, gap + reach * sd, checked
    )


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
