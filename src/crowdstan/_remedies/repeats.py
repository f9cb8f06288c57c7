"""Learn how much each labeler's repeated answers add, and count them for that."""

import numpy as np

from crowdstan._core.ascent import Solver
from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._remedies.remedies import one_answer_each
from crowdstan._types import Array


def repeat_correlation(spec: LabelSpec, problem: Problem, solve: Solver) -> Array:
    """Per labeler and then for a newcomer. With no repeats to go by, one adds nothing."""
    if not len(problem.repeats.votes):
        return np.ones(problem.n_labelers + 1)
    kept = one_answer_each(problem)
    result = solve(spec, problem.with_codes(problem.votes.codes.where(kept)))
    means = result.factors.labelers.means()
    return problem.repeats.correlation(problem.votes, kept, result.probabilities, means)


def without_repeats(problem: Problem) -> Problem:
    if not len(problem.repeats.votes):
        return problem
    return problem.with_codes(problem.votes.codes.where(one_answer_each(problem)))
