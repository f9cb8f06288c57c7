"""What a plain model would make of each gold item, had its label not been known."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from crowdstan._labels.annotation.ascent import Approximation
from crowdstan._labels.annotation.likelihood import ItemDraws
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.problem import Problem
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array

_OWN_SWEEPS = 5  # One item moves its labelers little, so its own class settles quickly.


def left_out(problem: Problem, result: Approximation) -> Array:
    """The gold items' probabilities, with each one's own counts taken out of the fit.

    An item's votes count toward its labelers under its inferred class, as any other item's do.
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
        logs = by_item @ np.log(np.maximum(seen + own, 1e-6) / np.maximum(asked + own, 1e-6))
        found = logs + prior.log_prior(problem, items)
        normalise(found, axis=1)
    return found


def importance_sampled(problem: Problem, blocks: Iterable[ItemDraws]) -> Array:
    """The same for any likelihood: each draw is weighted by one over its chance of the label.

    The weights are truncated, which keeps their variance finite (Ionides, 2008).
    """
    found = []
    for block in blocks:
        gold = problem.gold[block.items]
        chances = block.true[gold >= 0]
        weights = 1 / np.maximum(chances[np.arange(len(chances)), gold[gold >= 0]], 1e-300)
        most = weights.mean(axis=1, keepdims=True) * np.sqrt(weights.shape[1])
        weights = np.minimum(weights, most)
        found.append(np.einsum("iks,is->ik", chances, weights / weights.sum(axis=1, keepdims=True)))
    return np.concatenate(found)
