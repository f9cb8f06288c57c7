"""Labelers as a sample: their own views of the systems, and the doubt that those leave."""

import numpy as np

from crowdstan._ranking.lists import Lists
from crowdstan._reading.pairs.pairs import Pairs
from crowdstan._support.limits import MAX_VIEWS
from crowdstan._support.types import Array, Draws

_T_SD = np.sqrt(2)  # Of Student's t with 4 degrees of freedom.


def view_keys(labeler: Array, system: Array, systems: int) -> Array:
    return np.asarray(labeler * np.int64(systems) + system)


def modelled_views(votes: Pairs) -> Array:
    """The sorted keys of those that get a parameter, which the busiest labelers' do first."""
    keys, _ = _repeated(votes)
    busy = np.bincount(votes.codes.labeler)[keys // len(votes.systems)]
    return np.sort(keys[np.argsort(-busy, kind="stable")[:MAX_VIEWS]])


def for_labelers_like_these(votes: Pairs, modelled: Array, draws: Draws, seed: int) -> Draws:
    """Add the uncertainty of generalising to other labelers, which no engine has to sample."""
    if len(votes.labelers) == 1:
        return draws
    rng = np.random.default_rng([seed, 1])
    # The mean discrimination is 1 for these labelers, and only about 1 for others like them.
    shares = np.bincount(votes.codes.labeler) / len(votes)
    scale = np.exp(rng.normal(0, draws["discrimination_sd"] * np.linalg.norm(shares)))
    draws = draws | {"scale": scale / scale.mean()}
    if not len(modelled):
        return draws
    # The views beyond the limit move each score too, by a mean of many small ones.
    keys, counts = _repeated(votes)
    size = len(votes.systems)
    squares = np.bincount(keys % size, counts * (counts - 1.0) * ~np.isin(keys, modelled), size)
    totals = np.bincount(_meetings(votes)[1], minlength=size)
    spread = _T_SD * draws["view_sd"] * np.sqrt(squares) / np.maximum(totals, 1)
    judged = rng.normal(draws["judged"], spread)
    return draws | {"judged": judged, "view": draws["view"].astype(np.float32)}


def _repeated(votes: Pairs) -> tuple[Array, Array]:
    """With their numbers of votes. A view behind one vote is part of that vote's noise."""
    keys, counts = np.unique(view_keys(*_meetings(votes), len(votes.systems)), return_counts=True)
    kept = (counts > 1) & (len(votes.labelers) > 1)
    return keys[kept], counts[kept]


def _meetings(votes: Pairs) -> tuple[Array, Array]:
    """A labeler and a system, for each side of a vote and each entry of a list."""
    codes = votes.codes.where(votes.codes.listed < 0)
    lists = Lists.of(votes.codes)
    labelers = codes.labeler, codes.labeler, votes.codes.labeler[lists.entry_vote]
    return np.concatenate(labelers), np.concatenate([codes.left, codes.right, lists.system])
