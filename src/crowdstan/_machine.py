"""The machine's cores, memory and processes."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import psutil

from crowdstan._errors import InputError
from crowdstan._limits import BYTES_PER_DRAWN_VALUE, DRAWS_SHARE_OF_MEMORY

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], most: int = 8
) -> Iterator[Result]:
    """``map`` on a few threads, in order. NumPy and SciPy release the interpreter's lock."""
    todo = list(tasks)
    if len(todo) < 2:
        yield from map(work, todo)
        return
    pool = ThreadPoolExecutor(min(usable_cores(), most))
    try:
        yield from pool.map(work, todo)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C mustn't wait for the rest.


def end_descendants(parent: int, *, mentioning: str = "") -> None:
    """Kill the processes below ``parent`` whose command line holds the given text."""
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(parent).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if mentioning in " ".join(child.cmdline()):
                    child.kill()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def rounds_of(chains: int) -> int:
    """How many chains each core runs in turn."""
    return -(-chains // usable_cores())


def memory_bytes() -> int:
    return int(psutil.virtual_memory().total)


def check_draws_fit(values_per_draw: int, draws: int, advice: str) -> None:
    needed = BYTES_PER_DRAWN_VALUE * values_per_draw * draws
    if needed > DRAWS_SHARE_OF_MEMORY * memory_bytes():
        raise InputError(
            f"{draws:,} draws of {values_per_draw:,} values need about {needed / 1e9:,.0f} GB, "
            "over half of this machine's memory. ",
            advice,
        )
