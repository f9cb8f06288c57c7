"""The votes beside those that the fitted model would cast."""

import numpy as np
from matplotlib.figure import Figure

from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.tables.replicates import fresh_answers
from crowdstan._support.errors import InputError
from crowdstan._support.limits import AUTOMATIC_VALUES
from crowdstan._support.types import Array
from crowdstan.plots._fits import FitLike
from crowdstan.plots._style import BLUE, RED, panels

_DRAWS = 200  # Replicates, unless they would hold more votes than this.
_EDGES = np.array([0, 0.2, 0.4, 0.6, 0.8, 1])
_BANDS = ["under 20%", "20–40%", "40–60%", "60–80%", "80–99%", "all"]


def agreement(fit: FitLike) -> Figure:
    """Items by the share of their pairs of votes that agree, real and as the model predicts.

    Too many items at both ends mean that some items are harder than others, or that labelers
    share mistakes.
    """
    state = state_of(fit)
    item, _, question, answer = state.problem.votes.codes
    size = max(state.problem.n_classes, int(question.max(initial=0)) + 1) + 1
    width = max(kind.answers(state.problem.n_classes) for kind in state.problem.kinds)
    asked = item * np.int64(size) + question + 1
    pairs = _pairs(asked, size, state.problem.n_items)
    if not pairs.any():
        raise InputError("No two votes answer the same question, so there is no agreement to show.")

    def histogram(answers: Array) -> Array:
        agreeing = _pairs(asked * width + answers, size * width, len(pairs))[pairs > 0]
        band = np.searchsorted(_EDGES, agreeing / pairs[pairs > 0] + 1e-9) - 1
        return np.bincount(band, minlength=len(_BANDS))

    draws = state.posterior.some_draws(min(_DRAWS, max(AUTOMATIC_VALUES // len(item), 10)))
    (replicates,) = fresh_answers(state, draws, np.random.default_rng(state.run.seed))
    low, middle, high = np.quantile(list(map(histogram, replicates)), [0.05, 0.5, 0.95], axis=0)

    figure, (axes,) = panels(7, 3.6)
    axes.bar(_BANDS, histogram(answer), color=BLUE, alpha=0.5, label="real votes")
    spread = middle - low, high - middle
    axes.errorbar(_BANDS, middle, spread, fmt="o", c=RED, capsize=4, label="predicted, with 90%")
    axes.set(xlabel="pairs of votes on the item that agree", ylabel="items")
    axes.legend(frameon=False)
    return figure


def _pairs(keys: Array, keys_per_item: int, items: int) -> Array:
    """Per item, the ordered pairs of votes that share a key."""
    distinct, counts = np.unique(keys, return_counts=True)
    return np.bincount(distinct // keys_per_item, counts * (counts - 1), items)
