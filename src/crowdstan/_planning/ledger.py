"""What has been asked, what is still out, and what it costs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from crowdstan._core.parts import LabelSpec
from crowdstan._errors import InputError, check_choice, check_positive
from crowdstan._kinds.kind import VoteKind
from crowdstan._kinds.registry import in_order
from crowdstan._planning.questions import among, unpack
from crowdstan._types import Array
from crowdstan._votes.votes import Votes

ROUNDING = 1e-9  # Sums of costs such as 0.1 mustn't lose a budget its last question.


@dataclass(frozen=True, eq=False)
class Ledger:
    costs: dict[VoteKind, float]
    budget: float | None
    first_paid_vote: int  # Earlier votes came with the planner.
    pending: Array = field(default_factory=lambda: np.empty(0, dtype=np.int64))  # Sorted codes.
    skipped: Array = field(default_factory=lambda: np.empty(0, dtype=np.int64))

    def cost(self, questions: Array) -> Array:
        """A kind that was answered unasked, and so has no cost set, counts 1."""
        return np.select([k.owns(questions) for k in self.costs], list(self.costs.values()), 1.0)

    def spent(self, votes: Votes) -> float:
        paid = votes.codes.question[self.first_paid_vote :]
        return float(self.cost(np.append(paid, unpack(self.pending)[2])).sum())

    def remaining(self, votes: Votes) -> float:
        return math.inf if self.budget is None else self.budget - self.spent(votes) + ROUNDING

    def issued(self, codes: Array) -> "Ledger":
        return replace(self, pending=np.union1d(self.pending, codes))

    def cleared(self, codes: Array) -> "Ledger":
        """Without these questions, given in order, among the pending ones."""
        return replace(self, pending=self.pending[~among(self.pending, codes)])


def checked_costs(
    costs: Mapping[str, float] | None, spec: LabelSpec, voted: tuple[VoteKind, ...]
) -> dict[VoteKind, float]:
    if costs is None:
        return dict.fromkeys(voted or spec.kinds[:1], 1.0)
    if not isinstance(costs, Mapping) or not costs:
        raise InputError("costs must be a mapping such as {'yes-no': 1, 'full': 2.5}.")
    kinds = {kind.key: kind for kind in spec.kinds}
    given = {str(key).replace("_", "-"): cost for key, cost in costs.items()}
    for key, cost in given.items():
        check_choice(f"kind for {spec.name}", key, kinds)
        check_positive(f"The cost of {key!r}", cost)
    return {kind: float(given[kind.key]) for kind in in_order(*map(kinds.__getitem__, given))}
