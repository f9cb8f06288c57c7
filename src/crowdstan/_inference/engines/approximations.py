"""What Stan's approximations share: reading their draws, and judging them."""

from typing import Any

import numpy as np
from scipy.special import softmax

from crowdstan._inference.engines.cmdstan.session import Session
from crowdstan._inference.engines.protocols import SamplerRun
from crowdstan._inference.stan_data import StanJob
from crowdstan._support.types import Array


def approximate_run(
    job: StanJob, stan: Session, rows: Array, log_p: str, log_q: str, **more: Any
) -> SamplerRun:
    """``rows`` holds the draws, and the two names are its columns of log densities."""
    result = stan.result
    columns = list(stan.result.column_names)
    layout = result.metadata.stan_vars
    variables = {name: variable.extract_reshape(rows[None]) for name, variable in layout.items()}
    return SamplerRun(
        job.decode(variables),
        compile_seconds=stan.compile_seconds,
        pareto_k=pareto_k(rows[:, columns.index(log_p)] - rows[:, columns.index(log_q)]),
        cmdstan=result,
        **more,
    )


def pareto_k(log_ratios: Array) -> float:
    """The shape of the importance ratios' tail (Vehtari et al., 2024; Zhang and Stephens, 2009).

    ArviZ has it too, but takes longer to import than ADVI takes to run. A test compares the two.
    """
    ordered = np.sort(np.nan_to_num(log_ratios, nan=-np.inf))
    size = int(np.ceil(min(len(ordered) / 5, 3 * np.sqrt(len(ordered)))))
    ratios = np.exp(ordered[-size - 1 :] - ordered[-1])
    tail = ratios[1:] - ratios[0]
    quartile = tail[int(size / 4 + 0.5) - 1]
    if size < 5 or not quartile > 1e-300:
        return np.inf
    points = 30 + int(np.sqrt(size))
    grid = 1 / tail[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-grid[:, None] * tail).mean(axis=1)
    rate = softmax(size * (np.log(-grid / shapes) - shapes - 1)) @ grid
    return float((np.log1p(-rate * tail).sum() + 5) / (size + 10))  # With a weak prior at 0.5.
