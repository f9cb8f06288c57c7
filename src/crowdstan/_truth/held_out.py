"""What the crowd stage would make of each gold item, had that item not been gold."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from crowdstan._core.ascent import TOLERANCE, Approximation, ascend
from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._kinds.cells import as_table
from crowdstan._softmax import normalise
from crowdstan._types import Array

FOLDS = 5
_OWN_SWEEPS = 5  # One item moves its labelers little, so its own class settles quickly.
_SLIGHT = 0.02  # Of the votes. So little gold hardly moves the other items.
_MOST_REFITTED = 2_000_000  # Votes times classes, or cells. Refits of more would take too long.


def held_out(spec: LabelSpec, problem: Problem, result: Approximation) -> Array:
    """The gold items' probabilities, from refits without each fifth of the gold.

    A gold item also steers the other items, which then teach its labelers the same lesson. Where
    gold is a large part of the votes, taking out its own counts alone would flatter the fit.
    """
    items = problem.gold_items
    found = left_out(problem, result)
    votes = len(problem.votes)
    slight = problem.votes_per_item[items].sum() < _SLIGHT * votes
    if (
        slight
        or len(items) < 2 * FOLDS
        or max(votes * problem.n_classes, problem.n_cells) > _MOST_REFITTED
    ):
        return found
    fold = folds(found, problem.gold[items])
    for own in (fold == number for number in range(FOLDS)):
        gold = problem.gold.copy()
        gold[items[own]] = -1
        without = replace(problem, gold=gold)
        found[own] = ascend(spec, without, tolerance=3 * TOLERANCE).probabilities[items[own]]
    return found


def folds(probabilities: Array, gold: Array) -> Array:
    """Each gold item's fold. Folds are even in classes and difficulty, whatever the rows' order."""
    chance = probabilities[np.arange(len(gold)), gold]
    order = np.lexsort(np.round([chance, np.bincount(gold, chance)[gold]], 6))
    return np.asarray(np.argsort(order) % FOLDS)


def left_out(problem: Problem, result: Approximation) -> Array:
    """The gold items' probabilities, with each one's own counts taken out of the fit.

    Its votes then count toward its labelers under its inferred class, as any other item's do.
    """
    items = problem.gold_items
    prior, labelers = result.factors
    counts = {kind: labelers.concentration(kind) for kind in problem.kinds}
    totals = {kind: np.broadcast_to(n.sum(axis=0), n.shape) for kind, n in counts.items()}
    votes = problem.matrix[items].tocoo()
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
        found = prior.log_prior(problem, items)
        found += by_item @ np.log(np.maximum(seen + own, 1e-6) / np.maximum(asked + own, 1e-6))
        normalise(found, axis=1)
    return found
