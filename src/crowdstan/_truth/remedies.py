"""What the crowd stage changes where the plain model would mislead.

CAVI decides, so that every engine then fits the same posterior.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._checks import dependence, design, drift
from crowdstan._checks.dependence import Dependence
from crowdstan._core import dirichlet
from crowdstan._core.ascent import Approximation
from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._truth.held_out import held_out
from crowdstan._truth.side import Encoder, Side
from crowdstan._types import Array
from crowdstan._votes.votes import Codes

Solver = Callable[[LabelSpec, Problem], Approximation]


@dataclass(frozen=True)
class Remedies:
    copies: Array  # Per labeler, a group that counts as one labeler, or -1.
    one_sided: Array  # Per labeler, the class that silence denies, or -1.
    anchored: bool = False
    plain_distance: float = 0.0  # From the majority, before any anchor.
    experts: bool = False  # The groups were found, but each member's votes are kept.

    @staticmethod
    def none(problem: Problem) -> "Remedies":
        return Remedies(np.full(problem.n_labelers, -1), np.full(problem.n_labelers, -1))

    def thinned(self, problem: Problem, labelers: Array | None = None) -> Problem:
        """One member of each group keeps its votes on an item, and the members take turns.

        ``labelers`` holds the fitted position of each of the problem's, or -1.
        """
        if self.experts or (self.copies < 0).all():
            return problem
        labelers = np.arange(problem.n_labelers) if labelers is None else labelers
        item, own = problem.votes.codes.item, labelers[problem.votes.codes.labeler]
        group = np.append(self.copies, -1)[own]
        votes = np.flatnonzero(group >= 0)
        # Turns go by the item's name, so that predict keeps the votes that the fit kept.
        names = pd.util.hash_array(problem.votes.items.astype(str).to_numpy(dtype=object))
        turn = pd.Series(pd.util.hash_array(names[item[votes]] + own[votes].astype(np.uint64)))
        kept = group < 0
        kept[votes] = turn == turn.groupby([item[votes], group[votes]]).transform("min")
        return problem.with_codes(problem.votes.codes.where(kept))

    def fitted(self, thinned: Problem, labelers: Array | None = None) -> Problem:
        """What engines fit. A one-sided labeler answers yes or no about every item."""
        sided = self.one_sided if labelers is None else np.append(self.one_sided, -1)[labelers]
        problem, codes = thinned, thinned.votes.codes
        if len(rules := np.flatnonzero(sided >= 0)):
            own = (sided[codes.labeler] == codes.answer) & (codes.question < 0)
            fired = np.zeros((problem.n_items, problem.n_labelers), dtype=bool)
            fired[codes.item[own], codes.labeler[own]] = True
            item, rule = (x.ravel() for x in np.meshgrid(np.arange(problem.n_items), rules))
            answers = Codes(item, rule, sided[rule], fired[item, rule])
            joined = zip(codes.where(~own), answers, strict=True)
            problem = problem.with_codes(Codes(*(np.append(*x).astype(np.int32) for x in joined)))
        return (
            problem.with_anchor(thinned.consensus)
            if self.anchored and labelers is None
            else problem
        )

    def saved(self) -> dict[str, Array]:
        flags = np.array([self.anchored, self.plain_distance, self.experts])
        return {"copies": self.copies, "one_sided": self.one_sided, "anchor": flags}

    @staticmethod
    def restore(arrays: Mapping[str, Array]) -> "Remedies":
        anchored, distance, experts = arrays["anchor"]
        flags = bool(anchored), distance, bool(experts)
        return Remedies(arrays["copies"], arrays["one_sided"], *flags)


class CrowdStage(NamedTuple):
    remedies: Remedies
    spec: LabelSpec
    thinned: Problem
    fitted: Problem
    result: Approximation
    plain: Approximation  # The same, unless it is anchored.
    dependence: Dependence  # Under the plain fit.
    encoder: Encoder = Encoder()

    def gold_held_out(self) -> Array:
        anchor = self.thinned.consensus if self.remedies.anchored else None
        return held_out(self.spec, self.fitted, self.result, anchor)

    @property
    def drifted(self) -> bool:
        return drift.is_far(self.thinned, self.remedies.plain_distance)


def prepare(
    spec: LabelSpec, problem: Problem, solve: Solver, side: Side | None = None
) -> CrowdStage:
    """The crowd stage by CAVI. The votes alone decide the remedies, and features join after."""
    if spec.robust and design.gold_selection(problem).picked_by_class:
        spec = spec.by_class()
    context, (encoder, given) = problem.context, side or Side()
    bare = replace(problem, context=context.groups_alone()) if context else problem
    remedied = _remedied if spec.robust else partial(_plain, remedies=Remedies.none(problem))
    stage = remedied(spec.for_problem(bare), bare, solve=solve)._replace(encoder=encoder)
    if not context or not context.varies_in_groups:
        return stage
    if given:
        encoder, context = encoder.trained(given, problem, stage.result.probabilities)
    spec, thinned = spec.for_problem(problem), replace(stage.thinned, context=context)
    result = solve(spec, fitted := replace(stage.fitted, context=context))
    return stage._replace(spec=spec, thinned=thinned, fitted=fitted, result=result, encoder=encoder)


def _remedied(spec: LabelSpec, problem: Problem, solve: Solver) -> CrowdStage:
    """Fit the plain model, and remedy only what is seen to be wrong with it."""
    remedies = Remedies.none(problem)
    if not spec.ordered:
        remedies = replace(remedies, one_sided=design.one_sided(problem))
    stage = _plain(spec, problem, remedies, solve)
    groups = dependence.copies(problem, remedies.one_sided, stage.dependence, drifted=stage.drifted)
    if (groups >= 0).any():
        thinned = _plain(spec, problem, replace(remedies, copies=groups), solve)
        # Where only their agreement was amiss, and the rest are lost without them, they're experts.
        if stage.drifted or stage.dependence.found or not thinned.drifted:
            stage = thinned
        else:
            stage = stage._replace(remedies=replace(stage.remedies, copies=groups, experts=True))
    if not stage.drifted and (spec.informed or design.is_identified(stage.fitted)):
        return stage

    held = replace(stage.remedies, anchored=True)
    fitted = held.fitted(stage.thinned)
    anchored = stage._replace(remedies=held, fitted=fitted, result=solve(spec, fitted))
    better = drift.better_on_gold(problem, stage.gold_held_out(), anchored.gold_held_out())
    return stage if better else anchored


def _plain(spec: LabelSpec, problem: Problem, remedies: Remedies, solve: Solver) -> CrowdStage:
    thinned = remedies.thinned(problem)
    result = solve(spec, fitted := remedies.fitted(thinned))
    remedies = replace(remedies, plain_distance=drift.distance(thinned, result.probabilities))
    labelers = result.factors.labelers
    means = {kind: dirichlet.mean(labelers.concentration(kind)) for kind in fitted.kinds}
    found = dependence.dependence(fitted, result.probabilities, means)
    return CrowdStage(remedies, spec, thinned, fitted, result, result, found)
