"""Rank-normalised R-hat and bulk ESS (Vehtari et al., 2021), for many series at once.

arviz-stats has both, but is far slower on a thousand series (benchmarks/libraries.py).
"""

import numpy as np
from scipy.special import ndtri

from crowdstan._support.budgets import CACHE_VALUES
from crowdstan._support.machine import in_threads
from crowdstan._support.types import Array


def rhat_and_ess(series: Array) -> Array:
    """R-hat and ESS of each (series, chain, draw). A constant has R-hat 1 and full ESS."""
    from crowdstan._inference.mixing_kernel import judge_sorted

    half = series.shape[2] // 2
    chains = 2 * series.shape[1]
    size = chains * half
    mask = (1 << size.bit_length()) - 1
    # By the sum of a run's first and last ranks, since ties share their mean rank.
    scores = ndtri((np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4))

    def judge(block: Array) -> Array:
        split = np.empty((len(block), chains, half))
        split[:, : chains // 2] = block[..., :half]
        split[:, chains // 2 :] = block[..., -half:]
        # Each value carries its place in its last bits: sort is far quicker than argsort.
        values = split.reshape(len(block), size)
        keys = values.view(np.int64)
        keys &= ~mask
        keys |= np.arange(size)
        values.sort(axis=1)
        places = keys & mask
        keys &= ~mask
        found = judge_sorted(values, places, scores, chains)
        found[np.isnan(block).any(axis=(1, 2))] = np.nan
        return found

    step = max(CACHE_VALUES // size, 1)
    blocks = (series[start : start + step] for start in range(0, len(series), step))
    return np.concatenate([np.empty((0, 2)), *in_threads(judge, blocks)])
