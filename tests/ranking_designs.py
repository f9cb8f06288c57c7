"""Simulated studies of 12 systems, and how often a fit's 90% intervals hold their truth."""

import numpy as np
import pandas as pd
from ranking_prior import judged

import crowdstan as cs

SYSTEMS = np.arange(12)
DESIGNS = {
    "chain": lambda rng: np.repeat([SYSTEMS[1:], SYSTEMS[:-1]], 50, axis=1),
    "star": lambda rng: np.repeat([SYSTEMS[1:], 0 * SYSTEMS[1:]], 50, axis=1),
    "round robin": lambda rng: np.repeat(np.triu_indices(12, 1), 8, axis=1),
    "random pairs": lambda rng: np.argsort(rng.random((12, 500)), axis=0)[:2],
}


def coverage(votes, truth):
    """Of the scores, and of the gaps between neighbours."""
    draws = cs.RankingModel().fit(votes, seed=1, draws=400).posterior["score"][0].to_pandas()
    draws = draws.rename(columns=int)[SYSTEMS].to_numpy()
    order = np.argsort(truth)
    pairs = (draws, truth - truth.mean()), (np.diff(draws[:, order]), np.diff(truth[order]))
    return [(np.abs((own < true).mean(axis=0) - 0.5) < 0.45).mean() for own, true in pairs]


def design_coverage(design, labelers, seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(0.5, 0.5, 12).cumsum() if design == "chain" else rng.normal(size=12)
    votes = judged(truth, *rng.permuted(DESIGNS[design](rng), axis=0), rng)
    return coverage(votes.assign(labeler=rng.integers(labelers, size=len(votes))), truth)


def lists_of(truth, size, count, best_and_worst, rng):
    """By Plackett and Luce's model."""
    shown = np.argsort(rng.random((count, len(truth))))[:, :size]
    order = np.argsort(-truth[shown] - rng.gumbel(size=shown.shape))
    ranked = np.take_along_axis(shown, order, axis=1)
    if best_and_worst:
        return (
            pd.DataFrame(shown).add_prefix("option").assign(best=ranked[:, 0], worst=ranked[:, -1])
        )
    return pd.DataFrame({"ranking": ranked.tolist()})


def list_coverage(size, labelers, best_and_worst, seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=12)
    table = lists_of(truth, size, 300, best_and_worst, rng)
    return coverage(table.assign(labeler=table.index % labelers), truth)
