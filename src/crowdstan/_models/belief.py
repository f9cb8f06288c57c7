"""The mean-field posterior of a label model, and what every label model provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from crowdstan._models import dirichlet
from crowdstan._models.kinds import Kind, as_table
from crowdstan._models.pooling import Pool
from crowdstan._models.problem import Problem, Tally, pinned_weights
from crowdstan._types import Array

Draws = dict[str, Array]  # Variables under their public names, on the axes (chain, draw, ...).


class ClassBelief(NamedTuple):
    """Dirichlet counts for the classes that votes respond to, and for the truth behind them."""

    apparent: Array
    origin: Array | None  # A row per true class and a column per apparent class.
    log_weights: Array  # For Problem.sweep.
    penalty: float  # What this part takes from the ELBO.

    @staticmethod
    def conjugate(prior: Array, counts: Array, *, gold_counts_for_pi: bool = True) -> "ClassBelief":
        """Without look-alikes, the apparent class is the true one."""
        posterior = prior + counts
        log_pi = dirichlet.expected_log(posterior)
        weights = pinned_weights(log_pi, gold_counts_for_pi=gold_counts_for_pi)
        return ClassBelief(posterior, None, weights, dirichlet.divergence(posterior, prior))

    def true_given_apparent(self) -> Array:
        return np.eye(len(self.apparent)) if self.origin is None else dirichlet.mean(self.origin)


@dataclass(frozen=True)
class Belief:
    """Every labeler's answers are Dirichlet(prior + counts)."""

    prior: dict[Kind, Array]
    counts: dict[Kind, Array]
    classes: ClassBelief
    pool: Pool | None = None
    pool_spread: Pool | None = None
    pool_objective: float | None = None  # Kept, since it is the costly part of the ELBO.

    def concentration(self, kind: Kind) -> Array:
        return np.asarray(self.prior[kind] + self.counts[kind])

    def log_cells(self, *, at_mean: bool = False) -> dict[Kind, Array]:
        """E[log p], as mean field prescribes, or log E[p]."""
        if at_mean:
            return {kind: np.log(dirichlet.mean(self.concentration(kind))) for kind in self.prior}
        return {kind: dirichlet.expected_log(self.concentration(kind)) for kind in self.prior}

    def table_and_penalty(self) -> tuple[Array, float]:
        """E[log p] as a table, and what the ELBO subtracts from the sweep's log normaliser."""
        cells, evidence = self.log_cells(), self.pool_objective
        if evidence is None:
            evidence = sum(dirichlet.log_evidence(self.prior[k], self.counts[k]) for k in cells)
        fit = sum(float((self.counts[kind] * cells[kind]).sum()) for kind in cells)
        return as_table(cells), self.classes.penalty + fit - evidence


class StanJob(NamedTuple):
    """A Stan program with its data. Starts are ``centre + spread * noise``."""

    program: str
    data: dict[str, Any]
    starts: dict[str, tuple[Array, Array]]
    decode: Callable[[Mapping[str, Array]], Draws]


class LabelSpec(ABC):
    """The specification of a label model, apart from any engine."""

    _kinds: ClassVar[tuple[Kind, ...]]
    _methods: ClassVar[tuple[str, ...]]
    _ends_at_mean: ClassVar[bool] = False  # See cavi.ascend.

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """The constructor's arguments, as JSON can hold them."""

    @abstractmethod
    def _update(self, problem: Problem, tally: Tally, previous: Belief | None) -> Belief:
        """Coordinate ascent's step for everything but the items."""

    @abstractmethod
    def _stan_job(self, problem: Problem, rough: Belief) -> StanJob: ...

    @abstractmethod
    def _newcomer(self, problem: Problem, belief: Belief) -> dict[Kind, Array]:
        """The expected answers of a labeler who hasn't voted, for every kind the model reads."""

    def _notes(self, problem: Problem) -> list[str]:
        """Caveats for the fit's summary."""
        return []
