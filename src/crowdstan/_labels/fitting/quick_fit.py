"""The first step of a fit, which decides the adjustments and turns many features into evidence."""

from dataclasses import replace

import numpy as np

from crowdstan._labels.annotation.ascent import Solver
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.annotation.side.encoder import SideEncoder
from crowdstan._labels.dependence.deciding import QuickFit
from crowdstan._labels.recalibration.recalibrator import recalibration_of
from crowdstan._reading.problem import Problem


def quick_fit(spec: LabelSpec, problem: Problem, solve: Solver, encoder: SideEncoder) -> QuickFit:
    """The votes alone decide the adjustments, and features join after."""
    stage = recalibration_of(spec)
    problem = stage.annotated(problem)
    side = problem.side
    bare = replace(problem, side=side.groups_alone()) if side else problem
    quick = stage.quick_fit(spec.for_problem(bare), bare, solve)
    if not side or not side.varies_in_groups:
        return quick._replace(encoder=encoder)

    plain = quick.result.probabilities
    means = quick.result.factors.labelers.means()
    labels = stage.before_gold(quick).probabilities(quick.votes, means, lambda: plain)
    labels = np.where(problem.gold[:, None] < 0, labels, plain)
    usable = (problem.votes_per_item > 0) | (problem.gold >= 0)
    encoder, side = encoder.trained(side, problem.votes.items, bare.fingerprints, labels, usable)
    spec = quick.spec.for_problem(problem)
    votes = quick.adjustments.apply(replace(problem, side=side))
    return quick._replace(spec=spec, votes=votes, result=solve(spec, votes.fitted), encoder=encoder)
