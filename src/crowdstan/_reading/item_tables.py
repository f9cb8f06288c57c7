"""Tables with a row per item, such as groups, a classifier's probabilities or items' text."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from crowdstan._reading.by_item import HasItems, keyed_by_item
from crowdstan._reading.converting.rows import warn_merged
from crowdstan._reading.files.sources import open_table
from crowdstan._reading.headers import ITEM, RoleFinder, candidates
from crowdstan._reading.names import Coded, encode, locate
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, advice, listing
from crowdstan._support.locations import as_path
from crowdstan._support.types import Array, Index, PathLike, Series

GroupsLike: TypeAlias = Series | Mapping[Any, Any] | pd.DataFrame | PathLike
_HEADERS = {
    "group": ("group population", "system model version"),
    "cluster": ("cluster", "prompt conversation document query"),
}
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")


def open_item_table(source: Any, what: str, votes: HasItems | None = None) -> tuple[Table, Index]:
    """The table without its column of items, and those items, each of which has one row."""
    source = keyed_by_item(source, what, what, votes)
    if isinstance(source, pd.DataFrame) and "item" not in source.columns:
        ids = source.index.to_flat_index()
        table = Table(source.copy().set_axis(ids).assign(item=ids), f"The {what} table")
        header: Hashable = "item"
    else:
        table = open_table(source, what, Reading(verbatim=what == "items"))
        # Beside an id, a column called image or document is content.
        tiers = ITEM if what == "features" else (ITEM[0], ITEM[2], ITEM[1])
        finder = RoleFinder(table.headers, table.origin, {})
        header = finder.find("item", tiers) or table.headers[0]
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
    if not len(item.codes):
        raise InputError(f"{table.origin} is empty. It needs a row per item.")
    others = [position for position, name in enumerate(table.headers) if name != header]
    return replace(table, frame=table.frame.iloc[:, others]), item.names[item.codes].rename("item")


def rows_for(items: Index, listed: Index, what: str) -> Array:
    rows = locate(listed, items)
    if (rows < 0).any():
        raise InputError(
            f"The {what} lack the items {listing(items[rows < 0], 5)}. Index them by item (they "
            f"have {listing(listed, 3)}), with a row for every item."
        )
    return rows


def read_groups(
    source: GroupsLike, votes: HasItems | None, what: str = "group"
) -> tuple[Coded, Index]:
    """Each listed item's group or cluster, and those items."""
    if isinstance(votes, Votes):
        source = _named(votes, source, f"{what}s")
    table, listed = open_item_table(source, f"{what}s", votes)
    named = candidates(table.headers, _HEADERS[what]) or table.headers
    if len(named) != 1:
        raise InputError(
            f"{table.origin} needs one column of {what}s beside the items, but has "
            f"{listing(table.headers) or 'none'}. Name it {what!r}."
        )
    group = table.coded(named[0])
    table.reject(group.codes < 0, f"the {what} is empty", "Fill it in.")
    if what == "group":  # Clusters are ids, and groups are names that people type.
        group = encode(table.column(named[0]), from_text=table.from_text, classes=True)
        warn_merged(table, group)
        table.warn_of_stray_punctuation(named[0], group.names)
    return group, listed


def _named(votes: Votes, source: GroupsLike, what: str) -> GroupsLike:
    """The column of ``votes.about`` that ``source`` names, if it names one."""
    if isinstance(source, str) and votes.about is not None and source in votes.about:
        return votes.about[source].dropna()
    if is_no_path(source):
        role = "prompt" if what == "clusters" else "system"
        column = source if source in votes.other_columns else ...
        raise InputError(
            f"The {what} {source!r} are no file, and a fit knows only columns with a role. ",
            advice("Read the votes with {columns}, and give ", columns={role: column}),
            f"{role!r} here. Or give a table of each item's {what[:-1]}.",
        )
    return source


def is_no_path(source: object) -> TypeGuard[str]:
    """Then it was meant as the name of a column."""
    return isinstance(source, str) and not Path(source).suffix and not as_path(source).exists()


def groups_of(items: Index, source: GroupsLike, votes: HasItems, what: str = "group") -> Coded:
    """For some of the votes' items."""
    group, listed = read_groups(source, votes, what)
    used, codes = np.unique(group.codes[rows_for(items, listed, f"{what}s")], return_inverse=True)
    return Coded(codes, group.names[used])


def is_image(cell: str) -> bool:
    """Whether it is the path of a picture. An address on the web is only text."""
    return cell.lower().endswith(_IMAGES) and "://" not in cell and "\n" not in cell
