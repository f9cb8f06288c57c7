"""The share of each class, overall and by group."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri, stdtrit

from crowdstan._errors import check_share, listing, warn
from crowdstan._gold.gold import Gold
from crowdstan._inference.posterior import item_draws
from crowdstan._results.state import FitState
from crowdstan._types import Array
from crowdstan._votes.item_tables import GroupsLike, groups_of
from crowdstan._votes.names import Coded

# Surprises that the gold is taken to have missed, so that a class with next to no gold still gets
# an honest interval. Agresti and Min (2005) add as many for paired proportions.
_UNSEEN = 1.0
# Folds are fitted to each other's gold, so their errors are correlated (Bates et al., 2024).
_SHARED_FOLDS = 1.15
_LEAST_GOLD = 5  # In a group. With fewer, the interval would span nearly every share.
_MOST_ITEM_DRAWS = 100_000_000  # Items times classes times draws, which bounds the time.


def prevalence(state: FitState, by: GroupsLike | None = None, level: float = 0.9) -> pd.DataFrame:
    check_share("level", level)
    sample = state.gold
    problem = state.problem
    classes = state.problem.votes.classes.rename("class")
    whole = Coded(np.zeros(problem.n_items, dtype=int), pd.Index(["all"]))
    group = whole if by is None else groups_of(problem.votes.items, by)
    members = sparse.csr_array(
        (np.ones(problem.n_items), (group.codes, np.arange(problem.n_items)))
    )
    checked = _effective_gold(sample, members) >= _LEAST_GOLD
    checked = checked & (not sample.unfit) | (members @ (problem.gold < 0) == 0)
    found = np.empty((3, len(group.names), problem.n_classes))
    if checked.any():
        found[:] = _corrected(state, sample, group.codes, members, level)
    if not checked.all():
        found[:, ~checked] = _crowds_view(state, members, level)[:, ~checked]
        which = "" if by is None or sample.unfit else f" for {listing(group.names[~checked])}"
        warn(
            f"These shares are the crowd's view, since {sample.unfit or 'there is too little gold'}"
            f"{which}. They can't show mistakes that labelers share. Get gold for fit.audit(n)."
        )
    index = pd.MultiIndex.from_product([group.names, classes], names=["group", "class"])
    table = pd.DataFrame(found.reshape(3, -1).T, index, ["share", "low", "high"])
    table.attrs["checked"] = bool(checked.all())
    table.attrs["gold_drawn"] = sample.drawn
    return table.set_axis(classes) if by is None else table


def _effective_gold(sample: Gold, members: sparse.csr_array) -> Array:
    """Per group, the number of unweighted gold items that would be as precise."""
    own = members[:, sample.items]
    size = (own @ sample.others) ** 2 / np.maximum(own @ sample.others**2, 1e-300)
    return np.asarray(size.round(6))


def _gold_counts(state: FitState, members: sparse.csr_array) -> Array:
    """Groups by classes."""
    gold = state.problem.gold_items
    return np.asarray(members[:, gold] @ state.probabilities[gold])


def _corrected(
    state: FitState, sample: Gold, group: Array, members: sparse.csr_array, level: float
) -> Array:
    """The probabilities' sum, corrected by their errors on gold.

    This is the survey statistician's regression estimator, which PPI++ (Angelopoulos et al., 2023)
    applies to predictions. Gold items count as they are, so only the others are in doubt.
    """
    problem = state.problem
    own = members[:, sample.items]
    truth = np.eye(problem.n_classes)[problem.gold[sample.items]]
    predicted = sample.probabilities
    deviations = predicted - predicted.sum(axis=0) / max(len(truth), 1)
    trust = np.clip((np.vdot(deviations, truth) + 1) / (np.vdot(deviations, deviations) + 1), 0, 1)
    unknown = problem.gold < 0
    others = sample.others
    rest = (members @ unknown)[:, None]
    items = members.sum(axis=1)[:, None]
    others = others / (own @ others)[group[sample.items]]  # Each one's share of its group's others.

    residuals = truth - trust * predicted
    mean = own @ (others[:, None] * residuals)
    squares = (residuals - mean[group[sample.items]]) ** 2
    gold = np.maximum(_effective_gold(sample, members), 2)[:, None]
    surprise = _UNSEEN / (gold - 1)
    variance = own @ (others[:, None] ** 2 * squares) * gold / (gold - 1) + surprise / gold
    variance += (own @ (others[:, None] * squares) + surprise) / np.maximum(rest, 1)
    known = _gold_counts(state, members)
    guessed = np.maximum(trust * (members @ state.probabilities - known) + rest * mean, 0)
    guessed *= rest / np.maximum(guessed.sum(axis=1, keepdims=True), 1e-300)
    reach = stdtrit(gold - 1, (1 + level) / 2) * rest * np.sqrt(_SHARED_FOLDS * variance)
    return np.asarray(
        (known + np.clip([guessed, guessed - reach, guessed + reach], 0, rest)) / items
    )


def _crowds_view(state: FitState, members: sparse.csr_array, level: float) -> Array:
    """The posterior of the items' shares, widened to hold those that the truth stage expects.

    The estimate moves toward the latter as far as the labels lean on the vote shares.
    """
    problem = state.problem
    items = members.sum(axis=1)[:, None]
    count = max(min(_MOST_ITEM_DRAWS // state.probabilities.size, 1000), 10)
    draws = state.posterior.some_draws(count)
    unknown = np.flatnonzero(problem.gold < 0)
    totals = np.zeros((len(items), problem.n_classes, draws["pi"].shape[1]))
    variance = np.zeros(totals.shape[:2])
    for block in item_draws(state.spec, draws, state.fitted, unknown):
        own = members[:, block.items]
        totals += (own @ block.true.reshape(len(block.items), -1)).reshape(totals.shape)
        variance += own @ (block.true * (1 - block.true)).mean(axis=2)
    known = _gold_counts(state, members)
    share = (known + totals.mean(axis=2)) / items
    final = members @ state.probabilities / items
    reach = ndtri((1 + level) / 2) * np.sqrt(variance.clip(0) + totals.var(axis=2)) / items
    low = np.minimum(share - reach, final)
    high = np.maximum(share + reach, final)
    lean = state.calibration.lean if state.truth.corrects else 0.0
    return np.stack([share + lean * (final - share), low, high]).clip(0, 1)
