"""The audit: a probability sample of the items, by which a fit's other labels are checked."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._auditing.balance import Imbalance, Traits, imbalance
from crowdstan._auditing.thinning import gold_keys
from crowdstan._auditing.weights import effective_size, represented
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

AUDIT_TO_CHECK = 20  # Items. With fewer, an estimate still rests mostly on the votes.
DRAW_ONE = "Label the items of fit.audit(n), and pass them as audit= (--audit)."


class Audit(NamedTuple):
    """The arrays have an entry for each of its items."""

    items: Array
    truth: Array  # A row of class shares each.
    probabilities: Array  # What the fit would say of the item, had it not been known,
    labels: Array  # and the label that it would give.
    weights: Array  # The sampling weights, as they were given.
    others: Array  # How many of the items without a known label it represents.
    units: Array  # Items with one number were drawn together.
    keys: Array  # Pseudo-random numbers, which settle ties.
    checks: bool  # Whether it can back a bound.
    note: str  # The sentence that says how it was drawn, or why it can't and what to do.

    @staticmethod
    def of(problem: Problem, held_out: Array) -> "Audit":
        """``held_out`` holds the probabilities of all gold items."""
        design = problem.design
        items = design.audit
        probabilities = held_out[np.searchsorted(problem.gold_items, items)]
        units = sampling_units(problem)[items]
        obstacle = _obstacle(problem)
        return Audit(
            items,
            problem.known(items),
            probabilities,
            problem.scale.labels(probabilities),
            design.weights,
            represented(design.weights, problem.n_items - len(problem.gold_items)),
            units,
            gold_keys(problem, items) if len(items) else np.zeros(0),
            not obstacle,
            obstacle or _declaration(design.weights, units),
        )

    def where(self, kept: Array) -> "Audit":
        return Audit._make(x[kept] if isinstance(x, np.ndarray) else x for x in self)

    def checked_for_balance(self, found: Imbalance) -> "Audit":
        if not found.trait:
            return self
        return self._replace(
            checks=False,
            note=f"The audit differs from the other items in {found.trait}, beyond chance. If it "
            "was stratified, give it a column 'weight'. Otherwise pass it as gold, and draw a new "
            "audit from all of the items with fit.audit(n).",
        )

    def imbalance(self, traits: Traits, unknown: Array, other_gold: Array) -> Imbalance:
        """The other gold may have been chosen before the audit was drawn, or after."""
        if not self.checks or not len(unknown) or not len(self.items):
            return Imbalance()
        populations = [unknown, np.append(unknown, other_gold)][: 1 + bool(len(other_gold))]
        return imbalance(traits, self.items, self.others, self.size, populations)

    def overall_imbalance(self, problem: Problem, traits: Traits) -> Imbalance:
        other_gold = np.setdiff1d(problem.gold_items, self.items)
        return self.imbalance(traits, np.flatnonzero(problem.gold < 0), other_gold)

    def after_review(self, least: float, reviewed: float) -> "Audit":
        """As a sample of the items that are left, of which ``least`` is the lowest confidence.

        A review of the least confident items would have taken the audit's own too. ``reviewed``
        is the share of the items that have other gold, and so the most that it can have taken.
        """
        confidence = self.probabilities[np.arange(len(self.items)), self.labels]
        doubtful = confidence < least
        taken = min(reviewed * self.others.sum() / (self.others @ doubtful + 1e-300), 1)
        return self._replace(others=self.others * (1 - taken * doubtful))

    def representing(self, count: int) -> "Audit":
        """With weights that sum to so many other items."""
        return self._replace(others=self.others * count / max(self.others.sum(), 1e-300) + 1e-9)

    @property
    def size(self) -> float:
        """Kish's effective sample size, with each cluster as one unit."""
        return effective_size(self.others, self.units)

    @property
    def per_unit(self) -> float:
        return max(len(self.units) / max(len(np.unique(self.units)), 1), 1)


def sampling_units(problem: Problem) -> Array:
    """Per item. Those of a cluster share a number where it is declared, or is audited in full."""
    design = problem.design
    units = np.arange(problem.n_items)
    if problem.clusters is not None:
        audited = np.bincount(problem.clusters[design.audit], minlength=problem.clusters.max() + 1)
        unknown = np.bincount(problem.clusters, problem.gold < 0)
        whole = ((audited > 0) & (unknown == 0))[problem.clusters]
        units[whole] = problem.n_items + problem.clusters[whole]
    declared = design.clusters >= 0
    units[design.audit[declared]] = -1 - design.clusters[declared]
    return np.asarray(pd.factorize(units)[0])


def _obstacle(problem: Problem) -> str:
    audit = problem.design.audit
    if len(audit):
        voted = problem.has_evidence[audit].any()
        return "" if voted else "No item of the audit has a vote. Check its ids, or collect votes."
    if not len(problem.gold_items):
        return f"There is no audit. {DRAW_ONE}"
    if problem.design.by_class:
        return f"Gold by class is no random sample of the items. {DRAW_ONE}"
    return "If the gold is a random sample of the items, pass it as audit= (--audit)."


def _declaration(weights: Array, units: Array) -> str:
    how = "a random sample" if np.allclose(weights, weights[0]) else "a sample with its weights"
    clustered = len(np.unique(units)) < len(units)
    return f"The audit is taken to be {how}{', in whole clusters' * clustered}."
