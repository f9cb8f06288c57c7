"""What counting the votes says about each item, with no model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdstan._types import Array
from crowdstan._votes.votes import FULL, Votes


@dataclass(frozen=True, eq=False)
class Tally:
    """A full vote counts as a "yes" for its class and a "no" for every other."""

    named: Array  # Items by classes: the votes that said yes,
    asked: Array  # and those that could have. One column serves where all votes are full.

    @staticmethod
    def of(votes: Votes, weights: Array | None = None) -> "Tally":
        item, _, question, answer = votes.codes
        items, classes, full = len(votes.items), len(votes.classes), question == FULL
        cell = item.astype(np.int64) * classes + np.where(full, answer, question)
        worth = True if weights is None else weights
        said_yes = full | (answer == 1)
        named = np.bincount(cell, worth * said_yes, items * classes).reshape(items, classes)
        asked = np.bincount(item, worth * full, items)[:, None]
        if not full.all():
            asked = asked + np.bincount(cell, worth * ~full, named.size).reshape(named.shape)
        return Tally(named.astype(float), asked.astype(float))

    @cached_property
    def votes(self) -> Array:
        """Per item, in full votes: a yes/no answer about each class makes one."""
        return np.asarray(self.asked.mean(axis=1))

    @cached_property
    def shares(self) -> Array:
        """Each class's share of "yes", after one more vote that is spread evenly."""
        rates = (self.named + 1 / self.named.shape[1]) / (self.asked + 1)
        return np.asarray(rates / np.einsum("ik->i", rates)[:, None])

    @property
    def majority(self) -> Array:
        """Ties are split evenly, and an item with no votes has a row of zeros."""
        best = winners(self.shares)
        best[self.votes == 0] = 0
        return best

    @cached_property
    def unanimous(self) -> Array:
        """The class that two or more votes name while no vote differs, or -1."""
        label, total = self.named.argmax(axis=1), np.einsum("ik->i", self.named)
        rows = np.arange(len(label))
        asked = np.broadcast_to(self.asked, self.named.shape)[rows, label]
        return np.where(
            (total >= 2) & np.isclose(self.named[rows, label], total) & np.isclose(asked, total),
            label,
            -1,
        )


def winners(scores: Array) -> Array:
    """Per row, an even split between the highest scores."""
    top = np.take_along_axis(scores, scores.argmax(axis=1)[:, None], axis=1)
    best = (scores >= top - 1e-9).astype(float)
    return np.asarray(best / np.einsum("ik->i", best)[:, None])
