"""The two kinds of vote, and how each lays out its probabilities.

Every array of answer probabilities, counts or priors has the axes
``(answer, labeler, question, class)``. Flattening the first three gives the table whose
columns votes select. A yes/no vote has 2 answers and K questions; a full vote K and 1.
"""

from enum import Enum

import numpy as np

from crowdstan._types import Array


class Kind(Enum):
    """A kind's value names its variable in the posterior."""

    YES_NO = "theta"
    FULL = "confusion"

    @property
    def dims(self) -> tuple[str, str, str]:
        return "labeler", "true_class", "asked_class" if self is Kind.YES_NO else "voted_class"

    @property
    def wording(self) -> str:
        return "yes/no" if self is Kind.YES_NO else "full"

    @property
    def key(self) -> str:
        """Its name in options and coordinates."""
        return "yes-no" if self is Kind.YES_NO else "full"

    def shape(self, labelers: int, classes: int) -> tuple[int, int, int, int]:
        if self is Kind.YES_NO:
            return 2, labelers, classes, classes
        return classes, labelers, 1, classes

    def right(self, classes: int) -> Array:
        """1 where the answer is the right one, for any labeler."""
        return np.ascontiguousarray(self.from_matrices(np.eye(classes)[None]))

    def to_matrices(self, cells: Array) -> Array:
        """To the posterior's axes, :attr:`dims`. Leading axes pass through."""
        if self is Kind.YES_NO:
            return cells[..., 1, :, :, :].swapaxes(-1, -2)
        return np.moveaxis(cells[..., 0, :], -3, -1)

    def from_matrices(self, matrices: Array) -> Array:
        if self is Kind.YES_NO:
            yes = matrices.swapaxes(-1, -2)
            return np.stack([1 - yes, yes], axis=-4)
        return np.moveaxis(matrices, -1, -3)[..., None, :]

    def default_prior(self, labelers: int, classes: int) -> Array:
        """A weak prior under which labelers beat chance, which is what names the classes."""
        shape = self.shape(labelers, classes)
        return np.broadcast_to(0.5 + self.right(classes) * (shape[0] + 1) / 2, shape)


def as_table(cells: dict[Kind, Array]) -> Array:
    """A row per selectable column and a column per class. Leading axes pass through."""
    parts = [part.reshape(*part.shape[:-4], -1, part.shape[-1]) for part in cells.values()]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)
