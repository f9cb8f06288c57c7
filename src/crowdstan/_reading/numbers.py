"""Numbers in cells: one rule for scores, weights, features and controls."""

import numpy as np
import pandas as pd

from crowdstan._reading.names import as_numbers
from crowdstan._support.errors import InputError, listing
from crowdstan._support.types import Array, Series

NEARLY_ALL = 0.9  # Of a column's filled cells.
_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"


def read_numbers(cells: Series, place: str) -> Array:
    """NaN for a cell that holds none. A comma marks decimals, unless each could mark thousands."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(dtype=float, na_value=np.nan)
    codes, distinct = pd.factorize(cells.astype(str).where(cells.notna()))
    text = pd.Series(distinct, dtype=object).str.strip()
    numbers = as_numbers(text.str.replace(",", "."))
    commas = text[text.str.contains(",").to_numpy(bool) & np.isfinite(numbers)]
    if len(commas) and commas.str.fullmatch(_THOUSANDS).all():
        raise InputError(
            f"{place}: the comma of {listing(commas, 1)} could mark decimals or thousands. Write a "
            "decimal point, and no thousands mark."
        )
    return np.asarray(np.append(numbers, np.nan)[codes])


def are_measured(numbers: Array) -> Array:
    """Those with more decimals than a grade or an id has."""
    return np.asarray(np.abs(100 * numbers - np.round(100 * numbers)) > 1e-3)
