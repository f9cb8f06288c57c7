"""Which columns of a table of pairwise votes play which role."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._reading.headers import COUNT, ITEM, LABELER, RoleFinder, candidates, normal
from crowdstan._reading.numbers import read_numbers
from crowdstan._reading.pairs.pairs import LISTED, SWAPPED
from crowdstan._reading.profile import Column
from crowdstan._reading.reading import Columns
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice, listing, warn

PAIR_ROLES = ("item", "labeler", "left", "right", "winner", "loser", "share", "count", "time")
PAIR_ITEM = (
    f"{ITEM[0]} comparison battle",
    "pair",
    "question",
    ITEM[2],
    "prompt num",
    "query instruction",
)
WINNER = ("winner", "label verdict preference preferred selected", "choice result outcome vote")
_MOST_REPEATS = 0.01  # A labeler seldom sees one item twice, but often one length or category.
_SIDES = (("left", "right"), ("a", "b"), ("1", "2"), ("first", "second"))
_NO_SYSTEMS = re.compile("output|response|answer|text|conversation|completion|image|picture|winner")
_SIDE = "(left|right|first|second|a|b|1|2|tie)"
_PICKED = re.compile(
    f"(?:winner|picked|chose|prefers?|prob|pwin)(?:model)?{_SIDE}|{_SIDE}(?:wins|won)"
)
_COUNT = ("count counts freq frequency wins",)
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_SYSTEM_STEMS = ("", "model", "system")  # These name systems, where others hold their outputs.


def pair_roles(headers: Sequence[Hashable], origin: str, columns: Columns) -> dict[str, Hashable]:
    finder = RoleFinder(headers, origin, columns, PAIR_ROLES)
    chosen = finder.chosen
    if chosen.get("loser") is None and not {"left", "right"} <= chosen.keys():
        sides = side_columns([h for h in headers if h not in chosen.values()], origin)
        chosen |= {role: header for role, header in sides.items() if role not in chosen}
    sided = chosen.get("left") is not None and chosen.get("right") is not None
    if not sided and finder.find("loser", ("loser",)) is None:
        raise InputError(
            f"{origin}: none of {listing(headers, 12)} name the two systems. Call their columns "
            "'left' and 'right', or 'winner' and 'loser', or pass ",
            advice("{columns}.", columns={"left": ..., "right": ...}),
        )
    if chosen.get("share") is None and finder.find("winner", WINNER) is None:
        raise InputError(
            f"{origin}: no winner column among {listing(headers, 12)}. Name one 'winner', or pass ",
            advice("{columns}.", columns={"winner": ...}),
        )
    finder.find("item", PAIR_ITEM)
    finder.find("labeler", LABELER)
    finder.find("count", _COUNT)
    unused = ("loser",) if sided else ("left", "right")
    roles = {r: h for r, h in chosen.items() if h is not None and r not in unused}
    ignored = COUNT[0].split() if "count" in columns else []
    rest = [h for h in headers if h not in roles.values() and normal(h) not in ignored]
    _check_the_rest(rest, origin, sided=sided)
    return roles


def with_share_by_side(table: Table) -> Table | None:
    """A column that is named for a side, such as ``picked_A``, holds that side's share."""
    named = {
        match[1] or match[2]: header
        for header in table.headers
        if (match := _PICKED.fullmatch(normal(header)))
    }
    left, right = (
        next((named[w] for w in words if w in named), None) for words in zip(*_SIDES, strict=True)
    )
    if candidates(table.headers, WINNER) or (left is None and right is None):
        return None
    table = table.filled()
    cells = {h: table.column(h).astype(str).str.lower().replace(_TRUTHS) for h in named.values()}
    won = {h: read_numbers(own, f"{table.origin}, column {h!r}") for h, own in cells.items()}
    tie = won[named["tie"]] if "tie" in named else 0
    first = 1 - won[right] - tie if left is None else won[left]
    total = first + tie + (1 - first - tie if right is None else won[right])
    with np.errstate(invalid="ignore"):
        share = (first + tie / 2) / total
    table.reject(total > 1.05, "its shares of the win add up to more than 1", "Correct them.")
    frame = table.frame.drop(columns=[h for h in (left, right, named.get("tie")) if h is not None])
    return replace(table, frame=frame.assign(share=share), roles={"share": "share"})


def found_item(table: Table, roles: Mapping[str, Hashable]) -> Hashable | None:
    """A column whose values tie several labelers' votes to one pair is the item, by any name."""
    sides = [
        roles[role] for role in (("winner", "loser") if "loser" in roles else ("left", "right"))
    ]
    spare = [h for h in table.headers if h not in (*roles.values(), LISTED, SWAPPED, "")]
    if not spare:
        return None
    left, right = (table.column(header).astype(str).to_numpy() for header in sides)
    codes = pd.factorize(np.append(left, right))[0].reshape(2, -1)
    voted = (codes[0] != codes[1]) & (left != str(sides[0]))
    pair = pd.factorize(
        codes.min(axis=0) * (codes.max(initial=0) + np.int64(1)) + codes.max(axis=0)
    )[0]
    labeler = table.coded(roles["labeler"]).codes if "labeler" in roles else 0
    votes = pd.DataFrame({"pair": pair, "labeler": labeler, "left": codes[0]})[voted]
    for header in spare:
        column = Column.of(table.column(header))
        rows = votes.assign(item=column.codes[voted])
        items = rows["item"].nunique()
        if (
            votes["pair"].nunique() < items < len(rows)
            and rows["item"].min() >= 0
            and not column.is_nested
            and len(rows[["item", "pair"]].drop_duplicates()) == items
            and rows.duplicated(["item", "labeler", "left"]).mean() < _MOST_REPEATS
        ):
            return header
    return None


def paired_columns(headers: Sequence[Hashable]) -> list[tuple[str, Hashable, Hashable]]:
    """Headers that differ only in a word for the side, such as model_a and model_b, by stem."""
    words = {tuple(re.findall(r"[a-z]+|\d+", _spaced(header))): header for header in headers}
    return [
        (" ".join(own[:n] + own[n + 1 :]), header, words[other])
        for left, right in _SIDES
        for own, header in words.items()
        for n, word in enumerate(own)
        if word == left and (other := (*own[:n], right, *own[n + 1 :])) in words
    ]


def side_columns(headers: Sequence[Hashable], origin: str) -> dict[str, Hashable]:
    """Those that name the two systems."""
    found = paired_columns(headers)
    by_stem = ([pair for pair in found if pair[0] == stem] for stem in _SYSTEM_STEMS)
    others = [pair for pair in found if not _NO_SYSTEMS.search(pair[0])]
    best = next(filter(None, by_stem), others or found)
    if len(best) > 1:
        raise InputError(
            f"{origin}: {listing(pair[1] for pair in best)} could each name the left system. ",
            advice("Choose with {columns}.", columns={"left": best[0][1], "right": best[0][2]}),
        )
    return {"left": best[0][1], "right": best[0][2]} if best else {}


def _spaced(header: Hashable) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(header)).casefold()


def _check_the_rest(headers: list[Hashable], origin: str, *, sided: bool) -> None:
    if not sided and (ties := candidates(headers, ("tie tied istie draw isdraw",))):
        raise InputError(
            f"{origin}: column {ties[0]!r} seems to mark ties, which a winner and a loser can't "
            "express. Give the columns 'left', 'right' and 'winner', with 'tie' as a winner."
        )
    if counts := candidates(headers, COUNT):
        warn(
            f"{origin}: column {counts[0]!r} is ignored, and each row counts as one vote. ",
            advice("If a row stands for that many, pass {columns}.", columns={"count": counts[0]}),
        )
