"""People's votes on comparisons, matched to the votes."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.by_item import keyed_by_item
from crowdstan._reading.files.sources import open_table
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.headers import RoleFinder, candidates
from crowdstan._reading.names import locate, recode
from crowdstan._reading.pairs.columns import PAIR_ITEM, WINNER, side_columns
from crowdstan._reading.pairs.label_studio import flattened
from crowdstan._reading.pairs.pairs import PairCodes, Pairs, joined_pairs, no_pairs, renamed
from crowdstan._reading.pairs.read import pairs_in, repeats_header, winners_in
from crowdstan._reading.pairs.winners import shares
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, counted, listing, warn
from crowdstan._support.types import Array, as_index

SHUFFLED = "shuffled_sides"  # In the attrs of a sheet, which pandas hands on to its columns.
_OWN_SIDES = "Give the gold the columns 'item', 'left', 'right' and 'winner'."


def match_pair_gold(votes: Pairs, source: GoldLike | Pairs | None) -> tuple[Pairs, Pairs]:
    """The votes and the gold, on the same systems and items."""
    given = (votes.gold or []) if source is None else source
    parts = [_read(votes, own) for own in (given if isinstance(given, list) else [given])]
    gold = reduce(joined_pairs, parts, no_pairs())
    if parts and not len(gold):
        warn("The gold holds no votes, so the ranking is the labelers' view alone.")
    gold = renamed(gold, votes.systems, as_index([]), votes.items)
    if len(strangers := gold.systems[len(votes.systems) :]):
        finding = f"The gold names {listing(strangers)}, but no vote does. "
        if np.maximum(gold.codes.left, gold.codes.right).min() >= len(votes.systems):
            raise InputError(finding, f"Spell them as the votes do: {listing(votes.systems, 3)}.")
        warn(finding, "They count as further systems, so correct any that is misspelled.")
    return replace(votes, systems=gold.systems, items=gold.items, gold=None), gold


def _read(votes: Pairs, source: Any) -> Pairs:
    if isinstance(source, Pairs):
        return joined_pairs(source, source.gold or no_pairs())
    shuffled = getattr(source, "attrs", {}).get(SHUFFLED, False)
    source = keyed_by_item(source, "gold", "winner", votes)
    if isinstance(source, pd.DataFrame) and source.index.name == "item":
        source = source.reset_index(drop="item" in source)
    table = open_table(source, "gold")
    headers = flattened(table, None).headers
    if side_columns(headers, table.origin) or candidates(headers, ("loser games ranking rank",)):
        return _read(votes, pairs_in(table, Reading()))
    return _by_item(votes, table, shuffled=shuffled)


def _by_item(votes: Pairs, table: Table, *, shuffled: bool) -> Pairs:
    """Gold without sides of its own takes those of its item's votes."""
    finder = RoleFinder(table.headers, table.origin, {})
    item_header = finder.find("item", PAIR_ITEM)
    winner_header = finder.find("winner", WINNER)
    if item_header is None or winner_header is None:
        raise InputError(
            f"{table.origin} has the columns {listing(table.headers, 12)}. It needs 'item' and "
            "'winner', or 'left', 'right' and 'winner'."
        )
    if not len(votes.items) and len(table.frame):
        raise InputError(
            f"{table.origin} names items, but the votes have no item column. Add one, or give the "
            "gold the columns 'left', 'right' and 'winner'."
        )
    named = table.coded(item_header)
    winner = winners_in(table, winner_header, Reading())
    item = recode(named.codes, locate(votes.items, named.names))
    listed = (named.codes >= 0) & ~repeats_header(winner, winner_header)
    given = listed & (winner.codes >= 0)
    kept = given & (item >= 0)
    if given.any() and not kept.any():
        raise InputError(
            f"No item of {table.origin} has a vote. Check the ids: the gold has "
            f"{listing(named.names, 3)}, and the votes have {listing(votes.items, 3)}."
        )
    for why, rows in (("no winner", listed & ~given), ("its item has no vote", given & ~kept)):
        if rows.any():
            warn(f"{table.origin}: left out {counted(int(rows.sum()), 'row')} ({why}).")
    if not kept.any():
        return no_pairs()

    table = replace(table, frame=table.frame[kept])
    item = item[kept]
    shown, several, swapped = _sides_by_item(votes)
    table.reject(several[item], "the item has votes on several pairs of systems", _OWN_SIDES)
    left = shown.left[item]
    right = shown.right[item]
    share, by_side = shares(table, winner.where(kept), votes.systems, (left, right))
    table.reject(
        by_side & shuffled,
        "the winner is a side of an audit's sheet, whose sides were shuffled",
        "Give the whole sheet, with its columns 'left' and 'right'.",
    )
    table.reject(
        by_side & swapped[item],
        "the winner is a side, but the item's votes don't agree on which system is there",
        f"Name the winning system. Or: {_OWN_SIDES}",
    )
    zeros = np.zeros(len(item), dtype=np.int32)
    codes = PairCodes(item, zeros, left, right, share, zeros, zeros - 1)
    columns = table.frame[candidates(table.headers, ("weight",))].reset_index(drop=True)
    return Pairs(votes.systems, as_index(["gold"]), votes.items, codes, columns=columns)


def _sides_by_item(votes: Pairs) -> tuple[PairCodes, Array, Array]:
    """Per item: one of its votes, whether it has other pairs, and whether its sides vary."""
    codes = votes.codes.where(votes.codes.item >= 0)
    example = np.zeros(len(votes.items), dtype=int)
    example[codes.item] = np.arange(len(codes.item))
    shown = codes.where(example)
    left = shown.left[codes.item]
    right = shown.right[codes.item]
    same = (codes.left == left) & (codes.right == right)
    mirrored = (codes.left == right) & (codes.right == left)
    several = np.bincount(codes.item, ~same & ~mirrored, len(example)) > 0
    return shown, several, np.bincount(codes.item, mirrored | (codes.sided == 0), len(example)) > 0
