"""BBMC's active learning: score a query by one step of the chain that its answer would perturb.

From each existing draw, the perturbed Gibbs step draws the new vote's latent and then beta.
Its mean and covariance have closed forms, so no chain runs. One step moves less than the
whole chain would: the scores rank queries, and their size means little.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import log_ndtr

from crowdstan._bbmc.problem import PreferenceProblem, gamma_precision
from crowdstan._support.types import Array

UTILITIES = ("mean", "entropy")
_BLOCK_VALUES = 1 << 19  # Bounds memory.
# A ranking needs few draws, and each brings a covariance matrix to hold.
_LEAST_DRAWS = 20
_MOST_DRAWS = 200
_MOST_COVARIANCES = 40_000_000


def one_step_change(moves: Array) -> Array:
    """How an expectation changes under the slides' ``p_new(b) = mean_s p_new(b | draw s)``.

    ``moves`` holds, per draw, how much more the perturbed step is expected to give than the
    usual one, which leaves the expectation as it is.
    """
    return np.asarray(moves.mean(axis=0))


class Scorer:
    """Scores queries for what they teach about one labeler. Draws run along the first axis."""

    def __init__(
        self, problem: PreferenceProblem, z: Array, gamma: Array, sigma: float, target: int
    ) -> None:
        # Columns that nobody holds don't matter, and the covariance grows with their square.
        in_use = np.asarray(z.any(axis=1))
        width = gamma.shape[2]
        size = max(int(in_use.sum(axis=1).max()), 1)
        most = np.clip(_MOST_COVARIANCES // (size * width) ** 2, _LEAST_DRAWS, _MOST_DRAWS)
        kept = slice(None, None, -(-len(z) // most))
        used = np.argsort(~in_use[kept], axis=1, kind="stable")[:, :size]
        self.z = np.take_along_axis(z[kept], used[:, None, :], axis=2).astype(float)
        self.gamma = np.take_along_axis(gamma[kept], used[:, :, None], axis=1)
        self.target = target
        draws = len(self.z)
        covariance = np.linalg.inv(gamma_precision(problem.gram, self.z, sigma))
        self.covariance = covariance.reshape(draws, size, width, size, width)
        beta = self._beta(target)
        self.deviation = beta - beta.mean(axis=0)
        spread = self.deviation.T @ self.deviation / draws
        self.whiten = np.linalg.cholesky(np.linalg.inv(spread + 1e-9 * np.eye(width)))

    def scores(self, x: Array, labeler: int, utility: str) -> Array:
        """The expected utility of asking this labeler about each row of ``x``."""
        with_gamma = np.einsum("sa,sadbe->sdbe", self.z[:, labeler], self.covariance)
        own, shared = (
            np.einsum("sdbe,sb->sde", with_gamma, self.z[:, who]) for who in (labeler, self.target)
        )
        beta = self._beta(labeler)
        blocks = [self._block(rows, beta, own, shared, utility) for rows in self._blocks(x)]
        return np.concatenate([np.empty(0), *blocks])

    def _blocks(self, x: Array) -> Iterator[Array]:
        step = max(_BLOCK_VALUES // self.deviation.size, 1)
        return (x[start : start + step] for start in range(0, len(x), step))

    def _beta(self, labeler: int) -> Array:
        return np.asarray(np.einsum("sb,sbd->sd", self.z[:, labeler], self.gamma))

    def _block(self, x: Array, beta: Array, own: Array, shared: Array, utility: str) -> Array:
        """The asked labeler's beta has the covariance ``own``, and ``shared`` with the target's."""
        # (draw, item, feature): how far the target's mean moves per unit of the new latent.
        gain = x @ shared / (1 + np.einsum("sid,id->si", x @ own, x))[..., None]
        margins = beta @ x.T

        total = np.zeros(len(x))
        for vote in (-1, 1):
            log_chance = log_ndtr(vote * margins)
            mills = np.exp(-(margins**2) / 2 - log_chance) / np.sqrt(2 * np.pi)
            moves = gain * (vote * mills)[..., None]
            if utility == "mean":
                value = (one_step_change(moves) ** 2).sum(axis=1)
            else:
                value = self._entropy_drop(gain, moves, mills * (mills + vote * margins))
            total += np.exp(log_chance).mean(axis=0) * value
        return total

    def _entropy_drop(self, gain: Array, moves: Array, truncation: Array) -> Array:
        """To first order, and for a normal: minus half the trace of inv(cov) times its change.

        ``truncation`` is the share of the latent's variance that the answer removes.
        """
        moves = (moves - moves.mean(axis=0)) @ self.whiten
        gain = gain @ self.whiten
        change = 2 * np.einsum("sid,sd->si", moves, self.deviation @ self.whiten)
        change += np.einsum("sid,sid->si", moves, moves)
        change += truncation * np.einsum("sid,sid->si", gain, gain)
        return -0.5 * one_step_change(change)
