"""A number with its interval, and what more gold would do for it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._auditing.estimates.estimator import LEAST_UNITS, Parts, corrected, half_width
from crowdstan._support.errors import InputError, check_positive
from crowdstan._support.record import Record
from crowdstan._support.types import Array, Index

_SIZES = 2000  # Of gold, among which the least that gives a width is looked for.


@dataclass(frozen=True)
class _Plan:
    """The variance with n gold items is ``floor + per_label * (1 / n - 1 / items)``."""

    floor: Array
    per_label: Array
    unseen_events: Array  # Times the number of gold items.
    units: float  # Per gold item.
    gold: int
    items: int


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Record):
    """A statistic of the true labels, for the population that the items were sampled from.

    Attributes
    ----------
    value, low, high : float or pandas.Series
        The estimate and its interval. They are Series where the statistic gave one.
    checked : bool
        Whether an audit has corrected it. Otherwise it is the labelers' own view.
    worth : float or pandas.Series
        The effective sample size: how many audited labels alone would give this width. It is NaN
        where unchecked.
    gold : int
        The gold labels that it rests on.
    level : float
    gold_drawn : str
        How the audit is taken to have been drawn, or why nothing checks this and what would.
    """

    value: Any
    low: Any
    high: Any
    checked: bool
    worth: Any
    gold: int
    level: float
    gold_drawn: str
    _plan: _Plan = field(repr=False)

    def gold_needed(self, half_width: float) -> int:
        """How many more gold labels, drawn as these were, bring the interval to this half-width.

        For an unchecked estimate it is a first guess, which takes the votes to buy nothing.
        """
        check_positive("half_width", half_width)
        plan = self._plan
        fewest = min(plan.gold or math.ceil(LEAST_UNITS / plan.units), plan.items)
        sizes = np.unique(np.geomspace(fewest, plan.items, _SIZES).round())[:, None]
        widths = _width_with(plan, sizes, self.level).max(axis=1)
        if widths[-1] > half_width:
            raise InputError(
                f"Even with gold for all {plan.items:,} items, the half-width would be "
                f"{widths[-1]:.3g}, since they are a sample too. Add items, or allow more width."
            )
        return int(sizes[np.argmax(widths <= half_width), 0]) - plan.gold

    def __repr__(self) -> str:
        if isinstance(self.value, pd.Series):
            table = pd.DataFrame({name: self[name] for name in ("value", "low", "high", "worth")})
            table = table.drop(columns=[] if self.checked else "worth")
            figures = (
                f"{table.round(4).round({'worth': 0})}\nThe intervals are at {self.level:.0%}. "
            )
        else:
            figures = (
                f"{self.value:.4g} ({self.level:.0%} interval {self.low:.4g} to {self.high:.4g}). "
            )
        if not self.checked:
            return f"{figures}This is the labelers' own view. {self.gold_drawn}"
        gain = int(np.mean(self.worth)) - self.gold
        worth = f"were worth about {gain:,} more" if gain > 0 else "bought nothing"
        return f"{figures}Beside {self.gold:,} gold labels, the votes {worth}. {self.gold_drawn}"


def spanning(estimates: list[Estimate]) -> Estimate:
    """The estimate midway between these, with an interval that holds all of theirs."""
    first, last = estimates[0], estimates[-1]
    value = (first.value + last.value) / 2
    ends = {"low": np.minimum(first.low, last.low), "high": np.maximum(first.high, last.high)}
    if not isinstance(value, pd.Series):
        ends = {name: float(end) for name, end in ends.items()}
    return replace(first, value=value, **ends)


def estimate_of(
    parts: Parts, gold: int, items: int, level: float, note: str, names: Index | None = None
) -> Estimate:
    """``gold`` is 0 for the labelers' view, whose parts take every item's votes for its gold."""
    found = corrected(parts)
    margin = half_width(found.variance, parts.unseen_events, parts.units, level)
    seen = gold or items
    floor = np.minimum(parts.floor, found.variance)
    per_label = floor * items
    if seen < items:
        per_label = (found.variance - floor) / (1 / seen - 1 / items)
    plan = _Plan(
        floor, per_label, parts.unseen_events * seen, parts.units.min() / seen, gold, items
    )
    worth = gold * (parts.gold_variance + 1e-300) / (found.variance + 1e-300)

    def shaped(values: Array) -> Any:
        return float(values[0]) if names is None else pd.Series(values, names)

    value, low, high = map(shaped, (found.value, found.value - margin, found.value + margin))
    return Estimate(
        value,
        low,
        high,
        bool(gold),
        shaped(worth if gold else worth * np.nan),
        gold,
        level,
        note,
        plan,
    )


def _width_with(plan: _Plan, sizes: Array, level: float) -> Array:
    variance = plan.floor + plan.per_label * (1 / sizes - 1 / plan.items)
    return half_width(variance, plan.unseen_events / sizes, plan.units * sizes, level)
