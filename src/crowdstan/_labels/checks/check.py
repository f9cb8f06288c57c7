"""One row of ``fit.checks``."""

from collections.abc import Sequence
from typing import NamedTuple

from crowdstan._support.errors import Message

Z_LIMIT = 4.0  # Chance alone passes this many sds about once in 30,000 tries.


class Criterion(NamedTuple):
    """What a check measures, and where it fails."""

    name: str
    measures: str
    fails_when: str

    def result(self, value: float, failed: object, *advice: str, grave: bool = False) -> "Check":
        return Check(self, float(value), Message(*advice) if failed else "", grave)


class Check(NamedTuple):
    criterion: Criterion
    value: float
    advice: str = ""  # What is wrong and what to do. A check that passed has none.
    grave: bool = False  # Whether a failure is reason enough to distrust the labels.
    note: str = ""  # What it saw, where that leaves the user nothing to do.

    def excused(self, excuse: object) -> "Check":
        return self._replace(advice="") if excuse else self

    def settled(self, allowed_for: object) -> "Check":
        """A failure that the fit has allowed for is only a note."""
        return self._replace(advice="", note=self.advice) if allowed_for else self


def failures(checks: Sequence[Check]) -> list[Check]:
    return [check for check in checks if check.advice]


def notes(checks: Sequence[Check]) -> list[str]:
    return [str(check.note) for check in checks if check.note]
