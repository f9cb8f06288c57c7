"""Numba's compiler. Importing this module imports Numba, which takes half a second."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def inlined(function: Function) -> Function:
    """For a helper of compiled code. It is compiled and cached as part of each caller."""
    return cast(Function, numba.njit(inline="always")(function))


def compiled(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # No folder that Numba may cache in.
        return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))
