"""The parts of a label model, and their mean-field factors.

A model is an item prior and a labeler model. Each names its own variables, and its factor
saves itself, so that results, saving and planning need not know what is inside.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from crowdstan._inference.engines.protocols import Workload
from crowdstan._inference.stan_data import Program, StanJob, StanPart, compose_job
from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.sweep import ClassWeights, expected_counts
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._reading.problem import ExpectedCounts, Problem
from crowdstan._support.types import Array, Draws, Index

Dims = Mapping[str, Sequence[str]]  # The axes of each variable, after chain and draw.


@dataclass(frozen=True)
class ItemFactor:
    """A Dirichlet over the classes that votes respond to, which here are the true ones."""

    concentration: Array
    log_weights: Array  # With the rows of ExpectedCounts.classes.
    penalty: float = 0.0  # What this part takes from the ELBO.

    @property
    def coefficients(self) -> Array:
        """Of any side information."""
        return np.zeros(0)

    def weights(self, problem: Problem) -> ClassWeights:
        return ClassWeights(self.log_weights, problem.gold_group)

    def log_prior(self, problem: Problem, items: Array) -> Array:
        """The log prior of each class for these items, were they not gold."""
        return np.tile(self.log_weights[0], (len(items), 1))

    def true_given_apparent(self) -> Array:
        """A row per true class, and a column per class that votes respond to."""
        return np.eye(len(self.concentration))

    def true_probabilities(self, apparent: Array) -> Array:
        return apparent

    def sample(self, rng: np.random.Generator) -> Draws:
        return {"pi": dirichlet.sample(self.concentration, rng)}

    def saved(self) -> dict[str, Array]:
        return {"apparent": self.concentration, "log_weights": self.log_weights}


@dataclass(frozen=True)
class LabelerFactor:
    """Every labeler's answers are Dirichlet(prior + counts). A subclass may learn the prior."""

    prior: Cells
    counts: Cells

    def concentration(self, kind: VoteKind) -> Array:
        return np.asarray(self.prior[kind] + self.counts[kind])

    def means(self) -> Cells:
        return {kind: dirichlet.mean(self.concentration(kind)) for kind in self.prior}

    def log_cells(self, *, at_mean: bool = False) -> Cells:
        """E[log p], as mean field prescribes, or log E[p]."""
        if at_mean:
            return {kind: np.log(cells) for kind, cells in self.means().items()}
        return {kind: dirichlet.expected_log(self.concentration(kind)) for kind in self.prior}

    def log_evidence(self) -> float:
        """The log probability of the counts, with the answer probabilities integrated out."""
        return sum(dirichlet.log_evidence(self.prior[k], self.counts[k]) for k in self.prior)

    def sample(self, rng: np.random.Generator) -> Draws:
        return {
            kind.variable: kind.to_variable(dirichlet.sample(self.concentration(kind), rng))
            for kind in self.prior
        }

    def prior_movement(self, earlier: "LabelerFactor | None") -> float:
        """How far a prior that is learned has moved, as a mean square in its own sds."""
        return 0.0

    def plain_starts(self) -> dict[str, Array]:
        """Starts for the readable Stan program's parameters that :meth:`sample` doesn't draw."""
        return {}

    def prior_effect(self, kind: VoteKind) -> Array:
        """How far one sd of what is unknown about a labeler's prior moves each cell's mean."""
        return np.zeros_like(self.counts[kind])

    def newcomer(self, kinds: Sequence[VoteKind]) -> Cells:
        """The expected answers of a labeler who hasn't voted, for those kinds that it can tell."""
        return {k: dirichlet.mean(p.mean(axis=1, keepdims=True)) for k, p in self.prior.items()}

    def for_labelers(self, positions: Array) -> "LabelerFactor | None":
        """What a warm start can use for these labelers, -1 being a new one."""
        return None

    def saved(self) -> dict[str, Array]:
        priors = {f"{kind.variable}_prior": prior for kind, prior in self.prior.items()}
        return priors | {f"{kind.variable}_counts": n for kind, n in self.counts.items()}

    @staticmethod
    def saved_cells(problem: Problem, arrays: Mapping[str, Array]) -> tuple[Cells, Cells]:
        """The prior and the counts, from :meth:`saved`."""
        prior = {kind: arrays[f"{kind.variable}_prior"] for kind in problem.kinds}
        return prior, {kind: arrays[f"{kind.variable}_counts"] for kind in problem.kinds}


class Factors(NamedTuple):
    """The mean-field posterior of everything but the items' classes."""

    items: ItemFactor
    labelers: LabelerFactor

    def table_and_penalty(self) -> tuple[Array, float]:
        """E[log p] as a table, and what the ELBO subtracts from a sweep's log normaliser."""
        cells = self.labelers.log_cells()
        counts = self.labelers.counts
        fit = sum(float(np.vdot(counts[kind], cells[kind])) for kind in cells)
        return as_table(cells), self.items.penalty + fit - self.labelers.log_evidence()


class ItemPrior(Protocol):
    @property
    def dims(self) -> Dims: ...

    def update(self, problem: Problem, counts: Array, previous: ItemFactor | None) -> ItemFactor:
        """Coordinate ascent's step, given ``ExpectedCounts.classes``."""

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> ItemFactor:
        """The inverse of the factor's ``saved``."""

    def joint(self, draws: Draws) -> Array:
        """Under each draw, the share of items by true class and apparent class."""


class LabelerModel(Protocol):
    @property
    def dims(self) -> Dims:
        """The axes of its variables beyond the answer probabilities."""

    @property
    def learns_prior(self) -> bool:
        """Whether its prior has parameters, which makes each cell dearer to sample."""

    def update(
        self, problem: Problem, counts: Cells, previous: LabelerFactor | None
    ) -> LabelerFactor: ...

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> LabelerFactor: ...


@runtime_checkable
class HasStan(Protocol):
    """A part that Stan's engines can run."""

    def stan(self, problem: Problem, pilot: Any) -> StanPart:
        """Code shaped by this part's factor from a pilot run.

        That of an item prior defines ``log_weights``, and that of a labeler model ``log_p``.
        """


@runtime_checkable
class PerItem(Protocol):
    """An item prior that differs from item to item."""

    def log_priors(self, problem: Problem, draws: Draws, items: Array) -> Array:
        """(item, class, draw), with chains end to end."""


@runtime_checkable
class OpenPrior(Protocol):
    """A part that shows its prior to ArviZ."""

    def prior_draw(self, problem: Problem, rng: np.random.Generator) -> Draws: ...

    def log_prior(self, problem: Problem, draws: Draws) -> Draws:
        """The log prior of each top-level variable, which a sensitivity analysis scales."""


class WholeModel(OpenPrior, Protocol):
    """One Stan program with a ``Likelihood`` of its own, which neither CAVI nor Gibbs can fit.

    The spec's two parts then give only the pilot run.
    """

    @property
    def dims(self) -> Dims: ...

    @property
    def likelihood(self) -> Any: ...

    @property
    def covariates(self) -> tuple[str, ...]:
        """The columns of the votes that it reads."""

    @property
    def labelers_to_identify(self) -> int:
        """On an item, where no label is known."""

    def for_problem(self, problem: Problem) -> "WholeModel":
        """With what it takes from the fitted votes, such as its covariates' means."""

    def coordinates(self, problem: Problem) -> dict[str, Index]: ...

    def workload(self, problem: Problem) -> Workload: ...

    def program(self) -> Program: ...

    def stan_job(self, problem: Problem, pilot: Factors, edited: str | None) -> StanJob: ...

    def effects(self, problem: Problem, draws: Draws) -> pd.DataFrame: ...


@dataclass(frozen=True)
class LabelSpec:
    """A label model as engines, results and the planner see it."""

    name: str
    family: str  # With the settings, it makes the model again when a file is loaded.
    settings: dict[str, Any]  # The constructor's arguments, as JSON can hold them.
    kinds: tuple[VoteKind, ...]
    items: ItemPrior
    labelers: LabelerModel
    ends_at_mean: bool = False  # See ascent.coordinate_ascent.
    fixed_priors: bool = False  # So gold items update the priors exactly.
    item_priors: tuple[ItemPrior, ItemPrior] | None = None  # Without side information, and with it.
    takes_features: bool = False  # Or else its only side information is groups.
    gold_by_class: bool = False  # As the user declared it.
    robust: bool = False  # It chooses the recalibration. See recalibration_of.
    program: Callable[["LabelSpec", Problem, Factors], StanJob] | None = None  # Or the parts'.
    notes: Callable[[Problem], list[str]] | None = None  # Caveats for the summary.
    whole: WholeModel | None = None

    @property
    def dims(self) -> Dims:
        answers = {kind.variable: kind.dims for kind in self.kinds}
        own = self.whole.dims if self.whole else {}
        return {**self.items.dims, **self.labelers.dims, **answers, **own}

    @property
    def covariates(self) -> tuple[str, ...]:
        return self.whole.covariates if self.whole else ()

    @property
    def has_stan(self) -> bool:
        return self.program is not None or self.all_parts(HasStan)

    def all_parts(self, protocol: type) -> bool:
        return isinstance(self.items, protocol) and isinstance(self.labelers, protocol)

    def for_problem(self, problem: Problem) -> "LabelSpec":
        if self.item_priors is None:
            return self
        items = self.item_priors[problem.side is not None]
        return replace(self, items=items, whole=self.whole and self.whole.for_problem(problem))

    def update(
        self, problem: Problem, counts: ExpectedCounts, previous: Factors | None = None
    ) -> Factors:
        items, labelers = previous or (None, None)
        return Factors(
            self.items.update(problem, counts.classes, items),
            self.labelers.update(problem, counts.answers, labelers),
        )

    def priors(self, problem: Problem) -> Factors:
        """The factors before any vote."""
        return self.update(
            problem, expected_counts(problem, np.zeros((problem.n_items, problem.n_classes)))
        )

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> Factors:
        return Factors(self.items.restore(problem, arrays), self.labelers.restore(problem, arrays))

    def stan_job(self, problem: Problem, pilot: Factors) -> StanJob:
        if self.program and not problem.side:
            return self.program(self, problem, pilot)
        assert isinstance(self.items, HasStan) and isinstance(self.labelers, HasStan)
        labelers = self.labelers.stan(problem, pilot.labelers)
        name = self.family.replace("-", "_")
        return compose_job(name, problem, self.items.stan(problem, pilot.items), labelers)
