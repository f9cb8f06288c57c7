"""A run's calls and answers, appended to its file as they happen.

HDF5 ignores whatever follows its own end, so the file stays one that every reader opens. Each round
writes the file anew, with the last round's answers inside it.
"""

import json
import os
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crowdstan._support.errors import CrowdstanError
from crowdstan._support.locations import as_path
from crowdstan._support.types import Array, PathLike

_MARK = b"\ncrowdstan journal\n"


@dataclass(eq=False)
class Call:
    """Questions that were put to one function, and what has come back."""

    codes: Array
    answers: dict[int, Any] = field(default_factory=dict)  # By position among the codes.
    fault: str = ""
    is_open: bool = True
    not_sent: bool = False  # Then the questions without an entry in ``answers`` cost nothing.
    one_by_one: bool = False  # The function yields, so a failure shows at which question it came.

    @property
    def sent(self) -> Array:
        return np.isin(np.arange(len(self.codes)), list(self.answers)) | (not self.not_sent)


class Journal:
    """Without a path, it only fills in the calls."""

    def __init__(self, path: PathLike | None) -> None:
        self._path = None if path is None else as_path(path)
        self._lock = threading.Lock()
        self._calls: dict[Call, int] = {}

    def begin_round(self) -> None:
        """After the file has been written whole."""
        self._calls = {}
        self._append(_MARK)

    def begin(self, call: Call) -> None:
        """Before the function hears of it, so that a crash can't hide what was bought."""
        with self._lock:
            self._calls[call] = len(self._calls)
            self._note(call, codes=call.codes.tolist())

    def answer(self, call: Call, answers: dict[int, Any] | None) -> None:
        """None takes back all that the call has given. A call that was closed is ignored."""
        rows = None if answers is None else [[row, _plain(x)] for row, x in answers.items()]
        with self._lock:
            if call.is_open:
                _update(call, rows)
                self._note(call, answers=rows)

    def refund(self, call: Call) -> None:
        with self._lock:
            if call.is_open:
                call.not_sent = True
                self._note(call, not_sent=True)

    def close(self, call: Call) -> None:
        with self._lock:
            call.is_open = False

    def _note(self, call: Call, **entry: Any) -> None:
        self._append(json.dumps({"call": self._calls[call], **entry}).encode() + b"\n")

    def _append(self, line: bytes) -> None:
        if self._path is None:
            return
        try:
            with self._path.open("ab") as file:
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise JournalError(
                f"Couldn't write {self._path}: {error.strerror or error}. The run has stopped, and "
                "the planner holds its answers. Save it elsewhere."
            ) from error


class JournalError(CrowdstanError):
    """It is no fault of the function whose answer was being written."""


def calls_in(path: PathLike) -> list[Call]:
    _, mark, lines = as_path(path).read_bytes().rpartition(_MARK)
    calls: dict[int, Call] = {}
    # A kill may have torn the last line, which then lacks its end.
    for entry in map(json.loads, lines.split(b"\n")[:-1] if mark else []):
        if "codes" in entry:
            calls[entry["call"]] = Call(np.array(entry["codes"], dtype=np.int64))
        elif "not_sent" in entry:
            calls[entry["call"]].not_sent = True
        else:
            _update(calls[entry["call"]], entry["answers"])
    return list(calls.values())


def _update(call: Call, rows: list[list[Any]] | None) -> None:
    if rows is None:
        call.answers.clear()
    else:
        call.answers.update((row, answer) for row, answer in rows)


def _plain(answer: Any) -> Any:
    """As JSON holds it, so that a run and a resumed one read the same."""
    if isinstance(answer, np.generic):
        answer = answer.item()
    if answer is None or isinstance(answer, str | int | float):
        return json.loads(json.dumps(answer))
    return str(answer)
