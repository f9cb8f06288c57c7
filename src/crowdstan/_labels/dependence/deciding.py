"""Fit the plain model by CAVI, and adjust for any dependence that it shows.

CAVI decides, so that every engine then fits the same posterior.
"""

from dataclasses import replace
from typing import NamedTuple

from crowdstan._labels.annotation.ascent import Approximation, Solver
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.annotation.side.encoder import SideEncoder
from crowdstan._labels.checks import departure
from crowdstan._labels.dependence import dependence
from crowdstan._labels.dependence.adjustments import Adjusted, Adjustments
from crowdstan._labels.dependence.dependence import Dependence
from crowdstan._labels.dependence.repeats import repeat_correlation, without_repeats
from crowdstan._labels.dependence.silence import rule_classes
from crowdstan._reading.problem import Problem


class QuickFit(NamedTuple):
    adjustments: Adjustments
    spec: LabelSpec
    votes: Adjusted
    result: Approximation
    # These two are from before any features join.
    dependence: Dependence
    votes_alone: tuple[Problem, Approximation]
    encoder: SideEncoder = SideEncoder()

    @property
    def departs(self) -> bool:
        counted = self.votes.counted
        return departure.is_far(counted, departure.distance(counted, self.result.probabilities))


def adjusted_fit(spec: LabelSpec, problem: Problem, solve: Solver) -> QuickFit:
    once = without_repeats(problem)
    adjustments = replace(
        Adjustments.none(problem),
        rule_classes=rule_classes(once),
        repeats=repeat_correlation(spec, problem, solve),
    )
    whole = fit_with(adjustments, spec, problem, solve)
    groups = dependence.near_duplicates(
        once, adjustments.rule_classes, whole.dependence, departs=whole.departs
    )
    if (groups < 0).all():
        return whole
    thinned = fit_with(replace(adjustments, near_duplicates=groups), spec, problem, solve)
    if whole.departs or whole.dependence.found or not thinned.departs:
        return thinned
    # Only with the group's full votes do the labels follow the majority, so they are experts.
    return whole._replace(adjustments=replace(adjustments, near_duplicates=groups, experts=True))


def fit_with(
    adjustments: Adjustments, spec: LabelSpec, problem: Problem, solve: Solver
) -> QuickFit:
    votes = adjustments.apply(problem)
    result = solve(spec, votes.fitted)
    means = result.factors.labelers.means()
    found = dependence.dependence(votes.fitted, result.probabilities, means)
    return QuickFit(adjustments, spec, votes, result, found, (votes.fitted, result))
