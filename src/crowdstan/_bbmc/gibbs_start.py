"""A start for each of BBMC's chains, by a randomised search for Z.

With more than a few features, a chain that starts empty rarely finds a further preference,
and can miss it in every chain alike. The search replaces each labeler's probit likelihood by
a normal one, under which gamma integrates out and a candidate Z is quick to score.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import betaln, log_ndtr

from crowdstan._bbmc.problem import (
    PreferencePrior,
    PreferenceProblem,
    all_patterns,
    gamma_precision,
)
from crowdstan._support.types import Array

_MOST_COLUMNS = 8  # Every labeler tries all patterns of these. The chain can add more.
_CLIMBS = 5  # Restarts, since a climb can end in a local optimum.
_PATIENCE = 40  # Proposals in a row that may fail.
_MOST_PROPOSALS = 400  # Bounds the time of a climb that keeps gaining a little.
_NEWTON_STEPS = 8  # A probit's log-likelihood is concave, and this is ample.
_REFINEMENTS = 6  # Alternations between Z and gamma for one proposal.


class _Candidate(NamedTuple):
    z: Array  # No column is empty.
    gamma: Array
    score: float


class Search:
    def __init__(self, prior: PreferencePrior, problem: PreferenceProblem) -> None:
        self.prior = prior
        self.votes = problem.rows_by_labeler
        # Where features are huge or the prior vague, rounding would swamp a smaller ridge.
        self.sigma = min(prior.sigma, 1e5 / np.sqrt(1 + (problem.signed_x**2).sum()))
        self.ridge = np.eye(problem.x.shape[1]) / self.sigma**2
        beta = np.zeros((len(self.votes), len(self.ridge)))
        for _ in range(_NEWTON_STEPS):  # Toward each labeler's own mode.
            self.curvature, self.moment = self._quadratic(beta)
            beta = np.linalg.solve(self.curvature + self.ridge, self.moment[..., None])[..., 0]

    def start(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """A (z, gamma) with the model's number of columns."""
        best = max((self._climb(rng) for _ in range(_CLIMBS)), key=lambda found: found.score)
        spare = self.prior.max_preferences - len(best.gamma)
        return np.pad(best.z, ((0, 0), (0, spare))), np.pad(best.gamma, ((0, spare), (0, 0)))

    def _climb(self, rng: np.random.Generator) -> _Candidate:
        best = self._fitted(np.zeros((len(self.votes), 0)))
        failures = 0
        for _ in range(_MOST_PROPOSALS):
            found = self._refined(self._proposal(best, rng))
            best, failures = (found, 0) if found.score > best.score + 1e-6 else (best, failures + 1)
            if failures == _PATIENCE:
                break
        return best

    def _quadratic(self, beta: Array) -> tuple[Array, Array]:
        """Near beta, a log-likelihood is ``moment . b - b' curvature b / 2`` plus a constant."""
        curvatures = []
        moments = []
        for rows, weights in zip(self.votes, beta, strict=True):
            margin = rows @ weights
            mills = np.exp(-(margin**2) / 2 - log_ndtr(margin)) / np.sqrt(2 * np.pi)
            curvatures.append((rows.T * (mills * (mills + margin))) @ rows)
            moments.append(rows.T @ mills + curvatures[-1] @ weights)
        return np.stack(curvatures), np.stack(moments)

    def _proposal(self, current: _Candidate, rng: np.random.Generator) -> Array:
        """Add a column, drop one, or recombine two."""
        z = current.z.copy()
        gamma = current.gamma
        size = len(current.gamma)
        kind = rng.random()
        room = size < min(self.prior.max_preferences, _MOST_COLUMNS)
        if room and (size < 2 or kind < 0.4):
            # The new preference is what one labeler's votes leave unexplained.
            j = rng.integers(len(z))
            slopes = self.moment - np.einsum("jde,je->jd", self.curvature, z @ gamma)
            new = np.linalg.solve(self.curvature[j] + self.ridge, slopes[j])
            return np.column_stack([z, slopes @ new > 0])
        if size < 2 or kind > 0.85:
            return np.delete(z, rng.integers(size), axis=1)
        a, b = rng.choice(size, 2, replace=False)
        z[:, a] = rng.choice([z[:, a] != z[:, b], z[:, a] + z[:, b] > 0, z[:, a] > z[:, b]])
        return z

    def _refined(self, z: Array) -> _Candidate:
        """Alternate between gamma and every labeler's best row."""
        best = self._fitted(z)
        for _ in range(_REFINEMENTS):
            patterns = all_patterns(len(best.gamma))
            pairs = (patterns[:, :, None] * patterns[:, None, :]).reshape(len(patterns), -1)
            overlap = (best.gamma @ self.curvature @ best.gamma.T).reshape(len(z), -1)
            holders = best.z.sum(axis=0)
            pull = self.moment @ best.gamma.T + np.log((holders + 1) / (len(z) - holders + 1))
            rows = patterns[(pull @ patterns.T - overlap @ pairs.T / 2).argmax(axis=1)]
            if (rows == best.z).all():
                break
            best = self._fitted(rows)
        return best

    def _fitted(self, z: Array) -> _Candidate:
        """Scored by log p(votes, z), against an empty z."""
        z = z[:, z.any(axis=0)].astype(float)
        if not z.size:
            return _Candidate(z, np.zeros((0, len(self.ridge))), 0.0)
        sigma = self.sigma
        weight = self.prior.alpha / self.prior.max_preferences
        lower = np.linalg.cholesky(gamma_precision(self.curvature, z[None], sigma)[0])
        pull = (z.T @ self.moment).ravel()
        holders = z.sum(axis=0)
        gamma = linalg.cho_solve((lower, True), pull, check_finite=False)
        score = pull @ gamma / 2 - np.log(sigma * lower.diagonal()).sum()
        score += (betaln(holders + weight, len(z) - holders + 1) - betaln(weight, len(z) + 1)).sum()
        return _Candidate(z, gamma.reshape(z.shape[1], -1), float(score))
