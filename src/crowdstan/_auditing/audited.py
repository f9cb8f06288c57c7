"""All that auditing needs of a fit: each item's probabilities, and the known labels."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from crowdstan._auditing.audit import Audit
from crowdstan._auditing.balance import Imbalance, Traits
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array


class Audited(ABC):
    problem: Problem
    probabilities: Array
    results: dict[str, Any]  # See per_fit.

    @property
    @abstractmethod
    def seed(self) -> int: ...

    @property
    @abstractmethod
    def held_out(self) -> Array:
        """Each known item's probabilities, had its label not been known."""

    @cached_property
    def declared_audit(self) -> Audit:
        """Before its balance check."""
        problem = self.problem
        nothing = np.zeros((len(problem.gold_items), problem.n_classes))
        return Audit.of(problem, self.held_out if len(problem.design.audit) else nothing)

    @cached_property
    def traits(self) -> Traits:
        return Traits.of(self.problem)

    @cached_property
    def imbalance(self) -> Imbalance:
        audit = self.declared_audit
        return audit.overall_imbalance(self.problem, self.traits) if audit.checks else Imbalance()

    @cached_property
    def audit(self) -> Audit:
        return self.declared_audit.checked_for_balance(self.imbalance)

    @cached_property
    def audit_of_labels(self) -> Audit:
        """As a sample of the items whose label was inferred from evidence."""
        problem = self.problem
        inferred = (problem.gold < 0) & problem.has_evidence
        audit = self.audit.where(problem.has_evidence[self.audit.items])
        if len(self.other_gold) and inferred.any():
            chances = self.probabilities[inferred]
            least = chances[np.arange(len(chances)), problem.scale.labels(chances)].min()
            reviewed = len(self.other_gold) / (len(self.other_gold) + len(chances))
            audit = audit.after_review(least, reviewed)
        return audit.representing(int(inferred.sum()))

    @cached_property
    def other_gold(self) -> Array:
        return np.setdiff1d(self.problem.gold_items, self.problem.design.audit)


State = TypeVar("State", bound=Audited)
T = TypeVar("T")


def per_fit(function: Callable[[State], T]) -> Callable[[State], T]:
    """A function of a fit's state, which is worked out once for each fit."""

    @wraps(function)
    def remembered(state: State) -> T:
        if function.__name__ not in state.results:
            state.results[function.__name__] = function(state)
        result: T = state.results[function.__name__]
        return result

    return remembered
