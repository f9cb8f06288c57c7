"""Between our arrays and the layouts of the Stan programs."""

from typing import Any

import numpy as np

from crowdstan._models.kinds import Kind
from crowdstan._models.problem import Problem
from crowdstan._types import Array

Scaling = dict[str, tuple[Array, Array]]  # A centre and a spread, by name.


def by_vote_count(problem: Problem, items: Array) -> Array:
    """The kernel's loops are predictable where neighbours have as many votes."""
    return items[np.argsort(problem.votes_per_item[items], kind="stable")]


def votes_data(problem: Problem, items: Array) -> dict[str, Any]:
    """stan/data/votes.stan, for the chosen items."""
    matrix = problem.matrix[items]
    return {
        "K": problem.n_classes,
        "J": problem.n_labelers,
        "N": len(items),
        "V": matrix.nnz,
        "first_vote": matrix.indptr + 1,
        "column": matrix.indices + 1,
    }


def scaling_data(scaling: Scaling) -> dict[str, Array]:
    centres = {f"{name}_centre": centre for name, (centre, _) in scaling.items()}
    return centres | {f"{name}_spread": spread for name, (_, spread) in scaling.items()}


def counts_data(counts: dict[str, Array]) -> dict[str, Array]:
    """The rough Dirichlet rows that shape each stretch; see stan/functions/stretch.stan."""
    return {f"{name}_counts": rows for name, rows in counts.items()}


def raw_starts(counts: dict[str, Array]) -> Scaling:
    zeros = {name: np.zeros_like(rows[:, 1:]) for name, rows in counts.items()}
    return {f"{name}_raw": (zero, zero + 1) for name, zero in zeros.items()}


def from_log_odds(log_odds: Array) -> Array:
    """Probabilities along the last axis, the reference first."""
    odds = np.exp(log_odds)  # Stan took the same exp, so it is finite.
    reference = 1 / (1 + np.einsum("...a->...", odds))[..., None]
    return np.concatenate([reference, odds * reference], axis=-1)


class Rows:
    """A row per (labeler, question, class) and a column per answer."""

    def __init__(self, kind: Kind, labelers: int, classes: int, right_first: bool = True) -> None:
        self.shape = kind.shape(labelers, classes)
        right = np.broadcast_to(kind.right(classes), self.shape).reshape(self.shape[0], -1).T
        answers = np.argsort(-right * right_first, axis=1, kind="stable")
        self.positions = answers * len(right) + np.arange(len(right))[:, None]

    def rows(self, cells: Array) -> Array:
        return cells.take(self.positions)

    def cells(self, rows: Array) -> Array:
        """The inverse of :meth:`rows`. Leading axes pass through."""
        flat = rows.reshape(*rows.shape[:-2], -1)[..., np.argsort(self.positions.ravel())]
        return flat.reshape(*rows.shape[:-2], *self.shape)

    def table_order(self) -> Array:
        """For ``as_table`` in stan/functions/log_odds.stan."""
        return np.argsort(self.positions.ravel(order="F")) + 1
