"""Which columns hold votes, in a table with a row per item or a row per labeler.

Each result is the options that name every column, for ``converting.reshape`` to follow.
"""

import string
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._reading import qualtrics
from crowdstan._reading.anonymous import variance_ratio
from crowdstan._reading.headers import (
    COUNT,
    ITEM,
    LABELER,
    QUESTION,
    RoleFinder,
    candidates,
    first_of,
    normal,
)
from crowdstan._reading.names import class_key
from crowdstan._reading.profile import Profile
from crowdstan._reading.reading import Reading
from crowdstan._reading.schema.evidence import (
    FEW,
    SOME,
    as_counts,
    foreign_shares,
    has_words,
    holds_ids,
    holds_votes,
    say,
    values_by_column,
)
from crowdstan._reading.schema.roles import time_candidates
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice, listing, warn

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
_EQUAL_ROWS = 5  # So many rows don't have one total by chance.
_SUSPECT = 0.25  # A variance ratio under which rows' totals are nearly alike.


def wide_options(table: Table, how: Reading) -> Reading:
    """The cells may also be counts of votes."""
    profile = table.profile
    finder = RoleFinder(table.headers, table.origin, how.columns)
    chosen = how.labelers and [finder.named(name, "labelers") for name in how.labelers]
    finder.headers = [h for h in table.headers if h not in (chosen or ())]
    item = finder.find("item", ITEM)
    question = finder.find("question", QUESTION)
    spare = finder.spare
    surveyed = qualtrics.is_qualtrics(table) or (item is None and candidates(spare[:1], _NO_ITEM))
    if surveyed and "item" not in how.columns and not chosen:
        raise InputError(
            f"{table.origin}: its column {table.headers[0]!r} suggests a row per labeler. ",
            advice("Pass {format}. If that column does name the items, pass ", format="by-labeler"),
            advice("{columns}.", columns={"item": table.headers[0]}),
        )
    spare = [h for h in spare if h == "" or not _is_condition(h, how)]
    if item is None and "item" not in how.columns and spare and not _has_own_index(table):
        if question is not None or holds_ids(profile, spare[0], chosen or spare[1:]):
            item = spare[0]
        elif not chosen and table.from_text and not holds_votes(profile, spare[0], spare[1:]):
            raise InputError(
                f"{table.origin}: no item column among {listing(table.headers, 12)}, and "
                f"{spare[0]!r} holds neither ids nor votes. ",
                advice(
                    "If it has a row per vote, pass {format} and {columns}. ",
                    format="long",
                    columns={"item": ...},
                ),
                advice("Otherwise list the columns of votes with {labelers}."),
            )
    labelers = chosen or [h for h in spare if h not in (item, "")]
    if not labelers:
        raise InputError(f"{table.origin}: a wide table needs a column per labeler.")
    found = replace(how, columns=finder.chosen | {"item": item}, labelers=labelers)
    plain = not chosen and question is None and how.scale is None
    if how.format == "counts" or (plain and _are_counts(table, labelers)):
        _ask_about_counts(table, labelers)
        return replace(found, format="counts")
    if not chosen:
        _ask_about_columns(table, labelers, how, "labelers")
    return found


def by_labeler_options(table: Table, how: Reading, questions: list[Hashable]) -> Reading:
    """As survey tools write it. Only the ``questions`` can be items."""
    finder = RoleFinder(table.headers, table.origin, how.columns)
    chosen = how.items and [finder.named(name, "items") for name in how.items]
    named = [h for h in table.headers if h not in (chosen or ())]
    labeler = finder.chosen.get("labeler", next(iter(candidates(named, _RESPONDENT)), None))
    items = chosen or [
        h
        for h in finder.spare
        if h in questions
        and h not in (labeler, "")
        and normal(first_of(h, table.headers)) not in _ABOUT_THE_RESPONDENT.split()
        and not _is_condition(h, how)
    ]
    first = next(iter(table.headers), None)
    unnamed = labeler is None and "labeler" not in how.columns and not _has_own_index(table)
    if (
        unnamed
        and first is not None
        and normal(first) != "timestamp"
        and first not in (chosen or ())
    ):
        others = [h for h in items if h != first]
        if not holds_votes(table.profile, first, others):
            labeler = first
            items = others
            _check_one_row_each(table, first)
    numbered = [h for h in items if candidates([normal(h).rstrip(string.digits)], LABELER)]
    telling = candidates([first], ITEM[:1]) or numbered[: len(numbered) > 1]
    if "labeler" not in how.columns and not chosen and telling:
        raise InputError(
            f"{table.origin}: its column {telling[0]!r} suggests a row per item. ",
            advice("For a column per labeler, pass {format}. ", format="wide"),
            advice("If a row is one labeler's, list the items' columns with {items}."),
        )
    if not items:
        raise InputError(f"{table.origin}: a table by labeler needs a column per item.")
    if not chosen:
        _ask_about_columns(table, items, how, "items")
    times = time_candidates([h for h in table.headers if h not in (labeler, *items)])
    columns = {"time": times[0]} if times else {}
    return replace(how, columns=columns | finder.chosen | {"labeler": labeler}, items=items)


def _is_condition(header: Hashable, how: Reading) -> bool:
    return normal(header) in map(normal, how.where)


def _has_own_index(table: Table) -> bool:
    return not table.from_text and not isinstance(table.frame.index, pd.RangeIndex)


def _check_one_row_each(table: Table, header: Hashable) -> None:
    names = table.profile[header]
    if 3 * (names.counts - 1).sum() > names.counts.sum():
        raise InputError(
            f"{table.origin}: the values of {header!r} recur, so it has no row per labeler. ",
            advice("Name the column of each role with {columns}."),
        )


def _are_counts(table: Table, headers: list[Hashable]) -> bool:
    """Whether every row has the same total. Totals that are nearly alike get a warning."""
    numbers = as_counts(table.profile, headers)
    found = variance_ratio(numbers)
    votes = advice("If each is one labeler's votes, list them with {labelers}.")
    if found == 0 and len(numbers) >= _EQUAL_ROWS:
        warn(
            f"{table.origin}: {listing(headers)} add up to {numbers[0].sum():g} in every row, so "
            "they were read as counts of votes for each class. ",
            votes,
        )
        return True
    if found < _SUSPECT and len(numbers) >= SOME:
        warn(
            f"{table.origin}: {listing(headers)} add up to nearly the same in every row. ",
            advice("If they count the votes for each class, pass {format}. ", format="counts"),
            votes,
        )
    return False


def _ask_about_counts(table: Table, classes: list[Hashable]) -> None:
    if odd := candidates(classes, ("n total count",)):
        warn(
            f"{table.origin}: {listing(odd)} was read as a class, though it may be a total. ",
            "Remove that column unless it counts the votes for a class.",
        )
    counts = as_counts(table.profile, classes)
    if len(counts) >= FEW and counts.min() > 0 and 1 < variance_ratio(counts) < np.inf:
        warn(
            f"{table.origin}: every item has votes for every class, as if the columns held "
            "ratings. ",
            advice("If each is one labeler's, pass {format}.", format="wide"),
        )


def _ask_about_columns(table: Table, headers: list[Hashable], how: Reading, option: str) -> None:
    """Refuse a column that holds something other than votes."""
    profile = table.profile
    missing = set(map(class_key, how.missing or []))
    cells = values_by_column(profile, headers, missing)
    if table.from_text and how.header and _header_is_votes(table, headers, set(cells["value"])):
        raise InputError(
            f"{table.origin}: its first row, {listing(headers)}, looks like votes. ",
            advice("Pass {header}.", header=False),
        )
    named = set(candidates(headers, COUNT) + candidates(headers, _REMARKS))
    odd = [
        h
        for h, share in zip(headers, foreign_shares(profile, headers, missing), strict=True)
        if share > 0.5 or (h in named and (share > 0 or candidates([h], COUNT)))
    ]
    conclusions = candidates(headers, _CONCLUSIONS) + candidates(headers, ("weight",))
    again = [h for h in headers if table.from_text and first_of(h, table.headers) != h]
    fix = "List the columns that hold votes with {" + option + "}."
    if again:
        raise InputError(
            f"{table.origin}: the header {first_of(again[0], table.headers)!r} recurs, and is then "
            f"called {again[0]!r}. ",
            advice(fix, **{option: [...]}),
        )
    if odd and how.classes is None and not (how.scale and _on_the_scale(profile, odd, how.scale)):
        counting = (
            option == "labelers" and candidates(odd[:1], COUNT) and profile[odd[0]].is_numeric
        )
        rest = [header for header in headers if header not in (*odd, *conclusions)]
        count = "If a row stands for that many items, pass {columns}. "
        raise InputError(
            f"{table.origin}: {listing(odd)} doesn't seem to hold votes, as the other columns do. ",
            advice(count, columns={"count": odd[0]}) if counting else "",
            advice(
                fix,
                **{option: rest if option == "labelers" and rest[1:] and not counting else [...]},
            ),
        )
    apart = (cells.groupby("value")["column"].nunique() == 1).all()
    if apart and len(headers) > 1 and cells["count"].sum() >= SOME and has_words(cells["value"]):
        say(
            all(profile[header].size > 1 for header in headers),  # A rule names only one class.
            f"{table.origin}: no two of {listing(headers)} share a value, as votes would. ",
            advice(fix),
        )
    if conclusions:
        warn(
            f"{table.origin}: {listing(conclusions)} was read as votes, but may not hold any. ",
            advice(fix),
        )


def _header_is_votes(table: Table, headers: list[Hashable], values: set[str]) -> bool:
    """Numbers may name labelers, but not twice. Joined files repeat their whole header."""
    firsts = [first_of(header, table.headers) for header in headers]
    as_votes = [header for header in firsts if class_key(header) in values]
    joined = (table.profile.frame == np.array(table.headers, dtype=object)).all(axis=1).any()
    unlike_names = has_words(as_votes) or firsts != headers
    return 2 * len(as_votes) > len(headers) and unlike_names and not joined


def _on_the_scale(profile: Profile, headers: list[Hashable], scale: tuple[float, float]) -> bool:
    """Labelers may each use their own part of it."""
    numbers = np.concatenate([profile[h].row_numbers[profile[h].filled] for h in headers])
    return bool(2 * ((numbers >= scale[0]) & (numbers <= scale[1])).sum() > len(numbers))
