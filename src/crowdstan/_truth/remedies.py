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
from crowdstan._core.ascent import Approximation
from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._items.covariates import CovariateFactor
from crowdstan._truth.side import Encoder, Side
from crowdstan._truth.wariness import Wariness
from crowdstan._types import Array
from crowdstan._votes.votes import Codes

Solver = Callable[[LabelSpec, Problem], Approximation]


@dataclass(frozen=True)
class Remedies:
    copies: Array  # Per labeler, a group that counts as one labeler, or -1.
    one_sided: Array  # Per labeler, the class that silence denies, or -1.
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
        return problem

    def saved(self) -> dict[str, Array]:
        experts = np.array([float(self.experts)])
        return {"copies": self.copies, "one_sided": self.one_sided, "experts": experts}

    @staticmethod
    def restore(arrays: Mapping[str, Array]) -> "Remedies":
        return Remedies(arrays["copies"], arrays["one_sided"], bool(arrays["experts"][0]))


class CrowdStage(NamedTuple):
    remedies: Remedies
    spec: LabelSpec
    thinned: Problem
    fitted: Problem
    result: Approximation
    dependence: Dependence  # These two judge the votes alone, before any features join.
    wariness: Wariness
    encoder: Encoder = Encoder()

    @property
    def labels(self) -> Array:
        """Each item's probabilities, before any regression on gold."""
        apparent = self.result.probabilities
        if not self.spec.robust:
            return apparent
        wary = self.wariness.apply(self.thinned, apparent).probabilities
        return np.where(self.thinned.gold[:, None] < 0, wary, apparent)

    @property
    def drifted(self) -> bool:
        return drift.is_far(self.thinned, self.wariness.distance)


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
        encoder, context = encoder.trained(given, problem, stage.labels)
    spec, thinned = spec.for_problem(problem), replace(stage.thinned, context=context)
    result = solve(spec, fitted := replace(stage.fitted, context=context))
    wariness = _with_context(stage.wariness, result)
    return CrowdStage(
        stage.remedies, spec, thinned, fitted, result, stage.dependence, wariness, encoder
    )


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
    return stage


def _plain(spec: LabelSpec, problem: Problem, remedies: Remedies, solve: Solver) -> CrowdStage:
    thinned = remedies.thinned(problem)
    fitted = remedies.fitted(thinned)
    result = solve(spec, fitted)
    means = result.factors.labelers.means()
    found = dependence.dependence(fitted, result.probabilities, means)
    wariness = _with_context(Wariness.of(thinned, fitted, result.probabilities, means), result)
    return CrowdStage(remedies, spec, thinned, fitted, result, found, wariness)


def _with_context(wariness: Wariness, result: Approximation) -> Wariness:
    items = result.factors.items
    if isinstance(items, CovariateFactor):
        return wariness.with_context(items.theta, items.log_weights[0])
    return wariness
