"""Hamiltonian steps on a conditional density, which may change from one step to the next."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from crowdstan._support.types import Array

# From its own data, a position and whether the value is wanted: the log density, and its gradient.
Density = Callable[[Any, Array, bool], tuple[float, Array]]
Path = Callable[[Array, Array, Array, int], tuple[Array, float, Array]]  # As follow, for a density.

# A trajectory's length in radians, for a standard normal. Past a quarter turn it is antithetic.
# At a half turn a draw only changes its sign, and its size never mixes, so lengths vary below that.
_SHORTEST = 0.4 * math.pi
_LONGEST = 0.9 * math.pi
_MOST_STEPS = 12
_FIRST_WEIGHT = 10  # Of the first scale, in steps.
_MEMORY = 50  # Of the running mean, in steps.
_ACCEPTANCE = 0.75  # Near the optimum of 0.65 (Beskos et al., 2013), on the safer side.


def follow(
    density: Density, data: Any, start: Array, momentum: Array, stride: Array, count: int
) -> tuple[Array, float, Array]:
    """Leapfrog steps, which Numba can compile: the end, its gain, and the gradient at the start."""
    before, first_gradient = density(data, start, True)
    before -= np.dot(momentum, momentum) / 2
    position = start
    gradient = first_gradient
    after = before
    for taken in range(count):
        momentum = momentum + stride * gradient * (1 if taken else 0.5)
        position = position + stride * momentum
        after, gradient = density(data, position, taken == count - 1)
    momentum = momentum + stride * gradient * 0.5
    return position, after - np.dot(momentum, momentum) / 2 - before, first_gradient


class Hamiltonian:
    """``scale`` holds rough sds, which tuning improves."""

    def __init__(self, centre: Array, scale: Array, rng: np.random.Generator) -> None:
        self.scale = scale
        self.rng = rng
        self.position = centre + scale * rng.normal(size=len(centre))
        self.log_step = -math.log(len(centre)) / 4
        self.tuned = 0
        self.mean = centre
        self.variance = scale**2
        self.curvature = scale**-2.0

    def step(self, path: Path, tuning: bool) -> float:
        """Returns the chance of acceptance."""
        jitter, length, uniform = self.rng.random(3).tolist()
        step = math.exp(self.log_step) * (0.7 + 0.6 * jitter)
        count = min(math.ceil((_SHORTEST + length * (_LONGEST - _SHORTEST)) / step), _MOST_STEPS)
        momentum = self.rng.standard_normal(len(self.position))
        end, gain, gradient = path(self.position, momentum, step * self.scale, count)
        chance = math.exp(min(gain, 0)) if math.isfinite(gain) else 0.0
        if uniform < chance:
            self.position = end
        if tuning:
            self._rescale(gradient)
            self.tuned += 1
            self.log_step += (chance - _ACCEPTANCE) / self.tuned**0.6
        return chance

    def _rescale(self, gradient: Array) -> None:
        """Between the marginal sd and the conditional one, from the gradient's mean square."""
        weight = 1 / min(self.tuned + _FIRST_WEIGHT, _MEMORY)
        gap = self.position - self.mean
        self.mean = self.mean + weight * gap
        for running, value in ((self.variance, gap), (self.curvature, gradient)):
            # A far start mustn't set either.
            running += weight * (np.minimum(value**2, running * _MEMORY / 4) - running)
        self.scale = (self.variance / self.curvature) ** 0.25
