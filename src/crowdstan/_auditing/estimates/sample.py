"""The items that an estimate is about, with their predictions and their known labels."""

from typing import NamedTuple

import numpy as np

from crowdstan._auditing.audit import DRAW_ONE, Audit, sampling_units
from crowdstan._auditing.audited import Audited
from crowdstan._auditing.estimates.estimator import LEAST_UNITS
from crowdstan._auditing.weights import effective_size, represented
from crowdstan._support.types import Array


class Sample(NamedTuple):
    """One group. The arrays have an entry for each of its items."""

    items: Array
    predicted: Array  # Class probabilities, with a sampled item's as if its label weren't known.
    truth: Array  # Class shares, which count only where there is a weight.
    weights: Array  # The group's items that each known label represents, and 0 for the others.
    clusters: Array  # Items with one number aren't independent,
    units: Array  # and these were drawn together.
    checked: bool  # Whether its known labels can back an estimate.
    note: str  # As in Audit.

    @property
    def is_gold(self) -> Array:
        return np.asarray(self.weights > 0)


def samples(state: Audited, groups: list[Array]) -> list[list[Sample]]:
    """A sample for each array of items, under each population that the audit may represent.

    Other gold may have been chosen before the audit was drawn, which then represents the rest. Or
    it was chosen after, and the audit represents it too. An estimate must hold either way.
    """
    problem = state.problem
    audit = _within_groups(state, groups)
    readings = [_of_groups(state, audit, groups, problem.gold >= 0)]
    if audit.checks and len(state.other_gold):
        later = _of_groups(state, audit, groups, np.isin(np.arange(problem.n_items), audit.items))
        pairs = zip(readings[0], later, strict=True)
        readings.append(
            [one if one.is_gold.all() or not one.checked else two for one, two in pairs]
        )
    return readings


def _within_groups(state: Audited, groups: list[Array]) -> Audit:
    """The audit needs to be balanced only within the groups that it reaches."""
    audit = state.declared_audit
    problem = state.problem
    if not audit.checks or len(groups[0]) == problem.n_items:
        return state.audit
    group = np.full(problem.n_items, -1)
    group[np.concatenate(groups)] = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    audit = audit.where(group[audit.items] >= 0)
    reached = np.isin(group, group[audit.items])
    unknown = np.flatnonzero(reached & (problem.gold < 0))
    own = group[audit.items]
    sizes = np.bincount(group[unknown], minlength=len(groups))[own]
    stratified = audit._replace(others=audit.weights * sizes / np.bincount(own, audit.weights)[own])
    other_gold = state.other_gold[reached[state.other_gold]]
    return audit.checked_for_balance(stratified.imbalance(state.traits, unknown, other_gold))


def _of_groups(state: Audited, audit: Audit, groups: list[Array], known: Array) -> list[Sample]:
    problem = state.problem
    predicted = state.probabilities.copy()
    predicted[audit.items] = audit.probabilities
    if len(ignored := state.other_gold[~known[state.other_gold]]):
        predicted[ignored] = state.held_out[np.searchsorted(problem.gold_items, ignored)]
    given = np.zeros(problem.n_items)
    given[audit.items] = audit.weights
    units = sampling_units(problem)

    def of_group(items: Array) -> Sample:
        rest = int((~known[items]).sum())
        sampled = given[items] > 0
        others = np.zeros(len(items))
        others[sampled] = represented(given[items][sampled], rest)
        clusters, own_units = (
            np.unique(x[items], return_inverse=True)[1] for x in (problem.units, units)
        )
        checked = not rest or audit.checks
        note = audit.note if rest else "Every item is gold."
        if rest and checked and (lack := too_little(others, own_units)):
            checked = False
            note = lack
        return Sample(
            items,
            _filled(predicted[items], problem.has_evidence[items] | (known[items] & ~sampled)),
            state.probabilities[items],
            known[items] + others,
            clusters,
            own_units,
            checked,
            note,
        )

    return list(map(of_group, groups))


def _filled(predicted: Array, has_evidence: Array) -> Array:
    """An item without evidence gets its group's mean, which the audit can correct as the rest."""
    if has_evidence.any() and not has_evidence.all():
        predicted[~has_evidence] = predicted[has_evidence].mean(axis=0)
    return predicted


def too_little(weights: Array, units: Array) -> str:
    """The sentence that says so, if these are too few for an interval."""
    if effective_size(weights, units) > LEAST_UNITS - 1e-6:
        return ""
    clustered = len(np.unique(units[weights > 0])) < np.count_nonzero(weights)
    least = f"{LEAST_UNITS} clusters of about one size" if clustered else f"{LEAST_UNITS} items"
    return f"It takes an audit of at least {least}. {DRAW_ONE}"


def members(group: Array) -> list[Array]:
    """The items of each group, given each item's group."""
    return np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum()[:-1])
