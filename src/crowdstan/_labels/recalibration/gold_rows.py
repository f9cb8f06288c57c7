"""Known labels as the rows of the recalibration's regression."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crowdstan._auditing.audit import AUDIT_TO_CHECK, sampling_units
from crowdstan._auditing.thinning import excess_votes, gold_keys
from crowdstan._labels.recalibration.annotation_fit import AnnotationFit
from crowdstan._labels.recalibration.calibration import Calibration, vote_coverage, vote_weight
from crowdstan._labels.recalibration.terms import Evidence, apparent_shares
from crowdstan._reading.kinds.tally import winners
from crowdstan._reading.problem import Problem
from crowdstan._support.softmax import log_softmax
from crowdstan._support.types import Array

_USUAL = 0.25  # The quantile of the gold items' votes below which gold's effects fade.


class GoldRows(NamedTuple):
    """A row for each gold item, and a second for one that has more votes than the others.

    A first row is thinned to as many votes as other items have. A second has all of the votes.
    """

    item: Array  # Each row's place among the gold items.
    known: Array  # (row, class)
    weight: Array  # An item's two rows share its weight.
    prior_scores: Array  # (row, class)
    terms: Array  # (term, row, class). These two are 0 for gold that may teach only the effects.
    shares: Array
    votes: Any  # Sparse, rows by the columns of the vote matrix.
    selected: Array  # 1 outside the audit.
    selection_mean: Array  # Of each class's intercept there.
    agrees: Array  # (row, class). For gold that was chosen in any way, the votes' own label.
    usual_votes: float
    keys: Array  # Per item: a pseudo-random number,
    units: Array  # and its sampling unit.

    @property
    def selected_share(self) -> float:
        """How much of the weight lies outside the audit."""
        return float(self.weight @ self.selected / max(self.weight.sum(), 1e-300))

    @staticmethod
    def of(calibration: Calibration, annotation: AnnotationFit, evidence: Evidence) -> "GoldRows":
        """``evidence`` is that of all items."""
        problem = annotation.problem
        gold = problem.gold_items
        known = problem.known(gold)
        whole = annotation.adjusted.counted.only(gold)
        thinned = annotation.adjustments.apply(thinned_gold(annotation))
        again = np.flatnonzero(thinned.counted.votes_per_item < whole.votes_per_item - 1e-9)
        item = np.append(np.arange(len(gold)), again)
        counted = thinned.counted, whole.only(again)
        of_thinned = calibration.evidence(thinned, annotation.means).edited(annotation.edit, gold)
        views = of_thinned, evidence.only(gold[again])
        terms = np.concatenate(list(map(calibration.terms, views)), axis=1)
        scores = np.tensordot(calibration.coefficients, terms, 1)

        chances = np.exp(log_softmax(scores))
        labels = winners(chances)
        if problem.scale.positions is not None:
            labels = np.eye(problem.n_classes)[problem.scale.labels(chances)]

        votes_each = thinned.counted.votes_per_item
        usual = float(np.quantile(votes_each[votes_each > 0], _USUAL)) if votes_each.any() else 1.0
        usual = max(usual, 1)
        shares = apparent_shares(terms)
        shares *= np.concatenate([vote_coverage(each, usual) for each in counted])[:, None]
        votes = [sparse.diags_array(vote_weight(each, usual)) @ each.matrix for each in counted]

        selected = ~np.isin(gold, problem.design.audit)
        weight = np.ones(len(gold)) * (votes_each > 0)
        weight[~selected] *= problem.design.weights / problem.design.weights.sum() * sum(~selected)
        # Other gold may be selected, so its weight falls to 0 as the audit grows.
        weight[selected] *= max(1 - len(problem.design.audit) / AUDIT_TO_CHECK, 0)
        in_any_way = selected & (not problem.design.by_class)
        if (taught := in_any_way & (weight > 0)).any():
            before = calibration.scores(annotation.adjusted.counted, evidence)
            own = np.flatnonzero(taught)  # An item's first row has its place among the gold.
            weight[own] *= _coverage(scores[own], before[problem.has_evidence])
            weight[own] *= _agreement(chances[own], known[own])
        return GoldRows(
            item,
            known[item],
            (weight / np.bincount(item, minlength=len(gold)))[item],
            scores,
            terms * ~in_any_way[item, None],
            shares * ~in_any_way[item, None],
            sparse.vstack(votes, format="csr"),
            1.0 * selected[item],
            _selection_mean(problem, calibration, gold[selected]),
            labels * in_any_way[item, None],
            usual,
            gold_keys(problem, gold),
            sampling_units(problem)[gold],
        )


def thinned_gold(annotation: AnnotationFit) -> Problem:
    """The gold items, with no more votes than the others have."""
    problem = annotation.problem
    codes = problem.votes.codes
    # A rule's dropped vote would read as its "no".
    excess = excess_votes(problem) & (annotation.adjustments.rule_classes[codes.labeler] < 0)
    kept = ~excess & (problem.gold[codes.item] >= 0)
    return problem.with_codes(codes.where(kept)).only(problem.gold_items)


def _coverage(of_gold: Array, of_all: Array) -> float:
    """The squared span of confidence ranks that the gold covers, from the ranks' variance.

    Gold from one corner of the items says little of the others.
    """
    own, every = (log_softmax(scores).max(axis=1).round(3) for scores in (of_gold, of_all))
    every.sort()
    covered, whole = (
        np.var(np.searchsorted(every, x) + np.searchsorted(every, x, side="right")) + 1e-9
        for x in (own, every)
    )
    return float(min(covered / whole, 1))


def _agreement(chances: Array, known: Array) -> float:
    """How often the gold confirms the votes' label, as a share of how often it should.

    A list of corrections can't show how far that label should give way to another.
    """
    return float(min((winners(chances) * known).sum() / chances.max(axis=1).sum(), 1))


def _selection_mean(problem: Problem, calibration: Calibration, items: Array) -> Array:
    """The log of each class's sampling rate, for gold by class (Prentice and Pyke, 1979)."""
    if not problem.design.by_class:
        return np.zeros(problem.n_classes)
    counts = problem.known(items).sum(axis=0) + 1e-20
    return np.asarray(np.log(counts / counts.sum() / calibration.reader.prevalence))
