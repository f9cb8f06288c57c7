"""The one way in for votes."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crowdstan._reading import tags as tagged
from crowdstan._reading.files.sources import open_tables
from crowdstan._reading.gold import gold_from_table
from crowdstan._reading.headers import QUESTION, RESPONSE, candidates
from crowdstan._reading.layout import FORMATS, Long, as_long, columns_with_roles, like_the_first
from crowdstan._reading.merge import joined
from crowdstan._reading.names import extend, index_of, kept_apart
from crowdstan._reading.reading import NamedColumns, Reading, as_columns, as_list, as_scale
from crowdstan._reading.repeats import REPEATS
from crowdstan._reading.rows import PER_VOTE, votes_from_rows
from crowdstan._reading.score_cells import replies_as_scores
from crowdstan._reading.sense import check_sense
from crowdstan._reading.table import Table
from crowdstan._reading.votes import Votes
from crowdstan._support.budgets import MANY_ROWS
from crowdstan._support.errors import InputError, advice, check_choice, counted, listing, warn
from crowdstan._support.limits import MAX_CLASSES
from crowdstan._support.types import Index, Name, PathLike

VotesLike: TypeAlias = Votes | pd.DataFrame | PathLike | list[Any]
_ROW = "position among the votes"


def read_votes(
    source: VotesLike,
    *,
    format: str | None = None,
    columns: NamedColumns | None = None,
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
        go into ``votes.about``.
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
    unchanged = repeats == "auto" and all(x is None for x in (classes, missing, scale))
    if isinstance(source, Votes) and unchanged:
        return source
    how = reading(
        format=format,
        columns=columns,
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
    if "scale" in options:
        options["scale"] = as_scale(options["scale"])
    if "classes" in options:
        options["classes"] = class_list(options["classes"])
    return Reading(**options, apart=kept_apart(options.get("classes", ())))


def read_like(source: VotesLike, classes: Index | None, *, every_column: bool = False) -> Votes:
    """More votes for known classes, of which there may be none."""
    apart = kept_apart(() if classes is None else classes)
    how = Reading(apart=apart, every_column=every_column)
    return source if isinstance(source, Votes) else read_batch(source, how)


def read_batch(source: VotesLike, how: Reading) -> Votes:
    """:func:`read_votes`, where no vote at all is fine too."""
    if isinstance(source, Votes):
        plain = Reading(
            columns={role: role for role in source.columns if role in PER_VOTE},
            classes=how.classes,
            repeats=how.repeats,
            missing=how.missing,
            scale=how.scale or source.scale,
            apart=how.apart or kept_apart(source.classes),
        )
        frame = source.to_frame().assign(**{_ROW: np.arange(len(source))})
        table, roles, _ = as_long(Table(frame, "The votes table", apart=plain.apart), plain)
        roles = replies_as_scores(table, roles, plain) if how.scale else roles
        again = votes_from_rows(table, roles, plain)
        assert again.covariates
        rows = np.isin(np.arange(len(source)), again.covariates.table[_ROW])
        again = replace(again, covariates=source.covariates and source.covariates.where(rows))
        kept = ("gold", "read_as", "skipped", "about", "other_columns", "values")
        return replace(again, **{name: getattr(source, name) for name in kept})

    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("The list of votes is empty. Give at least one table or path.")
    simple = how.format in (None, "long") and not how.labeler_per_file and not how.every_column
    needed = partial(columns_with_roles, how) if simple else None
    tables = like_the_first([t for own in sources for t in open_tables(own, "votes", how, needed)])
    if how.labeler_per_file and len({table.name for table in tables}) < len(tables):
        tables = [replace(table, name=table.origin) for table in tables]
    longs = [as_long(table, how) for table in tables]
    if not any("score" in long.roles for long in longs):
        longs = [own._replace(roles=replies_as_scores(*own[:2], how)) for own in longs]
    if how.classes is None and (listed := _own_classes(tables[0])) is not None:
        how = replace(how, classes=listed, apart=kept_apart(listed))
        longs = [long._replace(table=replace(long.table, apart=how.apart)) for long in longs]

    parts = [
        _votes_in(long, how if len(longs) == 1 else replace(how, repeats="all")) for long in longs
    ]
    votes = parts[0]
    if len(parts) > 1:
        _check_labelers(parts, longs)
        # Reading them again sorts the names, and applies the rule for repeats across files.
        votes = read_batch(
            joined(parts),
            replace(
                how,
                classes=parts[0].classes if how.classes is not None else None,
                repeats="all" if how.tags else how.repeats,
            ),
        )
        dropped = sum((Counter(part.dropped) for part in (*parts, votes)), Counter[str]())
        votes = replace(
            votes, dropped=dict(dropped), skipped=sum((part.skipped for part in parts), ())
        )
    if not how.tags or all("answer" in long.roles for long in longs):
        _check_together(votes, longs, how)
    votes = replace(votes, read_as=tuple(map(str, longs)))
    for listed in (table.items for table in tables if table.items is not None):
        votes = replace(votes, items=extend(votes.items, listed)[0])
    marks = [
        long.table.gold for long in longs if long.table.gold is not None and len(long.table.gold)
    ]
    if how.tags:
        if marks:
            warn(f"{tables[0].origin}: its gold marks were left out. Give them as gold.")
        return tagged.with_unticked(votes) if len(votes) else votes
    if not marks:
        return votes
    table = Table(
        pd.concat(marks),
        f"The gold marks of {tables[0].origin}",
        longs[0].table.from_text,
        apart=how.apart,
    )
    return replace(votes, gold=gold_from_table(table, marks=True))


def _votes_in(long: Long, how: Reading) -> Votes:
    table, roles, _ = long
    if how.tags and "answer" not in roles:
        table = tagged.as_ticks(table, roles, how.classes)
        how = replace(how, classes=tagged.with_placeholder(how.classes), repeats="all")
        return votes_from_rows(table, {role: role for role in map(str, table.headers)}, how)
    return votes_from_rows(table, roles, how)


def _check_together(votes: Votes, longs: list[Long], how: Reading) -> None:
    """Files are looked at as one table, in which each role has the first file's header."""
    table, roles, _ = longs[0]
    table = table.with_every_column(roles.values())
    if len(longs) > 1:
        roles = {role: header for long in longs[::-1] for role, header in long.roles.items()}
        frames = [_under(long, roles).iloc[: MANY_ROWS // len(longs) + 1] for long in longs]
        origin = f"{table.origin} and {counted(len(longs) - 1, 'other')}"
        frame = pd.concat(frames, ignore_index=True)
        table = replace(table, frame=frame, origin=origin)
    check_sense(votes, table, roles, how)


def _under(long: Long, roles: dict[str, Hashable]) -> pd.DataFrame:
    frame = long.table.with_every_column(long.roles.values()).frame
    own = {header: roles[role] for role, header in long.roles.items()}
    kept = frame.columns.isin(list(own)) | ~frame.columns.isin(list(roles.values()))
    frame = frame.loc[:, kept].rename(columns=own)
    return frame.loc[:, ~frame.columns.duplicated()]


def _own_classes(table: Table) -> Index | None:
    """Those of a store, or of an ordered Categorical that holds the votes."""
    dtypes = [t for t in table.frame.dtypes if isinstance(t, pd.CategoricalDtype) and t.ordered]
    named = [h for h in candidates(table.headers, RESPONSE) if table.column(h).dtype in dtypes]
    if (
        dtypes
        and (named or len(dtypes) >= len(table.headers) - 1 > 1)
        and not candidates(table.headers, QUESTION)
    ):
        return class_list(table.column(named[0]).cat.categories if named else dtypes[0].categories)
    return table.classes


def _check_labelers(parts: list[Votes], longs: list[Long]) -> None:
    """People who each run their own copy of a tool are all its first user."""
    owners = [str(part.labelers[0]) for part in parts if len(part.labelers) == 1]
    if len(owners) < len(parts) or len(set(owners)) > 1:
        return
    frames = [part.to_frame().astype(str) for part in parts]
    repeated = pd.concat(frame["item"].drop_duplicates() for frame in frames).duplicated().any()
    if (
        repeated
        and not all(frame.equals(frames[0]) for frame in frames)
        and "question" not in frames[0]
    ):
        finding = f"Every file gives the same labeler, {owners[0]!r}, for the same items. "
        fix = advice(
            "If each file is another person's, pass {labeler_per_file}.", labeler_per_file=True
        )
        if longs[0].format.startswith(("label-studio", "prodigy")):
            raise InputError(finding, fix)
        warn(finding, fix)


def class_list(classes: Iterable[Name]) -> Index:
    """Names that differ only in case stay apart, where both are listed."""
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise InputError(advice("{classes}"), f" must be a list of names, not {classes!r}.")
    given = list(classes)
    distinct = index_of(given)
    if len(distinct) < len(given):
        raise InputError(
            advice("{classes}"), f" holds an empty or repeated name: {listing(given)}."
        )
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            advice("{classes}"), f" lists {len(given):,} names; the limit is {MAX_CLASSES:,}."
        )
    return distinct
