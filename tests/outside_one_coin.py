"""A labeler model written outside the package: one accuracy per labeler, whatever the class."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from crowdstan._labels.annotation.parts.prevalence import Prevalence
from crowdstan._labels.annotation.protocols import LabelerFactor, LabelSpec
from crowdstan._labels.models.base import LabelModel
from crowdstan._reading.kinds.full import FULL_KIND


def spread(right, wrong, classes):
    """Every row holds all of a labeler's counts, the wrong ones shared out evenly."""
    is_right = FULL_KIND.right(classes)
    return is_right * right[:, None, None] + (1 - is_right) * wrong[:, None, None] / (classes - 1)


@dataclass(frozen=True)
class Coins(LabelerFactor):
    beta: np.ndarray  # Each labeler's counts of right and wrong votes, with the prior's.

    def sample(self, rng):
        coin = rng.beta(*self.beta)
        cells = spread(coin, 1 - coin, len(self.counts[FULL_KIND]))
        return {"confusion": FULL_KIND.to_variable(cells), "coin": coin}

    def saved(self):
        return super().saved() | {"coins": self.beta}


class OneCoin:
    learns_prior = False
    dims: ClassVar = {"coin": ("labeler",)}

    def update(self, problem, counts, previous):
        votes, classes = counts[FULL_KIND], problem.n_classes
        right = (votes * FULL_KIND.right(classes)).sum(axis=(0, 2, 3))
        wrong = votes.sum(axis=(0, 2, 3)) - right
        prior = spread(np.full_like(right, 2), np.ones_like(wrong), classes)
        tied = spread(right, wrong, classes)
        return Coins({FULL_KIND: prior}, {FULL_KIND: tied}, np.stack([2 + right, 1 + wrong]))

    def restore(self, problem, arrays):
        return Coins(*LabelerFactor.saved_cells(problem, arrays), arrays["coins"])


class OneCoinModel(LabelModel, family="one-coin"):
    def _compose(self):
        return LabelSpec("OneCoinModel", "one-coin", {}, (FULL_KIND,), Prevalence(), OneCoin())
