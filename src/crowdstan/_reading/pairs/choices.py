"""Ranked lists and choices of the best and the worst, as the pairs that they imply.

Each pair has the number of its list, from which a fit puts the list together again.
"""

import itertools
import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.cells import is_empty, parsed
from crowdstan._reading.headers import LABELER, candidates, normal
from crowdstan._reading.names import id_key
from crowdstan._reading.pairs.columns import PAIR_ITEM, WINNER
from crowdstan._reading.pairs.pairs import LISTED, Pairs
from crowdstan._reading.table import Table

_SYSTEM = re.compile(r"(?:system|model|option|choice|item|candidate)(\d+)")
_RANK = re.compile(r"(?:rank|system(?=\d+rank))(\d+)(?:rank)?")
_BY_CHANCE = 1e-6  # The most chance that coin flips would leave no cycle in any list.
Ranks = list[tuple[Any, float]]  # The lowest rank is the best.


def implied_pairs(table: Table) -> Table | None:
    """The systems are in numbered columns, in one list that starts with the best, or in rows."""
    systems, ranks = _numbered(table, _SYSTEM), _numbered(table, _RANK)
    best, worst, listed, rank = (
        candidates(table.headers, (names,))[:1]
        for names in ("best bestitem", "worst worstitem", "ranking", "rank")
    )
    system = candidates(table.headers, ("system", "model"))[:1]
    ranked = listed or (system and rank) or (systems and (ranks or (best and worst)))
    if not ranked or candidates(table.headers, WINNER):
        return None
    table = table.filled()
    rows = table.frame
    if listed:
        lists = list(_from_lists(table, listed[0]))
    elif not systems:
        keys = [h for tiers in (PAIR_ITEM, LABELER[:-1]) for h in candidates(table.headers, tiers)]
        rows = rows.assign(**{str(rank[0]): _ranks(table, rank[0], system[0])})
        groups = [own for _, own in rows.groupby(keys or np.zeros(len(rows)), sort=False)]
        lists = [list(zip(own[system[0]], own[rank[0]], strict=True)) for own in groups]
        rows = pd.concat(own.iloc[:1] for own in groups)
    else:
        if ranks:
            places = np.transpose([_ranks(table, ranks.get(n), systems[n]) for n in systems])
        else:
            places = _extremes(table, list(systems.values()), best[0], worst[0])
        shown = rows[list(systems.values())].to_numpy()
        lists = [list(zip(*own, strict=True)) for own in zip(shown, places, strict=True)]
    used = [*systems.values(), *ranks.values(), *best, *worst, *listed, *rank, *system]
    return _as_pairs(replace(table, frame=rows.drop(columns=used)), lists, ties=not best)


def with_found_lists(pairs: Pairs) -> Pairs:
    """Pairs that were written out from whole rankings are those rankings.

    They show it where each labeler compares every two systems of an item once, with no cycle.
    """
    codes = pairs.codes
    if (codes.listed >= 0).any() or (codes.share % 1).any() or not len(pairs):
        return pairs
    listed = pd.factorize((codes.item + 1) * np.int64(len(pairs.labelers)) + codes.labeler)[0]
    sides = np.tile(listed, 2) * np.int64(len(pairs.systems)) + np.append(codes.left, codes.right)
    entry, keys = pd.factorize(sides)
    of_entry = keys // len(pairs.systems)
    size = np.bincount(of_entry)
    if not np.array_equal(np.bincount(entry), size[of_entry] - 1):
        return pairs
    wins = np.bincount(entry, np.append(codes.share, 1 - codes.share))
    once = not pd.DataFrame(np.sort(entry.reshape(2, -1), axis=0).T).duplicated().any()
    without_cycle = not pd.DataFrame({"list": of_entry, "wins": wins}).duplicated().any()
    log_chance = sum(math.lgamma(n + 1) - math.comb(n, 2) * math.log(2) for n in size[size > 2])
    if not (once and without_cycle and log_chance < math.log(_BY_CHANCE)):
        return pairs
    return replace(pairs, codes=codes._replace(listed=listed))


def _as_pairs(table: Table, lists: list[Ranks], *, ties: bool) -> Table:
    lists = [[own for own in ranks if not is_empty(own[0])] for ranks in lists]
    twice = np.array([len({id_key(name) for name, _ in own}) < len(own) for own in lists])
    table.reject(twice, "its list names a system twice", "Give each list an item of its own.")
    found = [
        (row, left, right, (1 + np.sign(second - first)) / 2)
        for row, ranks in enumerate(lists)
        for (left, first), (right, second) in itertools.combinations(ranks, 2)
        if ties or first != second
    ]
    pairs = pd.DataFrame(found, columns=["row", "left", "right", "share"], dtype=object)
    frame = table.frame.iloc[pairs["row"].astype(int)]
    pairs = pairs.rename(columns={"row": LISTED})
    if not candidates(table.headers, PAIR_ITEM):
        frame = frame.assign(item=[f"{table.name} {row}".strip() for row in frame.index])
    frame = frame.assign(**{str(name): pairs[name].to_numpy() for name in pairs})
    return replace(table, frame=frame, roles={"share": "share"}, sided=False, from_text=False)


def _numbered(table: Table, pattern: re.Pattern[str]) -> dict[str, Hashable]:
    """By their numbers, columns such as system1, system2 and system3."""
    matches = ((pattern.fullmatch(normal(header)), header) for header in table.headers)
    return {match[1]: header for match, header in matches if match}


def _ranks(table: Table, header: Hashable, system: Hashable) -> Any:
    ranks = table.numbers(header) if header else np.full(len(table.frame), np.nan)
    unranked = ~(ranks >= 0) & (table.column(system) != "").to_numpy()
    table.reject(unranked, f"{system!r} has no rank", "Give it a number, with 1 for the best.")
    return ranks


def _from_lists(table: Table, header: Hashable) -> Iterator[Ranks]:
    cells = [parsed(cell) or [] for cell in table.column(header)]
    cells = [re.split(r"\s*>\s*", c) if isinstance(c, str) and ">" in c else c for c in cells]
    plain = np.array([not isinstance(cell, list) for cell in cells])
    table.reject(
        plain, f"{header!r} isn't a list", "Write the systems best first, as in a > b > c."
    )
    for cell in cells:
        tied = [re.split(r"\s*=\s*", own) if isinstance(own, str) else [own] for own in cell]
        yield [(name, place) for place, names in enumerate(tied) for name in names]


def _extremes(table: Table, systems: list[Hashable], best: Hashable, worst: Hashable) -> Any:
    shown = table.frame[systems].map(id_key).to_numpy()
    is_best, is_worst = (shown == table.frame[[h]].map(id_key).to_numpy() for h in (best, worst))
    places = 1 * is_worst - is_best
    table.reject(
        (places.min(axis=1) == 0) | (places.max(axis=1) == 0),
        "its best and its worst aren't two of its options",
        "Name them as the options' columns do.",
    )
    return places
