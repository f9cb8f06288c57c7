"""The Gibbs sampler's step for the hyperparameters of a pooled prior."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crowdstan._core.chains import Hamiltonian
from crowdstan._core.questions import Cells
from crowdstan._labelers.pooled_prior import floor_count
from crowdstan._types import Array, Draws

_MOST_LOG_CONCENTRATION = 20  # Far beyond the prior's reach. Above it, lgamma loses its precision.


class Normal(NamedTuple):
    """Over one vector: each kind's crowd, each kind's log concentration, and labelers' traits."""

    mean: Array
    sd: Array


class PooledChain:
    """``effects`` holds what each trait adds to a logit, on (trait, answer, question and class)."""

    def __init__(
        self,
        effects: Cells,
        prior: Normal,
        pilot: Normal,
        report: Callable[[Array], Draws],
        rng: np.random.Generator,
    ) -> None:
        self.effects, self.prior, self.report, self.rng = effects, prior, report, rng
        self.sampler = Hamiltonian(pilot.mean, pilot.sd, rng)
        self.edges = np.cumsum([0, *(effect[0].size for effect in effects.values())]).tolist()
        self.traits = len(next(iter(effects.values())))
        # Votes can't tell a trait that all labelers share from the crowd's own logits.
        labelers = (len(prior.mean) - self.edges[-1] - len(effects)) // self.traits
        crowds = [(e - e.mean(axis=1, keepdims=True)).reshape(len(e), -1) for e in effects.values()]
        shared = -np.tile(np.eye(self.traits), labelers)
        self.ridges = np.hstack([*crowds, np.zeros((self.traits, len(effects))), shared])

    def step(self, counts: Cells, tuning: bool) -> tuple[Cells, Draws, float]:
        from crowdstan._labelers.pooled_kernel import evidence, fill_prior

        (mean, sd), sampler = self.prior, self.sampler
        flat = [cells.reshape(*cells.shape[:2], -1) for cells in counts.values()]

        def target(position: Array, with_value: bool) -> tuple[float, Array]:
            slope = (mean - position) / sd**2
            value = slope @ (position - mean) / 2
            for n, cells in enumerate(flat):
                term, by_concentration = evidence(
                    cells, *self._arguments(position, n), self._arguments(slope, n)[:2], with_value
                )
                value += term
                slope[self.edges[-1] + n] += by_concentration
            return value, slope

        accepted = sampler.step(target, tuning)
        for ridge in self.ridges:  # Along each, the density is the normal prior's.
            precision = ridge**2 @ sd**-2
            centre = (ridge / sd**2) @ (mean - sampler.position) / precision
            sampler.position = sampler.position + self.rng.normal(centre, precision**-0.5) * ridge
        priors = {kind: np.empty_like(cells) for kind, cells in counts.items()}
        for n, prior in enumerate(priors.values()):
            fill_prior(*self._arguments(sampler.position, n), prior.reshape(flat[n].shape))
        return priors, self.report(sampler.position), accepted

    def _arguments(self, values: Array, n: int) -> tuple[Array, Array, Array, float, float]:
        """The kernel's, for the n-th kind of vote."""
        effects, end = list(self.effects.values())[n], self.edges[-1]
        crowd = values[self.edges[n] : self.edges[n + 1]].reshape(effects.shape[1:])
        traits = values[end + len(self.effects) :].reshape(-1, self.traits)
        concentration = np.exp(min(values[end + n], _MOST_LOG_CONCENTRATION))
        return crowd, traits, effects, concentration, floor_count(len(crowd))
