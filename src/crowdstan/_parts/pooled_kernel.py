"""The compiled evidence of a pooled prior, with each row's answer probabilities integrated out.

A row's prior is ``floor + concentration * softmax(crowd + traits @ effects)``. Counts are on
(answer, labeler, row), ``crowd`` on (answer, row) and ``effects`` on (trait, answer, row).
"""

import math

import numpy as np

from crowdstan._compiled import compiled
from crowdstan._types import Array

_FEW = 6  # Up to this count, a sum or a product is quicker than a special function.


@compiled
def digamma(x: float) -> float:
    total = 0.0
    while x < 6:
        total = total - 1 / x
        x = x + 1
    square = 1 / x**2
    series = square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    return total + math.log(x) - 0.5 / x - series


@compiled
def _rising(x: float, count: float, with_value: bool) -> tuple[float, float]:
    """lgamma(x + count) - lgamma(x), and its slope in x."""
    if count > _FEW or count != int(count):
        value = math.lgamma(x + count) - math.lgamma(x) if with_value else 0.0
        return value, digamma(x + count) - digamma(x)
    product = 1.0
    slope = 0.0
    for step in range(int(count)):
        product, slope = product * (x + step), slope * (x + step) + product
    return math.log(product) if with_value else 0.0, slope / product


@compiled
def _shares(odds: Array, traits: Array, effects: Array, j: int, row: int, shares: Array) -> None:
    total = 0.0
    for a in range(len(shares)):
        tilt = 0.0
        for t in range(len(effects)):
            tilt += traits[j, t] * effects[t, a, row]
        shares[a] = odds[a, row] * math.exp(tilt) if tilt else odds[a, row]
        total += shares[a]
    for a in range(len(shares)):
        shares[a] *= 1 / total


@compiled
def fill_prior(
    crowd: Array, traits: Array, effects: Array, concentration: float, floor: float, prior: Array
) -> None:
    odds = np.exp(crowd)
    shares = np.empty(len(crowd))
    for j in range(len(traits)):
        for row in range(crowd.shape[1]):
            _shares(odds, traits, effects, j, row, shares)
            for a in range(len(shares)):
                prior[a, j, row] = floor + concentration * shares[a]


@compiled
def evidence(
    counts: Array,
    crowd: Array,
    traits: Array,
    effects: Array,
    concentration: float,
    floor: float,
    slopes: tuple[Array, Array],
    with_value: bool,
) -> tuple[float, float]:
    """The log evidence, and its slope in log concentration. The other two slopes are added to."""
    by_crowd, by_trait = slopes
    answers = len(crowd)
    value = 0.0
    by_concentration = 0.0
    odds = np.exp(crowd)
    shares = np.empty(answers)
    pulls = np.empty(answers)
    for j in range(len(traits)):
        for row in range(crowd.shape[1]):
            total = 0.0
            for a in range(answers):
                total += counts[a, j, row]
            if total < 1e-9:
                continue
            _shares(odds, traits, effects, j, row, shares)
            pull = 0.0
            for a in range(answers):
                pulls[a] = 0.0
                if counts[a, j, row] > 1e-9:
                    term, slope = _rising(
                        floor + concentration * shares[a], counts[a, j, row], with_value
                    )
                    pulls[a] = concentration * shares[a] * slope
                    value = value + term
                    pull = pull + pulls[a]
            term, slope = _rising(answers * floor + concentration, total, with_value)
            value = value - term
            by_concentration = by_concentration + pull - concentration * slope
            for a in range(answers):
                by_logit = pulls[a] - shares[a] * pull
                by_crowd[a, row] += by_logit
                for t in range(len(effects)):
                    by_trait[j, t] += by_logit * effects[t, a, row]
    return value, by_concentration
