"""What has been asked, what is still out, and what it costs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._planning.questions import among, pack, unpack
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.registry import in_order
from crowdstan._reading.names import index_of, locate
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, check_choice, check_positive, listing, warn
from crowdstan._support.types import Array, Index, Name

ROUNDING = 1e-9  # Sums of costs such as 0.1 mustn't lose a budget its last question.
_FREE = 1e-6  # Of the lowest price. Free questions come first, in the order of their gains.


def spending_limit(budget: float | None) -> float:
    return math.inf if budget is None else budget + ROUNDING * min(budget, 1)


def _no_codes() -> Array:
    return np.empty(0, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Ledger:
    costs: dict[VoteKind, float]
    budget: float | None
    first_paid_vote: int  # Earlier votes came with the planner.
    prices: Array = field(default_factory=lambda: np.ones(0))  # Later labelers' are 1.
    expert: int = -1  # The labeler whose answers are gold.
    # Sorted codes of questions.
    pending: Array = field(default_factory=_no_codes)
    skipped: Array = field(default_factory=_no_codes)
    consulted: Array = field(default_factory=_no_codes)  # Those that the expert has answered,
    sampled: Array = field(default_factory=_no_codes)  # the expert's that were drawn at random,
    picked: Array = field(default_factory=_no_codes)  # and those that were chosen for their doubt.
    unrecorded: float = 0.0  # What was spent beside the answers, as on questions that got none.
    first_items: int = 0  # So many came with the planner, and say which job it is.

    def price(self, labelers: Array) -> Array:
        return np.asarray(np.append(self.prices, 1)[np.minimum(labelers, len(self.prices))])

    def cost(self, codes: Array) -> Array:
        """A kind that has no cost set counts 1."""
        _, labeler, question = unpack(codes)
        of_kind = np.select([k.owns(question) for k in self.costs], list(self.costs.values()), 1.0)
        return np.asarray(of_kind * self.price(labeler))

    def rate(self, gains: Array, codes: Array) -> Array:
        """Gain per cost."""
        lowest = self.prices.min(where=self.prices > 0, initial=1) * min(self.costs.values())
        return np.asarray(gains / np.maximum(self.cost(codes), _FREE * lowest))

    def cheapest(self, labelers: Array) -> float:
        """The least that a question for one of these can cost."""
        return float(self.price(labelers).min(initial=np.inf) * min(self.costs.values()))

    def dearest(self, labelers: Array) -> float:
        return float(self.price(labelers).max(initial=0) * max(self.costs.values()))

    def spent(self, votes: Votes) -> float:
        paid = pack(*(column[self.first_paid_vote :] for column in votes.codes[:3]))
        codes = np.concatenate([paid, self.consulted, self.pending])
        return float(self.cost(codes).sum()) + self.unrecorded

    def remaining(self, votes: Votes) -> float:
        return math.inf if self.budget is None else spending_limit(self.budget) - self.spent(votes)

    def issued(self, codes: Array) -> "Ledger":
        return replace(self, pending=np.union1d(self.pending, codes))

    def cleared(self, codes: Array) -> "Ledger":
        """Without these questions, given in order, among the pending ones."""
        return replace(self, pending=self.pending[~among(self.pending, codes)])


def checked_costs(
    costs: Mapping[str, float] | None, spec: LabelSpec, voted: tuple[VoteKind, ...]
) -> dict[VoteKind, float]:
    if costs is None:
        return dict.fromkeys(voted or spec.kinds[:1], 1.0)
    if not isinstance(costs, Mapping) or not costs:
        raise InputError("costs must be a mapping such as {'yes-no': 1, 'full': 2.5}.")
    kinds = {kind.key: kind for kind in spec.kinds}
    given = {str(key).replace("_", "-"): cost for key, cost in costs.items()}
    for key, cost in given.items():
        check_choice(f"kind for {spec.name}", key, kinds)
        check_positive(f"The cost of {key!r}", cost)
    return {kind: float(given[kind.key]) for kind in in_order(*map(kinds.__getitem__, given))}


def priced_names(prices: Any) -> Index:
    if prices is None:
        return index_of([])
    if not isinstance(prices, Mapping | pd.Series):
        raise InputError("prices must map labelers to prices, such as {'small': 1, 'large': 15}.")
    for name, price in prices.items():
        if (
            isinstance(price, bool)
            or not isinstance(price, Real)
            or not 0 <= float(price) < math.inf
        ):
            raise InputError(f"The price of {name!r} must be a number, 0 or more, not {price!r}.")
    names = index_of(prices.keys())
    if len(names) < len(prices):
        raise InputError(f"prices holds an empty or repeated name: {listing(prices.keys())}.")
    return names


def price_list(prices: Mapping[Name, float] | None, labelers: Index) -> Array:
    """By position. A misspelled name would leave the real labeler at 1, so that is said."""
    if prices is None or not len(prices):
        return np.ones(0)
    found = np.full(len(labelers), np.nan)
    found[locate(labelers, priced_names(prices))] = [price for _, price in prices.items()]
    if np.isnan(found).any():
        warn(f"No price was given for {listing(labelers[np.isnan(found)])}, so it is 1.")
    return np.asarray(np.nan_to_num(found, nan=1))
