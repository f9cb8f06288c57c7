"""What each part of a model does in one sweep of the Gibbs sampler."""

import math
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from crowdstan._core.problem import Problem
from crowdstan._core.sweep import ClassWeights
from crowdstan._kinds.kind import Cells
from crowdstan._types import Array, Draws

Target = Callable[[Array, bool], tuple[float, Array]]  # The log density, if asked, and its slope.
# A standard normal needs a quarter turn. Near a half turn a draw only changes its sign, and its
# size never mixes, so the length of a trajectory is drawn from a range.
_LENGTHS = (math.pi / 4, 3 * math.pi / 4)
_MOST_STEPS = 12
_FIRST_WEIGHT = 10  # Of the first scale, in steps.
_MEMORY = 50  # Of the running mean, in steps.
_ACCEPTANCE = 0.75  # Near the optimum of 0.65 (Beskos et al., 2013), on the safer side.


class ItemChain(Protocol):
    def step(self, classes: Array, tuning: bool) -> tuple[ClassWeights, Draws]:
        """Given each item's class, or -1 for one that says nothing: log-weights, and a draw."""


class LabelerChain(Protocol):
    def step(self, counts: Cells, tuning: bool) -> tuple[Cells, Draws, float]:
        """Given the counts: the rows' Dirichlet prior, a draw, and the chance that it moved."""


@runtime_checkable
class Sampled(Protocol):
    """A part that the Gibbs sampler can run."""

    def chain(self, problem: Problem, pilot: Any, rng: np.random.Generator) -> Any: ...


class Hamiltonian:
    """Hamiltonian steps on a conditional density, which may change from one step to the next.

    ``scale`` holds rough sds, or a rough Cholesky factor of the covariance.
    """

    def __init__(self, centre: Array, scale: Array, rng: np.random.Generator) -> None:
        self.scale = scale
        self.rng = rng
        self.product: Callable[..., Array] = np.multiply if scale.ndim == 1 else np.matmul
        self.position = centre + self.product(scale, rng.normal(size=len(centre)))
        self.log_step = -math.log(len(centre)) / 4
        self.tuned = 0

    def step(self, target: Target, tuning: bool) -> float:
        """Returns the chance of acceptance."""
        step = math.exp(self.log_step) * self.rng.uniform(0.7, 1.3)
        count = min(math.ceil(self.rng.uniform(*_LENGTHS) / step), _MOST_STEPS)
        position = self.position
        momentum = self.rng.normal(size=len(self.position))
        density, slope = target(position, True)
        if tuning and self.scale.ndim == 1:
            self._rescale(slope)
        before = density - momentum @ momentum / 2
        with np.errstate(all="ignore"):  # A trajectory that diverges is rejected.
            for taken in range(count):
                momentum += self.product(self.scale.T, slope) * (step if taken else step / 2)
                position = position + step * self.product(self.scale, momentum)
                density, slope = target(position, taken == count - 1)
            momentum += self.product(self.scale.T, slope) * step / 2
            gain = density - momentum @ momentum / 2 - before
        chance = math.exp(min(float(gain), 0)) if math.isfinite(gain) else 0.0
        if self.rng.random() < chance:
            self.position = position
        if tuning:
            self.tuned += 1
            self.log_step += (chance - _ACCEPTANCE) / self.tuned**0.6
        return chance

    def _rescale(self, slope: Array) -> None:
        """The slope's mean square is the curvature, and is far quicker to learn than a variance."""
        weight = 1 / min(self.tuned + _FIRST_WEIGHT, _MEMORY)
        squares = np.minimum((slope * self.scale) ** 2, _MEMORY / 4)  # A far start mustn't set it.
        self.scale = self.scale / np.sqrt(1 + weight * (squares - 1))


def class_counts(problem: Problem, classes: Array) -> Array:
    """As ``ExpectedCounts.classes``."""
    size = problem.n_classes
    known = classes >= 0
    cells = (problem.gold_group * size + classes)[known]
    return np.bincount(cells, minlength=size * (size + 1)).reshape(-1, size).astype(float)
