"""What the labelers said, which is all that an estimate has without gold.

The fit's probabilities won't do for groups, since they draw every group toward one prevalence.
"""

import numpy as np

from crowdstan._auditing.audited import Audited, per_fit
from crowdstan._reading.kinds.score import SCORE_KIND
from crowdstan._reading.kinds.tally import Tally
from crowdstan._reading.scores import raw_scores, scale_of
from crowdstan._support.types import Array


@per_fit
def labelers_view(state: Audited) -> Array:
    """Each item's shares of the votes, with a score as the share that it is of its scale.

    The fit's probabilities fill in whatever nobody was asked, and gold counts as it is.
    """
    problem = state.problem
    shape = problem.n_items, problem.n_classes
    codes = problem.votes.codes
    tally = Tally.of(codes.where(~SCORE_KIND.owns(codes.question)), shape)
    named = tally.named.copy()
    asked = np.broadcast_to(tally.asked, shape).copy()
    if len((scores := raw_scores(problem.votes)).item):
        low, high = scale_of(problem.votes)
        np.add.at(named, (scores.item, scores.about), (scores.score - low) / (high - low))
        np.add.at(asked, (scores.item, scores.about), 1)
    if problem.n_classes == 2:  # A "no" for one class is a "yes" for the other.
        named = named + (asked - named)[:, ::-1]
        asked = asked + asked[:, ::-1]
    rates = named / np.maximum(asked, 1e-300)
    unasked = (asked == 0) * (state.probabilities + 1e-300)
    left = np.maximum(1 - rates.sum(axis=1, keepdims=True), 0)
    rates += left * unasked / np.maximum(unasked.sum(axis=1, keepdims=True), 1e-300)
    total = rates.sum(axis=1, keepdims=True)
    silent = (total == 0) | (problem.gold >= 0)[:, None]
    return np.where(silent, state.probabilities, rates / np.maximum(total, 1e-300))
