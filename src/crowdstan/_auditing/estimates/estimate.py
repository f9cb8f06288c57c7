"""A number with its interval, and what more gold would do for it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._auditing.estimates.estimator import (
    LEAST_UNITS,
    Confidence,
    Parts,
    PseudoItems,
    corrected,
    interval,
)
from crowdstan._support.errors import InputError, check_positive, counted
from crowdstan._support.record import Record
from crowdstan._support.types import Array, Index

_SIZES = 2000  # Of gold, among which the least that gives a width is looked for.


@dataclass(frozen=True)
class _Plan:
    """The variance with n gold items is ``floor + per_label * (1 / n - 1 / items)``."""

    floor: Array
    per_label: Array
    of_pseudo_items: Array  # Their further variance, times the square of n.
    units: float  # Per gold item.
    gold: int
    items: int
    confidence: Confidence

    def half_width(self, sizes: Array) -> Array:
        variance = self.floor + self.per_label * (1 / sizes - 1 / self.items)
        variance = variance + self.of_pseudo_items / sizes**2
        return np.asarray(self.confidence.quantile(self.units * sizes, sizes) * np.sqrt(variance))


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
    sequential : bool
        Whether the interval holds however often it is looked at as the audit grows.
    missing : int
        Of a difference, the items of its two groups that have no votes.
    """

    value: Any
    low: Any
    high: Any
    checked: bool
    worth: Any
    gold: int
    level: float
    gold_drawn: str
    sequential: bool
    _plan: _Plan = field(repr=False)
    missing: int = 0

    def gold_needed(self, half_width: float) -> int:
        """How many more gold labels, drawn as these were, bring the interval to this half-width.

        For an unchecked estimate it is a first guess, which takes the votes to buy nothing.
        """
        check_positive("half_width", half_width)
        plan = self._plan
        fewest = min(plan.gold or math.ceil(LEAST_UNITS / plan.units), plan.items)
        sizes = np.unique(np.geomspace(fewest, plan.items, _SIZES).round())[:, None]
        widths = plan.half_width(sizes).max(axis=1)
        if widths[-1] > half_width:
            raise InputError(
                f"Even with gold for all {plan.items:,} items, the half-width would be "
                f"{widths[-1]:.3g}, since they are a sample too. Add items, or allow more width."
            )
        return int(sizes[np.argmax(widths <= half_width), 0]) - plan.gold

    def __repr__(self) -> str:
        kind = "sequential " * self.sequential + "interval"
        if isinstance(self.value, pd.Series):
            table = pd.DataFrame({name: self[name] for name in ("value", "low", "high", "worth")})
            table = table.drop(columns=[] if self.checked else "worth")
            figures = f"{table.round(4).round({'worth': 0})}\nThe {kind}s are at {self.level:.0%}. "
        else:
            figures = (
                f"{self.value:.4g} ({self.level:.0%} {kind} {self.low:.4g} to {self.high:.4g}). "
            )
        if self.missing:
            figures += f"There are no votes on {counted(self.missing, 'item')}. "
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
    parts: Parts,
    pseudo: PseudoItems,
    limits: Array,
    sizes: tuple[int, int],
    confidence: Confidence,
    note: str,
    names: Index | None = None,
) -> Estimate:
    """``limits`` holds the least and the most that each quantity can be.

    ``sizes`` counts the gold and the items. The gold is 0 for the labelers' view, whose parts take
    every item's votes for its gold.
    """
    gold, items = sizes
    found = corrected(parts)
    shift, further = pseudo.effect(found.weight)
    seen = gold or items
    half_width = confidence.quantile(parts.units, seen) * np.sqrt(found.variance + further)
    floor = np.minimum(parts.floor, found.variance)
    per_label = floor * items
    if seen < items:
        per_label = (found.variance - floor) / (1 / seen - 1 / items)
    units = parts.units.min() / seen
    plan = _Plan(floor, per_label, further * seen**2, units, gold, items, confidence)
    worth = gold * (parts.gold_variance + 1e-300) / (found.variance + 1e-300)

    def shaped(values: Array) -> Any:
        return float(values[0]) if names is None else pd.Series(values, names)

    value = found.value.clip(*limits)
    low, high = interval(value, shift, half_width).clip(*limits)
    return Estimate(
        shaped(value),
        shaped(low),
        shaped(high),
        bool(gold),
        shaped(worth if gold else worth * np.nan),
        gold,
        confidence.level,
        note,
        confidence.sequential,
        plan,
    )
