"""A normal distribution with a sparse precision, by conjugate gradients.

Nothing is factorised, so time and memory grow with the votes, and not with the systems' square.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crowdstan._ranking.quadratic import Quadratic
from crowdstan._support.types import Array

_TOLERANCE = 1e-4  # Of a residual, in sds of one parameter given all the others.
_MOST_STEPS = 2000
_ROWS_PER_BLOCK = 20_000


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Its precision is the likelihood's information plus a diagonal prior's.

    Arrays have a row per parameter and a column per draw, and each column may have its own prior.
    """

    likelihood: Quadratic
    prior: Array  # Precisions.
    pinned: list[tuple[slice, Array]]  # Some rows, and a unit vector along which they may not move.
    noise_roots: sparse.csr_array  # The likelihood's own roots, or the sandwich's.

    def solve(self, targets: Array) -> Array:
        information = self.likelihood.information
        diagonal = information.diagonal()[:, None] + self.prior
        found = np.zeros(targets.shape)
        residual = self._project(targets.copy())
        direction = np.zeros(targets.shape)
        before = np.ones(targets.shape[1])
        for _ in range(_MOST_STEPS):
            scaled = self._project(residual / diagonal)
            size = np.einsum("pd,pd->d", residual, scaled)
            if size.max() < _TOLERANCE**2 * len(targets):
                break
            direction = scaled + size / (before + 1e-300) * direction
            pushed = self._project(information @ direction + self.prior * direction)
            step = size / (np.einsum("pd,pd->d", direction, pushed) + 1e-300)
            found += step * direction
            residual -= step * pushed
            before = size
        return found

    def noise(self, draws: int, rng: np.random.Generator) -> Array:
        """What :meth:`solve` turns into draws around zero (Papandreou and Yuille, 2010)."""
        roots = self.noise_roots
        noise = np.sqrt(self.prior) * rng.standard_normal((roots.shape[1], draws))
        rows = max(_ROWS_PER_BLOCK, roots.shape[1])
        for start in range(0, roots.shape[0], rows):
            block = roots[start : start + rows].astype(np.float32)
            noise += block.T @ rng.standard_normal((block.shape[0], draws), dtype=np.float32)
        return np.asarray(noise)

    def evidence(self, draws: Array) -> Array:
        """What the votes say of each parameter, as a precision, where the others vary like this."""
        information = self.likelihood.information
        own = information.diagonal()
        prior = self.prior[:, 0]
        # Only the spread of a parameter's mean given the others needs the draws.
        spread = ((information @ draws - own[:, None] * draws) ** 2).mean(axis=1)
        variance = 1 / (own + prior) + spread / (own + prior) ** 2
        # The draws' noise can put a variance above the prior's, which would blow up its estimate.
        return np.asarray(np.maximum(1 / variance - prior, 0.1 * np.minimum(own, prior) + 1e-12))

    def _project(self, columns: Array) -> Array:
        """In place."""
        for rows, unit in self.pinned:
            columns[rows] -= np.outer(unit, unit @ columns[rows])
        return columns
