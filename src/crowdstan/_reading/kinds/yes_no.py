"""A question about one class, answered with no or yes."""

import numpy as np

from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.kind import MatrixKind, Names, count_cells
from crowdstan._support.types import Array


class YesNo(MatrixKind):
    key = "yes-no"
    wording = "yes/no"
    variable = "theta"
    first_code = 0  # So a question's code is the class that it asks about.
    named_axis = "asked_class"
    title = "Chance of “yes”"

    def question_names(self, classes: Names) -> Names:
        return classes

    def answer_names(self, classes: Names) -> Names:
        return [False, True]

    def says(self, classes: int) -> Array:
        return np.where(np.eye(classes), np.arange(2)[:, None, None], np.nan)

    def said(self, codes: Codes, label: int, classes: int) -> Array:
        return np.where(codes.question == label, codes.answer, np.nan)

    def tally(
        self, codes: Codes, weights: Array | None, shape: tuple[int, int]
    ) -> tuple[Array, Array]:
        yes = codes.answer if weights is None else codes.answer * weights
        named = count_cells(codes.item, codes.question, yes, shape)
        return named, count_cells(codes.item, codes.question, weights, shape)

    def bears_on(self, question: Array, label: Array) -> Array:
        return np.asarray(question == label)

    def to_variable(self, cells: Array) -> Array:
        return cells[..., 1, :, :, :].swapaxes(-1, -2)

    def from_variable(self, values: Array) -> Array:
        yes = values.swapaxes(-1, -2)
        return np.stack([1 - yes, yes], axis=-4)


YES_NO_KIND = YesNo()
