"""The options of a fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdstan._core.ascent import MOST_SWEEPS
from crowdstan._errors import InputError, check_count
from crowdstan._types import PathLike

# Every method takes these, so that one call can serve them all.
COMMON = ("chains", "warmup", "draws", "output_dir", "progress")


@dataclass(frozen=True)
class Options:
    """The defaults are Stan's, but for the warmup, which starts near the posterior."""

    seed: int
    chains: int = 4
    warmup: int = 500
    draws: int = 1000
    iterations: int = MOST_SWEEPS
    adapt_delta: float = 0.8
    output_dir: PathLike | None = None
    progress: bool | None = None
    warm_start: Any = None

    def __post_init__(self) -> None:
        for name, least in (("chains", 1), ("warmup", 1), ("draws", 4), ("iterations", 1)):
            check_count(name, getattr(self, name), least)
        if not isinstance(self.adapt_delta, float) or not 0 < self.adapt_delta < 1:
            raise InputError(f"adapt_delta must lie between 0 and 1, not {self.adapt_delta!r}.")

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)
