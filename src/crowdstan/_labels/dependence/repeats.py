"""The correlation of each labeler's repeated answers, which sets their weights."""

from dataclasses import replace

import numpy as np

from crowdstan._labels.annotation.ascent import Approximation, Solver, coordinate_ascent
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

_REFITS = 2  # Weights that are too low overstate the correlation. Refits remove most of that.


def repeat_correlation(spec: LabelSpec, problem: Problem, solve: Solver) -> Array:
    """Per labeler and then for a new one. It is 1 where no answer was repeated."""
    if not len(problem.repeats.votes):
        return np.ones(problem.n_labelers + 1)
    weighted = without_repeats(problem)
    result = solve(spec, weighted)
    for _ in range(_REFITS):
        weights = problem.repeats.weights(problem.votes, _correlation(weighted, result))
        weighted = replace(problem, weights=weights)
        result = coordinate_ascent(
            spec, weighted, start=result.probabilities, factors=result.factors
        )
    return _correlation(weighted, result)


def _correlation(problem: Problem, result: Approximation) -> Array:
    fitted = result.probabilities, result.factors.labelers.means()
    return problem.repeats.correlation(problem.votes, problem.vote_weights, *fitted)


def without_repeats(problem: Problem) -> Problem:
    """A labeler's answers to one question share one vote."""
    if not len(problem.repeats.votes):
        return problem
    weights = problem.repeats.weights(problem.votes, np.ones(problem.n_labelers))
    return replace(problem, weights=weights)
