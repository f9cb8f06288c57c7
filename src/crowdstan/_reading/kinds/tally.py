"""What counting the votes says about each item, with no model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.registry import by_kind
from crowdstan._support.types import Array


@dataclass(frozen=True, eq=False)
class Tally:
    """A full vote counts as a "yes" for its class and a "no" for every other."""

    named: Array  # Items by classes: the votes that said yes,
    asked: Array  # and those that could have. One column serves where all votes are full.

    @staticmethod
    def of(codes: Codes, shape: tuple[int, int], weights: Array | None = None) -> "Tally":
        """``shape`` holds the numbers of items and of classes."""
        parts = [
            kind.tally(own, None if weights is None else weights[places], shape)
            for kind, places, own in by_kind(codes)
        ]
        named, asked = parts.pop() if parts else (np.zeros(shape), np.zeros((shape[0], 1)))
        for more_named, more_asked in parts:
            named = named + more_named
            asked = asked + more_asked
        return Tally(named, asked)

    @cached_property
    def votes(self) -> Array:
        """Per item, in full votes: a yes/no answer about each class makes one."""
        return np.asarray(self.asked.mean(axis=1))

    @cached_property
    def shares(self) -> Array:
        """Each class's share of "yes", after one more vote that is spread evenly."""
        rates = (self.named + 1 / self.named.shape[1]) / (self.asked + 1)
        return np.asarray(rates / np.einsum("ik->i", rates)[:, None])

    @cached_property
    def leader(self) -> Array:
        """The class with the highest share, or the first of several."""
        return np.asarray(self.shares.argmax(axis=1))

    @property
    def majority(self) -> Array:
        """Ties are split evenly, and an item with no votes has a row of zeros."""
        best = winners(self.shares)
        best[self.votes == 0] = 0
        return best

    @cached_property
    def unanimous(self) -> Array:
        """The class that two or more votes name while no vote differs, or -1."""
        label = self.named.argmax(axis=1)
        total = np.einsum("ik->i", self.named)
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
