"""How far the members of a pooled group differ, from a noisy estimate of each."""

import numpy as np
from scipy.special import gammaincinv, softmax

from crowdstan._ranking.priors import Pooled
from crowdstan._ranking.problem import groups
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array

_SDS = 33  # Points of a grid over the log of the sd.
_HALF_WIDTH = 6  # Of the first grid, in prior sds. The next ones close in on the posterior.
_ZOOMS = 3
_BINS_PER_NAT = 4  # Members that are this close in noise and in size are counted together.
_NEGLIGIBLE = 12  # In nats.
_EDGES = np.append(0, np.geomspace(1e-4, 1, 12))  # Of the bins of t's scales, finest in its tail.


class Pool:
    """The posterior of a group's sd, and of each member's own scale under Student's t."""

    def __init__(self, prior: Pooled, estimates: Array, precisions: Array) -> None:
        self.squares = estimates**2
        self.noise = 1 / precisions
        self.scales = np.ones(1)
        self.masses = np.ones(1)
        if np.isfinite(prior.degrees):
            half = prior.degrees / 2
            self.scales = half / gammaincinv(half, (_EDGES[1:] + _EDGES[:-1]) / 2)
            self.masses = np.diff(_EDGES)
        counts, squares, noise = _binned(self.squares, self.noise)
        centre = np.log(prior.median_sd)
        ends = centre + _HALF_WIDTH * prior.sd_of_log * np.array([-1, 1])
        for _ in range(_ZOOMS):
            logs, self.step = np.linspace(ends[0], ends[1], _SDS, retstep=True)
            self.sds = np.exp(logs)
            marginal = normalise(self._joint(self.sds[:, None, None], squares, noise), axis=2)
            posterior = marginal @ counts - ((logs - centre) / prior.sd_of_log) ** 2 / 2
            # The group's own mean was fitted too, which takes one degree of freedom.
            posterior -= np.log(1 / (self.sds[:, None] ** 2 + noise) @ counts) / 2
            likely = logs[posterior > posterior.max() - _NEGLIGIBLE]
            ends = likely[[0, -1]] + self.step * np.array([-1, 1])
        self.chances = softmax(posterior)

    @property
    def typical_sd(self) -> float:
        return float(np.exp(self.chances @ np.log(self.sds)))

    @property
    def typical_variances(self) -> Array:
        """Each member's prior variance, as a geometric mean over the posterior."""
        log_scales = self._scale_chances(self.typical_sd) @ np.log(self.scales)
        return np.asarray(self.typical_sd**2 * np.exp(log_scales))

    def sample(self, draws: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The group's sd by draw, and the prior variances as (member, draw)."""
        chosen = rng.choice(_SDS, draws, p=self.chances)
        sds = self.sds[chosen] * np.exp(self.step * (rng.random(draws) - 0.5))
        lots = rng.random((draws, len(self.squares), 1))
        scale = np.empty(lots.shape[:2], dtype=int)
        for place in np.unique(chosen):
            cumulative = self._scale_chances(self.sds[place]).cumsum(axis=1)[:, :-1]
            scale[chosen == place] = (lots[chosen == place] > cumulative).sum(axis=2)
        return sds, sds**2 * self.scales[scale].T

    def _joint(self, sd: Array | float, squares: Array, noise: Array) -> Array:
        """The log density of each estimate and scale, with the axes (member, scale) last."""
        variances = sd**2 * self.scales + noise[:, None]
        deviance = np.log(variances) + squares[:, None] / variances
        return np.asarray(np.log(self.masses) - deviance / 2)

    def _scale_chances(self, sd: float) -> Array:
        return np.asarray(softmax(self._joint(sd, self.squares, self.noise), axis=1))


def _binned(squares: Array, noise: Array) -> tuple[Array, Array, Array]:
    """Each bin's number of members, and their mean square and noise.

    Every member must count, since the most precise scores are those nearest the middle.
    """
    logs = np.log([noise, 1 + squares / noise]) * _BINS_PER_NAT
    place = groups(*(logs - logs.min(axis=1, keepdims=True)).astype(int))
    counts = np.bincount(place)
    return counts, np.bincount(place, squares) / counts, np.bincount(place, noise) / counts
