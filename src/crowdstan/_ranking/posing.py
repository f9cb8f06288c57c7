"""From votes and gold to a problem, by way of a first fit where that is needed."""

from typing import NamedTuple

import numpy as np

from crowdstan._ranking.ascent import Mode, ascend
from crowdstan._ranking.design import design_findings, with_usable_sides
from crowdstan._ranking.likelihood import Outcomes
from crowdstan._ranking.problem import RankingProblem, cells_of, vote_leads, vote_ties
from crowdstan._ranking.sharing import Correlations, Sharing
from crowdstan._votes.pairs.pairs import Pairs, no_pairs

_FIRST_STEPS = 8  # Residuals and influence need no more than a rough fit.


class Posed(NamedTuple):
    problem: RankingProblem
    correlations: Correlations
    findings: list[str]
    start: Mode | None


def pose(votes: Pairs, gold: Pairs) -> Posed:
    votes, findings = with_usable_sides(votes)
    findings += design_findings(votes, gold)
    weights = np.ones(len(votes))
    influence = weights
    correlations = Correlations()
    start = None
    if (votes.codes.item >= 0).any():
        sharing = Sharing(votes.codes)
        rough = sharing.weights(Correlations(1, 0, 0))
        start = ascend(RankingProblem(votes, no_pairs(), rough, np.ones(0), rough), _FIRST_STEPS)
        correlations = sharing.correlations(start)
        weights = sharing.weights(correlations)
        # As in the scores' own equations, so that each system's residuals sum to about zero.
        cells = cells_of(votes.codes)
        outcomes = Outcomes.of(vote_leads(start.values, cells), vote_ties(start.values, cells))
        influence = weights * outcomes.by_lead * start.values["discrimination"][cells.labeler]
    # Several gold votes on one comparison count as their mean.
    gold_weights = Sharing(gold.codes).weights(Correlations(1, 1, correlations.answer))
    problem = RankingProblem(votes, gold, weights, gold_weights, influence)
    return Posed(problem, correlations, findings, start)
