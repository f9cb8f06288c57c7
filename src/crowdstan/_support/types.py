"""Type aliases shared by every layer."""

import os
from collections.abc import Hashable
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
