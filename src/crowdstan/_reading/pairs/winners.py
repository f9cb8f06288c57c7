"""From what a winner's cell says to the left system's share of the win."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crowdstan._reading.names import Coded, as_numbers, locate, recode
from crowdstan._reading.numbers import read_numbers
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, Message, advice, check_choice, listing, warn
from crowdstan._support.types import Array, Index, as_index

Meanings: TypeAlias = Mapping[Any, str] | str | None
SHARES = {"left": 1.0, "tie": 0.5, "right": 0.0}
_WORDS = {
    "left": "left modela a first a>b a>>b b<a b<<a",
    "right": "right modelb b second b>a b>>a a<b a<<b",
    "tie": "tie tiebothbad bothbad bothgood both neither draw equal same a=b b=a",
}
_BY_WORD = {word: SHARES[side] for side, words in _WORDS.items() for word in words.split()}
_SIDES = advice(
    "If they name sides, say which with {winners}.", winners={"A": "left", "B": "right"}
)


def checked_winners(winners: Any) -> Meanings:
    if isinstance(winners, Mapping):
        for meaning in winners.values():
            check_choice(advice("meaning in {winners}"), meaning, SHARES)
    elif winners not in (None, "names"):
        raise InputError(
            advice("{winners} must map values to 'left', 'right' or 'tie', or be 'names'.")
        )
    return dict(winners) if isinstance(winners, Mapping) else winners


def shares(
    table: Table,
    winner: Coded,
    systems: Index,
    sides: tuple[Array, Array],
    headers: tuple[Hashable, ...] = (),
    meanings: Meanings = None,
) -> tuple[Array, Array]:
    """Each row's share, or NaN for none; and whether its winner was given as a side.

    A winner is one of the row's two systems, a word for a side or a tie, a side's header, or a
    number between two whose meanings are known.
    """
    words = _BY_WORD | dict(zip(map(word, headers), (1.0, 0.0), strict=False))
    by_word = _per_row(winner, [words.get(word(name), np.nan) for name in winner.names])
    system = recode(winner.codes, locate(systems, winner.names))
    by_name = np.select([system == sides[0], system == sides[1]], [1, 0], np.nan)
    if meanings is None and (system < 0).all():
        meanings = _of_probabilities(table, winner)
    if isinstance(meanings, Mapping):
        stated = _per_row(winner, _stated(table, winner.names, meanings))
        by_word = np.where(np.isnan(stated), by_word, stated)
        by_name[~np.isnan(stated)] = np.nan
    elif meanings is None:
        # Two systems that are numbered as sides often are, in a table that has sides.
        numbered = bool(headers) and set(map(str, systems)) in ({"0", "1"}, {"1", "2"})
        as_side = np.where((system >= 0) & numbered, system != systems.argmax(), by_word)
        _refuse_unclear(table, winner, system >= 0, by_name, as_side)
    share = np.where(np.isnan(by_name), by_word, by_name)
    if (unknown := (winner.codes >= 0) & np.isnan(share)).any():
        value = winner.names.tolist()[winner.codes[unknown.argmax()]]
        pair = listing(systems[[side[unknown.argmax()] for side in sides]])
        table.reject(
            unknown,
            f"the winner {_first(winner, unknown)} is neither of {pair}",
            Message(
                advice("If it means no vote, pass {missing}. ", missing=[value]),
                advice(
                    "If it means 'left', 'right' or 'tie', say which with {winners}.",
                    winners={value: ...},
                ),
            )
            if (by_word[winner.codes >= 0] >= 0).mean() > 0.5
            else advice(
                "Say which of 'left', 'right' and 'tie' each value means, with {winners}.",
                winners={value: ...},
            ),
        )
    return share, np.isnan(by_name) & (share != 0.5)


def word(text: object) -> str:
    """A tie may have a remark after it."""
    plain = str(text).casefold()
    return "tie" if re.match(r"tie[ (]", plain) else re.sub(r"[^\w<>=]|_", "", plain)


def _stated(table: Table, values: Index, meanings: Mapping[Any, str]) -> Array:
    given = np.array([SHARES[meaning] for meaning in meanings.values()])
    found = np.append(given, np.nan)[locate(as_index(meanings), values)]
    points = pd.Series(given, as_numbers(as_index(meanings))).sort_index()
    if len(points := points[points.index.notna()]) < 2:
        return np.asarray(found)
    numbers = read_numbers(pd.Series(values), table.origin)
    between = np.interp(numbers, points.index, points, np.nan, np.nan)
    return np.where(np.isnan(found), between, found)


def _of_probabilities(table: Table, winner: Coded) -> Meanings:
    """Tools disagree on what a plain 0 or 1 means, so those need the user's word."""
    numbers = read_numbers(pd.Series(winner.names), table.origin)
    if not ((numbers >= 0) & (numbers <= 1)).all() or not (numbers % 0.5).any():
        return None
    warn(
        f"{table.origin}: its winners were read as the chance that the left system wins. ",
        advice("If they are the right's, pass {winners}.", winners={0: "left", 1: "right"}),
    )
    return {0: "right", 1: "left"}


def _refuse_unclear(
    table: Table, winner: Coded, is_system: Array, by_name: Array, as_side: Array
) -> None:
    given = winner.codes >= 0
    named = ~np.isnan(by_name) | (as_side == 0.5)
    if np.isnan(as_side[given]).any() and named[given].all():
        return
    unclear = is_system & ~np.isnan(as_side) & (by_name != as_side)
    names = advice("If winners name systems, read the votes with {winners}. ", winners="names")
    finding = f"the winner {_first(winner, unclear)} is both a system's name and an outcome"
    table.reject(unclear, finding, Message(names, _SIDES))


def _per_row(column: Coded, of_names: Any) -> Array:
    return np.asarray(np.append(of_names, np.nan)[column.codes])


def _first(winner: Coded, rows: Array) -> str:
    return listing(winner.names[winner.codes[rows][:1]])
