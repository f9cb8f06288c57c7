"""How far the members of a pooled group differ, from a noisy estimate of each."""

import numpy as np
from scipy.special import gammaincinv, softmax

from crowdstan._ranking.priors import Pooled
from crowdstan._types import Array

_SDS = 33  # Points of a grid over the log of the sd.
_REACH = 6  # Of the first grid, in prior sds. The next ones close in on the posterior.
_ZOOMS = 3
_NEGLIGIBLE = 12  # In nats.
_EDGES = np.append(0, np.geomspace(1e-4, 1, 12))  # Of the bins of t's scales, finest in its tail.


class Pool:
    """The posterior of a group's sd, and of each member's own scale under Student's t."""

    def __init__(self, prior: Pooled, estimates: Array, precisions: Array) -> None:
        self.scales = np.ones(1)
        masses = np.ones(1)
        if np.isfinite(prior.degrees):
            half = prior.degrees / 2
            self.scales = half / gammaincinv(half, (_EDGES[1:] + _EDGES[:-1]) / 2)
            masses = np.diff(_EDGES)
        centre = np.log(prior.median_sd)
        ends = centre + _REACH * prior.sd_of_log * np.array([-1, 1])
        for _ in range(_ZOOMS):
            logs, self.step = np.linspace(ends[0], ends[1], _SDS, retstep=True)
            self.sds = np.exp(logs)
            # On the axes (sd, member, scale).
            variances = self.sds[:, None, None] ** 2 * self.scales + 1 / precisions[:, None]
            joint = np.log(masses) - (np.log(variances) + estimates[:, None] ** 2 / variances) / 2
            marginal = np.logaddexp.reduce(joint, axis=2)
            posterior = marginal.sum(axis=1) - ((logs - centre) / prior.sd_of_log) ** 2 / 2
            # The group's own mean was fitted too, which takes one degree of freedom.
            posterior -= np.log((1 / (self.sds[:, None] ** 2 + 1 / precisions)).sum(axis=1)) / 2
            likely = logs[posterior > posterior.max() - _NEGLIGIBLE]
            ends = likely[[0, -1]] + self.step * np.array([-1, 1])
        self.chances = softmax(posterior)
        self.scale_chances = np.exp(joint - marginal[..., None])

    @property
    def typical_sd(self) -> float:
        return float(np.exp(self.chances @ np.log(self.sds)))

    @property
    def typical_variances(self) -> Array:
        """Each member's prior variance, as a geometric mean over the posterior."""
        log_scales = self.chances @ (self.scale_chances @ np.log(self.scales))
        return np.asarray(self.typical_sd**2 * np.exp(log_scales))

    def sample(self, draws: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The group's sd by draw, and the prior variances as (member, draw)."""
        chosen = rng.choice(_SDS, draws, p=self.chances)
        sds = self.sds[chosen] * np.exp(self.step * (rng.random(draws) - 0.5))
        cumulative = self.scale_chances[chosen].cumsum(axis=2)[..., :-1]
        scale = (rng.random((*cumulative.shape[:2], 1)) > cumulative).sum(axis=2)
        return sds, sds**2 * self.scales[scale].T
