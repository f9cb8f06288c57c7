"""Draws of all items' classes together."""

import numpy as np
import pandas as pd

from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.replicates import choose
from crowdstan._reading.votes import class_column
from crowdstan._support.errors import check_count
from crowdstan._support.machine import check_draws_fit
from crowdstan._support.types import Array, Draws, Seed

_FEWEST_DRAWS = 100  # Of the parameters, among which the labels' draws choose.
_MOST_DRAWS = 1000


def sample_labels(state: FitState, n: int, seed: Seed) -> pd.DataFrame:
    check_count("n", n)
    if seed is not None:
        check_count("seed", seed, 0)
    votes = state.problem.votes
    check_draws_fit(len(votes.items) // 2, n, "Ask for fewer draws.")
    rng = np.random.default_rng(seed)
    draws = state.posterior.some_draws(min(max(n, _FEWEST_DRAWS), _MOST_DRAWS))
    chosen = np.resize(rng.permutation(draws["pi"].shape[1]), n)
    codes = class_codes(state, draws, chosen, rng)
    labels = class_column(votes.classes, codes.ravel()).to_numpy().reshape(codes.shape)
    return pd.DataFrame(labels, votes.items.rename("item"), pd.RangeIndex(n, name="draw"))


def class_codes(state: FitState, draws: Draws, chosen: Array, rng: np.random.Generator) -> Array:
    """Items by the ``chosen`` draws of the parameters, which tie the items' classes together.

    An item's probabilities are split into as much of the posterior as they hold, which varies
    with the draw, and a rest that doesn't. So its draws follow ``fit.probabilities`` exactly.
    """
    codes = np.empty((state.problem.n_items, len(chosen)), dtype=np.int16)
    for block in state.item_draws(draws):
        final = state.probabilities[block.items]
        mean = block.true.mean(axis=2)
        held = ((final + 1e-12) / (mean + 1e-12)).min(axis=1, keepdims=True)
        held[state.problem.gold[block.items] >= 0] = 0
        rest = np.maximum(final - held * mean, 0)
        chances = rest[..., None] + held[..., None] * block.true[..., chosen]
        codes[block.items] = choose(chances.swapaxes(0, 1), rng)
    return codes
