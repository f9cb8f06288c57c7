"""One row of ``fit.checks``."""

from collections.abc import Sequence
from typing import NamedTuple

from crowdstan._errors import Message

Z_LIMIT = 4.0  # Chance alone passes this many sds about once in 30,000 tries.


class Check(NamedTuple):
    name: str
    value: float
    advice: str = ""  # What is wrong and what to do. A check that passed has none.
    grave: bool = False  # Whether a failure is reason enough to distrust the labels.

    @staticmethod
    def of(name: str, value: float, failed: object, *advice: str, grave: bool = False) -> "Check":
        return Check(name, float(value), Message(*advice) if failed else "", grave)


def failures(checks: Sequence[Check]) -> list[Check]:
    return [check for check in checks if check.advice]
