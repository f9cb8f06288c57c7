"""Fit the plain model by CAVI, and remedy what is seen to be wrong with it.

CAVI decides, so that every engine then fits the same posterior.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdstan._checks import departure, dependence, design
from crowdstan._checks.dependence import Dependence
from crowdstan._checks.shared_error import shared_error
from crowdstan._checks.thinning import excess_votes
from crowdstan._core.ascent import Approximation, Solver
from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._parts.side_prior import SideFactor
from crowdstan._side.encoder import SideEncoder
from crowdstan._truth.held_out import HeldOut
from crowdstan._truth.remedies import Remedied, Remedies
from crowdstan._truth.repeats import repeat_correlation, with_all_repeats, without_repeats
from crowdstan._truth.stage import TruthStage
from crowdstan._truth.wariness import Wariness
from crowdstan._types import Array


class CrowdStage(NamedTuple):
    remedies: Remedies
    spec: LabelSpec
    votes: Remedied
    result: Approximation
    dependence: Dependence  # These two judge the votes alone, before any features join.
    wariness: Wariness
    encoder: SideEncoder = SideEncoder()

    @property
    def drifted(self) -> bool:
        return departure.is_far(self.votes.counted, self.wariness.distance)

    @property
    def labels(self) -> Array:
        """Each item's probabilities, before any regression on gold."""
        counted = self.votes.counted
        apparent = with_all_repeats(self.votes, self.result.factors, self.result.probabilities)
        if not self.spec.robust:
            return apparent
        wary = self.wariness.apply(counted, apparent).probabilities
        return np.where(counted.gold[:, None] < 0, wary, apparent)

    def truth_stage(self) -> TruthStage:
        counted, _, fitted = self.votes
        factors = self.result.factors
        held_out = HeldOut.of(self.spec, fitted, self.result)
        apparent = with_all_repeats(self.votes, factors, held_out.apparent, fitted.gold_items)
        by_class = self.spec.items.gold_by_class
        stage = TruthStage.learn(self.remedies, self.wariness, counted, apparent, by_class=by_class)

        codes = counted.votes.codes
        excess = excess_votes(counted)
        # A rule's dropped vote would read as its "no".
        excess[excess] = self.remedies.one_sided[codes.labeler[excess]] < 0
        if not excess.any():
            return stage
        thinned = counted.with_codes(codes.where(~excess))
        gold = self.remedies.apply(thinned.only(counted.gold_items))
        apparent = with_all_repeats(gold, factors, held_out.apparent_from(gold.fitted))
        return stage.with_thinned(counted, gold.counted, apparent, by_class=by_class)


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
    wariness = _with_side(stage.wariness, result)
    return stage._replace(spec=spec, votes=votes, result=result, wariness=wariness, encoder=encoder)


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
    apparent = with_all_repeats(votes, result.factors, result.probabilities)
    shared = shared_error(votes.fitted, result.probabilities, means)
    wariness = Wariness.of(votes.counted, apparent, shared)
    wariness = wariness.with_labelers(votes.fitted, result.probabilities, result.factors.labelers)
    return CrowdStage(remedies, spec, votes, result, found, _with_side(wariness, result))


def _with_side(wariness: Wariness, result: Approximation) -> Wariness:
    items = result.factors.items
    if isinstance(items, SideFactor):
        return wariness.with_side(items.theta, items.log_weights[0])
    return wariness
