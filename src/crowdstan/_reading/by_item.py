"""The one way in for whatever is matched to items: gold, truth, groups, clusters and features."""

import os
from collections.abc import Collection, Hashable, Mapping
from typing import Any, Protocol

import pandas as pd

from crowdstan._reading.headers import ITEM, candidates
from crowdstan._support.errors import InputError
from crowdstan._support.types import Index, PathLike


class HasItems(Protocol):
    """Votes or pairs."""

    @property
    def items(self) -> Index: ...
    @property
    def codes(self) -> Any: ...
    @property
    def other_columns(self) -> Collection[Hashable]: ...


def keyed_by_item(
    source: Any, what: str, column: str, votes: HasItems | None
) -> pd.DataFrame | PathLike:
    """A table or a path. A Series or a mapping becomes the columns ``item`` and ``column``."""
    if votes is not None:
        _refuse_rows(source, what, votes)
    if isinstance(source, Mapping):
        return pd.DataFrame({"item": list(source), column: list(source.values())}, dtype=object)
    if isinstance(source, pd.Series):
        ids = source.index.to_flat_index()
        return pd.DataFrame({"item": ids, column: source.array}).set_axis(ids.rename(None))
    if not isinstance(source, pd.DataFrame | str | os.PathLike):
        raise InputError(
            f"The {what} must be a Series indexed by item, a mapping, a DataFrame or a path, "
            f"not {type(source).__name__}."
        )
    return source


def _refuse_rows(source: object, what: str, votes: HasItems) -> None:
    """A column of the votes' own table is indexed by row, which numbered items would hide."""
    if not isinstance(source, pd.Series | pd.DataFrame) or source.index.name is not None:
        return
    if isinstance(source, pd.DataFrame) and candidates(source.columns, ITEM):
        return
    names = [source.name] if isinstance(source, pd.Series) else list(source.columns)
    from_there = len(source) >= len(votes.codes.item) and any(
        name in votes.other_columns for name in names
    )
    if not from_there and not len(source) == len(votes.codes.item) > len(votes.items):
        return
    ids = votes.items[votes.codes.item]
    in_order = (
        ids.is_unique and ids.is_monotonic_increasing and source.index.is_monotonic_increasing
    )
    if source.index.dtype.kind in "iu" and not in_order and not source.index.equals(ids):
        raise InputError(
            f"For the {what}, there is a row for each vote, as in a column of the votes' own "
            "table, and not one for each item. Give table.groupby('item')[column].first(). "
            "If the index does hold the items, name it with rename_axis('item')."
        )
