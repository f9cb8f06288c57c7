"""Whether the answers are what plain classes assume: unordered, and one to an item."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from crowdstan._labels.checks.check import Check, Criterion
from crowdstan._reading.names import as_numbers
from crowdstan._reading.problem import Problem
from crowdstan._support.budgets import ENOUGH_ITEMS
from crowdstan._support.errors import advice, listing
from crowdstan._support.types import Array

_MOST_IN_ORDER = 0.6  # Of triples of grades. Chance puts a third in order, and a scale nearly all.
_LEAST_GRADES = 4  # Three classes fall in order by chance too often,
_MOST_OF_FEWEST = 0.9  # and four must do so wholly.
_BANDS = 7
_MOST_MULTIPLE = 0.1  # Of a labeler's items. Changes of mind and slips account for fewer.
_SEPARATORS = r"\s*[,;|+]\s*"

_UNORDERED = Criterion(
    "unordered_classes",
    "Of all triples of numeric classes, the share whose outer pair is confused least",
    f"It is over {_MOST_IN_ORDER}, or {_MOST_OF_FEWEST} with four classes.",
)
_SINGLE_TAG = Criterion(
    "one_class_per_item",
    "The share of votes for joined tags, or of items on which two classes are backed",
    f"Any class joins tags, or the share of items is over {_MOST_MULTIPLE}.",
)


class Order(NamedTuple):
    """On a scale, the outer two of any three grades are the pair least often confused."""

    share: float = 0.0  # Of the triples of grades, those of which that holds.
    grades: int = 0


def order_of(problem: Problem) -> Order:
    """How far the votes behave like ratings, where the classes are numbers."""
    values = as_numbers(problem.votes.classes)
    if not np.isfinite(values).all() or not problem.allows("order"):
        return Order()
    order = np.argsort(values)
    votes = np.einsum("ik->k", problem.tally.named)
    band = np.arange(len(order))
    if len(order) > _BANDS:  # Of about equal shares, so that a fine scale has enough votes.
        middles = votes[order].cumsum() - votes[order] / 2
        band = (_BANDS * middles / max(votes.sum(), 1)).astype(int)
    bands = np.eye(band.max() + 1)[band[np.argsort(order)]]
    named = problem.tally.named[problem.some_items(problem.n_items // ENOUGH_ITEMS + 1)] @ bands
    named = named[:, named.any(axis=0)]
    return Order(_share_in_order(named), named.shape[1])


def check_unordered(problem: Problem) -> Check:
    order = order_of(problem)
    limit = _MOST_IN_ORDER if order.grades > _LEAST_GRADES else _MOST_OF_FEWEST
    return _UNORDERED.result(
        order.share,
        order.share > limit,
        "The classes are numbers, and votes that differ are mostly close, so they look like "
        "ratings. This fit takes them as unordered. ",
        advice("If they are ratings, use CrowdModel with {ordered}.", ordered=True),
    )


def check_single_tag(problem: Problem) -> Check:
    """Tags show as joined names, or as labelers who name several classes for one item."""
    names = problem.votes.classes.astype(str)
    parts = names.str.strip("[]()").str.replace(r"['\"]", "", regex=True).str.split(_SEPARATORS)
    single = {tags[0] for tags in parts if len(tags) == 1}
    joined = np.array(
        [
            len(tags) > 1 and not single.isdisjoint(tags) and not "".join(tags).isdigit()
            for tags in parts
        ]
    )
    share = float(problem.tally.named[:, joined].sum() / max(len(problem.votes), 1))
    finding = f"The classes {listing(names[joined], 3)} look like several tags each. "
    if not share and problem.labelers_per_item.sum() < len(problem.votes):
        share = _named_together(problem)
        finding = "Labelers often give one item several classes. "
    return _SINGLE_TAG.result(
        share,
        joined.any() or share > _MOST_MULTIPLE,
        finding,
        "This model gives each item one class. For several tags, use MultiLabelModel.",
    )


def _share_in_order(named: Array) -> float:
    """The share of triples of grades whose outer pair is the rarest, by a standard error."""
    if named.shape[1] < _LEAST_GRADES:
        return 0.0
    weighted = named / np.maximum(named.sum(axis=1, keepdims=True) - 1, 1)
    pairs = weighted.T @ named + 0.5
    totals = named.sum(axis=0)
    lift = np.log(pairs / np.outer(totals, totals))
    low, middle, high = np.array(list(itertools.combinations(range(len(totals)), 3))).T
    rarer = [
        lift[inner] - lift[low, high] > np.sqrt(1 / pairs[inner] + 1 / pairs[low, high])
        for inner in ((low, middle), (middle, high))
    ]
    return float(
        np.average(rarer[0] & rarer[1], weights=totals[low] * totals[middle] * totals[high])
    )


def _named_together(problem: Problem) -> float:
    """The share of items for which a second class is named by nearly all who could.

    One labeler's repeated ratings may differ, but then several labelers don't back both. Labelers
    who lean to yes do back both now and then, so what chance would give is taken off.
    """
    tally = problem.tally
    people = problem.labelers_per_item[:, None]
    could = np.broadcast_to(people, tally.named.shape)
    could = could if all(kind.answers_are_classes for kind in problem.kinds) else tally.asked
    needed = np.where(people >= 2, np.maximum(np.ceil(0.8 * could), 2), np.inf)
    backed = tally.named >= needed
    rows = backed.any(axis=1)
    others = (backed.cumsum(axis=1) * backed != 1)[rows]
    named, could, needed = (
        x[rows] * others for x in (tally.named, could, needed.clip(0, could + 1))
    )
    rate = np.minimum(named.sum(axis=0) / np.maximum(could.sum(axis=0), 1), 1)
    chance = bdtrc(np.maximum(needed - 1, 0), could.astype(int), rate)
    expected = 1 - (1 - np.nan_to_num(chance)).prod(axis=1)
    return float(max((backed.sum(axis=1) > 1).sum() - expected.sum(), 0) / max(rows.sum(), 10))
