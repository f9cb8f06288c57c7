"""What each part of a model does in one iteration of the Gibbs sampler."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array, Draws


class ClassChances(NamedTuple):
    """Each item's chance of each class before any vote: ``rows[row_of_item]``.

    Where the prevalence is integrated out, ``urn`` multiplies every row. It holds the prior's
    counts and the items', and a sweep keeps it in step. Otherwise it is empty.
    """

    rows: Array
    row_of_item: Array
    urn: Array = np.empty(0)


class ItemChain(Protocol):
    def step(self, classes: Array, tuning: bool) -> ClassChances:
        """Given each item's class, or -1 for one that says nothing."""

    def draw(self) -> tuple[Draws, float]:
        """For the last step's classes: a draw, and their log-probability under it."""


class LabelerChain(Protocol):
    def step(self, counts: Array, tuning: bool) -> tuple[Array, float]:
        """Given the table of counts: that of the Dirichlet priors, and the chance that it moved."""

    def draw(self) -> Draws:
        """Of the variables other than the answer probabilities."""


@runtime_checkable
class Sampled(Protocol):
    """A part that the Gibbs sampler can run."""

    def chain(self, problem: Problem, pilot: Any, rng: np.random.Generator) -> Any: ...


def class_counts(problem: Problem, classes: Array) -> Array:
    """As ``ExpectedCounts.classes``."""
    width = problem.n_classes + 1
    counts = np.bincount(problem.gold_group * width + (classes + 1), minlength=width**2)
    return counts.reshape(width, width)[:, 1:].astype(float)
