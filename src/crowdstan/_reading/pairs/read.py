"""The one way in for pairwise votes."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crowdstan._reading.cells import holds_several, parsed
from crowdstan._reading.converting.derived import with_derived_columns
from crowdstan._reading.converting.reshape import repeated, without_void
from crowdstan._reading.converting.rows import warn_merged
from crowdstan._reading.converting.where import Filter
from crowdstan._reading.files.records import with_nested_replies
from crowdstan._reading.files.sources import named_apart, open_tables
from crowdstan._reading.headers import candidates
from crowdstan._reading.merge import in_halves
from crowdstan._reading.names import Coded, encode, id_key, kept_apart, locate, recode
from crowdstan._reading.pairs.choices import with_found_lists
from crowdstan._reading.pairs.columns import WINNER, found_item, pair_roles
from crowdstan._reading.pairs.label_studio import MARK, flattened
from crowdstan._reading.pairs.length import with_length
from crowdstan._reading.pairs.matrix import from_matrix, is_square
from crowdstan._reading.pairs.pairs import LISTED, SWAPPED, PairCodes, Pairs, joined_pairs
from crowdstan._reading.pairs.shapes import with_row_per_pair
from crowdstan._reading.pairs.winners import checked_winners, shares
from crowdstan._reading.read import reading
from crowdstan._reading.reading import NamedColumns, Reading
from crowdstan._reading.schema.named import with_columns
from crowdstan._reading.schema.no_votes import ask_about_failures
from crowdstan._reading.schema.questions import ask_about_repeats
from crowdstan._reading.schema.roles import with_times
from crowdstan._reading.table import VOID, Table
from crowdstan._support.budgets import FEW_ROWS
from crowdstan._support.errors import InputError, advice, check_choice, counted, listing, warn
from crowdstan._support.types import Array, Index, PathLike, as_index

PairsLike: TypeAlias = Pairs | pd.DataFrame | PathLike | list[Any]


def read_pairs(
    source: PairsLike,
    *,
    format: str | None = None,
    columns: NamedColumns | None = None,
    where: Mapping[Any, Any] | None = None,
    labeler_per_file: bool = False,
    question: str | None = None,
    records: str | None = None,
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
        or ``winner, loser``; ranked lists; or a log of Label Studio, MT-Bench, AlpacaEval or
        arena-hard. ``labeler``, ``item`` and ``count`` are optional.
    format : "matrix", optional
        The source is a square table of wins, the row's system over the column's. Other layouts
        are detected.
    columns : mapping, optional
        The column for a role, such as ``{"left": "baseline"}``. None ignores a role. A
        ``"share"`` holds the left system's chance of winning, in place of a winner.
    where : mapping, optional
        Only the rows in which each column has this value, or one of these.
    labeler_per_file : bool
        Each file, zip member or sheet is one labeler, who is named after it.
    question : str, optional
        Which Pairwise control to read, from an export that has several.
    records : str, optional
        The path of the list that holds a record for each vote.
    missing : list, optional
        Winners that mean no vote, such as ``["error"]``.
    sheet, encoding : optional
        The sheet of a workbook, and the code page of a text file.
    winners : mapping or "names", optional
        What each winner's value means: ``"left"``, ``"right"`` or ``"tie"``. With ``"names"``, a
        system called A or 0 isn't taken for a side. A number between two that are listed is a
        graded vote.
    """
    how = reading(
        columns=columns,
        where=where,
        labeler_per_file=labeler_per_file,
        question=question,
        records=records,
        missing=missing,
        sheet=sheet,
        encoding=encoding,
    )
    if format is not None:
        check_choice(advice("{format}"), format, ["matrix"])
    how = replace(how, format=format, winners=checked_winners(winners))
    parts = []
    tables = []
    for own in source if isinstance(source, list | tuple) else [source]:
        if isinstance(own, Pairs) and not how.where:
            parts.append(own)
        else:
            tables += open_tables(own, "votes", how)
    rows = Filter(how.where)
    parts += [pairs_in(table, how, rows) for table in named_apart(tables)]
    rows.check()
    if not any(map(len, parts)):
        origin = tables[0].origin if tables else "The list of votes"
        raise InputError(f"{origin} holds no votes: no row has a winner between two systems.")
    pairs = in_halves(joined_pairs, parts)
    if tables and (alike := kept_apart(pairs.systems)):
        warn(
            f"Some systems' names, such as {listing(alike, 3)}, differ only in case or spacing. "
            "Each spelling counts as a system of its own, so correct any that is a slip."
        )
    return pairs


def pairs_in(table: Table, how: Reading, rows: Filter | None = None) -> Pairs:
    table = from_matrix(table) if how.format == "matrix" else flattened(table, how.question)
    if not how.columns.keys() & {"winner", "share"}:
        table = with_row_per_pair(table, how)
        table = table if table.roles else with_nested_replies(table, WINNER)
    if rows and how.where:
        table = rows.kept(with_derived_columns(table, how.where), how.where)
    table, columns = with_columns(table, how.columns, how)
    if not candidates(table.headers, WINNER) and not columns and is_square(table):
        raise InputError(
            f"{table.origin} is a square table of numbers. ",
            advice(
                "If each counts the wins of its row over its column, pass {format}.",
                format="matrix",
            ),
        )
    roles = pair_roles(table.headers, table.origin, columns)
    table = repeated(table, roles["count"]) if "count" in roles else table
    table = _each_of_lists(table, roles)
    table, roles = with_times(table, roles, columns)
    if (
        "item" not in roles
        and "item" not in columns
        and (found := found_item(table, roles)) is not None
    ):
        roles["shared item"] = (
            found  # It stays among the further columns, where groups may name it.
        )
    table = without_void(table, [roles[role] for role in ("winner", "share") if role in roles])
    if MARK not in table.headers or set(map(type, table.column(MARK))) != {bool}:
        return _from_rows(table, roles, how)
    marked = table.column(MARK).to_numpy(dtype=bool)
    votes = _from_rows(replace(table, frame=table.frame[~marked]), roles, how)
    marks = replace(table, frame=table.frame[marked], dropped={})
    return replace(votes, gold=_from_rows(marks, roles, how) or None)


def _each_of_lists(table: Table, roles: dict[str, Hashable]) -> Table:
    """A row may list several winners, and their labelers beside them."""
    cells = {
        roles[role]: table.column(roles[role]).map(parsed)
        for role in ("winner", "labeler")
        if role in roles and any(map(holds_several, table.column(roles[role]).iloc[:FEW_ROWS]))
    }
    if roles.get("winner") not in cells:
        return table
    frame = table.frame.assign(**{str(header): own for header, own in cells.items()})
    lengths = pd.DataFrame(cells).map(np.size).nunique(axis=1).to_numpy()
    table.reject(lengths > 1, "its lists differ in length", "Give a labeler for each winner.")
    return replace(table, frame=frame.explode(list(map(str, cells))), from_text=False)


def winners_in(table: Table, header: Hashable, how: Reading) -> Coded:
    winner = table.coded(header)
    missing = set(map(id_key, how.missing or ()))
    kept = [-1 if id_key(name) in missing else n for n, name in enumerate(winner.names.tolist())]
    return winner._replace(codes=recode(winner.codes, kept))


def repeats_header(column: Coded, header: Hashable) -> Array:
    """As where files were joined end to end."""
    return np.isin(column.codes, np.flatnonzero(column.names.astype(str) == str(header)))


def _from_rows(table: Table, roles: dict[str, Hashable], how: Reading) -> Pairs:
    sided = "loser" not in roles
    headers = (roles["left"], roles["right"]) if sided else (roles["winner"], roles["loser"])
    first, second = map(table.coded, headers)
    reply = roles["share"] if "share" in roles else roles["winner"]
    winner = winners_in(table, reply, how)
    size = len(table.frame)
    item = Coded(np.full(size, -1, dtype=np.int32), as_index([]))
    named = roles.get("item", roles.get("shared item"))
    item = item if named is None else table.coded(named)
    labeler = Coded(np.zeros(size, dtype=np.int32), as_index(["anonymous"]))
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
    share = np.ones(len(left))
    rows = replace(table, frame=table.frame[kept])
    if sided and kept.any():
        meanings = {0: "right", 1: "left"} if "share" in roles else how.winners
        share = shares(rows, winner.where(kept), used.names, (left, right), headers, meanings)[0]
    seen = np.full(len(left), sided and table.sided, dtype=np.int32)
    listed = rows.frame.get(LISTED, pd.Series(np.full(len(left), -1))).to_numpy(dtype=int)
    codes = PairCodes(item.codes, labeler.codes, left, right, share, seen, listed)
    taken = [header for role, header in roles.items() if role != "shared item"]
    spare = [h for h in table.headers if h not in taken and h != ""]
    spare = [h for h in spare if h not in (LISTED, SWAPPED, VOID)]
    if how.missing is None:
        ask_about_failures(rows, rows.profile, reply, spare, share)
    if "item" not in how.columns:
        confirm = advice("{columns}", columns={"item": roles.get("item")})
        ask_about_repeats(rows, rows.profile, roles, spare, confirm)
    further = [h for h in (roles.get("time"), SWAPPED) if h in table.headers]
    columns = rows.frame[spare + further].reset_index(drop=True)
    pairs = Pairs(used.names, labeler.names, item.names, codes, dropped=counts, columns=columns)
    return with_found_lists(with_length(pairs))


def _both_sides(first: Coded, second: Coded) -> tuple[Index, Array, Array]:
    systems = encode(pd.Series([*first.names.tolist(), *second.names.tolist()], dtype=object)).names
    left = recode(first.codes, locate(systems, first.names))
    return systems, left, recode(second.codes, locate(systems, second.names))
