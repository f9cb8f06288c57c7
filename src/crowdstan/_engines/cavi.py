"""Coordinate ascent on the mean-field family, over the sparse vote matrix."""

from typing import NamedTuple

import numpy as np

from crowdstan._models.belief import Belief, LabelSpec
from crowdstan._models.kinds import as_table
from crowdstan._models.problem import Problem, Tally
from crowdstan._types import Array

# Settled once a sweep moves the factors by this share of their sds, as a root mean square.
TOLERANCE = 0.003


class Approximation(NamedTuple):
    belief: Belief
    probabilities: Array  # Of each item's apparent class.
    elbo: Array
    settled: bool


def ascend(
    model: LabelSpec,
    problem: Problem,
    *,
    sweeps: int,
    start: Array | None = None,
    belief: Belief | None = None,
    tolerance: float = TOLERANCE,
) -> Approximation:
    """Alternate between the items and everything else, from ``start`` or from the votes.

    Mean field scores a vote by E[log p], which treats a mistake that a labeler has rarely
    made as far rarer than it is. A model can ask to end with sweeps that score by log E[p],
    nearer to the exact posterior. Those climb no ELBO, so the trace stops before them.
    """
    tally = problem.start().tally if start is None else problem.tally(start)
    fitted = settle(model, problem, tally, belief, sweeps=sweeps, tolerance=tolerance)
    if not model._ends_at_mean:
        return fitted
    tally = problem.tally(fitted.probabilities)
    final = settle(
        model, problem, tally, fitted.belief, sweeps=sweeps, tolerance=tolerance, at_mean=True
    )
    return final._replace(elbo=fitted.elbo)


def settle(
    model: LabelSpec,
    problem: Problem,
    tally: Tally,
    belief: Belief | None,
    *,
    sweeps: int,
    tolerance: float = TOLERANCE,
    at_mean: bool = False,
) -> Approximation:
    """Sweep until nothing moves, or ``sweeps`` times."""
    elbo = []
    for _ in range(sweeps):
        earlier, belief = belief, model._update(problem, tally, belief)
        if at_mean:
            sweep = problem.sweep(
                as_table(belief.log_cells(at_mean=True)), belief.classes.log_weights
            )
        else:
            table, penalty = belief.table_and_penalty()
            sweep = problem.sweep(table, belief.classes.log_weights)
            elbo.append(sweep.log_normaliser - penalty)
        settled = _movement(earlier, belief, tally, sweep.tally) < tolerance
        tally = sweep.tally
        if settled:
            break
    assert belief is not None
    return Approximation(belief, sweep.probabilities, np.array(elbo), settled)


def _movement(earlier: Belief | None, belief: Belief, before: Tally, after: Tally) -> float:
    """Over the counts that hold any votes. A count's sd is about its square root."""
    squares = ((after.classes - before.classes) ** 2 / (after.classes + 1)).sum()
    occupied = 1 + np.minimum(after.classes, 1).sum()
    for kind, counts in after.answers.items():
        change = np.abs(counts - before.answers[kind])
        if belief.pool:
            if earlier is None or np.shape(earlier.prior.get(kind, ())) != counts.shape:
                return np.inf
            change += np.abs(belief.prior[kind] - earlier.prior[kind])
        squares += (change**2 / (counts + belief.prior[kind] + 1)).sum()
        occupied += np.minimum(counts, 1).sum()
    return float(np.sqrt(squares / occupied))
