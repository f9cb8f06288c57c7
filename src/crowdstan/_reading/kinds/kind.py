"""What a kind of vote must say about itself, and all that follows from that.

Every array of answer probabilities, counts or priors has the axes
``(answer, labeler, question, class)``. Such an array is called cells.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from crowdstan._reading.kinds.codes import CODES_PER_KIND, Codes
from crowdstan._reading.kinds.scale import Scale
from crowdstan._support.types import Array

Names = Sequence[Any]


@dataclass(frozen=True)
class VoteKind(ABC):
    """A subclass sets the first four attributes, and writes the four abstract methods."""

    key: ClassVar[str]  # In options and coordinates.
    wording: ClassVar[str]  # In messages.
    variable: ClassVar[str]  # In the posterior and in saved files.
    first_code: ClassVar[int]  # Of its questions: a multiple of CODES_PER_KIND that is its own.

    columns: ClassVar[str] = "question, answer"  # Of a table of such votes.
    title: ClassVar[str] = "Chance of naming each class"  # Of a plot of :meth:`naming`.
    checks: ClassVar[frozenset[str]] = frozenset()  # Those that only some kinds allow; see Full.
    answers_are_classes: ClassVar[bool] = False
    on_scale: ClassVar[bool] = False
    graded: ClassVar[bool] = False  # Who answers such questions is seldom asked the others.
    yes_no_equivalent: ClassVar[int] = 1  # Roughly how many yes/no votes say as much.
    # A leaning to one answer misleads a count of such votes, and a model is right to depart from
    # it. Crowds drawn from the model's own prior seldom depart more than this many times as far.
    departure_slack: ClassVar[float] = 3

    @abstractmethod
    def question_names(self, classes: Names) -> Names:
        """As they stand in a table of votes or of questions."""

    @abstractmethod
    def answer_names(self, classes: Names) -> Names: ...

    @abstractmethod
    def right(self, classes: int) -> Array:
        """Cells for one labeler, with a 1 for the one right answer to each question."""

    @abstractmethod
    def says(self, classes: int) -> Array:
        """On (answer, question, class): 1 for "it is", 0 for "it isn't", and NaN for nothing."""

    def questions(self, classes: int) -> Array:
        """The consecutive codes that its votes can have in ``Codes.question``."""
        return self.first_code + np.arange(len(self.question_names(range(classes))))

    def asked(self, question: Array, classes: int) -> Array:
        """Where these codes stand among :meth:`questions`."""
        return np.asarray(question - self.questions(classes)[0].item())

    def hits(self, classes: int) -> Array:
        """On (answer, question, class): how far each answer counts as correct, from 0 to 1."""
        return self.right(classes)[:, 0]

    def support(self, classes: int) -> Array:
        """The same, but graded by how strongly each answer favours the class."""
        return self.hits(classes)

    def answers(self, classes: int) -> int:
        return len(self.answer_names(range(classes)))

    def owns(self, question: Array) -> Array:
        """Which of these codes are of this kind."""
        end = self.first_code + CODES_PER_KIND
        return np.asarray((question >= self.first_code) & (question < end))

    def shape(self, labelers: int, classes: int) -> tuple[int, int, int, int]:
        return self.answers(classes), labelers, len(self.questions(classes)), classes

    def recoded(self, codes: Codes, positions: Array, classes: int) -> Codes:
        """Its votes, where each earlier class now has its place in ``positions``."""

        def moved(names: Callable[[Names], Names]) -> Array:
            now = {name: place for place, name in enumerate(names(range(classes)))}
            return np.array([now[name] for name in names(positions.tolist())], dtype=np.int32)

        question = moved(self.question_names)[codes.question - self.first_code] + self.first_code
        return codes._replace(question=question, answer=moved(self.answer_names)[codes.answer])

    def said(self, codes: Codes, label: int, classes: int) -> Array:
        """What each of its votes says of one class, as in :meth:`says`."""
        asked = self.asked(codes.question, classes)
        return np.asarray(self.says(classes)[codes.answer, asked, label])

    def tally(
        self, codes: Codes, weights: Array | None, shape: tuple[int, int]
    ) -> tuple[Array, Array]:
        """Items by classes: its votes that said "it is", and those that said anything."""
        says = self.says(shape[1])
        cell = codes.answer * says.shape[1] + self.asked(codes.question, shape[1])
        table = says.reshape(-1, shape[1])
        weights = np.ones(len(cell)) if weights is None else weights
        votes = sparse.csr_array((weights, (codes.item, cell)), (shape[0], len(table)))
        return votes @ np.nan_to_num(table), votes @ np.isfinite(table)

    def bears_on(self, question: Array, label: Array) -> Array:
        """Whether each question, put about an item of that class, asks after that class."""
        return np.ones(len(question), dtype=bool)

    def scale(self, positions: Callable[[], Array]) -> Scale:
        """How probabilities become labels. ``positions`` gives the classes' places, if asked."""
        return Scale()

    @property
    def dims(self) -> tuple[str, ...]:
        """The axes of its variable in the posterior."""
        return "labeler", "true_class", f"{self.variable}_question", f"{self.variable}_answer"

    def coordinates(self, classes: Names) -> dict[str, Names]:
        """The names along the axes that only this kind has."""
        names = self.question_names(classes), self.answer_names(classes)
        return dict(zip(self.dims[2:], names, strict=True))

    def to_variable(self, cells: Array) -> Array:
        """Rearrange cells to :attr:`dims`. Leading axes pass through."""
        return np.moveaxis(cells, -4, -1).swapaxes(-2, -3)

    def from_variable(self, values: Array) -> Array:
        return np.moveaxis(values.swapaxes(-2, -3), -1, -4)

    def naming(self, cells: Array) -> Array:
        """On (labeler, true class, class): the chance of saying "it is", when asked."""
        return np.asarray(np.einsum("ajqk,aqc->jkc", cells, self._credit(cells.shape[-1])))

    def naming_weights(self, matrix: Array) -> Array:
        """Weights on one labeler's cells whose sum is ``(matrix * naming(cells)).sum()``."""
        return np.asarray(np.einsum("kc,aqc->aqk", matrix, self._credit(len(matrix))))

    def _credit(self, classes: int) -> Array:
        says = self.says(classes)
        return np.asarray(np.nan_to_num(says) / np.isfinite(says).any(axis=0).sum(axis=0))


class MatrixKind(VoteKind):
    """A kind whose variable is the chance of naming each class, as a matrix per labeler."""

    named_axis: ClassVar[str]

    @property
    def dims(self) -> tuple[str, ...]:
        return "labeler", "true_class", self.named_axis

    def coordinates(self, classes: Names) -> dict[str, Names]:
        return {self.named_axis: classes}

    def right(self, classes: int) -> Array:
        return np.ascontiguousarray(self.from_variable(np.eye(classes)[None]))

    def naming(self, cells: Array) -> Array:
        return self.to_variable(cells)

    def naming_weights(self, matrix: Array) -> Array:
        naming = self.from_variable(np.ones_like(matrix)[None])
        return np.asarray((self.from_variable(matrix[None]) * naming)[:, 0])


Cells = dict[VoteKind, Array]


def count_cells(item: Array, label: Array, weights: Array | None, shape: tuple[int, int]) -> Array:
    """Items by classes: the total weight of each pair."""
    cell = item.astype(np.int64) * shape[1] + label
    return np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape).astype(float, copy=False)
