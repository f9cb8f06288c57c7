"""Numba's compiler. Importing this module imports Numba, which takes half a second."""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

from crowdstan._support.locations import cache_dir

Function = TypeVar("Function", bound=Callable[..., object])


def inlined(function: Function) -> Function:
    """For a helper of compiled code. It is compiled and cached as part of each caller."""
    return cast(Function, numba.njit(inline="always")(function))


def compiled(function: Function) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    vars(dispatcher)["_cache"] = _Cache(function)  # Numba has no option for a function's own cache.
    return cast(Function, dispatcher)


class _Locator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Beside the Stan programs, and never in the installed package as Numba's own would be."""

    folder: str

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator":
        locator = cls(function, file)
        locator.folder = str(cache_dir() / "kernels" / _digest(function.__module__))
        return locator

    def get_cache_path(self) -> str:
        return self.folder


class _Store(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so one that is damaged, full or read-only is passed over."""

    _impl_class = _Store

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # A damaged pickle can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(*arguments)


@functools.cache
def _digest(name: str) -> str:
    """Of a module and those that it calls. Numba would run a stale copy of another's function."""
    module = sys.modules[name]
    homes = {str(getattr(value, "__module__", None)) for value in vars(module).values()}
    called = sorted(home for home in homes - {name} if home.startswith("crowdstan."))
    source = inspect.getsource(module) + "".join(map(_digest, called))
    return hashlib.sha256(source.encode()).hexdigest()[:16]
