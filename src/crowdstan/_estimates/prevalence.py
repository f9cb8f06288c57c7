"""The share of each class among a fit's own items, overall and by group."""

from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crowdstan._checks.design import is_identified
from crowdstan._errors import check_share, listing, warn
from crowdstan._estimates.estimator import Parts, corrected, half_width
from crowdstan._estimates.means import of_these_items
from crowdstan._estimates.sample import Sample, members, samples
from crowdstan._estimates.view import labelers_view
from crowdstan._gold.weights import design_effect
from crowdstan._results.state import FitState
from crowdstan._types import Array
from crowdstan._votes.item_tables import GroupsLike, groups_of, named_groups
from crowdstan._votes.names import Coded


def prevalence(state: FitState, by: GroupsLike | None, level: float) -> pd.DataFrame:
    table = shares_table(state, by, level)
    if not table.attrs["checked"]:
        warn(table.attrs["view"])
    return table


def shares_table(state: FitState, by: GroupsLike | None = None, level: float = 0.9) -> pd.DataFrame:
    check_share("level", level)
    problem = state.problem
    classes = problem.votes.classes.rename("class")
    whole = Coded(np.zeros(problem.n_items, dtype=int), pd.Index(["all"]))
    group = whole if by is None else groups_of(problem.votes.items, named_groups(problem.votes, by))
    readings = samples(state, members(group.codes))
    groups = readings[0]
    checked = np.array([own.checked for own in groups])
    found = np.empty((3, len(groups), problem.n_classes))
    if checked.any():
        found[:, checked] = _corrected([list(compress(each, checked)) for each in readings], level)
    view = "The shares are corrected by the audit."
    for place in np.flatnonzero(~checked):
        found[:, place] = _unchecked(state, groups[place], level, overall=by is None)
    if not checked.all():
        which = "" if by is None else f" for {listing(group.names[~checked])}"
        view = f"These shares are the crowd's view{which}. {groups[checked.argmin()].note}"
    index = pd.MultiIndex.from_product([group.names, classes], names=["group", "class"])
    table = pd.DataFrame(found.reshape(3, -1).T, index, ["share", "low", "high"])
    drawn = groups[checked.argmax()].note
    table.attrs |= {"checked": bool(checked.all()), "gold_drawn": drawn, "view": view}
    if by is None:
        return table.set_axis(classes)
    return table.assign(checked=checked.repeat(len(classes)))


def _corrected(readings: list[list[Sample]], level: float) -> Array:
    """The share, low and high, by group and class. None goes against the gold that was counted."""
    values = []
    reaches = []
    for groups in readings:
        each_class = np.eye(groups[0].predicted.shape[1])
        parts = Parts(*np.stack([of_these_items(own, each_class) for own in groups], axis=1))
        found = corrected(parts, pooled=True)
        values.append(found.value)
        reaches.append(half_width(found.variance, parts.surprise, parts.units, level))
    known = np.array([own.truth[own.is_gold].sum(axis=0) / len(own.items) for own in readings[0]])
    rest = np.array([[1 - own.is_gold.mean()] for own in readings[0]])
    guessed = np.maximum(np.array(values) - known, 0)
    guessed *= rest / np.maximum(guessed.sum(axis=2, keepdims=True), 1e-300)
    ends = (guessed - reaches).min(axis=0), (guessed + reaches).max(axis=0)
    return np.asarray(known + np.clip([guessed.mean(axis=0), *ends], 0, rest))


def _unchecked(state: FitState, sample: Sample, level: float, *, overall: bool) -> Array:
    """The interval holds what the labelers said, and what either stage of the fit makes of it."""
    said, final, apparent = (
        chances[sample.items]
        for chances in (labelers_view(state), state.probabilities, state.apparent)
    )
    shares = np.array([chances.mean(axis=0) for chances in (said, final, apparent)])
    # The labelers' accuracies are uncertain too, which about triples the variance of a share.
    variance = (
        3 * (final * (1 - final)).sum(axis=0) * design_effect(final - shares[1], sample.clusters)
    )
    reach = ndtri((1 + level) / 2) * np.sqrt(np.maximum(variance, 0)) / len(sample.items)
    share = shares[0]
    if overall and is_identified(state.fitted):
        # Tempered probabilities inflate a rare class, so the posterior has its say again.
        trust = state.calibration.trust if state.truth.corrects else 0
        share = shares[1] + trust * ((apparent - final) * ~sample.is_gold[:, None]).mean(axis=0)
    ends = shares.min(axis=0) - reach, shares.max(axis=0) + reach
    return np.asarray(np.clip([share, *ends], 0, 1))
