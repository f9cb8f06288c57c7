"""From votes and gold to a problem, by way of a first fit where that is needed."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdstan._ranking.ascent import Mode, coordinate_ascent
from crowdstan._ranking.context import context_of, sampling_weights
from crowdstan._ranking.design import design_findings, with_usable_sides
from crowdstan._ranking.problem import RankingProblem, vote_outcomes
from crowdstan._ranking.sharing import Correlations, Sharing
from crowdstan._ranking.views import modelled_views
from crowdstan._reading.pairs.pairs import Pairs, no_pairs

_FIRST_STEPS = 8  # Residuals and influence need no more than a rough fit.


class Posed(NamedTuple):
    problem: RankingProblem
    correlations: Correlations
    findings: list[str]
    start: Mode | None


def pose(
    votes: Pairs, gold: Pairs, controls: Iterable[Any] | None = None, groups: Any = None
) -> Posed:
    context = context_of(votes, gold, controls, groups)
    sampled = sampling_weights(gold)
    votes, gold = (replace(own, columns=pd.DataFrame()) for own in (votes, gold))
    votes, findings = with_usable_sides(votes)
    findings += design_findings(votes, gold)
    views = modelled_views(votes)
    weights = np.ones(len(votes))
    influence = weights
    correlations = Correlations()
    start = None
    sharing = Sharing(votes.codes) if (votes.codes.item >= 0).any() else None
    if sharing:
        rough = sharing.weights(Correlations(1, 0, 0))
        first = RankingProblem(votes, no_pairs(), rough, np.ones(0), rough, context, views)
        start = coordinate_ascent(first, _FIRST_STEPS)
        correlations = sharing.correlations(first, start)
        weights = sharing.weights(correlations)
        # As in the scores' own equations, so that each system's residuals sum to about zero.
        slopes = start.values["discrimination"][votes.codes.labeler]
        influence = weights * vote_outcomes(start.values, first).by_lead * slopes
    # Several gold votes on one comparison count as their mean.
    gold_weights = sampled * Sharing(gold.codes).weights(Correlations(1, 1, correlations.answer))
    problem = RankingProblem(votes, gold, weights, gold_weights, influence, context, views)
    return Posed(problem, correlations, findings, start)
