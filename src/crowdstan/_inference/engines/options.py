"""The options of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdstan._support.errors import InputError, check_count, check_positive
from crowdstan._support.limits import MOST_SWEEPS
from crowdstan._support.types import PathLike

# Every method takes these, so that one call can serve them all.
COMMON = ("chains", "warmup", "draws", "output_dir", "progress")
STAN = ("inits", "cold_start", "stan_code", "stan_data")  # Every method of Stan's takes these.
_LEAST = {
    **dict.fromkeys(["chains", "warmup", "iterations", "max_treedepth", "parallel_chains"], 1),
    "grad_samples": 1,
    "draws": 4,
}


@dataclass(frozen=True)
class Options:
    """The defaults are Stan's, but for the warmup, which starts near the posterior."""

    seed: int
    chains: int = 4
    warmup: int = 500
    draws: int = 1000
    iterations: int = MOST_SWEEPS
    adapt_delta: float = 0.8
    max_treedepth: int = 10
    parallel_chains: int | None = None
    eta: float | None = None
    grad_samples: int | None = None
    tol_rel_obj: float | None = None
    inits: Any = None
    cold_start: bool = False
    stan_code: PathLike | None = None
    stan_data: Mapping[str, Any] | None = None
    output_dir: PathLike | None = None
    progress: bool | None = None
    warm_start: Any = None
    extends: bool = False  # Chains may, where the user gave no draws.

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None:
                check_count(name, value, least)
        for name in ("eta", "tol_rel_obj"):
            if (value := getattr(self, name)) is not None:
                check_positive(name, value)
        if not isinstance(self.adapt_delta, float) or not 0 < self.adapt_delta < 1:
            raise InputError(f"adapt_delta must lie between 0 and 1, not {self.adapt_delta!r}.")
        if self.stan_data is not None and not isinstance(self.stan_data, Mapping):
            raise InputError("stan_data must map the names of Stan's data to their values.")

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @property
    def init_names(self) -> set[str]:
        """The variables that ``inits`` names, where it holds values."""
        each = self.inits if isinstance(self.inits, list | tuple) else [self.inits]
        return {name for values in each if isinstance(values, Mapping) for name in values}

    def starts(self, ours: Any) -> Any:
        """The user's, or for a cold start Stan's own, or else ours."""
        return self.inits if self.inits is not None or self.cold_start else ours or None
