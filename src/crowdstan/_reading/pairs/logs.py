"""The logs of LLM benchmarks, and any table with both orders, as a row for each verdict."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._reading.cells import parsed
from crowdstan._reading.headers import candidates, normal
from crowdstan._reading.names import id_key
from crowdstan._reading.pairs.columns import side_columns
from crowdstan._reading.pairs.pairs import SWAPPED
from crowdstan._reading.pairs.winners import Meanings, word
from crowdstan._reading.platforms.mt_bench import judge_of
from crowdstan._reading.table import Table

_FIRST = ("g1winner firstwinner", "winner")
_SWAPPED = ("g2winner swappedwinner winnerswapped reversedwinner",)


def alpaca_eval(table: Table) -> Table | None:
    """A preference runs from 1 for the first output to 2 for the second. Older logs tie at 0."""
    if not (found := _fields(table, "generator1", "generator2", "preference")):
        return None
    preference = table.numbers(found[2])
    known = np.isnan(preference) | (preference == 0) | ((preference >= 1) & (preference <= 2))
    table.reject(~known, "the preference isn't between 1 and 2", "Correct it or remove it.")
    frame = table.frame.assign(share=np.where(preference == 0, 0.5, 2 - preference))
    roles = {"left": found[0], "right": found[1], "share": "share"}
    return replace(table, frame=frame, roles=roles, sided=False)  # Its judge saw them shuffled.


def arena_hard(table: Table) -> Table | None:
    """The baseline is shown first in the first game, and second in the other."""
    if not (found := _fields(table, "model", "games")):
        return None
    rows = table.filled().frame
    games = rows.assign(game=rows[found[1]].map(parsed)).explode("game")
    swapped = games.groupby(level=0).cumcount().to_numpy() % 2 == 1
    baseline = games[named[0]] if (named := _fields(table, "baseline")) else "baseline"
    frame = games.assign(
        left=np.where(swapped, games[found[0]], baseline),
        right=np.where(swapped, baseline, games[found[0]]),
        winner=games["game"].map(lambda game: game.get("score") if isinstance(game, dict) else ""),
    )
    frame[SWAPPED] = ~swapped  # The row's own columns are of the model against the baseline.
    roles = {"item": item[0]} if (item := _fields(table, "uid")) else {}
    return replace(table, frame=frame.drop(columns=[*found, "game"]), roles=roles, from_text=False)


def both_orders(table: Table, meanings: Meanings = None) -> Table | None:
    """As in MT-Bench, a second winner was picked with the sides swapped."""
    first, second = (candidates(table.headers, tiers) for tiers in (_FIRST, _SWAPPED))
    if not first or not second or not (sides := side_columns(table.headers, table.origin)):
        return None
    rows = table.filled().frame
    left, right = rows[sides["left"]], rows[sides["right"]]
    winners = []
    for header in (*first, *second):  # A side's header means its system, in either order.
        said = rows[header].map(word)
        named = rows[header].mask(said == word(sides["left"]), left)
        winners.append(named.mask(said == word(sides["right"]), right).mask(said == "error", ""))
    given = meanings.items() if isinstance(meanings, Mapping) else ()
    stated = [word(value) for value, meaning in given if meaning != "tie"]
    replace(table, frame=rows).reject(
        rows[second[0]]
        .map(word)
        .isin(["left", "right", "a", "b", "first", "second", *stated])
        .to_numpy()
        & (rows[second[0]].map(id_key) != left.map(id_key)).to_numpy()
        & (rows[second[0]].map(id_key) != right.map(id_key)).to_numpy(),
        f"{second[0]!r} names a side, which could be the one shown or the one listed",
        "Name the winning system there.",
    )
    swapped = rows.rename(columns={sides["left"]: sides["right"], sides["right"]: sides["left"]})
    orders = rows.assign(winner=winners[0]), swapped.assign(winner=winners[-1])
    orders = orders[0].assign(**{SWAPPED: False}), orders[1].assign(**{SWAPPED: True})
    frame = pd.concat(orders).drop(columns=[h for h in (*first, *second) if h != "winner"])
    for judge in _fields(table, "judge"):
        frame[judge] = frame[judge].map(judge_of)
    item = "+".join(map(str, _fields(table, "question", "turn")))
    return replace(
        table, frame=frame.sort_index(kind="stable"), roles={"item": item} if item else {}
    )


def _fields(table: Table, *names: str) -> list[Hashable]:
    """The headers with these names, or none unless all are there."""
    headers = {normal(header): header for header in table.headers}
    found = [headers.get(normal(name)) for name in names]
    return [] if None in found else found
