"""What each draw of the parameters says about the items, and about votes that are asked again."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from crowdstan._labels.annotation.protocols import LabelSpec, PerItem
from crowdstan._reading.kinds.cells import as_table, for_labelers
from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._reading.problem import Problem
from crowdstan._support.budgets import BLOCK_VALUES
from crowdstan._support.machine import in_threads
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array, Draws

_DRAWS_AT_A_TIME = 32
_TINY = np.finfo(float).tiny


class ItemDraws(NamedTuple):
    """A block of items under every draw. Chains are laid end to end along the last axis."""

    items: Array
    apparent: Array  # (item, class, draw)
    true: Array
    log_likelihood: Array  # (item, draw), with gold labels ignored

    @staticmethod
    def of(items: Array, log_joint: Array) -> "ItemDraws":
        """``log_joint`` is on (item, class, draw), and is overwritten."""
        log_likelihood = normalise(log_joint, axis=1)
        return ItemDraws(items, log_joint, log_joint, log_likelihood)


class Likelihood(ABC):
    # Whether the labelers' answer probabilities are all of it, as CAVI and Gibbs assume.
    independent: ClassVar[bool] = False
    # Whether it has a formula in Python, without which there are no new items or new votes.
    known: ClassVar[bool] = True

    @abstractmethod
    def item_draws(self, problem: Problem, draws: Draws) -> Iterator[ItemDraws]:
        """Of the fitted items, a block at a time."""

    @abstractmethod
    def of_new_items(
        self, problem: Problem, draws: Draws, labelers: Array, newcomer: Cells
    ) -> Iterator[ItemDraws]:
        """``labelers`` holds the fitted position of each of the problem's, or -1."""

    @abstractmethod
    def class_priors(self, problem: Problem, draws: Draws, items: Array) -> Array:
        """On (item, class, draw): the chance of each class before any vote."""

    @abstractmethod
    def vote_chances(
        self, problem: Problem, draws: Draws, classes: Array, rng: np.random.Generator
    ) -> Iterator[Cells]:
        """For each draw and kind of vote, on (answer, vote). ``classes`` is on (item, draw)."""

    def prior_covariates(self, problem: Problem) -> Array:
        """Items by the covariates on which their prevalence depends."""
        return np.zeros((problem.n_items, 0))

    def item_columns(self, problem: Problem, draws: Draws, labelers: Array) -> dict[str, Array]:
        """What the table of labels adds."""
        return {}

    def saved(self) -> dict[str, Array]:
        return {}


@dataclass(frozen=True)
class Independent(Likelihood):
    """Votes are independent given the class, so per-item values never need to leave Stan."""

    spec: LabelSpec
    independent = True

    def item_draws(self, problem: Problem, draws: Draws) -> Iterator[ItemDraws]:
        cells = {kind: cell_draws(draws, kind) for kind in problem.kinds}
        return self._given_cells(problem, draws, cells)

    def of_new_items(
        self, problem: Problem, draws: Draws, labelers: Array, newcomer: Cells
    ) -> Iterator[ItemDraws]:
        cells = {}
        for kind in problem.kinds:
            known = cell_draws(draws, kind) if kind.variable in draws else None
            stranger = np.broadcast_to(newcomer[kind], (count_of(draws), *newcomer[kind].shape))
            cells[kind] = for_labelers(known, stranger, labelers)
        return self._given_cells(problem, draws, cells)

    def class_priors(self, problem: Problem, draws: Draws, items: Array) -> Array:
        if isinstance(self.spec.items, PerItem):
            return np.asarray(np.exp(self.spec.items.log_priors(problem, draws, items)))
        prevalence = joint_draws(self.spec, draws).sum(axis=1).T
        return np.broadcast_to(prevalence, (len(items), *prevalence.shape))

    def vote_chances(
        self, problem: Problem, draws: Draws, classes: Array, rng: np.random.Generator
    ) -> Iterator[Cells]:
        votes = {kind: problem.votes.codes.where(problem.is_kind(kind)) for kind in problem.kinds}
        asked = {kind: kind.asked(own.question, problem.n_classes) for kind, own in votes.items()}
        cells = {kind: cell_draws(draws, kind) for kind in votes}
        for draw, of_items in enumerate(classes.T):
            yield {
                kind: cells[kind][draw][:, own.labeler, asked[kind], of_items[own.item]]
                for kind, own in votes.items()
            }

    def prior_covariates(self, problem: Problem) -> Array:
        if not problem.side:
            return super().prior_covariates(problem)
        return np.hstack([problem.side.members.toarray(), problem.side.x])

    def _given_cells(self, problem: Problem, draws: Draws, cells: Cells) -> Iterator[ItemDraws]:
        used = np.unique(problem.matrix.indices)
        matrix = problem.matrix[:, used]
        log_table = _log_table(cells, used)
        joint = np.ascontiguousarray(np.moveaxis(joint_draws(self.spec, draws), 0, -1))
        prevalence = np.maximum(joint.sum(axis=0), _TINY)
        log_prevalence = np.log(prevalence)
        true_given_apparent = joint / prevalence
        differ = joint[~np.eye(len(joint), dtype=bool)].any()
        for block in item_blocks(problem, draws):
            scores = (matrix[block] @ log_table).reshape(len(block), *prevalence.shape)
            scores += (
                self.spec.items.log_priors(problem, draws, block)
                if isinstance(self.spec.items, PerItem)
                else log_prevalence
            )
            found = ItemDraws.of(block, scores)
            if differ:
                true = np.einsum("kys,iys->iks", true_given_apparent, found.apparent)
                found = found._replace(true=true)
            yield found


def likelihood_of(spec: LabelSpec) -> Likelihood:
    own: Likelihood = spec.whole.likelihood if spec.whole else Independent(spec)
    return own


def count_of(draws: Draws) -> int:
    return int(draws["pi"][..., 0].size)


def item_blocks(problem: Problem, draws: Draws) -> list[Array]:
    step = max(BLOCK_VALUES // draws["pi"].size, 1)
    return np.split(np.arange(problem.n_items), range(step, problem.n_items, step))


def cell_draws(draws: Draws, kind: VoteKind) -> Array:
    """(draw, answer, labeler, question, class)"""
    matrices = draws[kind.variable]
    return kind.from_variable(matrices.reshape(-1, *matrices.shape[2:]))


def joint_draws(spec: LabelSpec, draws: Draws) -> Array:
    """(draw, true class, apparent class)"""
    joint = spec.items.joint(draws)
    return joint.reshape(-1, *joint.shape[2:])


def _log_table(cells: Cells, columns: Array) -> Array:
    """These columns by class and draw. A few draws at a time stay in the processor's cache."""
    count, *_, classes = next(iter(cells.values())).shape
    logs = np.empty((len(columns), classes, count))

    def fill(start: int) -> None:
        own = slice(start, start + _DRAWS_AT_A_TIME)
        table = as_table({kind: part[own] for kind, part in cells.items()}).take(columns, axis=1)
        logs[..., own] = np.moveaxis(np.log(np.maximum(table, _TINY)), 0, -1)

    list(in_threads(fill, range(0, count, _DRAWS_AT_A_TIME)))
    return logs.reshape(len(columns), classes * count)
