"""A pooled prior in which each labeler has traits, and the Gibbs sampler's step for it."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from crowdstan._labels.annotation.hamiltonian import Hamiltonian
from crowdstan._labels.annotation.parts.pooled_prior import floor_count
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.kinds.kind import Cells
from crowdstan._support.types import Array, Draws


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
        relative = traits - traits.sum(axis=-2, keepdims=True) / traits.shape[-2]
        concentration = np.exp(position[..., end : end + len(self.effects)])
        by_name = {name: relative[..., place] for place, name in enumerate(names)}
        return by_name | {"concentration": concentration}

    @cached_property
    def layout(self) -> tuple[Array, Array, Array, Array, Array]:
        """As the kernel takes it."""
        shapes = np.array([effect.shape[1:] for effect in self.effects.values()])
        floors = np.array([floor_count(answers) for answers in shapes[:, 0]])
        effects = np.concatenate([effect.ravel() for effect in self.effects.values()], dtype=float)
        return shapes, floors, effects, self.normal.mean, self.normal.sd**-2.0

    def target(self, counts: Cells) -> Callable[[Array], tuple[float, Array]]:
        """The log density of the hyperparameters, with its gradient."""
        from crowdstan._labels.annotation.parts.pooled_kernel import log_density

        data = self.layout, as_table(counts).ravel()
        return lambda position: log_density(data, position, True)

    def cells(self, position: Array) -> Cells:
        """Each row's Dirichlet prior."""
        from crowdstan._labels.annotation.parts.pooled_kernel import fill_prior

        labelers = len(self.traits(position))
        flat = np.empty(self.edges[-1] * labelers)
        fill_prior(self.layout, position, flat)
        parts = np.split(flat, labelers * np.array(self.edges[1:-1], dtype=int))
        return {
            kind: part.reshape(kind.shape(labelers, self.classes))
            for kind, part in zip(self.effects, parts, strict=True)
        }

    @cached_property
    def ridges(self) -> Array:
        """Votes can't tell a trait that all labelers share from the crowd's own logits."""
        crowds = [
            (e - e.mean(axis=1, keepdims=True)).reshape(len(e), -1) for e in self.effects.values()
        ]
        shared = -np.tile(np.eye(self.count), len(self.traits(self.normal.mean)))
        return np.hstack([*crowds, np.zeros((self.count, len(self.effects))), shared])

    @cached_property
    def _ridge_normals(self) -> list[tuple[Array, Array, float]]:
        """Each ridge, the weights that give a position's distance along it, and the sd there."""
        weights = self.ridges / self.normal.sd**2
        precisions = np.einsum("tp,tp->t", weights, self.ridges)
        return list(zip(self.ridges, weights / precisions[:, None], precisions**-0.5, strict=True))

    def along_ridges(self, position: Array, noise: Array) -> Array:
        """Along each, the density is the normal prior's. Without noise, this finds its peak."""
        for (ridge, weights, sd), deviate in zip(self._ridge_normals, noise, strict=True):
            position = position + (weights @ (self.normal.mean - position) + deviate * sd) * ridge
        return position


class TraitChain:
    def __init__(
        self, prior: TraitPrior, pilot: Normal, names: tuple[str, ...], rng: np.random.Generator
    ) -> None:
        from crowdstan._labels.annotation.parts import pooled_kernel

        self.kernel = pooled_kernel
        self.prior = prior
        self.names = names
        self.rng = rng
        self.sampler = Hamiltonian(pilot.mean, pilot.sd, rng)

    def step(self, counts: Array, tuning: bool) -> tuple[Array, float]:
        prior = self.prior
        sampler = self.sampler
        accepted = sampler.step(
            partial(self.kernel.trajectory, prior.layout, counts.ravel()), tuning
        )
        noise = self.rng.standard_normal(prior.count)
        sampler.position = prior.along_ridges(sampler.position, noise)
        table = np.empty(counts.shape)
        self.kernel.fill_prior(prior.layout, sampler.position, table.ravel())
        return table, accepted

    def draw(self) -> Draws:
        return self.prior.reported(self.sampler.position, self.names)
