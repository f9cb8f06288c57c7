"""Coordinate ascent on the mean-field family, over the sparse vote matrix."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from crowdstan._labels.annotation.dirichlet import NEGLIGIBLE_COUNT
from crowdstan._labels.annotation.protocols import Factors, LabelSpec
from crowdstan._labels.annotation.sweep import expected_counts, first_sweep, sweep
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.problem import ExpectedCounts, Problem
from crowdstan._support.limits import MOST_SWEEPS
from crowdstan._support.types import Array

# Converged once a sweep moves the factors by this share of their sds, as a root mean square.
TOLERANCE = 0.003
_MOST_MOMENTUM = 0.8  # Short of 1, so that an overshoot dies away within a few sweeps.
_PRIOR_SLACK = 6  # A learned prior reaches the labels only through many labelers' factors.
_FIRST_PHASE_SLACK = 20  # Where more sweeps follow, the first ones needn't converge as far.


class Approximation(NamedTuple):
    factors: Factors
    probabilities: Array  # Of each item's apparent class.
    elbo: Array
    converged: bool


Solver = Callable[[LabelSpec, Problem], Approximation]


def coordinate_ascent(
    spec: LabelSpec,
    problem: Problem,
    *,
    sweeps: int = MOST_SWEEPS,
    start: Array | None = None,
    factors: Factors | None = None,
    tolerance: float = TOLERANCE,
    progress: Callable[[], object] = lambda: None,
) -> Approximation:
    """Alternate between the items and everything else, from ``start`` or from the votes.

    Mean field scores a vote by E[log p], which treats a mistake that a labeler has rarely
    made as far rarer than it is. A model can ask to end with sweeps that score by log E[p],
    nearer to the exact posterior. Those climb no ELBO, so the trace stops before them.
    """
    counts = first_sweep(problem).counts if start is None else expected_counts(problem, start)
    phase = partial(iterate, spec, problem, sweeps=sweeps, progress=progress)
    if not spec.ends_at_mean:
        return phase(counts, factors, tolerance=tolerance)
    first = phase(counts, factors, tolerance=_FIRST_PHASE_SLACK * tolerance)
    counts = expected_counts(problem, first.probabilities)
    final = phase(counts, first.factors, tolerance=tolerance, at_mean=True)
    # One vote for each item leaves a ridge of equal fit, along which sweeps creep without an end.
    on_ridge = problem.votes_per_item.max(initial=0) <= 1 and not problem.has_gold_votes
    return final._replace(elbo=first.elbo, converged=final.converged or bool(on_ridge))


def iterate(
    spec: LabelSpec,
    problem: Problem,
    counts: ExpectedCounts,
    factors: Factors | None,
    *,
    sweeps: int,
    tolerance: float = TOLERANCE,
    at_mean: bool = False,
    progress: Callable[[], object] = lambda: None,
) -> Approximation:
    """Sweep until nothing moves, or ``sweeps`` times.

    Slow problems creep in one direction, so the counts carry momentum (Nesterov's). A sweep
    that overshoots is thrown away, which keeps the ELBO from ever falling.
    """
    elbo: list[float] = []
    ahead = counts
    streak = 0
    moved = np.inf
    for _ in range(sweeps):
        progress()
        proposal = spec.update(problem, ahead, factors)
        if at_mean:
            table = as_table(proposal.labelers.log_cells(at_mean=True))
            penalty = 0.0
        else:
            table, penalty = proposal.table_and_penalty()
        swept = sweep(problem, table, proposal.items.weights(problem))
        if not at_mean:
            if ahead is not counts and swept.log_normaliser - penalty < elbo[-1]:
                ahead = counts
                streak = 0
                continue
            elbo.append(swept.log_normaliser - penalty)

        before = moved
        moved = _movement(factors, proposal, ahead, swept.counts)
        factors = proposal
        probabilities = swept.probabilities
        if moved < tolerance:
            break
        streak = streak + 1 if moved < before < np.inf and moved < 1 else 0
        momentum = min((streak - 1) / (streak + 2), _MOST_MOMENTUM)
        ahead = _extrapolated(counts, swept.counts, momentum)
        counts = swept.counts
    assert factors is not None
    return Approximation(factors, probabilities, np.array(elbo), moved < tolerance)


def _extrapolated(before: ExpectedCounts, after: ExpectedCounts, momentum: float) -> ExpectedCounts:
    def further(old: Array, new: Array) -> Array:
        return np.asarray(np.maximum(new + momentum * (new - old), new / 2))

    if momentum <= 0:
        return after
    answers = {kind: further(before.answers[kind], new) for kind, new in after.answers.items()}
    return ExpectedCounts(answers, further(before.classes, after.classes))


def _movement(
    earlier: Factors | None, later: Factors, before: ExpectedCounts, after: ExpectedCounts
) -> float:
    """Over the counts that hold any votes. A count's sd is about its square root."""
    squares = ((after.classes - before.classes) ** 2 / (after.classes + 1)).sum()
    occupied = 1 + np.minimum(after.classes, 1).sum()
    for kind, counts in after.answers.items():
        used = np.flatnonzero(counts + before.answers[kind] > NEGLIGIBLE_COUNT)
        now = counts.take(used)
        then = before.answers[kind].take(used)
        squares += ((now - then) ** 2 / (now + later.labelers.prior[kind].take(used) + 1)).sum()
        occupied += np.minimum(now, 1).sum()
    learned = later.labelers.prior_movement(earlier and earlier.labelers)
    return float(np.sqrt(squares / occupied + learned / _PRIOR_SLACK**2))
