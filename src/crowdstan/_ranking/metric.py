"""The approximation's covariance in the unconstrained space of stan/ranking.stan, for NUTS."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crowdstan._ranking.priors import Values
from crowdstan._support.types import Array

MOST_VALUES = 400  # A dense metric costs their square at each step, and then outweighs a gradient.
DRAWS_PER_VALUE = 20
# As the program declares them.
_SDS = ("discrimination", "position", "tie", "bias", "view", "local", "effect")
_SCALARS = ("position_mean", "tie_mean", "stretch", "coupling", "gold_tie")


def covariance(draws: Values, data: Mapping[str, Any], rng: np.random.Generator) -> Array:
    """What the approximation lacks follows its prior."""
    count = len(draws["judged"])

    def normal(name: str, size: int = 1) -> Array:
        mean, sd = data[f"{name}_prior"]
        return np.asarray(draws[name] if name in draws else rng.normal(mean, sd, (count, size)))

    def raw(name: str, values: Array | None, mean: Any = 0, move: Any = 0) -> Array:
        estimate, precision = data[f"{name}_pilot"].T
        if values is None:
            return rng.normal(size=(count, len(precision)))
        prior = draws[f"{name}_sd"] ** -2
        centre = ((estimate - move) * precision + mean * prior) / (precision + prior)
        return np.asarray((values - centre) * np.sqrt(precision + prior))

    # The approximation fixes the mean score and the mean discrimination, which Stan leaves free.
    move = draws["judged"] - data["judged_mode"]
    level_sd = np.linalg.norm(data["judged_spread"]) / data["S"]
    judged = (move + rng.normal(0, level_sd, (count, 1))) / data["judged_spread"]
    level = data["labeler_share"] / np.linalg.norm(data["labeler_share"])
    discrimination_raw = (
        draws["discrimination"]
        - 1
        + draws["discrimination_sd"] * rng.normal(size=(count, 1)) * level
    )
    columns = [
        *(np.log(draws[f"{n}_sd"]) if f"{n}_sd" in draws else normal(f"{n}_sd") for n in _SDS),
        *map(normal, _SCALARS),
        judged,
        raw("bias", draws.get("bias")),
        raw("discrimination", discrimination_raw),
        *(raw(n, draws[n] + draws[f"{n}_mean"], draws[f"{n}_mean"]) for n in ("position", "tie")),
        raw("view", draws.get("view"), move=move[:, data["view_system"] - 1]),
        raw("local", draws.get("local"), move=np.tile(move, data["Q"])),
        *(normal(name, data["K"]) for name in ("effect_mean", "gold_effect")),
        raw("effect", draws.get("effect")),
    ]
    return np.cov(np.hstack(columns).T)
