"""Types shared by every layer."""

import os
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Draws: TypeAlias = dict[str, Array]  # Variables by name, on the axes (chain, draw, ...).
PathLike: TypeAlias = str | os.PathLike[str]
Name: TypeAlias = Hashable
Seed: TypeAlias = int | np.integer[Any] | None

if TYPE_CHECKING:
    Index: TypeAlias = pd.Index[Any]
    Series: TypeAlias = pd.Series[Any]
else:
    Index = pd.Index
    Series = pd.Series


def as_index(names: Iterable[Any]) -> Index:
    """An index that keeps each name's type, where pandas would cast 1 and 2.5 to floats."""
    values = list(names)
    types = set(map(type, values))
    plain = len(types) == 1 and types <= {int, str, bool, float}
    index: Index = pd.Index(values, dtype=None if plain else object, tupleize_cols=False)
    return index
