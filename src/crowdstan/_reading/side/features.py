"""Read a table of item features."""

import contextlib
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._reading.by_item import HasItems
from crowdstan._reading.headers import normal
from crowdstan._reading.item_tables import open_item_table
from crowdstan._reading.names import index_of
from crowdstan._reading.numbers import read_numbers
from crowdstan._reading.side.coding import check_feature_count
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, listing, warn
from crowdstan._support.limits import MAX_DENSE_FEATURES
from crowdstan._support.types import Index, PathLike, Series

FeaturesLike: TypeAlias = pd.DataFrame | PathLike
_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average", "all")
_ROUNDING = 0.02


def read_features(
    source: FeaturesLike, what: str = "features", votes: HasItems | None = None
) -> pd.DataFrame:
    """A row per item, with columns that are finite numbers or categoricals."""
    table, items = open_item_table(source, what, votes)
    check_feature_count(len(table.headers), MAX_DENSE_FEATURES)
    features = pd.DataFrame({str(h): _feature(table, h).array for h in table.headers}, index=items)
    return _without_total(features, table.origin)


def features_as_given(source: Any) -> pd.DataFrame | Series:
    """For the user's classifier, which may take text, gaps or categories."""
    table, items = open_item_table(source, "features")
    frame = table.frame.set_axis(items)
    for header in table.headers if table.from_text else ():
        with contextlib.suppress(InputError):
            filled = replace(table, frame=frame[frame[header] != ""])
            frame[header] = _numbers_from_text(filled, header)
    frame = _without_total(frame, table.origin)
    return frame.iloc[:, 0] if isinstance(source, pd.Series) else frame


def _without_total(features: pd.DataFrame, origin: str) -> pd.DataFrame:
    """A spreadsheet's last row may sum up the others. An item may also have such a name."""
    name = features.index[-1]
    if normal(name) not in _TOTALS or len(features) < 3:
        return features
    numbers = features.select_dtypes("number").to_numpy(dtype=float)
    above = numbers[:-1]
    slack = _ROUNDING * above.std(axis=0)
    sums = (above.sum(axis=0), above.mean(axis=0))
    if any(np.isclose(numbers[-1], own, _ROUNDING, slack).sum() * 2 > len(own) for own in sums):
        warn(f"{origin}: its last row, {name!r}, sums up the others, and was left out.")
        return features.iloc[:-1]
    warn(f"{origin}: its last row, {name!r}, was read as an item. Remove it if it is none.")
    return features


def read_sparse_features(source: Any) -> tuple[Any, Index] | None:
    """A sparse matrix with its items, or None for other features.

    The source is a sparse DataFrame, a pair (matrix, items), or a matrix for items 0, 1, 2, ...
    """
    if isinstance(source, pd.DataFrame):
        if not len(source.columns) or not all(isinstance(t, pd.SparseDtype) for t in source.dtypes):
            return None
        source = cast(Any, source).sparse.to_coo(), source.index
    matrix, names = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
    if not sparse.issparse(matrix):
        return None
    matrix = sparse.csr_array(matrix, dtype=float)
    items = index_of(range(matrix.shape[0]) if names is None else names)
    if len(items) != matrix.shape[0] or (names is not None and len(names) != len(items)):
        raise InputError(
            f"The features have {matrix.shape[0]:,} rows. Name one distinct item for each."
        )
    if not np.isfinite(matrix.data).all():
        raise InputError("The sparse features hold a missing or infinite value. Fill it in.")
    return matrix, items


def _feature(table: Table, header: Hashable) -> Series:
    column = table.column(header)
    advice = "Fill it in, or leave out the item or the feature."
    missing = column.isna() | column.isin([""])
    table.reject(missing.to_numpy(), f"feature {header!r} is missing", advice)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if not pd.api.types.is_numeric_dtype(column):
        column = _numbers_from_text(table, header)
    numbers = column.astype(float)
    table.reject(~np.isfinite(numbers.to_numpy()), f"feature {header!r} isn't finite", advice)
    return numbers


def _numbers_from_text(table: Table, header: Hashable) -> Series:
    text = table.column(header).map(str).str.strip()
    words = text.str.lower().replace({"true": "1", "false": "0"})
    numbers = pd.Series(read_numbers(words, f"{table.origin}, feature {header!r}"), text.index)
    table.reject(
        numbers.isna().to_numpy(),
        f"feature {header!r} isn't a number: {listing(text[numbers.isna()], 1)}",
        "Drop the column, or for categories pass a DataFrame with it as .astype('category').",
    )
    return numbers
