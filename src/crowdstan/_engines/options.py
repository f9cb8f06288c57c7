"""The options of a fit, and what an engine hands back."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crowdstan._errors import InputError, check_choice, check_count, listing
from crowdstan._models.belief import Draws
from crowdstan._types import Array, PathLike, Seed

_SAMPLING = ("chains", "warmup", "draws", "output_dir", "progress")
_READING = ("format", "columns", "classes", "repeats", "question")
_ACCEPTED = {
    "nuts": (*_SAMPLING, "adapt_delta"),
    "gibbs": _SAMPLING,
    "advi": (*_SAMPLING, "iterations"),
    "cavi": (*_SAMPLING, "iterations", "warm_start"),
    "bbvi": (*_SAMPLING, "iterations"),
}


@dataclass(frozen=True)
class Options:
    seed: int
    chains: int = 4
    warmup: int = 500
    draws: int = 1000
    iterations: int = 1000
    adapt_delta: float = 0.8
    output_dir: PathLike | None = None
    progress: bool | None = None
    warm_start: Any = None

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


def check_options(method: str, seed: Seed, given: Mapping[str, Any], **defaults: Any) -> Options:
    """Every method takes the sampling options, so that one call can serve them all."""
    for name in given:
        if name in _READING:
            raise InputError(
                f"{name} is an unknown option here. It belongs to read_votes: in place of the "
                f"votes, pass read_votes(votes, {name}=...)."
            )
        if name not in _ACCEPTED[method]:
            if others := [other for other, names in _ACCEPTED.items() if name in names]:
                raise InputError(f"{name} is an option of {listing(others)}, not of {method!r}.")
            check_choice("option", name, _ACCEPTED[method])
    if seed is not None:
        check_count("seed", seed, 0)
    chosen = defaults | {name: value for name, value in given.items() if value is not None}
    options = Options(secrets.randbits(32) if seed is None else int(seed), **chosen)
    for name, least in (("chains", 1), ("warmup", 1), ("draws", 4), ("iterations", 1)):
        check_count(name, getattr(options, name), least)
    if not isinstance(options.adapt_delta, float) or not 0 < options.adapt_delta < 1:
        raise InputError(f"adapt_delta must lie between 0 and 1, not {options.adapt_delta!r}.")
    return options


def options_for(method: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that this method takes. One that no method takes is an error."""
    for name in given:
        check_choice("option", name, sorted({n for names in _ACCEPTED.values() for n in names}))
    return {name: value for name, value in given.items() if name in _ACCEPTED[method]}


@dataclass(frozen=True)
class Sample:
    """Draws from Markov chains, or, where there is an ELBO, from an approximation."""

    draws: Draws
    sample_stats: dict[str, Array] = field(default_factory=dict)
    elbo: Array | None = None
    settled: bool = True
    compile_seconds: float = 0.0
