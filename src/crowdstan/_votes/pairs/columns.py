"""Which columns of a table of pairwise votes play which role."""

import contextlib
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._errors import InputError, advice, listing, warn
from crowdstan._votes.headers import COUNT, ITEM, LABELER, RoleFinder, candidates
from crowdstan._votes.names import encode
from crowdstan._votes.pairs.pairs import Pairs
from crowdstan._votes.reading import Columns

PAIR_ROLES = ("item", "labeler", "left", "right", "winner", "loser")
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
    if finder.find("winner", WINNER) is None:
        raise InputError(
            f"{origin}: no winner column among {listing(headers, 12)}. Name one 'winner', or pass ",
            advice("{columns}.", columns={"winner": ...}),
        )
    finder.find("item", PAIR_ITEM)
    finder.find("labeler", LABELER)
    unused = ("loser",) if sided else ("left", "right")
    roles = {r: h for r, h in chosen.items() if h is not None and r not in unused}
    _check_the_rest([h for h in headers if h not in roles.values()], origin, sided=sided)
    return roles


def with_found_items(pairs: Pairs) -> Pairs:
    """A column whose values tie several labelers' votes to one pair is the item, by any name."""
    codes = pairs.codes
    low, high = np.sort([codes.left, codes.right], axis=0)
    pair = low * np.int64(len(pairs.systems)) + high
    for _, column in pairs.columns.items():
        with contextlib.suppress(TypeError):  # Cells that hold lists.
            item = encode(column)
            rows = pd.DataFrame({"item": item.codes, "labeler": codes.labeler, "left": codes.left})
            shared = len(np.unique(pair)) < len(item.names) < len(pairs) and item.codes.min() >= 0
            if (
                shared
                and len(np.unique([item.codes, pair], axis=1).T) == len(item.names)
                and rows.duplicated().mean() < _MOST_REPEATS
            ):
                return replace(pairs, items=item.names, codes=codes._replace(item=item.codes))
    return pairs


def side_columns(headers: Sequence[Hashable], origin: str) -> dict[str, Hashable]:
    """Two headers that differ only in a word for the side, such as model_a and model_b."""
    words = {tuple(re.findall(r"[a-z]+|\d+", _spaced(header))): header for header in headers}
    found = [
        (" ".join(own[:n] + own[n + 1 :]), header, words[other])
        for left, right in _SIDES
        for own, header in words.items()
        for n, word in enumerate(own)
        if word == left and (other := (*own[:n], right, *own[n + 1 :])) in words
    ]
    by_stem = ([pair for pair in found if pair[0] == stem] for stem in _SYSTEM_STEMS)
    best = next(filter(None, by_stem), found)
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
    if counts := candidates(headers, (f"{COUNT[0]} wins",)):
        warn(
            f"{origin}: column {counts[0]!r} is ignored, and each row counts as one vote. If a row "
            "stands for several, repeat it."
        )
