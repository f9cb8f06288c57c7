"""A graded answer to "is it this class?", such as a probability.

Models see a score as one of seven bins: three on each side of the scale's midpoint, and the
midpoint itself. ``_reading/scores.py`` puts each labeler's scores into them.
"""

import numpy as np

from crowdstan._reading.kinds.codes import CODES_PER_KIND, MOST_KINDS, Codes
from crowdstan._reading.kinds.kind import Names, VoteKind
from crowdstan._support.types import Array

PER_SIDE = 3
_BINS = ("strong no", "no", "weak no", "even", "weak yes", "yes", "strong yes")
_POSITION = np.linspace(0, 1, len(_BINS))
_SIDE = (np.sign(_POSITION - 0.5) + 1) / 2
# With two classes there is one question, and a higher score favours the second class. Any other
# question's code is this, plus 1, plus its class.
SECOND_CLASS = (MOST_KINDS - 1) * CODES_PER_KIND


class Score(VoteKind):
    key = "score"
    wording = "score"
    variable = "scoring"
    first_code = SECOND_CLASS
    columns = "score"
    title = "Chance of a score above the midpoint"
    graded = True
    yes_no_equivalent = 2
    departure_slack = 1

    def question_names(self, classes: Names) -> Names:
        return classes[1:] if len(classes) == 2 else classes

    def answer_names(self, classes: Names) -> Names:
        return _BINS

    def questions(self, classes: int) -> Array:
        return SECOND_CLASS + (np.zeros(1, dtype=int) if classes == 2 else np.arange(classes) + 1)

    def right(self, classes: int) -> Array:
        return np.asarray(self.support(classes)[:, None] == 1, dtype=float)

    def hits(self, classes: int) -> Array:
        return self._for_each_class(_SIDE, classes)

    def support(self, classes: int) -> Array:
        return self._for_each_class(_POSITION, classes)

    def says(self, classes: int) -> Array:
        hits = self.hits(classes)
        return hits if classes == 2 else np.where(np.eye(classes), hits, np.nan)

    def recoded(self, codes: Codes, positions: Array, classes: int) -> Codes:
        moved = np.append(SECOND_CLASS, SECOND_CLASS + 1 + positions).astype(np.int32)
        return codes._replace(question=moved[codes.question - SECOND_CLASS])

    def bears_on(self, question: Array, label: Array) -> Array:
        return np.asarray((question == SECOND_CLASS) | (question == SECOND_CLASS + 1 + label))

    def _for_each_class(self, by_bin: Array, classes: int) -> Array:
        """On (answer, question, class): ``by_bin`` for the class asked about, else its reverse."""
        asked = np.eye(classes)[np.asarray(self.question_names(range(classes)))]
        return np.where(asked, by_bin[:, None, None], 1 - by_bin[:, None, None])


SCORE_KIND = Score()
