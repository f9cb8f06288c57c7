"""Whether high scores favour the class that they are taken to favour."""

import numpy as np

from crowdstan._labels.checks.check import Check, Criterion
from crowdstan._reading.names import as_numbers
from crowdstan._reading.problem import Problem
from crowdstan._reading.scores import raw_scores
from crowdstan._support.errors import advice, listing

_Z_IF_CHOSEN = 3.0  # The user gave the order, or it is that of numbers.
_Z_IF_SORTED = 1.0  # Words in sorted order are as likely to be the wrong way round.

_DIRECTION = Criterion(
    "score_direction",
    "The correlation of the mean score with the truth, on the gold items",
    f"It is {_Z_IF_CHOSEN:g} standard errors under 0, or {_Z_IF_SORTED:g} if no order of the "
    "classes was given.",
)


def check_direction(problem: Problem) -> Check:
    votes = problem.votes
    item, _, about, score = raw_scores(votes, problem.gold >= 0)
    cases, case = np.unique(item * np.int64(problem.n_classes) + about, return_inverse=True)
    means = np.bincount(case, score) / np.bincount(case)
    true = problem.gold[cases // problem.n_classes] == cases % problem.n_classes
    varies = len(cases) > 0 and np.ptp(means) > 0 and 0 < true.mean() < 1
    correlation = np.corrcoef(means, true)[0, 1] if varies else 0.0
    pair = problem.n_classes == 2
    chosen = votes.classes_listed or not pair or np.isfinite(as_numbers(votes.classes)).all()
    declared = len(problem.design.audit) > 0 or problem.design.by_class
    reverse = votes.classes[::-1].tolist()
    return _DIRECTION.result(
        correlation,
        -correlation * np.sqrt(len(cases)) > (_Z_IF_CHOSEN if chosen else _Z_IF_SORTED),
        f"High scores are taken to favour {listing(reverse[:1]) if pair else 'their class'}, but "
        "on the gold items they go against it. ",
        advice("Read the votes with {classes}.", classes=reverse) if pair else "Reverse them.",
        "" if declared else " If the gold is a list of corrections, this is to be expected.",
        grave=declared,
    )
