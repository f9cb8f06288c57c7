"""Drawing an audit: a sheet of random items, which carries its own design."""

import numpy as np
import pandas as pd

from crowdstan._auditing.audited import Audited
from crowdstan._reading.item_tables import GroupsLike, groups_of
from crowdstan._support.errors import InputError, advice, check_count
from crowdstan._support.types import Array, Seed


def audit(
    state: Audited, n: int, seed: Seed, by: GroupsLike | None, whole_clusters: bool
) -> pd.DataFrame:
    check_count("n", n)
    if seed is not None:
        check_count("seed", seed, 0)
    items = state.problem.votes.items.rename("item")
    rest = np.flatnonzero(state.problem.gold < 0)
    if not len(rest):
        raise InputError("Every item is gold already, so there is nothing to audit.")
    rng = np.random.default_rng(seed)
    if whole_clusters:
        chosen = _in_whole_clusters(state.problem.clusters, rest, n, by, rng)
        assert state.problem.clusters is not None
        # A cluster goes by the name of its first item, which holds in any later fit.
        names = pd.Series(items[chosen]).groupby(state.problem.clusters[chosen]).transform("first")
        return _sheet(state, chosen, np.ones(len(chosen))).assign(cluster=names.to_numpy())
    shuffled = rng.permutation(rest)
    if by is None:
        return _sheet(state, shuffled[:n], np.ones(len(shuffled[:n])))

    group = groups_of(items[shuffled], by, state.problem.votes).codes
    sizes = np.bincount(group)
    if n < len(sizes):
        raise InputError(
            f"An audit of {n:,} items can't reach all {len(sizes):,} groups. Ask for more items, "
            "or merge groups."
        )
    # The groups take turns, so a small one gives all that it has and the others make up the rest.
    turn = pd.Series(group).groupby(group).cumcount().to_numpy()
    chosen = rng.permutation(np.argsort(turn, kind="stable")[:n])
    weights = sizes / np.bincount(group[chosen])
    return _sheet(state, shuffled[chosen], weights[group[chosen]])


def _sheet(state: Audited, chosen: Array, weights: Array) -> pd.DataFrame:
    """A later sheet's weights have the mean of the earlier ones, so that the two can be joined."""
    problem = state.problem
    earlier = problem.design.weights
    mean = earlier.mean() if len(earlier) else (problem.gold < 0).sum() / len(chosen)
    columns = {"label": None, "weight": weights * (mean / weights.mean())}
    return pd.DataFrame(columns, problem.votes.items[chosen].rename("item"))


def _in_whole_clusters(
    clusters: Array | None, rest: Array, n: int, by: GroupsLike | None, rng: np.random.Generator
) -> Array:
    """The number of clusters is settled first, so that large and small ones have one chance."""
    if clusters is None:
        raise InputError(advice("This fit has no clusters to draw. Fit again with {clusters}."))
    if by is not None:
        raise InputError(advice("A whole cluster brings all of its groups, so leave out {by}."))
    names, unit = np.unique(clusters[rest], return_inverse=True)
    turn = rng.permutation(len(names))[unit]
    chosen = np.flatnonzero(turn < max(round(n * len(names) / len(rest)), 1))
    return np.asarray(rest[chosen[np.argsort(turn[chosen], kind="stable")]])
