"""The event loop on which the user's async functions run.

A client or a semaphore belongs to the loop that first used it. So a run that is called from a
running loop, as in a notebook, uses that one. All other runs share one of our own.
"""

import asyncio
import contextlib
import os
import queue
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar, cast

T = TypeVar("T")
_POLL = 0.002  # Seconds, between looks at the threads while a borrowed loop is run.


class OwnLoop:
    def __init__(self) -> None:
        self.loop = _shared_loop(os.getpid())

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        """From any thread."""
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop)

    def wait(self, done: queue.SimpleQueue[T], seconds: float) -> T | None:
        try:
            return done.get(timeout=seconds)
        except queue.Empty:
            return None


class BorrowedLoop(OwnLoop):
    """The caller's loop stands still during a run, so the run takes its turns for it."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._is_used = False

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        self._is_used = True
        return super().submit(coroutine)

    def wait(self, done: queue.SimpleQueue[T], seconds: float) -> T | None:
        if not self._is_used:  # Then the caller's other tasks stay as still as in any call.
            return super().wait(done, min(seconds, _POLL))
        alarm = self.loop.call_later(min(seconds, _POLL), lambda: None)
        task = asyncio.current_task(self.loop)
        if task:
            asyncio._leave_task(self.loop, task)
        try:
            with contextlib.suppress(SystemExit):  # The task that raised it hands it on too.
                cast(Any, self.loop)._run_once()
        finally:
            alarm.cancel()
            if task:
                asyncio._enter_task(self.loop, task)
        return super().wait(done, 0)


@contextlib.contextmanager
def loop_for_a_run() -> Iterator[OwnLoop]:
    try:
        loop: Any = asyncio.get_running_loop()
    except RuntimeError:
        loop = None
    if not isinstance(loop, asyncio.BaseEventLoop):  # uvloop can't be run from within.
        yield OwnLoop()
        return
    # The turn that called us still counts on finding its own callbacks.
    ready = cast(Any, loop)._ready
    interrupted = list(ready)
    ready.clear()
    try:
        yield BorrowedLoop(loop)
    finally:
        ready.extendleft(reversed(interrupted))


@cache
def _shared_loop(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()

    def keep_running() -> None:
        while True:  # A task that exits stops its loop, which later runs still need.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=keep_running, daemon=True).start()
    return loop
