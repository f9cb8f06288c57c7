"""Read known labels, and match them to the votes."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from crowdstan._errors import InputError, advice, counted, listing, warn
from crowdstan._types import Array, Index, PathLike, Series
from crowdstan._votes.grades import check_gold_is_graded
from crowdstan._votes.headers import ITEM, RESPONSE, RoleFinder, candidates
from crowdstan._votes.names import as_index, as_numbers, encode, extend, kept_apart, locate, recode
from crowdstan._votes.reading import Reading
from crowdstan._votes.rows import header_rows, warn_merged
from crowdstan._votes.scores import with_score_classes
from crowdstan._votes.sources import open_table
from crowdstan._votes.table import Table
from crowdstan._votes.votes import Votes

GoldLike: TypeAlias = Series | Mapping[Any, Any] | pd.DataFrame | PathLike | list[Any]


def read_gold(source: GoldLike, what: str = "gold", classes: Iterable[Any] = ()) -> Series:
    """Labels indexed by item. Spellings that ``classes`` keeps apart stay apart."""
    return gold_from_table(_open_gold(source, what, classes, read_gold))


def read_weighted_gold(source: GoldLike, what: str, classes: Iterable[Any]) -> pd.DataFrame:
    """By item: the ``label``, and the ``weight`` or NaN. An item drawn twice adds its weights."""
    table = _open_gold(source, what, classes, read_weighted_gold)
    gold = gold_from_table(table).to_frame().assign(weight=np.nan)
    finder = RoleFinder(table.headers, table.origin, {})
    header = finder.find("weight", ("weight",))
    if header is None:
        return gold
    item = table.coded(finder.require("item", ITEM))
    place = recode(item.codes, locate(gold.index, item.names))
    given = (place >= 0) & (table.coded(header).codes >= 0)
    given &= ~header_rows(table, (item, finder.chosen["item"]), (table.coded(header), header))
    weights = table.numbers(header)
    table.reject(
        given & ~(np.isfinite(weights) & (weights >= 0)),
        "the weight isn't a number of items",
        "Give the number of items that the row stands for, or rename the column.",
    )
    totals = np.bincount(place[given], weights[given], len(gold))
    return gold.assign(weight=np.where(np.isin(np.arange(len(gold)), place[given]), totals, np.nan))


def _open_gold(
    source: GoldLike, what: str, classes: Iterable[Any], read: Callable[..., Any]
) -> Table:
    """``read`` reads each part of a list."""
    if isinstance(source, list) and source and not any(map(_is_value, source)):
        parts = [pd.DataFrame(read(part, what, classes), dtype=object) for part in source]
        source = pd.concat(parts).rename_axis("item").reset_index()
    if isinstance(source, Mapping):
        source = pd.DataFrame({"item": list(source), "label": list(source.values())}, dtype=object)
    elif isinstance(source, pd.Series):
        source = pd.DataFrame({"item": source.index.to_flat_index(), "label": source.array})
    elif isinstance(source, pd.DataFrame):
        in_index = not isinstance(source.index, pd.RangeIndex)
        if in_index and not candidates(source.columns, ITEM):
            source = source.rename_axis("item")
    elif not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The {what} must name its items: give a Series indexed by item, a mapping, a "
            f"DataFrame or a path, not {type(source).__name__}."
        )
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


class MatchedGold(NamedTuple):
    votes: Votes  # They know the gold's items and classes too.
    codes: Array  # Each item's gold class, or -1.
    weights: Array | None = None  # Each item's weight as gold, or NaN.


def match_gold(votes: Votes, source: GoldLike | None, *, on_scale: bool = False) -> MatchedGold:
    table = None if source is None else read_weighted_gold(source, "gold", votes.classes)
    gold = votes.gold if table is None else table["label"]
    votes = with_score_classes(votes, as_index([]) if gold is None else _sorted(gold))
    if gold is None or not len(gold):
        return MatchedGold(votes, np.full(len(votes.items), -1, dtype=np.int32))

    check_gold_is_graded(votes, gold)
    values = as_numbers(gold if on_scale else gold[:0])
    grades = as_numbers(votes.classes)
    if on_scale and len(grades) and np.isfinite(np.append(values, grades)).all():
        # A grade that nobody voted can't be told from its neighbours.
        inside = (grades.min() <= values) & (values <= grades.max())
        nearest = votes.classes[np.abs(values[:, None] - grades).argmin(axis=1)]
        gold = pd.Series(np.where(inside, nearest.astype(object), gold.astype(object)), gold.index)
    label_codes, labels = pd.factorize(gold, sort=False)
    strange = locate(votes.classes, labels, classes=True) < 0
    if strange.any() and len(votes.classes):
        rows = int(strange[label_codes].sum())
        finding = (
            f"{rows:,} of {counted(len(gold), 'gold row')} name {listing(labels[strange])}, "
            f"but the classes are {listing(votes.classes)}."
        )
        if votes.classes_listed or 2 * rows > len(gold):
            raise InputError(
                f"{finding} Spell them as the votes do. ",
                advice("If they really are further classes, list every class with {classes}."),
            )
        warn(f"{finding} No vote mentions them; they count as further classes.")
    classes, class_codes = extend(votes.classes, labels, classes=True)
    items, item_codes = extend(votes.items, gold.index)
    if len(votes) and (item_codes >= len(votes.items)).all():
        warn(
            f"No gold item has a vote, so gold says nothing about the labelers. Check the ids: "
            f"gold has {listing(gold.index, 3)}, the votes {listing(votes.items, 3)}."
        )
    gold_codes = np.full(len(items), -1, dtype=np.int32)
    gold_codes[item_codes] = class_codes[label_codes]
    weights = None
    if table is not None and table["weight"].notna().any():
        weights = np.full(len(items), np.nan)
        weights[item_codes] = table["weight"]
    return MatchedGold(replace(votes, items=items, classes=classes), gold_codes, weights)


def _sorted(gold: Series) -> Index:
    return encode(gold, classes=True).names
