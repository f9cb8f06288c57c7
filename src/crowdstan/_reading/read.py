"""The one way in for votes."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from crowdstan._reading.converting.convert import convert, converted_again
from crowdstan._reading.converting.repeats import REPEATS
from crowdstan._reading.files.sources import named_apart, open_tables
from crowdstan._reading.names import kept_apart
from crowdstan._reading.reading import (
    NamedColumns,
    Reading,
    as_columns,
    as_conditions,
    as_list,
    as_scale,
    class_list,
)
from crowdstan._reading.schema.resolve import FORMATS, columns_with_roles, resolve
from crowdstan._reading.table import Table
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, check_choice
from crowdstan._support.types import Index, Name, PathLike

VotesLike: TypeAlias = Votes | pd.DataFrame | PathLike | list[Any]


def read_votes(
    source: VotesLike,
    *,
    format: str | None = None,
    columns: NamedColumns | None = None,
    where: Mapping[Any, Any] | None = None,
    classes: Iterable[Name] | None = None,
    repeats: str = "auto",
    question: str | None = None,
    records: str | None = None,
    labeler_per_file: bool = False,
    labelers: Iterable[Name] | None = None,
    items: Iterable[Name] | None = None,
    header: bool = True,
    sheet: str | int | None = None,
    encoding: str | None = None,
    missing: Iterable[Any] | None = None,
    tags: bool = False,
    scale: tuple[float, float] | None = None,
) -> Votes:
    """Read and check votes.

    Parameters
    ----------
    source : DataFrame, path, Votes, or a list of tables or paths
        A table with ``item, labeler, question, answer`` for yes/no votes,
        ``item, labeler, label`` for full votes, ``item, labeler, score`` for scores, or
        several of those; or a platform's export.
    format : str, optional
        ``"long"``; ``"wide"`` for a column per labeler; ``"by-labeler"`` for a column per item;
        ``"counts"`` for a column per class; ``"lists"`` for a list of votes in each row;
        or a platform, such as ``"label-studio"`` or ``"mturk"``, which is otherwise detected.
    columns : mapping, optional
        The column for a role, such as ``{"item": "photo"}``. None ignores a role. With a
        ``"count"``, a row stands for that many items. A list joins several columns, and a path
        such as ``"runs.0.pick"`` leads into nested JSON. A ``"system"`` and a ``"prompt"``
        go into ``votes.about``. The column ``"log"`` is each file's name.
    where : mapping, optional
        Only the rows in which each column has this value, or one of these, such as
        ``{"round": [1, 2]}``.
    classes : list, optional
        Every class, in the order wanted, those that nobody voted for included.
    repeats : str
        For one question put twice to one labeler: ``"auto"`` counts every rating, but not
        the copies in an export that was joined twice. ``"unique"`` counts identical answers
        once. The others are ``"all"``, ``"first"``, ``"last"`` and ``"error"``.
    question : str, optional
        Which question to read from an export that holds several.
    records : str, optional
        The path of the list that holds a record for each vote, such as ``"cases.metrics"``.
    labeler_per_file : bool
        Each file, zip member or sheet is one labeler, who is named after it.
    labelers, items : list, optional
        The columns that hold votes, in a wide table and in a table by labeler.
    header : bool
        If False, the first row is data, and the columns are numbered from 0.
    sheet, encoding : optional
        The sheet of a workbook, and the code page of a text file.
    missing : list, optional
        Values that mean no vote, such as ``[-1]``.
    tags : bool
        An item can have several tags. The result has a yes/no answer for each tag, as
        :class:`MultiLabelModel` takes it.
    scale : pair of numbers, optional
        The lowest and the highest possible score. Where no column is called ``score``, the
        labels or a wide table's cells are then read as scores.

    Raises
    ------
    InputError
        Naming the file, the row or column, the cause and the fix.
    """
    unchanged = repeats == "auto" and all(x is None for x in (classes, missing, scale, where))
    if isinstance(source, Votes) and unchanged:
        return source
    how = reading(
        format=format,
        columns=columns,
        where=where,
        classes=classes,
        repeats=repeats,
        question=question,
        records=records,
        labeler_per_file=labeler_per_file,
        labelers=labelers,
        items=items,
        header=header,
        sheet=sheet,
        encoding=encoding,
        missing=missing,
        tags=tags,
        scale=scale,
    )
    votes = read_batch(source, how)
    if not len(votes) and classes is None:  # With classes, a planner can start from it.
        origin = source if isinstance(source, str | Path) else "The votes table"
        raise InputError(f"{origin} holds no votes: it is empty, or no row has an answer.")
    return votes


def reading(**options: Any) -> Reading:
    """The checked options of :func:`read_votes`."""
    options = {name: value for name, value in options.items() if value is not None}
    options |= {n: as_list(options[n]) for n in ("labelers", "items", "missing") if n in options}
    check_choice("repeats", options.get("repeats", "auto"), REPEATS)
    if "format" in options:
        format = (
            str(options["format"]).lower().replace("_", "-").replace("labelstudio", "label-studio")
        )
        check_choice("format", format, FORMATS)
        options["format"] = format
    elif implied := [f for n, f in (("labelers", "wide"), ("items", "by-labeler")) if n in options]:
        options["format"] = implied[0]
    if isinstance(options.get("columns"), Mapping):
        options["columns"] = as_columns(options["columns"])
    if "where" in options:
        options["where"] = as_conditions(options["where"])
    if "scale" in options:
        options["scale"] = as_scale(options["scale"])
    if "classes" in options:
        options["classes"] = class_list(options["classes"])
    return Reading(**options, apart=kept_apart(options.get("classes", ())))


def read_like(source: VotesLike, classes: Index | None, *, every_column: bool = False) -> Votes:
    """More votes for known classes, of which there may be none."""
    apart = kept_apart(() if classes is None else classes)
    how = Reading(
        known=classes if classes is not None and len(classes) else None,
        apart=apart,
        every_column=every_column,
    )
    return source if isinstance(source, Votes) else read_batch(source, how)


def read_batch(source: VotesLike, how: Reading) -> Votes:
    """:func:`read_votes`, where no vote at all is fine too."""
    if isinstance(source, Votes):
        return converted_again(source, how)
    return convert(*resolve(opened(source, how), how))


def opened(source: Any, how: Reading) -> list[Table]:
    """A table for each DataFrame, file, zip member or sheet."""
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("The list of votes is empty. Give at least one table or path.")
    simple = how.format in (None, "long") and not how.labeler_per_file
    needed = partial(columns_with_roles, how) if simple else None
    return named_apart([t for own in sources for t in open_tables(own, "votes", how, needed)])
