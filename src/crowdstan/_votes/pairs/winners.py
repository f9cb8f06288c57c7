"""From what a winner's cell says to who won."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np

from crowdstan._errors import InputError, Message, advice, check_choice, listing
from crowdstan._types import Array, Index
from crowdstan._votes.names import Coded, as_index, locate, recode
from crowdstan._votes.pairs.pairs import LEFT, OUTCOMES, RIGHT, TIE
from crowdstan._votes.table import Table

Meanings: TypeAlias = Mapping[Any, str] | str | None
_WORDS = {
    **dict.fromkeys(["left", "modela", "a", "first", "a>b", "a>>b"], LEFT),
    **dict.fromkeys(["right", "modelb", "b", "second", "b>a", "b>>a"], RIGHT),
    **dict.fromkeys(["tie", "tiebothbad", "bothbad", "bothgood", "draw", "equal", "a=b"], TIE),
}


def checked_winners(winners: Any) -> Meanings:
    if isinstance(winners, Mapping):
        for meaning in winners.values():
            check_choice(advice("meaning in {winners}"), meaning, OUTCOMES)
    elif winners not in (None, "names"):
        raise InputError(
            advice("{winners} must map values to 'left', 'right' or 'tie', or be 'names'.")
        )
    return dict(winners) if isinstance(winners, Mapping) else winners


def outcomes(
    table: Table,
    winner: Coded,
    systems: Index,
    sides: tuple[Array, Array],
    headers: tuple[Hashable, ...] = (),
    meanings: Meanings = None,
) -> tuple[Array, Array]:
    """Each row's outcome, or -1 for none; and whether a word for a side gave it.

    A winner is one of the row's two systems, a word for a side or a tie, or a side's header.
    """
    words = _WORDS | dict(zip(map(_word, headers), (LEFT, RIGHT), strict=False))
    spelled = list(map(_word, winner.names))
    by_word = recode(winner.codes, [words.get(word, -1) for word in spelled])
    system = recode(winner.codes, locate(systems, winner.names))
    by_name = np.select([system < 0, system == sides[0], system == sides[1]], [-1, LEFT, RIGHT], -1)
    given = winner.codes >= 0
    if isinstance(meanings, Mapping):
        stated = np.array([*map(OUTCOMES.index, meanings.values()), -1])
        stated = recode(winner.codes, stated[locate(as_index(meanings), winner.names)])
        by_word = np.where(stated >= 0, stated, by_word)
        by_name[stated >= 0] = -1
    elif meanings is None:
        # Two systems that are numbered as sides often are, in a table that has sides.
        numbered = headers and set(map(str, systems)) in ({"0", "1"}, {"1", "2"})
        as_side = (
            np.where(system >= 0, 2 * (system == systems.argmax()), by_word)
            if numbered
            else by_word
        )
        named = (by_name >= 0) | (by_word == TIE)
        if (as_side[given] >= 0).all() or not named[given].all():
            unclear = (system >= 0) & (as_side >= 0) & (by_name != as_side)
            table.reject(
                unclear,
                f"the winner {_first(winner, unclear)} is both a system's name and an outcome",
                Message(
                    advice(
                        "If winners name systems, read the votes with {winners}. ", winners="names"
                    ),
                    advice(
                        "If they name sides, say which with {winners}.",
                        winners={"A": "left", "B": "right"},
                    ),
                ),
            )
    outcome = np.where(by_name >= 0, by_name, by_word)
    unknown = (winner.codes >= 0) & (outcome < 0)
    if unknown.any():
        row = unknown.argmax()
        table.reject(
            unknown,
            f"the winner {_first(winner, unknown)} is neither of "
            f"{listing(systems[[sides[0][row], sides[1][row]]])}",
            advice(
                "Write 'left', 'right', 'tie' or the winner's name. If a value means no vote, "
                "read the votes with {missing}."
            ),
        )
    return outcome.astype(np.int32), (by_name < 0) & np.isin(outcome, (LEFT, RIGHT))


def _word(text: object) -> str:
    return re.sub(r"[^\w<>=]|_", "", str(text).casefold())


def _first(winner: Coded, rows: Array) -> str:
    return listing(winner.names[winner.codes[rows][:1]])
