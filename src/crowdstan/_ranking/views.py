"""Which labelers have a view of their own of which systems."""

import numpy as np

from crowdstan._limits import MAX_VIEWS
from crowdstan._types import Array, Draws
from crowdstan._votes.pairs.pairs import Pairs


def view_keys(labeler: Array, system: Array, systems: int) -> Array:
    return np.asarray(labeler * np.int64(systems) + system)


def modelled_views(votes: Pairs) -> Array:
    """The sorted keys of those that get a parameter, which the busiest labelers' do first."""
    keys, _ = _repeated(votes)
    busy = np.bincount(votes.codes.labeler)[keys // len(votes.systems)]
    return np.sort(keys[np.argsort(-busy, kind="stable")[:MAX_VIEWS]])


def with_other_views(votes: Pairs, modelled: Array, draws: Draws, seed: int) -> Draws:
    """The views beyond the limit move each score too, by a mean of many small ones."""
    keys, counts = _repeated(votes)
    if len(keys) == len(modelled):
        return draws
    size = len(votes.systems)
    squares = np.bincount(keys % size, counts * (counts - 1.0) * ~np.isin(keys, modelled), size)
    totals = np.bincount(np.append(votes.codes.left, votes.codes.right), minlength=size)
    noise = np.random.default_rng(seed).standard_normal(draws["judged"].shape)
    spread = draws["view"].std(axis=-1, keepdims=True) * np.sqrt(squares) / np.maximum(totals, 1)
    return draws | {"judged": draws["judged"] + spread * noise}


def _repeated(votes: Pairs) -> tuple[Array, Array]:
    """With their numbers of votes. A view behind one vote is part of that vote's noise."""
    codes = votes.codes
    sides = np.append(codes.left, codes.right)
    keys, counts = np.unique(
        view_keys(np.tile(codes.labeler, 2), sides, len(votes.systems)), return_counts=True
    )
    kept = (counts > 1) & (len(votes.labelers) > 1)
    return keys[kept], counts[kept]
