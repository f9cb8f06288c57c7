"""Coordinate ascent on the mean-field family, over the sparse vote matrix."""

from typing import NamedTuple

import numpy as np

from crowdstan._models.belief import Belief, LabelSpec
from crowdstan._models.kinds import as_table
from crowdstan._models.problem import Problem, Tally
from crowdstan._types import Array

# Settled once a sweep moves nothing by more than this share of its posterior sd.
TOLERANCE = 0.005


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
        settled = max(_movement(tally, sweep.tally), _pool_movement(earlier, belief)) < tolerance
        tally = sweep.tally
        if settled:
            break
    assert belief is not None
    return Approximation(belief, sweep.probabilities, np.array(elbo), settled)


def _movement(before: Tally, after: Tally) -> float:
    pairs = [(before.answers[kind], counts) for kind, counts in after.answers.items()]
    pairs.append((before.classes, after.classes))
    return max(float(((new - old) ** 2 / (new + 1)).max()) for old, new in pairs) ** 0.5


def _pool_movement(before: Belief | None, after: Belief) -> float:
    if after.pool is None or after.pool_spread is None:
        return 0.0
    new = after.pool.flat()
    old = before.pool.flat() if before and before.pool else new[:0]
    if len(old) != len(new):
        return np.inf
    return float(np.abs((new - old) / after.pool_spread.flat()).max())
