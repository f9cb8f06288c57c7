"""Coordinate ascent on the mean-field family, over the sparse vote matrix."""

from typing import NamedTuple

import numpy as np

from crowdstan._models.belief import Belief, LabelSpec
from crowdstan._models.kinds import as_table
from crowdstan._models.problem import Problem, Tally
from crowdstan._types import Array

# Settled once a sweep moves the factors by this share of their sds, as a root mean square.
TOLERANCE = 0.003
_MOST_MOMENTUM = 0.8
_FIRST_PHASE_SLACK = 5  # Where more sweeps follow, the first ones needn't settle as far.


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
    if not model._ends_at_mean:
        return settle(model, problem, tally, belief, sweeps=sweeps, tolerance=tolerance)
    loose = _FIRST_PHASE_SLACK * tolerance
    fitted = settle(model, problem, tally, belief, sweeps=sweeps, tolerance=loose)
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
    """Sweep until nothing moves, or ``sweeps`` times.

    Slow problems creep in one direction, so the counts carry momentum (Nesterov's). A sweep
    that overshoots is thrown away, which keeps the ELBO from ever falling.
    """
    elbo: list[float] = []
    counts, streak, moved = tally, 0, np.inf
    for _ in range(sweeps):
        proposal = model._update(problem, counts, belief)
        if at_mean:
            table, penalty = as_table(proposal.log_cells(at_mean=True)), 0.0
        else:
            table, penalty = proposal.table_and_penalty()
        sweep = problem.sweep(table, proposal.classes.log_weights)
        if not at_mean:
            if counts is not tally and sweep.log_normaliser - penalty < elbo[-1]:
                counts, streak = tally, 0
                continue
            elbo.append(sweep.log_normaliser - penalty)

        before, moved = moved, _movement(belief, proposal, counts, sweep.tally)
        belief, probabilities = proposal, sweep.probabilities
        if moved < tolerance:
            break
        streak = streak + 1 if moved < before < np.inf and moved < 1 else 0
        momentum = min((streak - 1) / (streak + 2), _MOST_MOMENTUM)
        counts, tally = _carried_on(tally, sweep.tally, momentum), sweep.tally
    assert belief is not None
    return Approximation(belief, probabilities, np.array(elbo), moved < tolerance)


def _carried_on(before: Tally, after: Tally, momentum: float) -> Tally:
    def further(old: Array, new: Array) -> Array:
        return np.asarray(np.maximum(new + momentum * (new - old), new / 2))

    if momentum <= 0:
        return after
    answers = {kind: further(before.answers[kind], new) for kind, new in after.answers.items()}
    return Tally(answers, further(before.classes, after.classes))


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
