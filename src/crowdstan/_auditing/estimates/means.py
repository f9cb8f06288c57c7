"""The estimator's parts for a group's means, which have closed forms."""

from typing import NamedTuple

import numpy as np

from crowdstan._auditing.estimates.estimator import Parts, PseudoItems
from crowdstan._auditing.estimates.sample import Sample
from crowdstan._auditing.weights import effective_size, totals
from crowdstan._support.types import Array


class Mean(NamedTuple):
    """A weighted mean, and what each unit adds to its error."""

    value: Array
    deviations: Array


def mean_of(values: Array, weights: Array, units: Array, count: int | None = None) -> Mean:
    """A unit pulls the mean toward itself, which is allowed for as Bell and McCaffrey (2002) do."""
    shares = weights / max(weights.sum(), 1e-300)
    value = shares @ values
    leverage = totals(shares, units, count)[:, None]
    summed = totals(shares[:, None] * (values - value), units, count)
    return Mean(value, summed / np.sqrt(np.maximum(1 - leverage, 1e-9)))


def of_these_items(sample: Sample, by_class: Array) -> Parts:
    """For the group's own items, of which only those without gold are in doubt.

    ``by_class`` holds what an item of each class adds to each mean.
    """
    gold = sample.is_gold
    weights = sample.weights[gold]
    units = np.unique(sample.units[gold], return_inverse=True)[1]
    predicted = sample.predicted @ by_class
    true, guessed = (
        mean_of(x, weights, units) for x in (sample.truth[gold] @ by_class, predicted[gold])
    )
    unseen = 1 - np.bincount(units) / np.bincount(units, weights)
    zeros = np.zeros(by_class.shape[1])
    return Parts(
        true.value,
        predicted.mean(axis=0) - guessed.value,
        unseen @ true.deviations**2,
        unseen @ guessed.deviations**2,
        unseen @ (true.deviations * guessed.deviations),
        zeros,
        zeros + effective_size(weights, units),
    )


def pseudo_items(sample: Sample, by_class: Array) -> PseudoItems:
    """A cluster that was drawn whole may be wrong as a whole, so it is the unit."""
    predicted = sample.predicted @ by_class
    alike = pseudo_item_weights(sample).T @ predicted
    shares = sample.weights / sample.weights.sum()
    size = effective_size(sample.weights, sample.units) + 1
    true = np.tile(by_class, (2, 1)) - shares @ sample.truth @ by_class
    return PseudoItems(true / size, (alike - shares @ predicted) / size, len(by_class))


def pseudo_item_weights(sample: Sample) -> Array:
    """On (item, pseudo-item): each resembles the items predicted as its class, or as another."""
    weights = np.hstack([sample.predicted, np.maximum(1 - sample.predicted, 0)]) + 1e-12
    return np.asarray(weights / weights.sum(axis=0))


def of_items_like_these(
    true: Mean, guessed: Mean, on_all: Mean, drawn: Array, units: float
) -> Parts:
    """For the population that the items came from, so their own sampling counts too.

    The three means are of the gold, and of the predictions on the gold and on all items. ``drawn``
    holds each unit's share of gold.
    """
    gap = guessed.deviations - on_all.deviations
    variance = np.square(true.deviations).sum(axis=0)
    return Parts(
        true.value,
        on_all.value - guessed.value,
        variance,
        np.square(gap).sum(axis=0),
        (true.deviations * gap).sum(axis=0),
        drawn @ true.deviations**2,
        np.full(len(variance), units),
    )


def drawn_share(weights: Array, units: Array, count: int) -> Array:
    """Per unit, its audited items over the items that they represent."""
    gold, population = (totals(x, units, count) for x in (1.0 * (weights > 0), weights))
    return np.asarray(gold / np.maximum(population, 1))
