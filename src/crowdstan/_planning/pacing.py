"""How a run treats one function, given how its calls have gone."""

import time
from collections import Counter

import numpy as np

from crowdstan._planning.journal import Call
from crowdstan._support.types import Array

_MOST_FAILED_CALLS = 3  # In a row, before a function is set aside.
_MOST_TRIES = 2  # Of one question, since a model may never answer it properly.
# After NotSent, the pause doubles from the first to the longest, in seconds. So many calls in a row
# wait three minutes in all, which outlasts a limit per minute.
FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 60.0
_MOST_UNSENT_CALLS = 11
_MOST_UNSENT_TRIES = 4  # Of one question. They cost nothing, and a rate limit may hit it twice.


class Pace:
    def __init__(self) -> None:
        self.fault = ""  # The last one that was charged.
        self.refusal = ""  # The last NotSent.
        self.given_up = 0  # Questions that were never sent.
        self.ready_at = 0.0
        self._failed_calls = 0
        self._unsent_calls = 0
        self._pause = 0.0
        self._most: int | None = None  # Questions in its next call.
        self._tries = Counter[int]()
        self._unsent_tries = Counter[int]()

    @property
    def reason_to_stop(self) -> str:
        if self._failed_calls >= _MOST_FAILED_CALLS:
            return f"{self._failed_calls} calls in a row without an answer. {self.fault}"
        if self._unsent_calls >= _MOST_UNSENT_CALLS:
            return f"{self._unsent_calls} calls in a row that sent nothing. {self.refusal}"
        return ""

    def chosen(self, codes: Array) -> Array:
        """The positions of the questions for its next call, in order.

        One that wasn't sent goes first, and next time last. So a question that is always refused
        shows as such, and an outage is never blamed on one.
        """
        tries = np.array([self._unsent_tries[code] for code in codes.tolist()])
        return np.argsort(np.where(tries % 2, -1, tries), kind="stable")[: self._most]

    def hopeless_after(self, call: Call, got: Array, faults: list[str]) -> Array:
        """Take note of a call. The result is its questions that have now failed too often."""
        failed = call.sent & ~got
        if failed.any():
            self.fault = next(iter(faults), "It returned an empty answer.")
            self.fault = self.fault if call.not_sent else call.fault or self.fault
        if call.sent.any():
            self._failed_calls = 0 if got.any() else self._failed_calls + 1
        self._resize(call, got)
        self._slow_down(call)
        # A generator that raised got as far as one more question.
        reached = np.isin(np.arange(len(got)), [*call.answers, len(call.answers)]) | (
            not call.fault
        )
        tried = _too_often(self._tries, call.codes[reached & failed], _MOST_TRIES)
        at_fault = reached & ~call.sent & (call.one_by_one or len(got) == 1)
        refused = _too_often(self._unsent_tries, call.codes[at_fault], _MOST_UNSENT_TRIES)
        self.given_up += len(refused)
        return np.append(tried, refused)

    def _resize(self, call: Call, got: Array) -> None:
        """A failing function wastes what it is given, so its batches shrink until it recovers."""
        if call.not_sent and not call.one_by_one:  # Halving finds a question that it refuses.
            self._most = max(len(got) // 2, 1)
        elif self._failed_calls or (call.fault and not call.not_sent):
            self._most = max(int(got.sum()), 1)
        elif self._most:
            self._most *= 2

    def _slow_down(self, call: Call) -> None:
        self._unsent_calls = 0 if call.sent.any() else self._unsent_calls + 1
        self._pause = self._pause / 2 if call.sent.any() else self._pause * 2
        self._pause = min(max(self._pause, FIRST_PAUSE), _LONGEST_PAUSE) * call.not_sent
        self.ready_at = time.monotonic() + self._pause
        self.refusal = call.fault if call.not_sent else self.refusal


def _too_often(tries: Counter[int], codes: Array, most: int) -> Array:
    tries.update(codes.tolist())
    return np.array([code for code in codes.tolist() if tries[code] >= most], dtype=codes.dtype)
