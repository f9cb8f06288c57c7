"""Read a table of item features."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdstan._errors import InputError, listing
from crowdstan._types import PathLike, Series
from crowdstan._votes.headers import ITEM, RoleFinder
from crowdstan._votes.sources import open_table
from crowdstan._votes.table import Table

FeaturesLike: TypeAlias = pd.DataFrame | PathLike
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def read_features(source: FeaturesLike) -> pd.DataFrame:
    """A row per item, with columns that are finite numbers or categoricals."""
    if isinstance(source, pd.DataFrame) and "item" not in source.columns:
        ids = source.index.to_flat_index()
        table = Table(source.set_axis(ids).assign(item=ids), "The features table")
        header: Hashable = "item"
    else:
        table = open_table(source, "features")
        finder = RoleFinder(table.headers, table.origin, {})
        header = finder.find("item", ITEM) or table.headers[0]
        if header != "" and finder.chosen.get("item") is None:
            raise InputError(f"{table.origin} needs a column of ids. Name it 'item'.")
    if table.from_text:
        filled = table.frame != ""
        named = np.array([name != "" or name == header for name in table.headers])
        used = filled.any(axis=0).to_numpy() | named
        table = replace(table, frame=table.frame[filled.any(axis=1)].iloc[:, np.flatnonzero(used)])

    item = table.coded(header)
    table.reject(item.codes < 0, "the item is empty", "Fill it in or remove the row.")
    table.reject(pd.Index(item.codes).duplicated(), "this item has a row already", "Keep one.")
    columns = {str(h): _feature(table, h).array for h in table.headers if h != header}
    if not len(item.codes):
        raise InputError(f"{table.origin} is empty. It needs a row per item.")
    return pd.DataFrame(columns, index=item.names[item.codes].rename("item"))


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
    commas = text[text.str.contains(",", regex=False)]
    if len(commas) and not text.str.contains(".", regex=False).any():
        if all(map(_THOUSANDS.fullmatch, commas)):
            raise InputError(
                f"{table.origin}: in feature {header!r}, the comma of {listing(commas, 1)} could "
                "mark decimals or thousands. Write a decimal point, and no thousands mark."
            )
        text = text.str.replace(",", ".", regex=False)
    numbers = pd.to_numeric(text.str.lower().replace({"true": "1", "false": "0"}), errors="coerce")
    table.reject(
        numbers.isna().to_numpy(),
        f"feature {header!r} isn't a number: {listing(text[numbers.isna()], 1)}",
        "Drop the column, or for categories pass a DataFrame with it as .astype('category').",
    )
    return numbers
