"""Answers that are no class of a whole item: spans, boxes and comparisons."""

from collections.abc import Hashable, Mapping
from typing import Any

from crowdstan._reading.cells import parsed
from crowdstan._reading.headers import RESPONSE, candidates
from crowdstan._reading.pairs.columns import WINNER, side_columns
from crowdstan._reading.pairs.matrix import is_square
from crowdstan._reading.pairs.shapes import with_row_per_pair
from crowdstan._reading.profile import Profile
from crowdstan._reading.reading import Columns, Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import ComparisonsError, InputError, advice, listing

REGION_KEYS = {"start", "end", "start_offset", "x", "bbox", "points", "rle", "ranges", "sequence"}
_REGION_COLUMNS = "spans entities boxes bbox bboxes regions"
_USE_PAIRS = "Read comparisons with read_pairs and rank them with RankingModel, or crowdstan rank. "


def regions_error(origin: str, place: str) -> InputError:
    return InputError(
        f"{origin}: {place} holds spans or boxes, which crowdstan doesn't read. It takes classes "
        "of whole items, so make each region an item of its own."
    )


def holds_regions(cell: Any) -> bool:
    found = parsed(cell)
    first = found[0] if isinstance(found, list) and found else None
    if isinstance(first, dict):
        return not REGION_KEYS.isdisjoint(first)
    if not isinstance(first, list | tuple) or len(first) < 3:
        return False
    return all(isinstance(number, int | float) for number in first[:2]) and (
        isinstance(first[-1], str)
    )


def refuse_regions(table: Table, columns: Columns) -> None:
    named = [header for header in table.headers if header == columns.get("label", ...)]
    for header in named or candidates(table.headers, (*RESPONSE, _REGION_COLUMNS)):
        if any(map(holds_regions, table.profile[header].first_cells)):
            raise regions_error(table.origin, table.sources.get("label", f"column {header!r}"))


def refuse_comparisons(table: Table) -> None:
    """For a table in which no column names a label."""
    has_winner = candidates(table.headers, WINNER[:1]) and _sides(table)
    if has_winner or is_square(table) or with_row_per_pair(table, Reading()) is not table:
        raise ComparisonsError(
            f"{table.origin} holds comparisons of systems. {_USE_PAIRS}",
            advice("To take the winner for a class, name the columns with {columns}."),
        )


def ask_about_winners(table: Table, rows: Profile, roles: Mapping[str, Hashable]) -> None:
    """A winner is a class only where every vote on an item means the same by it."""
    sides = [side for side in _sides(table) if side not in roles.values()]
    if len(sides) < 2 or not candidates([roles["label"]], WINNER[:1]):
        return
    left, right, winner = (rows.frame[header].astype(str) for header in (*sides, roles["label"]))
    by_name = ((winner == left) | (winner == right)).any()
    in_order = (left <= right) | (not by_name)
    pair = left.where(in_order, right) + "\n" + right.where(in_order, left)
    if (pair.groupby(rows[roles["item"]].codes).nunique() > 1).any():
        raise ComparisonsError(
            f"{table.origin}: {listing(sides)} differ within an item, so its votes answer "
            f"different questions. {_USE_PAIRS}"
        )


def _sides(table: Table) -> list[Hashable]:
    try:
        return list(side_columns(table.profile.headers, table.origin).values())
    except InputError:  # Several pairs of columns, and none of systems.
        return []
