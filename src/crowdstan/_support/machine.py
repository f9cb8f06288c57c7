"""The machine's cores, memory and processes."""

import contextlib
import functools
import os
import timeit
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import psutil
from scipy.special import gammaln

from crowdstan._support.errors import InputError
from crowdstan._support.limits import BYTES_PER_DRAWN_VALUE, DRAWS_SHARE_OF_MEMORY

_GROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")
_REFERENCE_SECONDS = 2.5e-4  # For the work that slowness times.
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
    """The machine's, or less where a container or ulimit sets a limit."""
    limits = [psutil.virtual_memory().total]
    if hasattr(psutil, "RLIMIT_AS") and (cap := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(cap)
    with contextlib.suppress(OSError):
        groups = [line.split(":", 2)[2] for line in _OWN_GROUPS.read_text().splitlines()]
        for group in {parent for g in groups for parent in (Path(g), *Path(g).parents)}:
            folder = group.relative_to("/")
            files = folder / "memory.max", "memory" / folder / "memory.limit_in_bytes"
            texts = ((_GROUPS / f).read_text().strip() for f in files if (_GROUPS / f).is_file())
            limits += map(int, filter(str.isdigit, texts))
    return int(min(limits))


@functools.cache
def slowness() -> float:
    """This machine's time over that of the one on which costs were measured, as a power of two."""
    values = np.linspace(1, 2, 20_000)
    seconds = min(timeit.repeat(lambda: gammaln(values).sum(), number=1, repeat=30))
    return float(2 ** int(np.log2(seconds / _REFERENCE_SECONDS)))


def draws_fit(values_per_draw: int, draws: int) -> bool:
    return BYTES_PER_DRAWN_VALUE * values_per_draw * draws <= DRAWS_SHARE_OF_MEMORY * memory_bytes()


def check_draws_fit(values_per_draw: int, draws: int, advice: str) -> None:
    needed = BYTES_PER_DRAWN_VALUE * values_per_draw * draws
    if not draws_fit(values_per_draw, draws):
        raise InputError(
            f"{draws:,} draws of {values_per_draw:,} values need about {needed / 1e9:,.0f} GB, "
            "over half of this machine's memory. ",
            advice,
        )


# Slow imports that will be needed later. Whoever only waits for another process runs them.
while_waiting: list[Callable[[], object]] = []
