"""Put a planner's questions to the user's functions, and lose no answer that was paid for."""

import asyncio
import inspect
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from crowdstan._errors import CrowdstanWarning, InputError, counted, listing, warn
from crowdstan._planning.questions import reply_columns
from crowdstan._planning.status import PlannerStatus
from crowdstan._types import Name
from crowdstan._votes.names import id_key

Functions = Mapping[Name, Callable[[pd.DataFrame], Any]]
_MOST_FAILED_CALLS = 3  # In a row, before a function is set aside.
_MOST_TRIES = 2  # Of one question, since a model may never answer it properly.


class Asker(Protocol):
    """What a run needs of its planner."""

    @property
    def pending(self) -> pd.DataFrame: ...

    def status(self, labelers: Iterable[Name] | None = None) -> PlannerStatus: ...

    def record(self, votes: Any) -> None: ...

    def release(self, questions: Any = None) -> None: ...

    def skip(self, questions: Any) -> None: ...


class Reply(NamedTuple):
    questions: pd.DataFrame
    answers: list[Any]  # To the first questions. A generator may fail halfway.
    fault: str = ""


class Run:
    def __init__(
        self,
        planner: Asker,
        functions: Functions,
        ask: Callable[[list[Name]], pd.DataFrame],
        keep: Callable[[], None],
    ) -> None:
        """``ask`` gives the next questions for a roster, and ``keep`` saves the planner."""
        if not isinstance(functions, Mapping) or not functions:
            raise InputError(
                "run needs a mapping from labelers to functions, such as {'a': ask_a}."
            )
        if odd := [name for name, function in functions.items() if not callable(function)]:
            raise InputError(f"The function of {listing(odd)} can't be called.")
        self.planner = planner
        self.ask = ask
        self.keep = keep
        self.names = {id_key(name).strip(): name for name in functions}
        self.functions = {key: functions[name] for key, name in self.names.items()}
        self.failed_calls = Counter[str]()
        self.tries = Counter[tuple[str, str]]()
        self.faults: dict[str, str] = {}

    def to_the_end(self, workers: int | None, bar: Any) -> PlannerStatus:
        self._release_ours()  # An earlier run may have been killed with questions out.
        self.keep()  # A path that can't be written must fail before anything is paid.
        with ThreadPoolExecutor(workers or len(self.functions)) as pool:
            while self.functions:
                roster = [self.names[key] for key in self.functions]
                status = self.planner.status(roster)
                bar.set_postfix_str(f"{status.expected_errors:,.0f} expected wrong", refresh=False)
                bar.update(status.spent - bar.n)
                if status.stop or not len(questions := self.ask(roster)):
                    break
                self._round(questions, pool)
        for key, fault in self.faults.items():
            if key in self.functions:
                warn(f"Some of {key!r}'s questions got no answer, and weren't charged. {fault}")
        status = self.planner.status([self.names[key] for key in self.functions])
        if self.functions:
            return status
        return PlannerStatus(**{**status, "stop": True, "reason": "Every function has failed."})

    def _round(self, questions: pd.DataFrame, pool: ThreadPoolExecutor) -> None:
        waiting: set[Future[Reply]] = set()
        try:
            for key, own in questions.groupby(questions["labeler"].map(id_key), sort=False):
                waiting.add(
                    pool.submit(_call, self.functions[str(key)], own.reset_index(drop=True))
                )
            for future in as_completed(waiting):
                self._take(future.result())
                waiting.remove(future)
        finally:  # After Ctrl-C, the calls that have begun are paid for all the same.
            for future in [future for future in waiting if not future.cancel()]:
                if future.exception() is None:
                    self._take(future.result())
            self._release_ours()
            if waiting:
                self.keep()

    def _take(self, reply: Reply) -> None:
        questions = reply.questions
        key = id_key(questions["labeler"].iloc[0])
        faults = self._record(questions[: len(reply.answers)], reply.answers)
        unanswered = self._ours(self.planner.pending, [key])
        self.planner.release(unanswered)
        if len(unanswered):
            self.faults[key] = reply.fault or next(iter(faults), "It returned an empty answer.")
        if len(unanswered) < len(questions):
            self.failed_calls[key] = 0
        else:
            self.failed_calls[key] += 1
        if len(unanswered) and (len(unanswered) < len(questions) or not reply.fault):
            tried = questions[: len(reply.answers) + 1]["item"].map(id_key)
            self._count_tries(key, unanswered[unanswered["item"].map(id_key).isin(tried)])
        self.keep()
        if self.failed_calls[key] >= _MOST_FAILED_CALLS and key in self.functions:
            del self.functions[key]
            calls = counted(self.failed_calls[key], "call")
            warn(f"Set {key!r} aside after {calls} in a row without an answer. {self.faults[key]}")

    def _count_tries(self, key: str, unanswered: pd.DataFrame) -> None:
        items = unanswered["item"].map(id_key)
        self.tries.update((key, item) for item in set(items))
        hopeless = unanswered[[self.tries[key, item] >= _MOST_TRIES for item in items]]
        if len(hopeless) and not self.failed_calls[key]:  # In an outage, no question is at fault.
            self.planner.skip(hopeless)

    def _record(self, questions: pd.DataFrame, answers: list[Any]) -> list[str]:
        """A batch with an error changes nothing, so halve it until the faults stand alone."""
        if not answers:
            return []
        cells = pd.Series(answers, questions.index, dtype=object)
        replies = {name: cells.where(rows) for name, rows in reply_columns(questions).items()}
        asked = ["item", "labeler", *["question"] * bool(questions["question"].notna().any())]
        try:
            with warnings.catch_warnings(action="ignore", category=CrowdstanWarning):
                self.planner.record(questions[asked].assign(**replies))
        except InputError as error:
            if len(answers) == 1:
                return [f"It returned {answers[0]!r:.80}, which isn't an answer: {error}"]
            half = len(answers) // 2
            first = self._record(questions[:half], answers[:half])
            return first + self._record(questions[half:], answers[half:])
        return []

    def _release_ours(self) -> None:
        self.planner.release(self._ours(self.planner.pending, self.names))

    @staticmethod
    def _ours(questions: pd.DataFrame, keys: Iterable[str]) -> pd.DataFrame:
        return questions[questions["labeler"].map(id_key).isin(list(keys))]


def _call(function: Callable[[pd.DataFrame], Any], questions: pd.DataFrame) -> Reply:
    answers: list[Any] = []
    try:
        result = function(questions.copy())
        if inspect.iscoroutine(result):
            result = asyncio.run(result)
        if isinstance(result, str | Mapping | set | pd.DataFrame) or not np.iterable(result):
            return Reply(questions, [], f"It returned a {type(result).__name__}, and not a list.")
        answers.extend(result)  # This keeps what a generator gave before it raised.
    except Exception as error:
        return Reply(questions, answers[: len(questions)], f"It raised {error!r:.300}.")
    if len(answers) != len(questions):  # Nothing says which question each belongs to.
        given = counted(len(answers), "answer")
        return Reply(questions, [], f"It gave {given} to {counted(len(questions), 'question')}.")
    return Reply(questions, answers)
