"""Fay and Herriot's (1979) pooling of noisy estimates around a line, with heavy tails."""

import numpy as np

from crowdstan._support.types import Array

# The priors are those of the ranking model, in which a comparison's sd is 2 on the scores' scale.
_MEDIAN_BIAS = 0.1  # Of the sd of a group's own bias, in sds of one item.
_SD_OF_LOG = 1.0
_DEGREES = 4
_SLOPE_SD = 0.5
_GRID = np.linspace(-4, 4, 41)  # Of the log of that sd, in prior sds.
_WARMUP = 100


def pooled_means(
    direct: Array,
    precisions: Array,
    view: Array,
    spread: float,
    draws: int,
    rng: np.random.Generator,
) -> Array:
    """Gibbs draws of ``view + shift + slope * centred view + bias``, as (draw, group).

    ``direct`` estimates that with these precisions, of which 0 means no estimate. ``spread`` is
    the sd of one item. The biases are integrated out of every step that allows it.
    """
    seen = precisions > 0
    line = np.column_stack([np.ones(len(view)), view - view.mean()])
    line_prior = np.diag([spread**-2, _SLOPE_SD**-2])
    gaps = (direct - view)[seen]
    noise = 1 / precisions[seen]
    sds = _MEDIAN_BIAS * spread * np.exp(_SD_OF_LOG * _GRID)
    sd = _MEDIAN_BIAS * spread
    scales = np.ones(len(view))
    found = np.empty((_WARMUP + draws, len(view)))
    for row in found:
        weighted = line[seen].T / (sd**2 * scales[seen] + noise)
        covariance = np.linalg.inv(weighted @ line[seen] + line_prior)
        slopes = covariance @ weighted @ gaps + np.linalg.cholesky(covariance) @ rng.normal(size=2)
        left = gaps - line[seen] @ slopes

        variances = sds[:, None] ** 2 * scales[seen] + noise
        heights = -((np.log(variances) + left**2 / variances).sum(axis=1) + _GRID**2) / 2
        sd = sds[np.argmax(heights + rng.gumbel(size=len(sds)))]

        precision = 1 / (sd**2 * scales) + precisions
        bias = rng.normal(size=len(view)) / np.sqrt(precision)
        bias[seen] += left / noise / precision[seen]
        scales = (_DEGREES + (bias / sd) ** 2) / rng.chisquare(_DEGREES + 1, len(view))
        row[:] = view + line @ slopes + bias
    return found[_WARMUP:]
