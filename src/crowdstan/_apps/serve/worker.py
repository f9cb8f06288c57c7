"""A second process for whole fits. In a thread, they would hold the interpreter from labelers."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
_NICENESS = 10


class Worker:
    def __init__(self) -> None:
        self._pool = _new_pool()

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return self._pool.submit(function, *arguments).result()
        except BrokenExecutor:  # The system killed it, as it does when memory runs out.
            self._pool = _new_pool()
            raise

    def stop(self) -> None:
        for process in multiprocessing.active_children():
            process.kill()  # It holds nothing that the store lacks.
        self._pool.shutdown(cancel_futures=True)


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_begin)


def _begin() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    threading.Thread(target=_end_with_the_server, daemon=True).start()


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os.kill(os.getpid(), signal.SIGTERM)
