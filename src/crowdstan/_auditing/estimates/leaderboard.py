"""Each group's mean rating or pass rate, with gold's corrections pooled over the groups."""

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._auditing.audited import Audited
from crowdstan._auditing.estimates.estimator import Parts, corrected
from crowdstan._auditing.estimates.fay_herriot import pooled_means
from crowdstan._auditing.estimates.means import of_these_items
from crowdstan._auditing.estimates.missing import Groups
from crowdstan._auditing.estimates.sample import Sample, members, samples
from crowdstan._auditing.estimates.values import class_values
from crowdstan._auditing.estimates.view import labelers_view
from crowdstan._auditing.leaderboard_table import leaderboard_table
from crowdstan._auditing.weights import effective_size
from crowdstan._reading.item_tables import GroupsLike
from crowdstan._reading.names import Coded
from crowdstan._support.errors import check_share, counted, listing, warn
from crowdstan._support.types import Array, Index, Name

_DRAWS = 2000
_UNSEEN_BIAS = 0.5  # Toward a group that has no gold, in sds of one item.


def leaderboard(state: Audited, by: GroupsLike, of: Name | None, level: float) -> pd.DataFrame:
    check_share("level", level)
    problem = state.problem
    by_class = class_values(problem, of)
    listed = Groups.of(problem, by)
    _warn_of_missing(listed.names, listed.without_votes(problem))
    used, codes = np.unique(listed.of_item, return_inverse=True)
    group = Coded(codes, listed.names[used])
    readings = samples(state, members(group.codes))
    groups = readings[0]
    checked = np.array([own.checked for own in groups])
    audited = np.isin(np.arange(len(groups)), group.codes[problem.design.audit])
    has_gold = checked | audited
    # The groups pool their audits, so those may correct them although none has enough of its own.
    pooled = np.flatnonzero(has_gold[group.codes] | ~has_gold.any())
    together = samples(state, [pooled])[0][0]
    if checked.any():
        together = together._replace(checked=True, note=groups[checked.argmax()].note)

    rng = np.random.default_rng(state.seed)
    chances = state.probabilities if together.checked else labelers_view(state)
    expected = chances @ by_class
    doubt = (chances @ by_class**2 - expected**2).clip(0)
    spread = np.sqrt(expected.var() + doubt.mean() + np.ptp(by_class) ** 2 / problem.n_items)
    said = labelers_view(state) @ by_class
    draws = np.array([[said[own.items].mean() for own in groups]])
    view = f"These scores are the crowd's view. {together.note}"
    if not together.checked:
        warn(view)
    elif (problem.gold >= 0).all():
        view = "Every item is gold."
    else:
        view = f"The scores are corrected by {counted(int(together.is_gold.sum()), 'gold label')}. "
        view += together.note
        each = [_pooled(groups, has_gold, by_class, doubt, spread, rng) for groups in readings]
        draws = np.concatenate([part[: _DRAWS // len(each)] for part in each])
        if not checked.all():
            unchecked = f"Too little of the audit checks {listing(group.names[~checked])}."
            view += f" {unchecked}"
            warn(unchecked, " The labelers may favour them. Draw an audit by group.")

    scores = draws.mean(axis=0).clip(by_class.min(), by_class.max())
    draws = draws + _sampling(problem.clusters, group.codes, expected, doubt, spread, rng)
    unseen = ~has_gold & together.checked
    draws += unseen * _UNSEEN_BIAS * spread * rng.standard_normal(draws.shape)
    table = leaderboard_table(group.names.rename("group"), scores, draws, level)
    table[["low", "high"]] = table[["low", "high"]].clip(by_class.min(), by_class.max())
    table["checked"] = checked[group.names.get_indexer(table.index)]
    if together.checked:
        table.loc[~table["checked"] & (table["rank_high"] == 1), "rank_high"] = min(2, len(table))
    table.attrs |= {"checked": bool(checked.all()), "view": view, "level": level}
    return table


def _warn_of_missing(names: Index, counts: Array) -> None:
    if counts.any():
        warn(
            f"There are no votes on {counted(int(counts.sum()), 'item')} of "
            f"{listing(names[counts > 0])}. If those are failures, the scores flatter them. "
            "A difference can count them."
        )


def _pooled(
    groups: list[Sample],
    has_gold: Array,
    by_class: Array,
    doubt: Array,
    spread: float,
    rng: np.random.Generator,
) -> Array:
    """Draws of the mean of each group's own items.

    A group's gold gives an estimate of it, which is unbiased but noisy. The fit's predictions for
    the groups, on a fitted line, are the prior toward which those estimates are pooled.
    """
    parts = Parts(*np.hstack([np.stack(of_these_items(own, by_class[:, None])) for own in groups]))
    found = corrected(parts, pooled=True)
    rest = np.array([1 - own.is_gold.mean() for own in groups])
    sizes = np.array([effective_size(own.weights, own.units) for own in groups]) * has_gold
    # Few audited items estimate a variance poorly, so the groups pool one, with a prior item.
    freedom = np.maximum(sizes - 1, 0) * (rest > 0)
    noise = (freedom @ (found.variance * sizes / np.maximum(rest, 1e-9)) + spread**2) / (
        freedom.sum() + 1
    )
    # Each group's variance lies midway between the pooled one and what the fit predicts for it.
    doubts = np.array([doubt[own.items].mean() for own in groups]) + 1e-12
    precisions = sizes / (noise * (1 + doubts / doubts.mean()) / 2 * np.maximum(rest, 1e-9))
    predicted = np.array([(own.predicted @ by_class).mean() for own in groups])
    return pooled_means(found.value, precisions, predicted, spread, _DRAWS, rng)


def _sampling(
    clusters: Array | None,
    group: Array,
    expected: Array,
    doubt: Array,
    spread: float,
    rng: np.random.Generator,
) -> Array:
    """Draws of how far the groups' items, being a sample, lie from their populations.

    Groups that share clusters move together, which leaves their order as it is.
    """
    size = np.bincount(group)
    deviations = (expected - (np.bincount(group, expected) / size)[group]) / size[group]
    # A small group borrows the spread of all items.
    variance = (np.bincount(group, doubt) + spread**2) / size**2
    if clusters is None:
        variance += np.bincount(group, deviations**2)
        return np.asarray(np.sqrt(variance) * rng.standard_normal((_DRAWS, len(size))))
    by_cluster = sparse.csr_array((deviations, (clusters, group)))
    count = np.maximum((by_cluster != 0).sum(axis=0), 2)
    # As for Student's t, a spread that few clusters show is widened.
    by_cluster = by_cluster * np.sqrt(count / np.maximum(count - 3, 0.5))
    covariance = (by_cluster.T @ by_cluster).toarray() + np.diag(variance)
    return rng.multivariate_normal(0 * size, covariance, _DRAWS, method="cholesky")
