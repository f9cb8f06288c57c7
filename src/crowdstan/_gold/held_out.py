"""What the crowd stage would make of each gold item, had that item not been gold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from crowdstan._core.ascent import TOLERANCE, Approximation, ascend
from crowdstan._core.parts import Factors, LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._kinds.cells import as_table
from crowdstan._softmax import normalise
from crowdstan._types import Array

FOLDS = 5
LEAST_GOLD = 2 * FOLDS  # What fewer held-out items show is mostly chance.
_OWN_SWEEPS = 5  # One item moves its labelers little, so its own class settles quickly.
_SLIGHT = 0.02  # Of the votes. So little gold hardly moves the other items.
_MOST_REFITTED = 2_000_000  # Votes times classes, or cells. Refits of more would take too long.


@dataclass(frozen=True)
class HeldOut:
    """A fit, and refits without each fifth of the gold.

    A gold item also steers the other items, which then teach its labelers the same lesson. Where
    gold is a large part of the votes, taking out its own counts alone would flatter the fit.
    """

    problem: Problem
    result: Approximation
    apparent: Array  # Of the gold items.
    refits: list[tuple[Array, Factors]]  # Each with the gold items that it wasn't given.

    @staticmethod
    def of(spec: LabelSpec, problem: Problem, result: Approximation) -> "HeldOut":
        items = problem.gold_items
        found = left_out(problem, result)
        votes = len(problem.votes)
        slight = problem.votes_per_item[items].sum() < _SLIGHT * votes
        large = max(votes * problem.n_classes, problem.n_cells) > _MOST_REFITTED
        if slight or large or len(items) < LEAST_GOLD:
            return HeldOut(problem, result, found, [])
        fold = folds(found, problem.gold[items], problem.units[items])
        refits = []
        for own in (np.flatnonzero(fold == number) for number in range(FOLDS)):
            gold = problem.gold.copy()
            gold[items[own]] = -1
            refit = ascend(spec, replace(problem, gold=gold), tolerance=3 * TOLERANCE)
            found[own] = refit.probabilities[items[own]]
            refits.append((own, refit.factors))
        return HeldOut(problem, result, found, refits)

    def log_likelihood(self, gold: Problem) -> Array:
        """Of the gold items' votes, or of only those that ``gold`` holds."""
        if not self.refits:
            return _without_own_counts(self.problem, self.result, gold.matrix)
        found = np.empty(self.apparent.shape)
        for own, (_, labelers) in self.refits:
            found[own] = gold.matrix[own] @ as_table(labelers.log_cells(at_mean=True))
        return found


def held_out(spec: LabelSpec, problem: Problem, result: Approximation) -> Array:
    """The gold items' probabilities, each from a fit in which it isn't gold."""
    return HeldOut.of(spec, problem, result).apparent


def folds(probabilities: Array, gold: Array, units: Array) -> Array:
    """Each gold item's fold. Folds are even in classes and difficulty, whatever the rows' order.

    A cluster stays whole, since its other items would give a held-out one away.
    """
    chance = probabilities[np.arange(len(gold)), gold]
    unit = np.unique(units, return_inverse=True)[1]
    keys = [np.bincount(unit, key) for key in (chance, np.bincount(gold, chance)[gold])]
    return np.asarray(np.argsort(np.lexsort(np.round(keys, 6)))[unit] % FOLDS)


def left_out(problem: Problem, result: Approximation) -> Array:
    """The gold items' probabilities, with each one's own counts taken out of the fit."""
    items = problem.gold_items
    found = _without_own_counts(problem, result, problem.matrix[items])
    found += result.factors.items.log_prior(problem, items)
    normalise(found, axis=1)
    return found


def _without_own_counts(problem: Problem, result: Approximation, matrix: Any) -> Array:
    """The log-likelihood of the gold items' votes in ``matrix``.

    An item's votes count toward its labelers under its inferred class, as any other item's do.
    """
    items = problem.gold_items
    prior, labelers = result.factors
    counts = {kind: labelers.concentration(kind) for kind in problem.kinds}
    totals = {kind: np.broadcast_to(n.sum(axis=0), n.shape) for kind, n in counts.items()}
    votes = matrix.tocoo()
    by_item = sparse.csr_array(
        (votes.data, (votes.row, np.arange(votes.nnz))), (len(items), votes.nnz)
    )
    seen = as_table(counts)[votes.col]
    asked = as_table(totals)[votes.col]
    # The first guess is that of the other items alone.
    gold = result.probabilities[items]
    found = np.zeros((len(items), problem.n_classes))
    for _ in range(_OWN_SWEEPS):
        own = (found - gold)[votes.row]
        logs = by_item @ np.log(np.maximum(seen + own, 1e-6) / np.maximum(asked + own, 1e-6))
        found = logs + prior.log_prior(problem, items)
        normalise(found, axis=1)
    return np.asarray(logs)
