"""The one way in for votes."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import pandas as pd

from crowdstan._errors import InputError, advice, check_choice, listing
from crowdstan._limits import MAX_CLASSES
from crowdstan._types import Index, Name, PathLike
from crowdstan._votes.gold import gold_from_table
from crowdstan._votes.headers import Columns, vote_roles
from crowdstan._votes.names import index_of
from crowdstan._votes.platforms import PLATFORMS, convert_export
from crowdstan._votes.repeats import REPEATS
from crowdstan._votes.rows import votes_from_rows
from crowdstan._votes.sources import open_table
from crowdstan._votes.table import Table
from crowdstan._votes.votes import Votes
from crowdstan._votes.wide import lengthen

VotesLike: TypeAlias = Votes | pd.DataFrame | PathLike
FORMATS = ("long", "wide", *PLATFORMS)


def read_votes(
    source: VotesLike,
    *,
    format: str | None = None,
    columns: Columns | None = None,
    classes: Iterable[Name] | None = None,
    repeats: str = "auto",
    question: str | None = None,
) -> Votes:
    """Read and check votes.

    Parameters
    ----------
    source : DataFrame, path or Votes
        A table with ``item, labeler, question, answer`` for yes/no votes,
        ``item, labeler, label`` for full votes, or both; or a platform's export.
    format : str, optional
        ``"long"``, ``"wide"``, ``"label-studio"``, ``"prodigy"``, ``"mturk"``, ``"toloka"``
        or ``"zooniverse"``. All but ``"wide"`` are detected.
    columns : mapping, optional
        The column for a role, such as ``{"item": "photo"}``. None ignores a role.
    classes : list, optional
        Every class, in the order wanted, those that nobody voted for included.
    repeats : str
        For one question put twice to one labeler: ``"auto"`` counts every rating, but not
        the copies in an export that was joined twice. ``"unique"`` counts identical answers
        once. The others are ``"all"``, ``"first"``, ``"last"`` and ``"error"``.
    question : str, optional
        Which question to read from an export that holds several.

    Raises
    ------
    InputError
        Naming the file, the row or column, the cause and the fix.
    """
    if isinstance(source, Votes) and classes is None and repeats == "auto":
        return source
    votes = read_batch(source, format, columns, classes, repeats, question)
    if not len(votes) and classes is None:  # With classes, a planner can start from it.
        origin = "The votes table" if isinstance(source, pd.DataFrame | Votes) else source
        raise InputError(f"{origin} holds no votes: it is empty, or no row has an answer.")
    return votes


def read_batch(
    source: VotesLike,
    format: str | None = None,
    columns: Columns | None = None,
    classes: Iterable[Name] | None = None,
    repeats: str = "auto",
    question: str | None = None,
) -> Votes:
    """:func:`read_votes`, where no vote at all is fine too."""
    check_choice("repeats", repeats, REPEATS)
    if format is not None:
        format = str(format).lower().replace("_", "-").replace("labelstudio", "label-studio")
        check_choice("format", format, FORMATS)
    if not isinstance(columns, Mapping | None):
        raise InputError(
            advice("{columns}"), " must map roles to columns, such as {'item': 'photo'}."
        )
    columns = columns or {}
    listed = None if classes is None else class_list(classes)

    gold = source.gold if isinstance(source, Votes) else None
    table = open_table(
        source.to_frame() if isinstance(source, Votes) else source,
        "votes",
        columns,
        partial(_role_columns, columns) if format in (None, "long") else None,
    )
    if format == "wide":
        table, columns = lengthen(table, columns), {}
    elif export := convert_export(table, format, columns, question):
        table, columns = export, {}
    roles = vote_roles(table.headers, table.origin, columns)
    votes = votes_from_rows(table, roles, listed, repeats)
    if table.gold is not None and len(table.gold):
        marks = Table(table.gold, f"The gold marks of {table.origin}", table.from_text)
        gold = gold_from_table(marks)
    return votes if gold is None else replace(votes, gold=gold)


def _role_columns(columns: Columns, headers: list[Hashable]) -> list[Hashable]:
    """Those of a long table. An export or a faulty header gives none, and so is read whole."""
    if any(p.detect(Table(pd.DataFrame(columns=headers), "")) for p in PLATFORMS.values()):
        return []
    try:
        return list(vote_roles(headers, "", columns).values())
    except InputError:
        return []


def class_list(classes: Iterable[Name]) -> Index:
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise InputError(advice("{classes}"), f" must be a list of names, not {classes!r}.")
    given = list(classes)
    distinct = index_of(given, classes=True)
    if len(distinct) < len(given):
        raise InputError(
            advice("{classes}"), f" holds an empty or repeated name: {listing(given)}."
        )
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            advice("{classes}"), f" lists {len(given):,} names; the limit is {MAX_CLASSES:,}."
        )
    return distinct
