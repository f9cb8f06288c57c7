"""Detect a solution whose classes carry each other's names."""

from collections.abc import Iterable

import numpy as np

from crowdstan._reading.kinds.tally import winners
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import listing
from crowdstan._support.types import Array

_SAMPLE = 5_000  # Items: plenty to see a swap, and quick at any size.
_LEAST_GAIN = 4  # Items that renaming must win, so that a handful of gold can't raise it.


def permutation_problems(problem: Problem, log_tables: Iterable[Array]) -> list[str]:
    """Each table (one per chain) relabels gold items, or without gold the majority's choices.

    It is permuted where renaming its classes would agree with those far better.
    """
    size = problem.n_classes
    if problem.has_gold_votes:
        items = problem.gold_items[problem.votes_per_item[problem.gold_items] > 0][:_SAMPLE]
        matrix = problem.matrix[items]
        reference = np.eye(size)[problem.gold[items]]
    elif problem.labelers_per_item.max(initial=0) < 2:
        return []  # Nothing names the classes, as the check of overlap says.
    else:
        matrix = problem.matrix[problem.some_items(1 + problem.n_items // _SAMPLE)]
        reference = winners(matrix @ problem.right_table())

    for log_table in log_tables:
        agreement = reference.T @ winners(matrix @ log_table)
        if (agreement.diagonal() >= agreement.max(axis=1)).all():
            continue
        from scipy.optimize import linear_sum_assignment  # Slow to import, and rarely needed.

        named, best = linear_sum_assignment(agreement, maximize=True)
        positions = problem.scale.positions
        if positions is not None and np.cov(positions[named], positions[best])[0, 1] > 0:
            continue  # Near grades swap by chance, and the scale's direction names them.
        moved = named != best
        gain = agreement[named, best].sum() - agreement.trace()
        if gain > max(_LEAST_GAIN, agreement[moved].sum() / 2):
            return [
                f"The classes {listing(problem.votes.classes[moved])} look permuted: the fit "
                "gives them each other's names. Add gold labels for them, or try another seed."
            ]
    return []
