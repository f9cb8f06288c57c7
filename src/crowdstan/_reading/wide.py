"""Tables with a row per item and a column per labeler, or the other way round."""

import string
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading import counts, qualtrics
from crowdstan._reading.cells import is_empty
from crowdstan._reading.covariates import OF_ITEM
from crowdstan._reading.headers import (
    COUNT,
    ITEM,
    LABELER,
    QUESTION,
    RoleFinder,
    candidates,
    normal,
)
from crowdstan._reading.names import as_numbers, class_key
from crowdstan._reading.numbers import are_measured
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._reading.times import time_candidates
from crowdstan._support.errors import InputError, Message, advice, listing, warn
from crowdstan._support.types import Array

_RESPONDENT = (
    *LABELER[:2],
    "respondent participant response coder judge",
    "email emailaddress username name",
)
_NO_ITEM = (f"{LABELER[0]} expert respondent participant response coder judge timestamp startdate",)
_ABOUT_THE_RESPONDENT = (
    "timestamp email emailaddress username name score totalscore starttime completiontime"
)
_REMARKS = ("text note notes comment comments remark remarks reason rationale explanation",)
_CONCLUSIONS = ("final finallabel gold goldlabel truth groundtruth consensus majority adjudicated",)
_SOME_CELLS = 12
_SAMPLE = 2000  # Rows that show what a column holds.


def by_item(table: Table, how: Reading) -> Table:
    """With a question column, the cells are yes/no answers. They may also be counts of votes."""
    finder = RoleFinder(table.headers, table.origin, how.columns)
    chosen = (
        None if how.labelers is None else [finder.named(name, "labelers") for name in how.labelers]
    )
    finder.headers = [h for h in table.headers if h not in (chosen or ())]
    item = finder.find("item", ITEM)
    question = finder.find("question", QUESTION)
    spare = [h for h in finder.headers if h not in finder.chosen.values()]
    surveyed = qualtrics.is_qualtrics(table) or (item is None and candidates(spare[:1], _NO_ITEM))
    if surveyed and "item" not in how.columns and chosen is None:
        raise InputError(
            f"{table.origin}: its column {table.headers[0]!r} suggests a row per labeler. ",
            advice("Pass {format}. If that column does name the items, pass ", format="by-labeler"),
            advice("{columns}.", columns={"item": table.headers[0]}),
        )
    own_index = not table.from_text and not isinstance(table.frame.index, pd.RangeIndex)
    if item is None and "item" not in how.columns and spare and not own_index:
        if question is not None or _holds_ids(table, spare[0], chosen or spare[1:]):
            item = spare[0]
        elif chosen is None and table.from_text and not _holds_votes(table, spare[0], spare[1:]):
            finder.require("item", ITEM)
    labelers = chosen or [h for h in spare if h not in (item, "")]
    if not labelers:
        raise InputError(f"{table.origin}: a wide table needs a column per labeler.")
    plain = chosen is None and question is None and how.scale is None
    if how.format == "counts" or (plain and counts.are_counts(table, labelers)):
        return counts.as_votes(table, item, labelers)
    if chosen is None:
        _check_columns(table, labelers, how, "labelers")
    extra = {role: finder.chosen.get(role) for role in ("question", "count", "time")}
    extra |= {
        f"{OF_ITEM}{h}": h for h in spare if h not in (item, "", *labelers) and spare.count(h) == 1
    }
    return _lengthened(table, ("item", item), ("labeler", labelers), extra)


def by_labeler(table: Table, how: Reading) -> Table:
    """As survey tools write it."""
    questions = table.headers
    if qualtrics.is_qualtrics(table):
        questions = qualtrics.questions(table)
        table = qualtrics.responses(table)
    finder = RoleFinder(table.headers, table.origin, how.columns)
    chosen = None if how.items is None else [finder.named(name, "items") for name in how.items]
    named = [h for h in table.headers if h not in (chosen or ())]
    labeler = finder.chosen.get("labeler") or next(iter(candidates(named, _RESPONDENT)), None)
    items = chosen or [
        h
        for h in questions
        if h not in (labeler, "", finder.chosen.get("time"))
        and normal(h) not in _ABOUT_THE_RESPONDENT.split()
    ]
    own_index = not table.from_text and not isinstance(table.frame.index, pd.RangeIndex)
    first = table.headers[0] if table.headers else None
    if labeler is None and not own_index and first is not None and normal(first) != "timestamp":
        others = [h for h in items if h != first]
        if first not in (chosen or ()) and not _holds_votes(table, first, others):
            labeler = first
            items = others
            _check_one_row_each(table, first)
    numbered = [h for h in items if candidates([normal(h).rstrip(string.digits)], LABELER)]
    telling = candidates([first], ITEM[:1]) or numbered[: len(numbered) > 1]
    if "labeler" not in how.columns and chosen is None and telling:
        raise InputError(
            f"{table.origin}: its column {telling[0]!r} suggests a row per item. ",
            advice("For a column per labeler, pass {format}. ", format="wide"),
            advice("If a row is one labeler's, list the items' columns with {items}."),
        )
    if not items:
        raise InputError(f"{table.origin}: a table by labeler needs a column per item.")
    if chosen is None:
        _check_columns(table, items, how, "items")
    times = time_candidates([h for h in table.headers if h not in (labeler, *items)])
    time = finder.chosen.get("time", next(iter(times), None))
    return _lengthened(table, ("labeler", labeler), ("item", items), {"time": time})


def _check_one_row_each(table: Table, header: Hashable) -> None:
    names = pd.Series(_values(table, header))
    if 3 * names.duplicated().sum() > len(names):
        raise InputError(
            f"{table.origin}: the values of {header!r} recur, so it has no row per labeler. ",
            advice("Name the column of each role with {columns}."),
        )


def _lengthened(
    table: Table,
    rows: tuple[str, Hashable],
    columns: tuple[str, list[Hashable]],
    extra: dict[str, Hashable],
) -> Table:
    """A row per filled cell. Without a column of names, the rows are numbered from 1."""
    row_role, named = rows
    column_role, headers = columns
    frame = table.frame
    cells = np.stack([table.column(header).to_numpy(dtype=object) for header in headers], axis=1)
    cells[pd.isna(cells)] = ""
    filled = ~np.frompyfunc(is_empty, 1, 1)(cells).astype(bool) if table.records else cells != ""
    if table.from_text:  # Where files were joined end to end.
        filled[
            (cells == np.array(headers, dtype=object)).all(axis=1)
            & (len(headers) > 1)
            & _worded(headers)
        ] = False
    row, column = np.nonzero(filled)
    names = frame.index.to_numpy() if named is None else table.column(named).to_numpy()
    if named is None and table.from_text:
        names = filled.any(axis=1).cumsum().astype(str)
    long: dict[str, Any] = {
        row_role: names[row],
        column_role: pd.Index(headers, dtype=object).to_numpy()[column],
    }
    long["label" if extra.get("question") is None else "answer"] = cells[row, column]
    long |= {role: table.column(h).array[row] for role, h in extra.items() if h is not None}
    sources = {
        row_role: "the row" if named is None else f"column {named!r}",
        column_role: f"the columns {listing(headers)}",
    }
    return replace(table, frame=pd.DataFrame(long, index=frame.index[row]), sources=sources)


def _worded(headers: list[Hashable]) -> bool:
    return bool(np.isnan(as_numbers(pd.Index(headers, dtype=object))).any())


def _values(table: Table, header: Hashable) -> list[str]:
    return [class_key(cell) for cell in table.column(header).iloc[:_SAMPLE] if not is_empty(cell)]


def _holds_votes(table: Table, header: Hashable, others: list[Hashable]) -> bool:
    own = _values(table, header)
    theirs = {value for other in others for value in _values(table, other)}
    shared = 2 * sum(value in theirs for value in own) > len(own)
    return header != "" and (shared or _holds_scores(table, header, others))


def _holds_scores(table: Table, header: Hashable, others: list[Hashable]) -> bool:
    """Fractions that fall among the other columns' numbers, though none may recur."""
    own = as_numbers(pd.Series(_values(table, header)))
    theirs = as_numbers(pd.Series([value for other in others for value in _values(table, other)]))
    if np.isnan(theirs).all() or not ((theirs % 1 > 0).any() or are_measured(own).any()):
        return False
    among = (own % 1 > 0) & (own >= np.nanmin(theirs)) & (own <= np.nanmax(theirs))
    return bool(2 * among.sum() > len(own))


def _holds_ids(table: Table, header: Hashable, others: list[Hashable]) -> bool:
    """Ids don't repeat, and are never left out. Numbers may by chance be among the votes too."""
    column = table.column(header).map(lambda cell: "" if is_empty(cell) else str(cell))
    used = np.any([~table.column(other).map(is_empty).to_numpy(bool) for other in others], axis=0)
    if not column[(column != "") & (column != header)].is_unique:
        return False
    if _holds_scores(table, header, others):
        return False
    numbered = not _worded(list(column[column != ""])) and not (used & (column == "")).any()
    return numbered or not _holds_votes(table, header, others)


def _check_columns(table: Table, headers: list[Hashable], how: Reading, option: str) -> None:
    """Refuse a column that holds something other than votes."""
    cells = pd.DataFrame(
        [(n, v) for n, h in enumerate(headers) for v in _values(table, h)],
        columns=["column", "value"],
    )
    cells = cells[~cells["value"].isin(list(map(class_key, how.missing or [])))]
    as_votes = [h for h in headers if class_key(h) in set(cells["value"])]
    if (
        table.from_text
        and how.header
        and 2 * len(as_votes) > len(headers)
        and _worded(as_votes)
        and not _repeats_header(table)
    ):
        raise InputError(
            f"{table.origin}: its first row, {listing(headers)}, looks like votes. ",
            advice("Pass {header}.", header=False),
        )
    foreign = _foreign(cells, len(headers))
    named = set(candidates(headers, COUNT) + candidates(headers, _REMARKS))
    odd = [
        h
        for h, share in zip(headers, foreign, strict=True)
        if share > 0.5 or (h in named and (share > 0 or candidates([h], COUNT)))
    ]
    fix = Message("List the columns that do with ", advice("{" + option + "}."))
    if odd and how.classes is None and not (how.scale and _all_numbers(table, odd, how)):
        count = advice(
            " If a row stands for that many items, pass {columns}.", columns={"count": odd[0]}
        )
        numeric = option == "labelers" and not _worded(list(_values(table, odd[0])))
        raise InputError(
            f"{table.origin}: {listing(odd)} doesn't seem to hold votes, as the other columns do. ",
            fix,
            count if numeric else "",
        )
    apart = (cells.groupby("value")["column"].nunique() == 1).all()
    if apart and len(headers) > 1 and len(cells) >= _SOME_CELLS and _worded(list(cells["value"])):
        warn(f"{table.origin}: no two of {listing(headers)} share a value, as votes would. ", fix)
    if conclusions := candidates(headers, _CONCLUSIONS) + candidates(headers, ("weight",)):
        warn(
            f"{table.origin}: {listing(conclusions)} was read as votes, but may not hold any. ", fix
        )


def _all_numbers(table: Table, headers: list[Hashable], how: Reading) -> bool:
    """On the scale, that is. Labelers may each use their own part of it."""
    low, high = how.scale or (0, 1)
    cells = pd.Series([value.replace(",", ".") for h in headers for value in _values(table, h)])
    numbers = as_numbers(cells)
    return bool(2 * ((numbers >= low) & (numbers <= high)).sum() > len(numbers))


def _repeats_header(table: Table) -> bool:
    return bool(
        (table.frame.iloc[:_SAMPLE] == np.array(table.headers, dtype=object)).all(axis=1).any()
    )


def _foreign(cells: pd.DataFrame, columns: int) -> Array:
    """Per column, the share of its cells that hold a value unlike any in the other columns.

    A number is unlike them only outside their range. One value over and over is a rule's class.
    """
    column = cells["column"].to_numpy(int)
    numbers = as_numbers(cells["value"])
    alone = (cells.groupby("value")["column"].transform("nunique") == 1).to_numpy(bool, copy=True)
    for sign in (1, -1):
        ends = pd.Series(sign * numbers).groupby(column).max().nlargest(2)
        if len(ends.dropna()) == 2:
            beyond = (column == ends.index[0]) & (
                sign * numbers > ends.iloc[1] + _allowed_range(numbers, column != ends.index[0])
            )
            numbers = np.where(beyond, np.nan, numbers)
    alone &= np.isnan(numbers) | (len(np.unique(column[~np.isnan(numbers)])) < 2)
    sizes = np.bincount(column, minlength=columns)
    kinds = cells.groupby("column")["value"].nunique().reindex(range(columns), fill_value=0)
    steady = (kinds.to_numpy() == 1) & (sizes > 1)
    shared = ~alone
    return np.asarray(
        np.bincount(column, alone, columns) / np.maximum(sizes, 1) * ~steady * shared.any()
    )


def _allowed_range(numbers: Array, rows: Array) -> float:
    """A labeler may use a grade or two that nobody else does."""
    known = numbers[rows & ~np.isnan(numbers)]
    return float(np.ptp(known)) / 2 if len(known) else 0.0
