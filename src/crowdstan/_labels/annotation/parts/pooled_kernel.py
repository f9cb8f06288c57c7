"""The compiled evidence of a pooled prior, with each row's answer probabilities integrated out.

A row's prior is ``floor + concentration * softmax(crowd + traits @ effects)``. For each kind of
vote, counts are on (answer, labeler, row), ``crowd`` on (answer, row) and ``effects`` on (trait,
answer, row). The kinds lie end to end in flat arrays, so that one compilation serves any of them.
"""

import math

import numpy as np

from crowdstan._labels.annotation.hamiltonian import follow
from crowdstan._support.compiled import compiled, inlined
from crowdstan._support.types import Array

# Per kind its answers and rows; its floor; all effects; and the normal prior's mean and precision.
Layout = tuple[Array, Array, Array, Array, Array]
_FEW = 8  # Up to this count, a product is quicker than a special function.
_SHIFT = 6  # From here on, the asymptotic series hold to about 1e-9.
_MOST_LOG_CONCENTRATION = 20  # Far in the prior's tail. Above it, lgamma loses its precision.
_follow = inlined(follow)


@inlined
def _product(x: float, count: int) -> tuple[float, float]:
    """x (x + 1) ... (x + count - 1), and the gradient of its log."""
    product = 1.0
    gradient = 0.0
    for step in range(count):
        gradient = gradient * (x + step) + product
        product *= x + step
    return product, gradient / product


@inlined
def _gamma(x: float) -> tuple[float, float, float]:
    """lgamma(x) up to a constant as ``value - log(product)``, and digamma(x)."""
    product, gradient = _product(x, _SHIFT) if x < _SHIFT else (1.0, 0.0)
    x += _SHIFT * (x < _SHIFT)
    log = math.log(x)
    inverse = 1 / x
    square = inverse**2
    value = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))
    series = square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    value += (x - 0.5) * log - x
    return value, product, log - inverse / 2 - series - gradient


@compiled
def rising(x: float, count: float) -> tuple[float, float, float]:
    """lgamma(x + count) - lgamma(x) as ``value + log(product)``, and its gradient in x."""
    if count <= _FEW and count == int(count):
        product, gradient = _product(x, int(count))
        return 0.0, product, gradient
    high, high_product, high_gradient = _gamma(x + count)
    low, low_product, low_gradient = _gamma(x)
    return high - low, low_product / high_product, high_gradient - low_gradient


@inlined
def _tilts(traits: Array, effects: Array, odds: Array, tilted: Array) -> None:
    """One labeler's odds of each answer in each row. Most share a tilt, whose exp is kept."""
    last = 0.0
    factor = 1.0
    for cell in range(len(odds)):
        tilt = 0.0
        for t in range(len(traits)):
            tilt += traits[t] * effects[t * len(odds) + cell]
        if tilt and tilt != last:
            last = tilt
            factor = math.exp(tilt)
        tilted[cell] = odds[cell] * factor if tilt else odds[cell]


@compiled
def _sizes(layout: Layout, position: Array) -> tuple[int, int, int]:
    """The numbers of the crowd's logits, of traits and of labelers."""
    shapes, _, effects, _, _ = layout
    logits = 0
    for n in range(len(shapes)):
        logits += shapes[n, 0] * shapes[n, 1]
    count = len(effects) // logits
    return logits, count, (len(position) - logits - len(shapes)) // count


@compiled
def fill_prior(layout: Layout, position: Array, prior: Array) -> None:
    shapes, floors, all_effects, _, _ = layout
    logits, count, labelers = _sizes(layout, position)
    start = 0
    for n in range(len(shapes)):
        answers, rows = shapes[n, 0], shapes[n, 1]
        end = start + answers * rows
        effects = all_effects[count * start : count * end]
        concentration = math.exp(min(position[logits + n], _MOST_LOG_CONCENTRATION))
        odds = np.exp(position[start:end])
        tilted = np.empty(len(odds))
        for j in range(labelers):
            own = logits + len(shapes) + j * count
            _tilts(position[own : own + count], effects, odds, tilted)
            for row in range(rows):
                whole = 0.0
                for a in range(answers):
                    whole += tilted[a * rows + row]
                scale = concentration / whole
                for a in range(answers):
                    cell = start * labelers + (a * labelers + j) * rows + row
                    prior[cell] = floors[n] + scale * tilted[a * rows + row]
        start = end


@compiled
def log_density(
    data: tuple[Layout, Array], position: Array, with_value: bool
) -> tuple[float, Array]:
    """The log posterior of the hyperparameters given flat counts, and its gradient."""
    layout, counts = data
    shapes, floors, all_effects, mean, precision = layout
    logits, count, labelers = _sizes(layout, position)
    gradient = (mean - position) * precision
    value = np.dot(gradient, position - mean) / 2
    start = 0
    for n in range(len(shapes)):
        answers, rows = shapes[n, 0], shapes[n, 1]
        end = start + answers * rows
        effects = all_effects[count * start : count * end]
        floor = floors[n]
        concentration = math.exp(min(position[logits + n], _MOST_LOG_CONCENTRATION))
        odds = np.exp(position[start:end])
        tilted = np.empty(len(odds))
        pulls = np.empty(answers)
        for j in range(labelers):
            own = logits + len(shapes) + j * count
            _tilts(position[own : own + count], effects, odds, tilted)
            for row in range(rows):
                first = start * labelers + j * rows + row
                total = 0.0
                whole = 0.0
                for a in range(answers):
                    total += counts[first + a * labelers * rows]
                    whole += tilted[a * rows + row]
                if total < 1e-9:
                    continue
                inverse = 1 / whole
                term, product, by_total = rising(answers * floor + concentration, total)
                value -= term
                ratio = 1 / product
                pull = 0.0
                for a in range(answers):
                    pulls[a] = 0.0
                    seen = counts[first + a * labelers * rows]
                    if seen > 1e-9:
                        pooled = concentration * inverse * tilted[a * rows + row]
                        term, product, by_count = rising(floor + pooled, seen)
                        value += term
                        ratio *= product
                        if with_value and not 1e-100 < ratio < 1e100:
                            value += math.log(ratio)
                            ratio = 1.0
                        pulls[a] = pooled * by_count
                        pull += pulls[a]
                if with_value:
                    value += math.log(ratio)
                gradient[logits + n] += pull - concentration * by_total
                for a in range(answers):
                    pulls[a] -= tilted[a * rows + row] * inverse * pull
                    gradient[start + a * rows + row] += pulls[a]
                for t in range(count):
                    by_trait = 0.0
                    for a in range(answers):
                        by_trait += pulls[a] * effects[(t * answers + a) * rows + row]
                    gradient[own + t] += by_trait
        start = end
    return value, gradient


@compiled
def trajectory(
    layout: Layout, counts: Array, start: Array, momentum: Array, stride: Array, count: int
) -> tuple[Array, float, Array]:
    return _follow(log_density, (layout, counts), start, momentum, stride, count)
