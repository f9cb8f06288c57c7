"""A leaderboard, from draws of the scores."""

import numpy as np
import pandas as pd

from crowdstan._support.errors import check_share
from crowdstan._support.types import Array, Index


def leaderboard_table(names: Index, scores: Array, draws: Array, level: float) -> pd.DataFrame:
    """``draws`` has the axes (draw, name). The best has rank 1."""
    check_share("level", level)
    tails = [(1 - level) / 2, (1 + level) / 2]
    low, high = np.quantile(draws, tails, axis=0)
    ranks = 1 + np.argsort(np.argsort(-draws, axis=1), axis=1)
    rank_low, rank_high = np.quantile(ranks, tails, axis=0, method="inverted_cdf")
    order = np.argsort(-scores, kind="stable")
    rank = 1 + np.argsort(order)
    columns = {
        "score": scores,
        "low": np.minimum(low, scores),
        "high": np.maximum(high, scores),
        "rank": rank,
        "rank_low": np.minimum(rank_low, rank),
        "rank_high": np.maximum(rank_high, rank),
    }
    return pd.DataFrame(columns, names).iloc[order]
