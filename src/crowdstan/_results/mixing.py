"""Rank-normalised R-hat and bulk ESS (Vehtari et al., 2021), for many series at once.

ArviZ has both, but takes longer to import and to loop over a thousand series than a whole
fit takes. The tests compare the two.
"""

import numpy as np
from scipy import fft
from scipy.special import ndtri

from crowdstan._machine import in_threads
from crowdstan._types import Array

_BLOCK_VALUES = 1 << 17  # Fits in the processor's cache.


def rhat_and_ess(series: Array) -> Array:
    """R-hat and ESS of each (series, chain, draw). A constant has R-hat 1 and full ESS."""
    step = max(_BLOCK_VALUES // (series.shape[1] * series.shape[2]), 1)
    blocks = (series[start : start + step] for start in range(0, len(series), step))
    return np.concatenate([np.empty((0, 2)), *in_threads(_block, blocks)])


def _block(series: Array) -> Array:
    half = series.shape[2] // 2
    split = np.concatenate([series[..., :half], series[..., -half:]], axis=1)
    bulk, median = _normal_scores(split)
    tails, _ = _normal_scores(np.abs(split - median[:, None, None]))
    return np.stack([np.maximum(_rhat(bulk), _rhat(tails)), _ess(bulk)], axis=1)


def _normal_scores(series: Array) -> tuple[Array, Array]:
    """The normal quantile of each value's rank, ties sharing theirs; and the median."""
    flat = series.reshape(len(series), -1)
    size = flat.shape[1]
    order = (np.argsort(flat, axis=1) + size * np.arange(len(flat))[:, None]).ravel()
    ordered = flat.ravel()[order]
    starts_run = np.ones(len(order) + 1, dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts_run[1:-1])
    starts_run[::size] = True
    edges = np.flatnonzero(starts_run)
    lengths = np.diff(edges)
    quantiles = ndtri((np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4))
    scores = np.empty(len(order))
    scores[order] = np.repeat(quantiles[2 * (edges[:-1] % size) + lengths - 1], lengths)
    median = ordered.reshape(flat.shape)[:, size // 2 - 1 : size // 2 + 1].mean(axis=1)
    return scores.reshape(series.shape), median


def _rhat(chains: Array) -> Array:
    draws = chains.shape[2]
    within = chains.var(axis=2, ddof=1).mean(axis=1)
    between = chains.mean(axis=2).var(axis=1, ddof=1)
    rhat = np.sqrt((draws - 1) / draws + between / np.maximum(within, 1e-12))
    return np.where(within + between > 1e-20, rhat, 1.0)


def _ess(chains: Array) -> Array:
    """Geyer's initial monotone sequence."""
    count, draws = chains.shape[1:]
    means = chains.mean(axis=2, keepdims=True)
    length = fft.next_fast_len(2 * draws)
    spectrum = fft.rfft(chains - means, length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = fft.irfft(power, length)[:, :draws] / draws
    variance = covariance[:, :1] + means.var(axis=1, ddof=1)
    within = covariance[:, :1] * draws / (draws - 1)
    correlation = 1 - (within - covariance) / np.maximum(variance, 1e-20)
    correlation[:, 0] = 1

    even = correlation[:, : draws // 2 * 2 : 2]
    pairs = even + correlation[:, 1::2]
    positive = np.logical_and.accumulate(pairs > 0, axis=1)
    time = -1 + 2 * (np.minimum.accumulate(pairs, axis=1) * positive).sum(axis=1)
    beyond = np.minimum(positive.sum(axis=1), even.shape[1] - 1)
    time += np.maximum(even[np.arange(len(even)), beyond], 0)
    total = count * draws
    ess = total / np.maximum(time, 1 / np.log10(total))
    return np.asarray(np.where(variance[:, 0] > 1e-20, ess, total))
