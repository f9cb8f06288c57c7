"""Pairwise votes, with names replaced by positions."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._reading.names import extend, recode
from crowdstan._support.errors import counted
from crowdstan._support.types import Array, Index, as_index

OUTCOMES = ("left", "tie", "right")
LEFT, TIE, RIGHT = range(3)
# Columns that a reader adds. The first marks votes whose sides are the reverse of their row's.
SWAPPED = "sides swapped"
LISTED = "number of its list"


class PairCodes(NamedTuple):
    """An entry per vote."""

    item: Array  # -1 where the vote has none.
    labeler: Array
    left: Array
    right: Array
    share: Array  # The left system's, of the win. A half is a tie.
    sided: Array  # 1 where the labeler saw ``left`` on the left, and 0 where that is unknown.
    listed: Array  # The number of the ranked list that implies the vote, or -1.

    def where(self, kept: Array) -> "PairCodes":
        return PairCodes(*(column[kept] for column in self))

    @property
    def part(self) -> Array:
        """How much of one vote each is. The pairs that a list implies make one together."""
        return 1 / np.where(self.listed >= 0, np.bincount(self.listed + 1)[self.listed + 1], 1)

    @property
    def outcome(self) -> Array:
        """A position in OUTCOMES. A graded vote has that of the side it favours."""
        return np.asarray(TIE + np.sign(0.5 - self.share), dtype=np.int32)

    @property
    def counts(self) -> Array:
        """As (outcome, vote). A graded vote is divided between the two sides."""
        tie = self.share == 0.5
        return np.stack([self.share * ~tie, tie, (1 - self.share) * ~tie])


@dataclass(frozen=True, eq=False, repr=False)
class Pairs:
    """Checked pairwise votes. :func:`read_pairs` makes them.

    Attributes
    ----------
    systems, labelers, items : pandas.Index
    codes : named tuple of arrays
        Each vote's positions among those.
    gold : Pairs or None
        The gold votes that an export marks as ground truth.
    dropped : dict
        The number of rows that were left out, by reason.
    columns : pandas.DataFrame
        The table's other columns, such as controls, with a row per vote.
    """

    systems: Index
    labelers: Index
    items: Index
    codes: PairCodes
    gold: "Pairs | None" = None
    dropped: dict[str, int] = field(default_factory=dict)
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def other_columns(self) -> list[Hashable]:
        return list(self.columns.columns)

    def __len__(self) -> int:
        return len(self.codes.left)

    def __repr__(self) -> str:
        lists = len(np.unique(self.codes.listed[self.codes.listed >= 0]))
        return (
            f"{counted(len(self), 'pairwise vote')} on {counted(len(self.systems), 'system')}, "
            f"by {counted(len(self.labelers), 'labeler')}"
            + f", from {counted(lists, 'list')}"
            * bool(lists)
        )

    def to_frame(self) -> pd.DataFrame:
        """A row per vote: ``labeler, left, right, winner``, and ``item`` where there are any.

        Where votes are graded, ``winner`` is the left system's share.
        """
        codes = self.codes
        graded = (codes.share % 0.5).any()
        items = {"item": np.append(self.items.astype(object), np.array([None]))[codes.item]}
        frame = pd.DataFrame(
            (items if len(self.items) else {})
            | {
                "labeler": self.labelers[codes.labeler],
                "left": self.systems[codes.left],
                "right": self.systems[codes.right],
                "winner": codes.share if graded else np.array(OUTCOMES)[codes.outcome],
            }
        )
        return frame.infer_objects()


def no_pairs() -> Pairs:
    nobody = as_index([])
    return Pairs(nobody, nobody, nobody, PairCodes(*np.zeros((7, 0), dtype=np.int32)))


def renamed(pairs: Pairs, systems: Index, labelers: Index, items: Index) -> Pairs:
    """The same votes, coded by these names and then by their own further ones."""
    systems, system = extend(systems, pairs.systems)
    labelers, labeler = extend(labelers, pairs.labelers)
    items, item = extend(items, pairs.items)
    codes = pairs.codes._replace(
        item=recode(pairs.codes.item, item),
        labeler=recode(pairs.codes.labeler, labeler),
        left=recode(pairs.codes.left, system),
        right=recode(pairs.codes.right, system),
    )
    return replace(pairs, systems=systems, labelers=labelers, items=items, codes=codes)


def joined_pairs(first: Pairs, second: Pairs) -> Pairs:
    both = renamed(second, first.systems, first.labelers, first.items)
    listed = both.codes.listed + (both.codes.listed >= 0) * (first.codes.listed.max(initial=-1) + 1)
    later = both.codes._replace(listed=listed)
    codes = PairCodes(*map(np.concatenate, zip(first.codes, later, strict=True)))
    reasons = first.dropped | second.dropped
    dropped = {r: first.dropped.get(r, 0) + second.dropped.get(r, 0) for r in reasons}
    gold = first.gold or second.gold
    if first.gold and second.gold:
        gold = joined_pairs(first.gold, second.gold)
    tables = [own.columns.reindex(range(len(own))) for own in (first, second) if len(own)]
    columns = pd.concat(tables, ignore_index=True) if tables else first.columns
    return replace(both, codes=codes, gold=gold, dropped=dropped, columns=columns)
