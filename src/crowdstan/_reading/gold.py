"""Read known labels."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from crowdstan._reading.by_item import HasItems, keyed_by_item
from crowdstan._reading.converting.rows import header_rows, warn_merged
from crowdstan._reading.files.sources import open_table
from crowdstan._reading.headers import ITEM, RESPONSE, RoleFinder, candidates
from crowdstan._reading.names import kept_apart, locate, recode
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, counted, listing, warn
from crowdstan._support.types import PathLike, Series

GoldLike: TypeAlias = Series | Mapping[Any, Any] | pd.DataFrame | PathLike | list[Any]


def read_gold(
    source: GoldLike, what: str = "gold", classes: Iterable[Any] = (), votes: HasItems | None = None
) -> Series:
    """Labels indexed by item. Spellings that ``classes`` keeps apart stay apart."""
    return gold_from_table(_open_gold(source, what, classes, votes, read_gold))


def read_known(
    gold: GoldLike | None,
    audit: GoldLike | None,
    classes: Iterable[Any],
    votes: HasItems | None = None,
) -> Any:
    """Both as one table like a sheet's, or None. An audit without weights has equal ones."""
    parts = [] if gold is None else [read_sheet(gold, "gold", classes, votes)]
    given = [] if audit is None else audit if _is_several(audit) else [audit]
    audits = [read_sheet(part, "audit", classes, votes) for part in given]
    weights = [weight for part in (*parts, *audits) for weight in part["weight"] if weight > 0]
    usual = np.mean(weights) if weights else 1.0
    parts += [
        part if part["weight"].notna().any() else part.assign(weight=usual) for part in audits
    ]
    if len(parts) < 2:
        return next(iter(parts), None)
    return read_sheet(parts, "gold and the audit", classes)


def read_sheet(
    source: GoldLike, what: str, classes: Iterable[Any], votes: HasItems | None = None
) -> pd.DataFrame:
    """By item: ``label``, ``weight`` and ``cluster``. An item drawn twice adds its weights."""
    table = _open_gold(source, what, classes, votes, read_sheet)
    gold = gold_from_table(table).to_frame().assign(weight=np.nan, cluster=None)
    finder = RoleFinder(table.headers, table.origin, {})
    item = table.coded(finder.require("item", ITEM))
    place = recode(item.codes, locate(gold.index, item.names))
    if (header := finder.find("cluster", ("cluster",))) is not None:
        cluster = table.coded(header)
        given = (place >= 0) & (cluster.codes >= 0)
        names = np.full(len(gold), None)
        names[place[given]] = cluster.names.astype(str)[cluster.codes[given]]
        gold["cluster"] = names
    if (header := finder.find("weight", ("weight",))) is None:
        return gold
    given = (place >= 0) & (table.coded(header).codes >= 0)
    given &= ~header_rows(table, (item, finder.chosen["item"]), (table.coded(header), header))
    weights = table.numbers(header)
    table.reject(
        given & ~(np.isfinite(weights) & (weights >= 0)),
        "the weight isn't a number of items",
        "Give the number of items that the row represents, or rename the column.",
    )
    totals = np.bincount(place[given], weights[given], len(gold))
    return gold.assign(weight=np.where(np.isin(np.arange(len(gold)), place[given]), totals, np.nan))


def _is_several(source: object) -> TypeGuard[list[Any]]:
    return isinstance(source, list) and bool(source) and not any(map(_is_value, source))


def _open_gold(
    source: GoldLike,
    what: str,
    classes: Iterable[Any],
    votes: HasItems | None,
    read: Callable[..., Any],
) -> Table:
    """``read`` reads each part of a list."""
    if _is_several(source):
        parts = [pd.DataFrame(read(part, what, classes, votes), dtype=object) for part in source]
        source = pd.concat(parts).rename_axis("item").reset_index()
    source = keyed_by_item(source, what, "label", votes)
    if isinstance(source, pd.DataFrame):
        in_index = not isinstance(source.index, pd.RangeIndex)
        if in_index and not candidates(source.columns, ITEM):
            source = source.rename_axis("item")
    how = Reading(apart=kept_apart(classes))
    return open_table(source, what, how, lambda h: h if len(h) == 2 else [])


def _is_value(part: object) -> bool:
    """Of a list of labels, which names no items, and not a list of files or tables."""
    return np.isscalar(part) and not (isinstance(part, str) and ("." in part or os.sep in part))


def gold_from_table(table: Table, *, marks: bool = False) -> Series:
    """An export's own ``marks`` are no reason to refuse its votes, so conflicts are dropped."""
    finder = RoleFinder(table.headers, table.origin, {})
    try:
        item_header = finder.require("item", ITEM)
        label_header = finder.require("label", RESPONSE)
    except InputError:
        raise InputError(
            f"{table.origin} needs one item column and one label column, but has "
            f"{listing(table.headers, 12)}. Give it the header 'item' and 'label'."
        ) from None
    item = table.coded(item_header)
    label = table.coded(label_header, classes=True)
    keep = (label.codes >= 0) & ~header_rows(table, (item, item_header), (label, label_header))
    table.reject(keep & (item.codes < 0), "the item is empty", "Fill it in or remove it.")
    if unlabeled := int((~keep & (item.codes >= 0)).sum()):
        warn(f"{table.origin}: left out {counted(unlabeled, 'row')} (no label).")
    elif table.from_text and not keep.any():
        warn(f"{table.origin} holds no labels.")
    warn_merged(table, item, label)

    item = item.where(keep)
    label = label.where(keep)
    chosen = np.empty(len(item.names), dtype=np.intp)
    chosen[item.codes] = label.codes
    conflict = chosen[item.codes] != label.codes
    gold = pd.Series(label.names[chosen], index=item.names.rename("item"), name="label")
    if conflict.any() and marks:
        torn = np.isin(np.arange(len(gold)), item.codes[conflict])
        warn(f"{table.origin}: left out the conflicting gold of {listing(gold.index[torn])}.")
        return gold[~torn]
    if conflict.any():
        code = item.codes[conflict.argmax()]
        raise InputError(
            f"{table.origin}: conflicting labels for item {listing([item.names[code]])}: "
            f"{listing(label.names[np.unique(label.codes[item.codes == code])])}. Keep one."
        )
    return gold
