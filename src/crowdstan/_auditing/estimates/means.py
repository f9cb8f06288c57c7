"""The estimator's parts for a group's means, which have closed forms."""

from typing import NamedTuple

import numpy as np

from crowdstan._auditing.audited import Audited
from crowdstan._auditing.estimates.estimator import Parts
from crowdstan._auditing.estimates.sample import Sample
from crowdstan._auditing.weights import design_effect, effective_size, totals
from crowdstan._reading.names import locate
from crowdstan._reading.scores import has_scores
from crowdstan._support.errors import InputError, advice, listing
from crowdstan._support.types import Array, Name, as_index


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
    # A cluster that was drawn whole may be wrong as a whole, so it is one unseen event.
    size = effective_size(weights, units)
    return Parts(
        true.value,
        predicted.mean(axis=0) - guessed.value,
        unseen @ true.deviations**2,
        unseen @ guessed.deviations**2,
        unseen @ (true.deviations * guessed.deviations),
        zeros,
        np.ptp(by_class, axis=0) / max(size, 1) * np.sqrt(1 - gold.mean()),
        zeros + size,
    )


def unseen_events(sample: Sample, by_class: Array, units: Array) -> Array:
    """The effect of one gold item at the far end of the range, and of the items that go with it."""
    predicted = sample.predicted @ by_class
    alike = design_effect(predicted - predicted.mean(axis=0), units)
    size = np.maximum(effective_size(sample.weights) / alike, effective_size(sample.weights, units))
    return np.asarray(np.ptp(by_class, axis=0) / np.maximum(size, 1))


def of_items_like_these(
    true: Mean, guessed: Mean, on_all: Mean, drawn: Array, *more: Array
) -> Parts:
    """For the population that the items came from, so their own sampling counts too.

    The three means are of the gold, and of the predictions on the gold and on all items. ``drawn``
    holds each unit's share of gold, and ``more`` the last two of the parts.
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
        *more,
    )


def drawn_share(sample: Sample, units: Array, count: int) -> Array:
    """Per unit, its audited items over the items that they represent."""
    gold, population = (totals(x, units, count) for x in (1.0 * sample.is_gold, sample.weights))
    return np.asarray(gold / np.maximum(population, 1))


def class_values(state: Audited, of: Name | None) -> Array:
    """What an item of each class adds to its group's score."""
    classes = state.problem.votes.classes
    positions = state.problem.scale.positions
    if of is None and positions is not None:
        return np.asarray(positions, dtype=float)
    if of is None and has_scores(state.problem.votes) and len(classes) == 2:
        return np.array([0.0, 1.0])
    if of is None:
        raise InputError(
            f"The classes {listing(classes)} have no order, so name the one whose share counts, "
            "such as ",
            advice(
                "{of}. For mean ratings, fit with {ordered}.", of=classes.tolist()[-1], ordered=True
            ),
        )
    (place,) = locate(classes, as_index([of]), classes=True)
    if place < 0:
        raise InputError(f"of={of!r} isn't among the classes: {listing(classes)}.")
    return np.asarray(np.eye(len(classes))[place])
