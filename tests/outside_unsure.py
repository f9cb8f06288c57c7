"""A kind of vote written outside the package: "is it this class?", where one may be unsure."""

import numpy as np

from crowdstan._reading.kinds.codes import CODES_PER_KIND
from crowdstan._reading.kinds.kind import VoteKind


class Hedged(VoteKind):
    key = "hedged"
    wording = "yes/no/unsure"
    variable = "hedging"
    first_code = CODES_PER_KIND

    def question_names(self, classes):
        return [f"Could it be {name}?" for name in classes]

    def answer_names(self, classes):
        return ["no", "unsure", "yes"]

    def right(self, classes):
        own = np.eye(classes)
        return np.stack([1 - own, 0 * own, own])[:, None]

    def says(self, classes):
        return np.where(np.eye(classes), np.array([0, np.nan, 1])[:, None, None], np.nan)
