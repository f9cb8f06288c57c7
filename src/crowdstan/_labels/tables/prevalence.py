"""The share of each class among a fit's own items, overall and by group."""

from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crowdstan._auditing.estimates.by_class import ASSUMED, ErrorRates
from crowdstan._auditing.estimates.estimator import Confidence
from crowdstan._auditing.estimates.sample import Sample, members, samples
from crowdstan._auditing.estimates.shares import corrected_shares
from crowdstan._auditing.estimates.view import labelers_view
from crowdstan._auditing.weights import design_effect
from crowdstan._labels.checks.design import is_identified
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.recalibration.gold_rows import thinned_gold
from crowdstan._labels.recalibration.terms import log_likelihood
from crowdstan._labels.tables.posterior_shares import is_modelled, share_draws
from crowdstan._reading.item_tables import GroupsLike, groups_of
from crowdstan._reading.names import Coded
from crowdstan._support.errors import listing, warn
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array

_USUAL = Confidence(0.9)
_SHRUNK = (
    "The model gives these groups one prevalence, which draws their shares together. To compare "
    "them, fit with groups=."
)


def prevalence(state: FitState, by: GroupsLike | None, confidence: Confidence) -> pd.DataFrame:
    table = shares_table(state, by, confidence)
    own = not state.recalibration.recalibrates and is_modelled(state, _groups(state, by).codes)
    if not table.attrs["checked"] and not own:
        warn(table.attrs["view"])
    return table


def shares_table(
    state: FitState, by: GroupsLike | None = None, confidence: Confidence = _USUAL
) -> pd.DataFrame:
    classes = state.problem.votes.classes.rename("class")
    group = _groups(state, by)
    readings = samples(state, members(group.codes))
    groups = readings[0]
    checked = np.array([own.checked for own in groups])
    found = np.empty((3, len(groups), len(classes)))
    if checked.any():
        audited = [list(compress(each, checked)) for each in readings]
        found[:, checked] = corrected_shares(audited, confidence)
    view = "The shares are corrected by the audit."
    drawn = groups[checked.argmax()].note

    if not checked.all():
        which = "" if by is None else f" for {listing(group.names[~checked])}"
        left = list(compress(groups, ~checked))
        rates = _error_rates(state)
        if not state.recalibration.recalibrates:
            found[:, ~checked] = _of_posterior(state, group.codes, confidence.level)[:, ~checked]
            view = f"These shares are the posterior's{which}, and no audit has checked them."
            view += "" if is_modelled(state, group.codes) else f" {_SHRUNK}"
        elif rates and not rates.lack:
            items = [own.items for own in left]
            found[:, ~checked] = rates.shares(_signal(state), items, confidence)
            view = f"The shares are corrected by the error rates on the gold{which}."
            drawn = ASSUMED
            checked[:] = True
        else:
            each = [_unchecked(state, own, confidence.level, overall=by is None) for own in left]
            found[:, ~checked] = np.stack(each, axis=1)
            view = (
                f"These shares are the crowd's view{which}. {rates.lack if rates else left[0].note}"
            )

    index = pd.MultiIndex.from_product([group.names, classes], names=["group", "class"])
    table = pd.DataFrame(found.reshape(3, -1).T, index, ["share", "low", "high"])
    table.attrs |= {"checked": bool(checked.all()), "gold_drawn": drawn, "view": view}
    if by is None:
        return table.set_axis(classes)
    return table.assign(checked=checked.repeat(len(classes)))


def _error_rates(state: FitState) -> ErrorRates | None:
    problem = state.problem
    gold = state.other_gold[problem.has_evidence[state.other_gold]]
    return ErrorRates(problem, gold) if problem.design.by_class and len(gold) else None


def _signal(state: FitState) -> Array:
    """What each item's votes say under equal priors, so neither its gold nor its group counts."""
    thinned = state.adjustments.apply(thinned_gold(state)).fitted
    signal = state.log_likelihood.copy()
    signal[state.problem.gold_items] = log_likelihood(thinned, state.means)
    normalise(signal, axis=1)
    return signal


def _groups(state: FitState, by: GroupsLike | None) -> Coded:
    votes = state.problem.votes
    if by is None:
        return Coded(np.zeros(len(votes.items), dtype=int), pd.Index(["all"]))
    return groups_of(votes.items, by, votes)


def _of_posterior(state: FitState, group: Array, level: float) -> Array:
    draws = share_draws(state, group)
    mean = draws.mean(axis=2)
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=2)
    return np.stack([mean, low.clip(max=mean), high.clip(min=mean)])


def _unchecked(state: FitState, sample: Sample, level: float, *, overall: bool) -> Array:
    """The interval holds what the labelers said, and the shares before and after recalibration."""
    said, final, apparent = (
        chances[sample.items]
        for chances in (labelers_view(state), state.probabilities, state.apparent)
    )
    shares = np.array([chances.mean(axis=0) for chances in (said, final, apparent)])
    # The labelers' accuracies are uncertain too, which about triples the variance of a share.
    variance = (
        3 * (final * (1 - final)).sum(axis=0) * design_effect(final - shares[1], sample.clusters)
    )
    half_width = ndtri((1 + level) / 2) * np.sqrt(np.maximum(variance, 0)) / len(sample.items)
    share = shares[0]
    if overall and is_identified(state.fitted):
        # Tempering inflates a rare class, so move toward the posterior by its weight.
        pool_weight = state.calibration.pool_weight
        share = shares[1] + pool_weight * ((apparent - final) * ~sample.is_gold[:, None]).mean(
            axis=0
        )
    ends = shares.min(axis=0) - half_width, shares.max(axis=0) + half_width
    return np.asarray(np.clip([share, *ends], 0, 1))
