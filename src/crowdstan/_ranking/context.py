"""What is known of each comparison beside its two systems: its controls and its group."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdstan._reading.headers import RoleFinder, candidates
from crowdstan._reading.item_tables import groups_of, is_no_path
from crowdstan._reading.names import encode, locate
from crowdstan._reading.numbers import read_numbers
from crowdstan._reading.pairs.pairs import SWAPPED, PairCodes, Pairs
from crowdstan._reading.reading import as_list
from crowdstan._support.errors import InputError, advice, counted, listing
from crowdstan._support.limits import MAX_GROUP_SCORES
from crowdstan._support.types import Array, Index, as_index


class Context(NamedTuple):
    """The last four have a row per vote, and then the same per gold vote."""

    controls: Index
    groups: Index
    units: Array  # Of each control, which is divided by its root mean square.
    values: Array  # (vote, control)
    group: Array  # It is 0 without groups.
    gold_values: Array
    gold_group: Array

    @staticmethod
    def none(votes: int, gold: int) -> "Context":
        rows = [(np.zeros((size, 0)), np.zeros(size, dtype=int)) for size in (votes, gold)]
        return Context(as_index([]), as_index([]), np.ones(0), *rows[0], *rows[1])


def context_of(votes: Pairs, gold: Pairs, controls: Iterable[Any] | None, groups: Any) -> Context:
    context = Context.none(len(votes), len(gold))
    if names := list(dict.fromkeys(as_list(controls) or [])):
        values = np.column_stack([_control(votes, name) for name in names])
        units = np.sqrt(np.square(values).mean(axis=0))
        of_gold = np.column_stack(
            [_for_gold(votes, gold, *own) for own in zip(names, values.T, strict=True)]
        )
        context = context._replace(
            controls=as_index(names),
            units=units,
            values=values / units,
            gold_values=of_gold / units,
        )
    if groups is None:
        return context
    context = context._replace(**_groups(votes, gold, groups))
    if len(context.groups) * len(votes.systems) > MAX_GROUP_SCORES:
        raise InputError(
            f"{counted(len(context.groups), 'group')} of {len(votes.systems):,} systems make over "
            f"{MAX_GROUP_SCORES:,} scores. Merge the groups into broader categories."
        )
    return context


def sampling_weights(gold: Pairs) -> Array:
    """They sum to the size of the unweighted sample that is as precise (Kish, 1965)."""
    headers = candidates(gold.columns, ("weight",))
    if not headers:
        return np.ones(len(gold))
    weights = read_numbers(gold.columns[headers[0]], "The gold's weights")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError(
            "The gold's column 'weight' must hold the number of comparisons that each row stands "
            "for, in every row. Fill it in, or rename the column."
        )
    return np.asarray(weights * weights.sum() / (weights @ weights))


def shared_comparisons(gold: PairCodes, votes: PairCodes) -> tuple[Array, Array, Array]:
    """Pairs of a gold vote and a vote on the same comparison, and -1 where their sides differ."""
    near = np.flatnonzero(np.isin(votes.item, gold.item[gold.item >= 0]))
    links = _keyed(gold).merge(_keyed(votes.where(near)), on=["item", "low", "high"])
    row = links["row_x"].to_numpy()
    vote = near[links["row_y"].to_numpy()]
    return row, vote, np.where(votes.left[vote] == gold.left[row], 1, -1)


def _keyed(codes: PairCodes) -> pd.DataFrame:
    low, high = np.sort([codes.left, codes.right], axis=0)
    return pd.DataFrame({"item": codes.item, "low": low, "high": high, "row": np.arange(len(low))})


def _control(votes: Pairs, name: Any) -> Array:
    if not len(votes.columns.columns):
        raise InputError(f"The votes have no column {name!r}, nor any other to control for.")
    header = RoleFinder(votes.columns, "The votes", {}).named(name, "controls")
    values = read_numbers(votes.columns[header], f"The control {name!r}")
    meaning = "It must hold the left's value less the right's"
    if missing := int((~np.isfinite(values)).sum()):
        raise InputError(
            f"The control {name!r} is no number in {counted(missing, 'vote')}. {meaning}, in every "
            "row, with 0 where they are equal."
        )
    if not np.ptp(values):
        raise InputError(
            f"The control {name!r} is {values[0]:g} in every vote, so its effect can't be learned. "
            f"{meaning}. Correct it, or leave it out."
        )
    values = _following_sides(votes, values)
    _check_negated(votes.codes, values, name)
    return values


def _following_sides(pairs: Pairs, values: Array) -> Array:
    """A row's control, negated in the votes for which the reader swapped that row's sides."""
    if SWAPPED not in pairs.columns:
        return values
    return np.where(pairs.columns[SWAPPED].isin([True]), -values, values)


def _check_negated(codes: PairCodes, values: Array, name: Any) -> None:
    """One that stays as it is where a comparison's sides are swapped would cancel out."""
    rows = _keyed(codes).assign(side=codes.left, value=values)[(codes.item >= 0) & (values != 0)]
    kinds = rows.groupby(["item", "low", "high"])[["side", "value"]].nunique()
    both = kinds["value"][kinds["side"] > 1]
    if len(both) and (both == 1).all():
        raise InputError(
            f"The control {name!r} keeps its value where a comparison's sides are swapped. It must "
            "hold the left's value less the right's, so negate it in the swapped rows."
        )


def _for_gold(votes: Pairs, gold: Pairs, name: Any, of_votes: Array) -> Array:
    """That of a vote on the same comparison, whose sides are known, or else the gold's own."""
    values = np.full(len(gold), np.nan)
    row, vote, facing = shared_comparisons(gold.codes, votes.codes)
    values[row] = facing * of_votes[vote]
    if name in gold.columns:
        own = read_numbers(gold.columns[name], f"The gold's control {name!r}")
        values = np.where(np.isnan(values), _following_sides(gold, own), values)
    if missing := int(np.isnan(values).sum()):
        raise InputError(
            f"The control {name!r} is unknown for {counted(missing, 'gold vote')}, which no vote "
            "shares a comparison with. Give the gold that column too."
        )
    return values


def _groups(votes: Pairs, gold: Pairs, source: Any) -> dict[str, Any]:
    if isinstance(source, str) and source in votes.columns:
        group = encode(votes.columns[source], classes=True)
        of_item = np.full(len(votes.items) + 1, -1)
        of_item[votes.codes.item] = group.codes
        of_item[-1] = -1
        of_votes = group.codes
    elif is_no_path(source):
        raise InputError(
            advice("{groups} names no file, and no column of the votes. ", groups=source),
            f"Their further columns are {listing(votes.columns.columns) or 'none'}.",
        )
    elif len(votes.items):
        group = groups_of(votes.items, source, votes)
        of_item = np.append(group.codes, -1)
        of_votes = of_item[votes.codes.item]
    else:
        raise InputError(
            advice("The votes have no items, so {groups} must name one of their columns: "),
            f"{listing(votes.columns.columns) or 'they have none to spare'}.",
        )
    of_gold = of_item[gold.codes.item]
    if isinstance(source, str) and source in gold.columns:
        own = locate(group.names, as_index(gold.columns[source]), classes=True)
        of_gold = np.where(own >= 0, own, of_gold)
    for what, codes in (("vote", of_votes), ("gold vote", of_gold)):
        if missing := int((codes < 0).sum()):
            raise InputError(
                f"The group of {counted(missing, what)} is unknown. Give each an item or a group."
            )
    return {"groups": group.names, "group": of_votes, "gold_group": of_gold}
