"""A pooled prior in which each labeler has traits, and the Gibbs sampler's step for it."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crowdstan._core.chains import Hamiltonian, Target
from crowdstan._kinds.kind import Cells
from crowdstan._parts.pooled_prior import floor_count
from crowdstan._types import Array, Draws

_MOST_LOG_CONCENTRATION = 20  # Far beyond the prior's reach. Above it, lgamma loses its precision.


class Normal(NamedTuple):
    """Over one vector: each kind's crowd, each kind's log concentration, and labelers' traits."""

    mean: Array
    sd: Array


class TraitPrior:
    """``effects`` holds what each trait adds to a logit, on (trait, answer, question and class)."""

    def __init__(self, effects: Cells, normal: Normal, classes: int) -> None:
        self.classes = classes
        self.effects = effects
        self.normal = normal
        self.edges = np.cumsum([0, *(effect[0].size for effect in effects.values())]).tolist()
        self.count = len(next(iter(effects.values())))

    def traits(self, position: Array) -> Array:
        """(labeler, trait). Leading axes pass through."""
        own = position[..., self.edges[-1] + len(self.effects) :]
        return own.reshape(*position.shape[:-1], -1, self.count)

    def reported(self, position: Array, names: tuple[str, ...]) -> Draws:
        """Traits are against the average labeler, which is the part that votes identify."""
        traits = self.traits(position)
        end = self.edges[-1]
        relative = np.moveaxis(traits - traits.mean(axis=-2, keepdims=True), -1, 0)
        concentration = np.exp(position[..., end : end + len(self.effects)])
        return dict(zip(names, relative, strict=True)) | {"concentration": concentration}

    def target(self, counts: Cells) -> Target:
        from crowdstan._parts.pooled_kernel import evidence

        mean, sd = self.normal
        flat = list(map(_flat, counts.values()))

        def density(position: Array, with_value: bool) -> tuple[float, Array]:
            slope = (mean - position) / sd**2
            value = slope @ (position - mean) / 2
            for n, cells in enumerate(flat):
                slopes = self._arguments(slope, n)[:2]
                term, by_concentration = evidence(
                    cells, *self._arguments(position, n), slopes, with_value
                )
                value += term
                slope[self.edges[-1] + n] += by_concentration
            return value, slope

        return density

    def cells(self, position: Array) -> Cells:
        """Each row's Dirichlet prior."""
        from crowdstan._parts.pooled_kernel import fill_prior

        priors = {}
        labelers = len(self.traits(position))
        for n, kind in enumerate(self.effects):
            priors[kind] = np.empty(kind.shape(labelers, self.classes))
            fill_prior(*self._arguments(position, n), _flat(priors[kind]))
        return priors

    @cached_property
    def ridges(self) -> Array:
        """Votes can't tell a trait that all labelers share from the crowd's own logits."""
        crowds = [
            (e - e.mean(axis=1, keepdims=True)).reshape(len(e), -1) for e in self.effects.values()
        ]
        shared = -np.tile(np.eye(self.count), len(self.traits(self.normal.mean)))
        return np.hstack([*crowds, np.zeros((self.count, len(self.effects))), shared])

    def along_ridges(self, position: Array, noise: Array) -> Array:
        """Along each, the density is the normal prior's. Without noise, this finds its peak."""
        mean, sd = self.normal
        for ridge, deviate in zip(self.ridges, noise, strict=True):
            precision = ridge**2 @ sd**-2
            centre = (ridge / sd**2) @ (mean - position) / precision
            position = position + (centre + deviate / np.sqrt(precision)) * ridge
        return position

    def _arguments(self, values: Array, n: int) -> tuple[Array, Array, Array, float, float]:
        """The kernel's, for the n-th kind of vote."""
        effects = list(self.effects.values())[n]
        crowd = values[self.edges[n] : self.edges[n + 1]].reshape(effects.shape[1:])
        concentration = np.exp(min(values[self.edges[-1] + n], _MOST_LOG_CONCENTRATION))
        return crowd, self.traits(values), effects, concentration, floor_count(len(crowd))


class TraitChain:
    def __init__(
        self, prior: TraitPrior, pilot: Normal, names: tuple[str, ...], rng: np.random.Generator
    ) -> None:
        self.prior = prior
        self.names = names
        self.rng = rng
        self.sampler = Hamiltonian(pilot.mean, pilot.sd, rng)

    def step(self, counts: Cells, tuning: bool) -> tuple[Cells, Draws, float]:
        prior = self.prior
        sampler = self.sampler
        accepted = sampler.step(prior.target(counts), tuning)
        sampler.position = prior.along_ridges(sampler.position, self.rng.normal(size=prior.count))
        return prior.cells(sampler.position), prior.reported(sampler.position, self.names), accepted


def _flat(cells: Array) -> Array:
    return np.ascontiguousarray(cells).reshape(*cells.shape[:2], math.prod(cells.shape[2:]))
