"""Votes as integers."""

from typing import NamedTuple

import numpy as np

from crowdstan._support.types import Array

NO_QUESTION = -1  # The code of a vote whose row names no question, which asks "which class?".
CODES_PER_KIND = 1024  # Of questions: more than there can be classes.
MOST_KINDS = 7  # So a question's code fits in 13 bits.


class Codes(NamedTuple):
    """An entry per vote. The question's code says which kind of vote it is."""

    item: Array
    labeler: Array
    question: Array
    answer: Array

    def where(self, keep: Array) -> "Codes":
        return Codes(*(column[keep] for column in self))

    @staticmethod
    def empty() -> "Codes":
        return Codes(*np.empty((4, 0), dtype=np.int32))


def question_keys(owner: Array, question: Array) -> Array:
    """A number for each pair of a question and its item or labeler, in the pairs' own order."""
    width = np.int64(question.max(initial=0)) + 2
    return np.asarray(owner * width + question + 1)
