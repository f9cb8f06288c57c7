"""Numba's compiler. Importing this module imports Numba, which takes half a second."""

import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from typing import TypeVar, cast

import numba

from crowdstan._locations import cache_dir

Function = TypeVar("Function", bound=Callable[..., object])


def inlined(function: Function) -> Function:
    """For a helper of compiled code. It is compiled and cached as part of each caller."""
    return cast(Function, numba.njit(inline="always")(function))


def compiled(function: Function) -> Function:
    """Cached beside the Stan programs, and not in the installed package as Numba would."""
    # Numba reads this setting when it wraps a function, so others' code keeps its own folder.
    setting = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_dir() / "kernels" / _digest(function.__module__))
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # No folder that Numba may cache in.
        return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = setting


@functools.cache
def _digest(name: str) -> str:
    """Of a module and those that it calls. Numba would run a stale copy of another's function."""
    module = sys.modules[name]
    homes = {str(getattr(value, "__module__", None)) for value in vars(module).values()}
    called = sorted(home for home in homes - {name} if home.startswith("crowdstan."))
    source = inspect.getsource(module) + "".join(map(_digest, called))
    return hashlib.sha256(source.encode()).hexdigest()[:16]
