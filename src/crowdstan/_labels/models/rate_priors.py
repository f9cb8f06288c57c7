"""Beta priors on sensitivity and specificity, for two classes of which the second is positive."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdstan._labels.models.priors import Prior
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.names import locate
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError, counted, listing
from crowdstan._support.types import Array, as_index


@dataclass(frozen=True)
class RatePriors:
    specificity: Prior | None
    sensitivity: Prior | None

    @staticmethod
    def of(sensitivity: Any, specificity: Any) -> "RatePriors":
        return RatePriors(_pairs("specificity", specificity), _pairs("sensitivity", sensitivity))

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @property
    def settings(self) -> dict[str, Any]:
        return {name: prior and prior.setting for name, prior in vars(self).items()}

    def described(self) -> list[str]:
        lines = []
        for prior in filter(None, (self.sensitivity, self.specificity)):
            names = [f"[{name}]" for name in prior.names[0]] if prior.names[0] else [""]
            for name, (a, b) in zip(names, prior.values.reshape(-1, 2), strict=True):
                lines.append(f"{prior.name}{name} ~ Beta({a:g}, {b:g})")
        return lines

    def by_labeler(self, problem: Problem) -> Array:
        """The prior counts of right and wrong answers, on (2, labeler, class). 0 is no prior."""
        if self and problem.n_classes != 2:
            raise InputError(
                "Priors on sensitivity and specificity are for two classes, but the votes have "
                f"{counted(problem.n_classes, 'class')}: {listing(problem.votes.classes)}."
            )
        counts = np.zeros((2, problem.n_labelers, problem.n_classes))
        for label, prior in enumerate((self.specificity, self.sensitivity)):
            if prior:
                counts[:, _places(prior, problem), label] = prior.values.reshape(-1, 2).T
        return counts

    def in_place_of(self, default: Array, problem: Problem, kind: VoteKind) -> Array:
        """A Dirichlet prior's cells, with these priors where they are given."""
        right, wrong = self.by_labeler(problem)[:, :, None]
        given = np.where(kind.right(problem.n_classes), right, wrong)
        return np.where(given > 0, given, default)


def _pairs(name: str, given: Any) -> Prior | None:
    if given is None:
        return None
    prior = Prior.of(name, given)
    named = any(prior.names[:1])
    if prior.values.shape[named:] != (2,):
        raise InputError(
            f"{name} must be a Beta prior's (a, b), such as (9, 1), or a mapping from labeler to "
            f"such a pair, not {given!r}."
        )
    return prior


def _places(prior: Prior, problem: Problem) -> Array:
    if not prior.names[0]:
        return np.arange(problem.n_labelers)
    names = as_index(prior.names[0])
    places = locate(problem.votes.labelers, names)
    if (places < 0).any():
        raise InputError(
            f"{prior.name} names {listing(names[places < 0])}, but the labelers are "
            f"{listing(problem.votes.labelers)}. Spell them as the votes do."
        )
    return places
