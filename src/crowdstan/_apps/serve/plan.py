"""The owner's settings for one run of the server."""

import math
from dataclasses import dataclass, field

from crowdstan._planning.ledger import priced_names, spending_limit
from crowdstan._support.errors import check_count, check_positive
from crowdstan._support.types import Name


@dataclass(frozen=True)
class Plan:
    costs: dict[str, float] = field(default_factory=lambda: {"yes-no": 1.0})
    random: bool = False
    budget: float | None = None
    per_labeler: int | None = None
    expiry: float = 600.0
    seed: int = 0
    prices: dict[Name, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """All is checked here, before anything is stored."""
        for kind, cost in self.costs.items():
            check_positive(f"--{kind}-cost", cost)
        if self.budget not in (None, 0, math.inf):
            check_positive("--budget", self.budget)
        if self.per_labeler is not None:
            check_count("--per-labeler", self.per_labeler)
        check_positive("--expiry", self.expiry)
        check_count("--seed", self.seed, 0)
        priced_names(self.prices)

    @property
    def limit(self) -> float:
        return spending_limit(self.budget)

    def price(self, labeler: str, asked: str | None) -> float:
        cost = self.costs.get("full" if asked is None else "yes-no", 1.0)
        return cost * self.prices.get(labeler, 1.0)

    def cheapest(self, labeler: str) -> float:
        return min(self.costs.values()) * self.prices.get(labeler, 1.0)
