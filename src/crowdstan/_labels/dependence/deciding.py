"""Fit the plain model by CAVI, and remedy what is seen to be wrong with it.

CAVI decides, so that every engine then fits the same posterior.
"""

from dataclasses import replace
from typing import NamedTuple

from crowdstan._labels.annotation.ascent import Approximation, Solver
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.annotation.side.encoder import SideEncoder
from crowdstan._labels.checks import departure
from crowdstan._labels.dependence import dependence
from crowdstan._labels.dependence.dependence import Dependence
from crowdstan._labels.dependence.remedies import Remedied, Remedies
from crowdstan._labels.dependence.repeats import repeat_correlation, without_repeats
from crowdstan._labels.dependence.silence import one_sided
from crowdstan._reading.problem import Problem


class QuickFit(NamedTuple):
    remedies: Remedies
    spec: LabelSpec
    votes: Remedied
    result: Approximation
    # These two are from before any features join.
    dependence: Dependence
    votes_alone: tuple[Problem, Approximation]
    encoder: SideEncoder = SideEncoder()

    @property
    def drifted(self) -> bool:
        counted = self.votes.counted
        return departure.is_far(counted, departure.distance(counted, self.result.probabilities))


def remedied_fit(spec: LabelSpec, problem: Problem, solve: Solver) -> QuickFit:
    once = without_repeats(problem)
    remedies = replace(
        Remedies.none(problem),
        one_sided=one_sided(once),
        repeats=repeat_correlation(spec, problem, solve),
    )
    whole = fit_with(remedies, spec, problem, solve)
    groups = dependence.copies(once, remedies.one_sided, whole.dependence, drifted=whole.drifted)
    if (groups < 0).all():
        return whole
    thinned = fit_with(replace(remedies, copies=groups), spec, problem, solve)
    if whole.drifted or whole.dependence.found or not thinned.drifted:
        return thinned
    # The fit is sound with the group's votes and drifts without them, so they are experts.
    return whole._replace(remedies=replace(remedies, copies=groups, experts=True))


def fit_with(remedies: Remedies, spec: LabelSpec, problem: Problem, solve: Solver) -> QuickFit:
    votes = remedies.apply(problem)
    result = solve(spec, votes.fitted)
    means = result.factors.labelers.means()
    found = dependence.dependence(votes.fitted, result.probabilities, means)
    return QuickFit(remedies, spec, votes, result, found, (votes.fitted, result))
