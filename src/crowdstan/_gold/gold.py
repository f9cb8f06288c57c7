"""Gold as a sample of the items, by which a fit's other labels are judged."""

from typing import NamedTuple

import numpy as np

from crowdstan._core.problem import Problem
from crowdstan._gold.draw import Draw
from crowdstan._gold.weights import effective_size
from crowdstan._types import Array


class Gold(NamedTuple):
    """The arrays have an entry for each gold item with votes."""

    items: Array
    truth: Array
    probabilities: Array  # What the fit would say of the item, had it not been gold,
    labels: Array  # and the label that it would give.
    weights: Array  # The items that it stands for, itself included.
    units: Array  # Items with one number were drawn together.
    how: str  # These two are as in Draw.
    unfit: str

    @staticmethod
    def of(problem: Problem, draw: Draw, held_out: Array) -> "Gold":
        """``held_out`` holds the probabilities of all gold items."""
        voted = problem.votes_per_item[problem.gold_items] > 0
        items = problem.gold_items[voted]
        labels = problem.scale.labels(held_out[voted])
        known = items, problem.gold[items], held_out[voted], labels, draw.weights[voted]
        units = items if draw.units is None else draw.units[items]
        return Gold(*known, units, draw.how, draw.unfit)

    def after_picks(self, least: float) -> "Gold":
        """Sampled gold that is more doubtful than every other item would have been picked too.

        So it stands for itself alone, like the picks. ``least`` is the others' lowest confidence.
        """
        others = (self.weights - 1) * (self.probabilities.max(axis=1) >= least)
        if (self.weights > 1).all() or not others.any():
            return self
        return self._replace(weights=1 + others * (self.weights - 1).sum() / others.sum())

    def where(self, kept: Array) -> "Gold":
        return Gold._make(x[kept] if isinstance(x, np.ndarray) else x for x in self)

    @property
    def others(self) -> Array:
        """The items without gold that each stands for. It is never quite zero."""
        return np.asarray(self.weights - 1 + 1e-9)

    @property
    def size(self) -> float:
        """That of an unweighted sample of single items that is sure to be as precise."""
        return effective_size(self.others, self.units)

    @property
    def per_unit(self) -> float:
        return max(len(self.units) / max(len(np.unique(self.units)), 1), 1)

    @property
    def drawn(self) -> str:
        """The sentence with which a result states its assumption."""
        if self.unfit:
            return f"No gold stands for the other items, since {self.unfit}."
        return f"The gold is taken to be {self.how}."
