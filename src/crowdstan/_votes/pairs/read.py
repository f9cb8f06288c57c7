"""The one way in for pairwise votes."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crowdstan._errors import InputError, advice, counted, listing, warn
from crowdstan._types import Array, Index, PathLike
from crowdstan._votes.names import Coded, as_index, encode, id_key, kept_apart, locate, recode
from crowdstan._votes.pairs.columns import pair_roles, with_found_items
from crowdstan._votes.pairs.label_studio import MARK, flattened
from crowdstan._votes.pairs.pairs import LEFT, PairCodes, Pairs, joined_pairs
from crowdstan._votes.pairs.winners import checked_winners, outcomes
from crowdstan._votes.read import reading
from crowdstan._votes.reading import Columns, Reading
from crowdstan._votes.rows import warn_merged
from crowdstan._votes.sources import open_tables
from crowdstan._votes.table import Table

PairsLike: TypeAlias = Pairs | pd.DataFrame | PathLike | list[Any]


def read_pairs(
    source: PairsLike,
    *,
    columns: Columns | None = None,
    labeler_per_file: bool = False,
    question: str | None = None,
    missing: Iterable[Any] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    winners: Mapping[Any, str] | str | None = None,
) -> Pairs:
    """Read and check pairwise votes.

    Parameters
    ----------
    source : DataFrame, path, Pairs, or a list of them
        A table with ``left, right, winner``, ``model_a, model_b, winner``, ``left, right, label``
        or ``winner, loser``; or an export of Label Studio. ``labeler`` and ``item`` are optional.
    columns : mapping, optional
        The column for a role, such as ``{"left": "baseline"}``. None ignores a role.
    labeler_per_file : bool
        Each file, zip member or sheet is one labeler, who is named after it.
    question : str, optional
        Which Pairwise control to read, from an export that has several.
    missing : list, optional
        Winners that mean no vote, such as ``["error"]``.
    sheet, encoding : optional
        The sheet of a workbook, and the code page of a text file.
    winners : mapping or "names", optional
        What each winner's value means: ``"left"``, ``"right"`` or ``"tie"``. With ``"names"``, a
        system called A or 0 isn't taken for a side.
    """
    how = reading(
        columns=columns,
        labeler_per_file=labeler_per_file,
        question=question,
        missing=missing,
        sheet=sheet,
        encoding=encoding,
    )
    how = replace(how, winners=checked_winners(winners))
    parts = []
    tables = []
    for own in source if isinstance(source, list | tuple) else [source]:
        if isinstance(own, Pairs):
            parts.append(own)
        else:
            tables += open_tables(own, "votes", how)
    if len({table.name for table in tables}) < len(tables):
        tables = [replace(table, name=table.name and table.origin) for table in tables]
    parts += [pairs_in(table, how) for table in tables]
    if not any(map(len, parts)):
        origin = tables[0].origin if tables else "The list of votes"
        raise InputError(f"{origin} holds no votes: no row has a winner between two systems.")
    pairs = reduce(joined_pairs, parts)
    if tables and (alike := kept_apart(pairs.systems)):
        warn(
            f"Some systems' names, such as {listing(alike, 3)}, differ only in case or spacing. "
            "Each spelling counts as a system of its own, so correct any that is a slip."
        )
    return pairs


def pairs_in(table: Table, how: Reading) -> Pairs:
    table = flattened(table, how.question)
    columns = {**how.columns, "labeler": None} if how.labeler_per_file else how.columns
    if how.labeler_per_file and not table.name:
        raise InputError(advice("{labeler_per_file} is for files.", labeler_per_file=True))
    roles = pair_roles(table.headers, table.origin, columns)
    name = table.name if how.labeler_per_file else "anonymous"
    if MARK not in table.headers or set(map(type, table.column(MARK))) != {bool}:
        return _from_rows(table, roles, name, how)
    marked = table.column(MARK).to_numpy(dtype=bool)
    votes = _from_rows(replace(table, frame=table.frame[~marked]), roles, name, how)
    marks = replace(table, frame=table.frame[marked], dropped={})
    return replace(votes, gold=_from_rows(marks, roles, name, how) or None)


def winners_in(table: Table, header: Hashable, how: Reading) -> Coded:
    winner = table.coded(header)
    missing = set(map(id_key, how.missing or ()))
    kept = [-1 if id_key(name) in missing else n for n, name in enumerate(winner.names.tolist())]
    return winner._replace(codes=recode(winner.codes, kept))


def repeats_header(column: Coded, header: Hashable) -> Array:
    """As where files were joined end to end."""
    return np.isin(column.codes, np.flatnonzero(column.names.astype(str) == str(header)))


def _from_rows(table: Table, roles: dict[str, Hashable], name: str, how: Reading) -> Pairs:
    sided = "loser" not in roles
    headers = (roles["left"], roles["right"]) if sided else (roles["winner"], roles["loser"])
    first, second = map(table.coded, headers)
    winner = winners_in(table, roles["winner"], how)
    size = len(table.frame)
    item = Coded(np.full(size, -1, dtype=np.int32), as_index([]))
    item = table.coded(roles["item"]) if "item" in roles else item
    labeler = Coded(np.zeros(size, dtype=np.int32), as_index([name]))
    labeler = table.coded(roles["labeler"]) if "labeler" in roles else labeler
    warn_merged(table, first, second, item, labeler)

    filled = (first.codes >= 0) | (second.codes >= 0) | (winner.codes >= 0)
    filled &= ~(repeats_header(first, headers[0]) & repeats_header(second, headers[1]))
    voted = filled & (winner.codes >= 0)
    for column, role in ((first, headers[0]), (second, headers[1]), (labeler, "labeler")):
        table.reject(voted & (column.codes < 0), f"{role!r} is empty", "Fill it in or remove it.")
    systems, left, right = _both_sides(first, second)
    kept = voted & (left != right)
    dropped = {"no winner": filled & ~voted, "a system against itself": voted & ~kept}
    counts = table.dropped | {why: int(out.sum()) for why, out in dropped.items() if out.any()}
    for why, count in counts.items():
        warn(f"{table.origin}: left out {counted(count, 'row')} ({why}).")

    used = Coded(np.append(left, right), systems).where(np.tile(kept, 2))
    item = item.where(kept)
    labeler = labeler.where(kept)
    left, right = used.codes.reshape(2, -1)
    outcome = np.full(len(left), LEFT, dtype=np.int32)
    if sided and kept.any():
        rows = replace(table, frame=table.frame.iloc[kept, :0])
        outcome = outcomes(
            rows, winner.where(kept), used.names, (left, right), headers, how.winners
        )[0]
    seen = np.full(len(left), sided, dtype=np.int32)
    codes = PairCodes(item.codes, labeler.codes, left, right, outcome, seen)
    others = ~table.frame.columns.isin(list(roles.values())) & ~table.frame.columns.duplicated()
    columns = table.frame.loc[kept, others].reset_index(drop=True)
    pairs = Pairs(used.names, labeler.names, item.names, codes, dropped=counts, columns=columns)
    return pairs if "item" in roles or "item" in how.columns else with_found_items(pairs)


def _both_sides(first: Coded, second: Coded) -> tuple[Index, Array, Array]:
    systems = encode(pd.Series([*first.names.tolist(), *second.names.tolist()], dtype=object)).names
    left = recode(first.codes, locate(systems, first.names))
    return systems, left, recode(second.codes, locate(systems, second.names))
