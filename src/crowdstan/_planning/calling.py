"""Call one of the user's functions, whatever its kind, and hand over each answer as it comes."""

import inspect
import threading
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from concurrent.futures import CancelledError, Future
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._planning.journal import Call, Journal, JournalError
from crowdstan._planning.loops import OwnLoop
from crowdstan._reading.names import locate
from crowdstan._support.errors import NotSent, counted
from crowdstan._support.types import Series, as_index

Function = Callable[[pd.DataFrame], Any]
ROW = "row"  # The name of the questions' index, by which a Series that keeps it is known.


class _Unusable(Exception):
    """Nothing says which question each answer belongs to."""


class Caller(threading.Thread):
    """Python can't stop a thread, so one that hangs is left behind and doesn't hold up the exit."""

    def __init__(
        self,
        function: Function,
        questions: pd.DataFrame,
        call: Call,
        journal: Journal,
        loop: OwnLoop,
        done: Callable[["Caller"], None],
    ) -> None:
        super().__init__(daemon=True)
        self.function = function
        self.questions = questions.rename_axis(ROW)
        self.call = call
        self.journal = journal
        self.loop = loop
        self.done = done
        self.fatal: BaseException | None = None
        self._given = 0
        self._waiting: Future[Any] | None = None

    def run(self) -> None:
        try:
            try:
                self._take(self.function(self.questions.copy()))
            except _Unusable as error:
                self.call.fault = str(error)
                self.journal.answer(self.call, None)
            except NotSent as error:
                self.call.fault = f"It raised {error!r:.300}."
                self.journal.refund(self.call)
        except (JournalError, KeyboardInterrupt, SystemExit) as error:
            self.fatal = error
        except (Exception, CancelledError) as error:
            self.call.fault = self.call.fault or f"It raised {error!r:.300}."
        finally:
            self.done(self)

    def abandon(self) -> None:
        self.journal.close(self.call)
        if self._waiting:
            self._waiting.cancel()

    def _take(self, result: Any) -> None:
        if inspect.isawaitable(result) or isinstance(result, AsyncIterable):
            self._waiting = self.loop.submit(self._awaited(result))
            result = self._waiting.result()
        if isinstance(result, pd.Series | Mapping):
            self.journal.answer(
                self.call, _by_index(pd.Series(result, dtype=object), self.questions)
            )
            return
        if isinstance(result, str | set | pd.DataFrame) or not np.iterable(result):
            raise _Unusable(f"It returned a {type(result).__name__}, and not a list.")
        if hasattr(result, "__len__"):
            self._keep(list(result))
        else:
            self.call.one_by_one = True
            for answer in result:
                self._keep([answer])
                if not self.call.is_open:
                    return
        if self._given != len(self.questions):
            raise self._miscount()

    async def _awaited(self, result: Awaitable[Any] | AsyncIterable[Any]) -> Any:
        if inspect.isawaitable(result):
            return await result
        assert isinstance(result, AsyncIterable)
        self.call.one_by_one = True
        async for answer in result:
            self._keep([answer])
        return []

    def _keep(self, answers: list[Any]) -> None:
        first = self._given
        self._given += len(answers)
        if self._given > len(self.questions):
            raise self._miscount()
        self.journal.answer(self.call, dict(enumerate(answers, first)))

    def _miscount(self) -> _Unusable:
        given = counted(self._given, "answer")
        return _Unusable(f"It gave {given} to {counted(len(self.questions), 'question')}.")


def _by_index(answers: Series, questions: pd.DataFrame) -> dict[int, Any]:
    """The index must name the questions' items, or their rows."""
    items = as_index(questions["item"])
    index = as_index(answers.index.to_flat_index())
    if index.equals(items) and answers.index.name != ROW:
        return dict(enumerate(answers))
    if index.is_unique:
        by_row = locate(index, questions.index)
        by_item = locate(index, items)
        are_rows = (by_row >= 0).sum() == len(index)
        are_items = items.is_unique and (by_item >= 0).sum() == min(len(index), len(items))
        if are_rows and (answers.index.name == ROW or len(index) == len(items) or not are_items):
            return {row: answers.iloc[place] for row, place in enumerate(by_row) if place >= 0}
        if are_items and (not are_rows or np.array_equal(by_row, by_item)):
            return {row: answers.iloc[place] for row, place in enumerate(by_item) if place >= 0}
    raise _Unusable(
        "The index of its answers doesn't say which question each belongs to. Index them by item, "
        "or return a list in the order of the questions."
    )
