"""From votes and gold to a problem, by way of a first fit where that is needed."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdstan._ranking.ascent import Mode, coordinate_ascent
from crowdstan._ranking.context import Context, context_of, sampling_weights, shared_comparisons
from crowdstan._ranking.design import design_findings, with_usable_sides
from crowdstan._ranking.lists import Lists
from crowdstan._ranking.problem import RankingProblem, vote_outcomes
from crowdstan._ranking.views import modelled_views
from crowdstan._ranking.weights import comparisons_of, vote_weights
from crowdstan._reading.pairs.pairs import Pairs, no_pairs

_FIRST_STEPS = 8  # The votes' influence needs no more than a rough fit.


class Posed(NamedTuple):
    problem: RankingProblem
    findings: list[str]
    start: Mode | None


def pose(
    votes: Pairs, gold: Pairs, controls: Iterable[Any] | None = None, groups: Any = None
) -> Posed:
    context = context_of(votes, gold, controls, groups)
    # Several gold votes on one comparison count as their mean.
    comparison = comparisons_of(gold.codes)
    gold_weights = sampling_weights(gold) / np.bincount(comparison)[comparison]
    votes, gold = (replace(own, columns=pd.DataFrame()) for own in (votes, gold))
    votes, findings = with_usable_sides(_with_usable_lists(votes, context))
    findings += design_findings(votes, gold)
    views = modelled_views(votes)
    weights = vote_weights(votes.codes)
    first = RankingProblem(votes, no_pairs(), weights, np.ones(0), weights, context, views)
    influence = first.pair_weights
    start = None
    if len(shared_comparisons(gold.codes, votes.codes)[0]):
        start = coordinate_ascent(first, _FIRST_STEPS)
        # As in the scores' own equations, so that each system's residuals sum to about zero.
        slopes = start.values["discrimination"][votes.codes.labeler]
        influence = influence * vote_outcomes(start.values, first).by_lead * slopes
    problem = RankingProblem(votes, gold, weights, gold_weights, influence, context, views)
    return Posed(problem, findings, start)


def _with_usable_lists(votes: Pairs, context: Context) -> Pairs:
    """A list of two is an ordinary vote. A control is of a pair, so its lists stay pairs too."""
    codes = votes.codes
    lists = Lists.of(codes)
    long = codes.listed[lists.vote[lists.sizes > 2]]
    kept = np.isin(codes.listed, long) & (not len(context.controls))
    listed = np.where(kept, codes.listed, -1)
    return replace(votes, codes=codes._replace(listed=listed, sided=codes.sided * ~kept))
