"""The record of how a fit was made."""

from dataclasses import dataclass
from typing import Any

from crowdstan._inference.diagnostics import Diagnostics, poor_approximation
from crowdstan._support.errors import ConvergenceWarning, Message, warn
from crowdstan._support.record import Record
from crowdstan._support.types import Array

_EDITED = "The Stan program was edited."


@dataclass(frozen=True, eq=False)
class Timing(Record):
    """Seconds spent compiling (or finding a cached build), inferring and post-processing."""

    compile: float
    inference: float
    postprocess: float


@dataclass(frozen=True)
class Transient:
    """A value that belongs to this process, and that pickling leaves behind."""

    value: Any = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Transient, ()


@dataclass(frozen=True)
class Run:
    """How a fit was made."""

    model: str
    settings: dict[str, Any]
    method: str
    seed: int
    diagnostics: Diagnostics
    timing: Timing
    sample_stats: dict[str, Array]
    notes: tuple[str, ...] = ()
    cmdstan: Transient = Transient()
    edited: bool = False  # The user's own Stan program was run.

    @property
    def caveats(self) -> tuple[str, ...]:
        return (*poor_approximation(self.diagnostics), *self.notes, *[_EDITED] * self.edited)

    def warn_if_unconverged(self) -> None:
        if problems := self.diagnostics.problems:
            spaced = (Message(" ", problem) for problem in problems)
            warn("The fit did not converge.", *spaced, category=ConvergenceWarning)
        for finding in poor_approximation(self.diagnostics):
            warn(finding)
