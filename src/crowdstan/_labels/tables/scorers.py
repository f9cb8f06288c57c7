"""How well each labeler's raw scores rank the items, and what a given score of theirs means."""

import numpy as np
import pandas as pd

from crowdstan._labels.fitting.state import FitState
from crowdstan._reading.scores import RawScores, raw_scores
from crowdstan._support.types import Array

_BANDS = 8
_LEAST_PER_BAND = 15


def scorer_columns(state: FitState) -> dict[str, Array]:
    """What ``fit.labelers`` adds where there are scores."""
    scores = raw_scores(state.problem.votes)
    if not len(scores.item):
        return {}
    return {"auc": auc(scores, _chance_true(state, scores), state.problem.n_labelers)}


def auc(scores: RawScores, true: Array, labelers: int) -> Array:
    """The chance that a true case outscores a false one, with a tie counting half.

    ``true`` holds each case's chance of being true.
    """
    table = pd.DataFrame({"true": true, "false": 1 - true, "own": true * (1 - true)})
    ties = table.groupby([scores.labeler, scores.score]).sum()
    below = ties["false"].groupby(level=0).cumsum() - ties["false"] / 2
    totals = ties.assign(wins=ties["true"] * below).groupby(level=0).sum()
    pairs = totals["true"] * totals["false"] - totals["own"]  # No case is paired with itself.
    found = (totals["wins"] - totals["own"] / 2) / pairs.where(pairs > 1e-9)
    return np.asarray(found.reindex(range(labelers)))


def calibration_of(state: FitState, labeler: int) -> pd.DataFrame:
    """By band of one labeler's scores: the mean ``score``, the share ``true``, and ``votes``."""
    scores = raw_scores(state.problem.votes)
    table = pd.DataFrame({"score": scores.score, "true": _chance_true(state, scores)})
    table = table[scores.labeler == labeler]
    bands = min(max(len(table) // _LEAST_PER_BAND, 2), _BANDS)
    groups = table.groupby((table["score"].rank() - 0.5) * bands // len(table))
    return pd.DataFrame(groups.mean()).assign(votes=groups.size())


def _chance_true(state: FitState, scores: RawScores) -> Array:
    """The mean of the probabilities before and after the recalibration. Gold is exact."""
    cases = scores.item, scores.about
    between = (state.apparent[cases] + state.probabilities[cases]) / 2
    return np.where(state.problem.gold[scores.item] >= 0, state.probabilities[cases], between)
