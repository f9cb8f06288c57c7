"""The kinds of question, and how each lays out its probabilities.

Every array of answer probabilities, counts or priors has the axes
``(answer, labeler, question, class)``. Flattening the first three gives the table whose
columns votes select.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from crowdstan._types import Array
from crowdstan._votes.votes import FULL, Votes


@dataclass(frozen=True)
class QuestionKind(ABC):
    key: str  # In options and coordinates.
    wording: str  # In messages.
    columns: str  # Of a table of such votes, after item and labeler.
    variable: str  # In the posterior,
    dims: tuple[str, str, str]  # with these axes.
    title: str  # Of a plot of that variable.

    @abstractmethod
    def questions(self, classes: int) -> Array:
        """The consecutive codes that this kind's votes can have in ``Codes.question``."""

    @abstractmethod
    def answers(self, classes: int) -> int: ...

    @abstractmethod
    def owns(self, question: Array) -> Array:
        """Which of these codes are of this kind."""

    @abstractmethod
    def to_matrices(self, cells: Array) -> Array:
        """To the chance of naming each class, on :attr:`dims`. Leading axes pass through."""

    @abstractmethod
    def from_matrices(self, matrices: Array) -> Array: ...

    def shape(self, labelers: int, classes: int) -> tuple[int, int, int, int]:
        return self.answers(classes), labelers, len(self.questions(classes)), classes

    def right(self, classes: int) -> Array:
        """1 where the answer is the right one, for any labeler."""
        return np.ascontiguousarray(self.from_matrices(np.eye(classes)[None]))

    def naming_weights(self, matrix: Array) -> Array:
        """Weights on one labeler's cells whose sum is ``(matrix * to_matrices(cells)).sum()``."""
        naming = self.from_matrices(np.ones_like(matrix)[None])
        return np.asarray((self.from_matrices(matrix[None]) * naming)[:, 0])


class YesNo(QuestionKind):
    """A question about one class, answered with 0 or 1."""

    def questions(self, classes: int) -> Array:
        return np.arange(classes)

    def answers(self, classes: int) -> int:
        return 2

    def owns(self, question: Array) -> Array:
        return np.asarray(question != FULL)

    def to_matrices(self, cells: Array) -> Array:
        return cells[..., 1, :, :, :].swapaxes(-1, -2)

    def from_matrices(self, matrices: Array) -> Array:
        yes = matrices.swapaxes(-1, -2)
        return np.stack([1 - yes, yes], axis=-4)


class Full(QuestionKind):
    """The one question "which class is it?", answered with a class."""

    def questions(self, classes: int) -> Array:
        return np.array([FULL])

    def answers(self, classes: int) -> int:
        return classes

    def owns(self, question: Array) -> Array:
        return np.asarray(question == FULL)

    def to_matrices(self, cells: Array) -> Array:
        return np.moveaxis(cells[..., 0, :], -3, -1)

    def from_matrices(self, matrices: Array) -> Array:
        return np.moveaxis(matrices, -1, -3)[..., None, :]


YES_NO_KIND = YesNo(
    "yes-no",
    "yes/no",
    "question, answer",
    "theta",
    ("labeler", "true_class", "asked_class"),
    "Chance of “yes”",
)
FULL_KIND = Full(
    "full",
    "full",
    "label",
    "confusion",
    ("labeler", "true_class", "voted_class"),
    "Chance of each vote",
)
KINDS: tuple[QuestionKind, ...] = (YES_NO_KIND, FULL_KIND)
Cells = dict[QuestionKind, Array]


def kinds_in(votes: Votes) -> tuple[QuestionKind, ...]:
    return tuple(kind for kind in KINDS if kind.owns(votes.codes.question).any())


def in_order(*kinds: QuestionKind) -> tuple[QuestionKind, ...]:
    """Each once, in the order of the table."""
    return tuple(kind for kind in KINDS if kind in kinds)


def as_table(cells: Cells) -> Array:
    """A row per selectable column and a column per class. Leading axes pass through."""
    parts = [part.reshape(*part.shape[:-4], -1, part.shape[-1]) for part in cells.values()]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)


def for_labelers(known: Array | None, stranger: Array, labelers: Array) -> Array:
    """Cells for the labelers at these positions, -1 being a stranger. Leading axes pass through."""
    if known is None:
        return np.repeat(stranger, len(labelers), axis=-3)
    return np.concatenate([known, stranger], axis=-3)[..., labelers, :, :]
