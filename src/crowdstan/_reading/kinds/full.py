"""The one question "which class is it?", answered with a class."""

import numpy as np

from crowdstan._reading.kinds.codes import NO_QUESTION, Codes
from crowdstan._reading.kinds.kind import MatrixKind, Names, count_cells
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._support.types import Array

FULL = NO_QUESTION


class Full(MatrixKind):
    key = "full"
    wording = "full"
    variable = "confusion"
    first_code = FULL
    named_axis = "voted_class"
    columns = "label"
    title = "Chance of each vote"
    checks = frozenset(
        {
            "clique",  # A group of labelers that has taken over the labels.
            "unanimity",  # Too many items on which all agree.
            "silence",  # Rules that name one class or abstain.
            "order",  # Classes that behave like ratings.
            "unvoted",  # A class that nobody named is ruled out.
        }
    )
    answers_are_classes = True
    yes_no_equivalent = 2
    departure_slack = 1

    def question_names(self, classes: Names) -> Names:
        return [None]

    def answer_names(self, classes: Names) -> Names:
        return classes

    def owns(self, question: Array) -> Array:
        return np.asarray(question == FULL)

    def says(self, classes: int) -> Array:
        return np.eye(classes)[:, None]

    def said(self, codes: Codes, label: int, classes: int) -> Array:
        return np.asarray(codes.answer == label, dtype=float)

    def tally(
        self, codes: Codes, weights: Array | None, shape: tuple[int, int]
    ) -> tuple[Array, Array]:
        """Every vote speaks of every class, so one column serves for those that were asked."""
        asked = np.bincount(codes.item, weights, shape[0])[:, None].astype(float)
        return count_cells(codes.item, codes.answer, weights, shape), asked

    def to_variable(self, cells: Array) -> Array:
        return np.moveaxis(cells[..., 0, :], -3, -1)

    def from_variable(self, values: Array) -> Array:
        return np.moveaxis(values, -1, -3)[..., None, :]


FULL_KIND = Full()


def silence_as_no(codes: Codes, rule_classes: Array, items: int) -> Codes:
    """Each labeler with a class in ``rule_classes`` answers yes or no about it, for every item."""
    own = (rule_classes[codes.labeler] == codes.answer) & FULL_KIND.owns(codes.question)
    fired = np.zeros((items, len(rule_classes)), dtype=bool)
    fired[codes.item[own], codes.labeler[own]] = True
    grid = np.meshgrid(np.arange(items), np.flatnonzero(rule_classes >= 0))
    item, rule = (axis.ravel() for axis in grid)
    answers = Codes(item, rule, YES_NO_KIND.first_code + rule_classes[rule], fired[item, rule])
    joined = zip(codes.where(~own), answers, strict=True)
    return Codes(*(np.append(*columns).astype(np.int32) for columns in joined))
