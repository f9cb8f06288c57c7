"""Softmax, and the one softmax regression behind features, groups and the recalibration."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from crowdstan._support.types import Array

Product = Callable[[Array], Array]
_MOST_STEPS = 50
_ROUGHLY = 0.05  # Each of Newton's steps needs only a rough solution.
_TOLERANCE = 1e-4  # Twice the log density that is left to gain.


def normalise(scores: Array, axis: int) -> Array:
    """Turn log-scores into probabilities in place, and return their log-sum-exp."""
    best = scores.max(axis=axis, keepdims=True)
    scores -= best
    np.exp(scores, out=scores)
    total = scores.sum(axis=axis, keepdims=True)
    scores /= total
    return np.asarray((best + np.log(total)).squeeze(axis))


def log_softmax(scores: Array) -> Array:
    """Along the second axis, which holds the classes."""
    return np.asarray(scores - normalise(scores.copy(), axis=1)[:, None])


@dataclass(frozen=True)
class SoftmaxRegression:
    """Classes that follow the softmax of scores, which are linear in normal parameters.

    Arrays over items have the axes (item, class). Any further axes hold separate regressions,
    which one optimiser then solves together.
    """

    scores: Callable[[Array], Array]  # From the vector of parameters.
    pull_back: Callable[[Array], Array]  # From a gradient by scores to one by parameters.
    classes: Array  # 1 for each item's class, or the shares of a tie.
    given: Array | float = 1.0  # 0 where a regression is not given an item.
    precision: Array | float = 1.0  # Of the prior, which is centred on zero.

    def log_density(self, parameters: Array) -> tuple[float, Array]:
        """The log posterior up to a constant, and its gradient."""
        logs = log_softmax(self.scores(parameters))
        residuals = (self.classes - np.exp(logs)) * self.given
        pull = parameters * self.precision
        value = (self.classes * logs * self.given).sum() - parameters @ pull / 2
        return float(value), self.pull_back(residuals) - pull

    def curvature(self, parameters: Array, moves: Callable[[Array], Array]) -> Product:
        """Products with the negative Hessian. ``moves`` is the scores less their value at zero."""
        chances = np.exp(log_softmax(self.scores(parameters)))
        weighted = chances * self.given

        def product(step: Array) -> Array:
            moved = moves(step)
            moved -= (chances * moved).sum(axis=1, keepdims=True)
            return np.asarray(step * self.precision + self.pull_back(moved * weighted))

        return product

    def newton_mode(self, size: int, moves: Callable[[Array], Array]) -> Array:
        """By Newton's method from zero, with conjugate gradients for each step."""
        parameters = np.zeros(size)
        value, gradient = self.log_density(parameters)
        for _ in range(_MOST_STEPS):
            hessian = LinearOperator((size, size), self.curvature(parameters, moves), dtype=float)
            step = cg(hessian, gradient, rtol=_ROUGHLY)[0]
            if step @ gradient < _TOLERANCE:
                return np.asarray(parameters + step)
            while (found := self.log_density(parameters + step))[0] < value:
                step /= 2
            parameters += step
            value, gradient = found
        return parameters

    def mode(self, size: int, **options: float) -> Array:
        """By L-BFGS from zero, with SciPy's options. ``size`` counts the parameters."""
        from scipy.optimize import minimize  # Slow to import.

        def loss(parameters: Array) -> tuple[float, Array]:
            value, gradient = self.log_density(parameters)
            return -value, -gradient

        found = minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", options=options)
        return np.asarray(found.x)
