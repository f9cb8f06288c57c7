"""From what a winner's cell says to who won."""

import re
from collections.abc import Hashable

import numpy as np

from crowdstan._errors import advice, listing
from crowdstan._types import Array, Index
from crowdstan._votes.names import Coded, locate, recode
from crowdstan._votes.pairs.pairs import LEFT, OUTCOMES, RIGHT, TIE
from crowdstan._votes.table import Table

_WORDS = {
    **dict.fromkeys(["left", "modela", "a", "first", "a>b", "a>>b"], LEFT),
    **dict.fromkeys(["right", "modelb", "b", "second", "b>a", "b>>a"], RIGHT),
    **dict.fromkeys(["tie", "tiebothbad", "bothbad", "bothgood", "draw", "equal", "a=b"], TIE),
}


def outcomes(
    table: Table,
    winner: Coded,
    systems: Index,
    sides: tuple[Array, Array],
    headers: tuple[Hashable, ...] = (),
) -> tuple[Array, Array]:
    """Each row's outcome, or -1 for none; and whether a word for a side gave it.

    A winner is one of the row's two systems, a word for a side or a tie, or a side's header.
    """
    words = _WORDS | dict(zip(map(_word, headers), (LEFT, RIGHT), strict=False))
    spelled = list(map(_word, winner.names))
    by_word = recode(winner.codes, [words.get(word, -1) for word in spelled])
    system = recode(winner.codes, locate(systems, winner.names))
    by_name = np.select([system < 0, system == sides[0], system == sides[1]], [-1, LEFT, RIGHT], -1)
    reserved = recode(winner.codes, [word in OUTCOMES for word in spelled]) > 0
    # "a" is a name where a system has it. "left" is always a side too.
    unclear = (system >= 0) & (by_word >= 0) & np.where(reserved, by_name != by_word, by_name < 0)
    table.reject(
        unclear,
        f"the winner {_first(winner, unclear)} is both a system's name and a word for an outcome",
        "Rename that system, or write each winner as 'left', 'right' or 'tie'.",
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
