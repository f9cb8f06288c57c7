"""Fit the plain model by CAVI, and remedy what is seen to be wrong with it.

CAVI decides, so that every engine then fits the same posterior.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdstan._checks import departure, dependence, design
from crowdstan._checks.dependence import Dependence
from crowdstan._core import dirichlet
from crowdstan._core.ascent import Approximation, Solver
from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._side.encoder import SideEncoder
from crowdstan._truth.calibration import Calibration
from crowdstan._truth.remedies import Remedied, Remedies
from crowdstan._truth.repeats import repeat_correlation, without_repeats
from crowdstan._truth.signs import Signs
from crowdstan._truth.stage import HeldOutGold, TruthStage
from crowdstan._truth.terms import log_likelihood
from crowdstan._types import Array


class CrowdStage(NamedTuple):
    remedies: Remedies
    spec: LabelSpec
    votes: Remedied
    result: Approximation
    dependence: Dependence  # These two judge the votes alone, before any features join.
    signs: Signs
    encoder: SideEncoder = SideEncoder()

    @property
    def drifted(self) -> bool:
        counted = self.votes.counted
        return departure.is_far(counted, departure.distance(counted, self.result.probabilities))

    @property
    def log_likelihood(self) -> Array:
        return log_likelihood(self.votes.read, self.result.factors.labelers.means())

    @property
    def calibration(self) -> Calibration:
        """That of this quick fit, before any gold."""
        prevalence = dirichlet.mean(self.result.factors.items.concentration)
        return self._before_gold(self.log_likelihood, prevalence)

    @property
    def labels(self) -> Array:
        """Each item's probabilities, before any regression on gold."""
        if not self.spec.robust:
            return self.result.probabilities
        counted = self.votes.counted
        found = self.calibration.probabilities(counted, self.log_likelihood)
        return np.where(counted.gold[:, None] < 0, found, self.result.probabilities)

    def truth_stage(self, log_likelihood: Array, prevalence: Array) -> TruthStage:
        """For the posterior of any engine, which gives these two."""
        return TruthStage.learn(self._before_gold(log_likelihood, prevalence), self.held_out_gold())

    def held_out_gold(self) -> HeldOutGold:
        return HeldOutGold.of(self.spec, self.remedies, self.votes, self.result)

    def _before_gold(self, log_likelihood: Array, prevalence: Array) -> Calibration:
        theta = self.result.factors.items.coefficients
        return Calibration.before_gold(
            self.votes.counted, log_likelihood, prevalence, theta, self.signs
        )


def crowd_stage(
    spec: LabelSpec, problem: Problem, solve: Solver, encoder: SideEncoder
) -> CrowdStage:
    """The votes alone decide the remedies, and features join after."""
    side = problem.side
    bare = replace(problem, side=side.groups_alone()) if side else problem
    if spec.robust:
        stage = _remedied(spec.for_problem(bare), bare, solve)
    else:
        stage = _fitted(spec.for_problem(bare), bare, Remedies.none(bare), solve)
    if not side or not side.varies_in_groups:
        return stage._replace(encoder=encoder)

    usable = (problem.votes_per_item > 0) | (problem.gold >= 0)
    encoder, side = encoder.trained(side, problem.votes.items, stage.labels, usable)
    spec = stage.spec.for_problem(problem)
    votes = stage.remedies.apply(replace(problem, side=side))
    result = solve(spec, votes.fitted)
    return stage._replace(spec=spec, votes=votes, result=result, encoder=encoder)


def _remedied(spec: LabelSpec, problem: Problem, solve: Solver) -> CrowdStage:
    remedies = replace(Remedies.none(problem), repeats=repeat_correlation(spec, problem, solve))
    remedies = replace(remedies, gold_by_class=design.gold_selection(problem).picked_by_class)
    spec = remedies.spec(spec)
    once = without_repeats(problem)
    remedies = replace(remedies, one_sided=design.one_sided(once))
    stage = _fitted(spec, problem, remedies, solve)
    groups = dependence.copies(once, remedies.one_sided, stage.dependence, drifted=stage.drifted)
    if (groups < 0).all():
        return stage
    thinned = _fitted(spec, problem, replace(remedies, copies=groups), solve)
    if stage.drifted or stage.dependence.found or not thinned.drifted:
        return thinned
    # Only their agreement was amiss, and the rest are lost without them, so they are experts.
    return stage._replace(remedies=replace(remedies, copies=groups, experts=True))


def _fitted(spec: LabelSpec, problem: Problem, remedies: Remedies, solve: Solver) -> CrowdStage:
    votes = remedies.apply(problem)
    result = solve(spec, votes.fitted)
    means = result.factors.labelers.means()
    found = dependence.dependence(votes.fitted, result.probabilities, means)
    signs = Signs.of_quick_fit(votes.fitted, result)
    return CrowdStage(remedies, spec, votes, result, found, signs)
