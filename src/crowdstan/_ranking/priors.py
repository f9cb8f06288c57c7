"""The priors of the ranking model. Stan gets them as data, so they stand here alone."""

from typing import NamedTuple

import numpy as np

from crowdstan._support.types import Array


class Normal(NamedTuple):
    mean: float
    sd: float


class Pooled(NamedTuple):
    """Values around a mean, whose sd is learned under a lognormal prior."""

    mean: float
    median_sd: float
    sd_of_log: float
    degrees: float = np.inf  # Of Student's t.


PRIORS: dict[str, Normal | Pooled] = {
    "judged": Normal(0, 2),  # RankingProblem.score_sd widens it for chains.
    "discrimination": Pooled(1, 0.3, 0.5),  # A wide one could stand in for scores near zero.
    "position": Pooled(0, 0.3, 0.75),
    "position_mean": Normal(0, 0.5),
    "tie": Pooled(0, 1.0, 0.75),
    "tie_mean": Normal(-2, 3),
    "view": Pooled(0, 0.15, 0.75, degrees=4),  # A labeler's own, of one system.
    "local": Pooled(0, 0.3, 0.75),  # A system's, in one group.
    # Effects are per root mean square of their control.
    "effect": Pooled(0, 0.15, 0.75),
    "effect_mean": Normal(0, 1),
    "bias": Pooled(0, 0.2, 1.0, degrees=4),
    "stretch": Normal(1, 0.5),
    "coupling": Normal(1, 2.5),
    "gold_tie": Normal(-2, 3),
    "gold_effect": Normal(0, 2),  # Beside effect_mean.
}
OF_GOLD = ("bias", "stretch", "coupling", "gold_tie", "gold_effect")
Values = dict[str, Array]  # By the names above, each with its own axis last.


def is_scalar(name: str) -> bool:
    return name.endswith("_sd") or name in (
        "position_mean",
        "tie_mean",
        "stretch",
        "coupling",
        "gold_tie",
    )


def describe(name: str) -> str:
    prior = PRIORS[name]
    if isinstance(prior, Normal):
        wider = ", and wider along chains" * (name == "judged")
        return f"{name} ~ Normal({prior.mean:g}, {prior.sd:g}){wider}"
    family = "Normal(" if np.isinf(prior.degrees) else f"StudentT({prior.degrees:g}, "
    spread = f"LogNormal(log {prior.median_sd:g}, {prior.sd_of_log:g})"
    return f"{name} ~ {family}{prior.mean:g}, sd); sd ~ {spread}"
