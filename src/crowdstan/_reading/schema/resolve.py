"""From the sources and the user's options to one schema for each."""

from collections.abc import Hashable
from dataclasses import fields, replace
from functools import partial

import numpy as np
import pandas as pd

from crowdstan._reading import qualtrics
from crowdstan._reading.converting.derived import has_column, with_derived_columns
from crowdstan._reading.converting.reshape import (
    from_counts,
    from_rows_of_labelers,
    from_wide,
    with_counted_items,
    without_void,
)
from crowdstan._reading.converting.where import Filter
from crowdstan._reading.files.records import names_as_roles, with_nested_replies
from crowdstan._reading.headers import (
    ABOUT,
    ITEM,
    QUESTION,
    RESPONSE,
    SCORE,
    candidates,
    vote_roles,
)
from crowdstan._reading.names import kept_apart
from crowdstan._reading.platforms import (
    PLATFORMS,
    convert_export,
    detect_format,
    inspect_ai,
    label_studio,
)
from crowdstan._reading.platforms.export import choose_question
from crowdstan._reading.reading import Columns, Reading, class_list
from crowdstan._reading.schema.hints import hints
from crowdstan._reading.schema.named import OWNER, with_columns
from crowdstan._reading.schema.other_tasks import refuse_comparisons, refuse_regions
from crowdstan._reading.schema.questions import ask_about_empty_columns, ask_about_header
from crowdstan._reading.schema.roles import (
    FULL_REPLIES,
    REPLIES,
    replies_as_scores,
    time_candidates,
    with_full_replies,
    with_score_column,
    with_times,
)
from crowdstan._reading.schema.schema import Schema
from crowdstan._reading.schema.together import ask
from crowdstan._reading.schema.wide import by_labeler_options, wide_options
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice
from crowdstan._support.types import Index

_BY_COLUMN = {"wide": from_wide, "counts": from_counts, "by-labeler": from_rows_of_labelers}
FORMATS = ("long", *_BY_COLUMN, *PLATFORMS)


def resolve(tables: list[Table], how: Reading) -> tuple[list[Schema], Reading]:
    """The options that come back have any classes that the sources themselves list."""
    if how.classes is None and (listed := _own_classes(tables[0])) is not None:
        how = replace(how, classes=listed, apart=kept_apart(listed))
        tables = [replace(table, apart=how.apart) for table in tables]
    rows = Filter(how.where)
    laid_out = [
        found
        for table in _like_the_first(tables)
        if (found := _with_row_per_vote(table, how, rows))
    ]
    rows.check()
    if not laid_out:
        raise InputError(advice("No row meets every condition in {where}."))
    schemas = [_with_roles(*found, how) for found in laid_out]
    if not any("score" in schema.roles for schema in schemas):
        schemas = [own._replace(roles=replies_as_scores(*own[:2], how)) for own in schemas]
    ask(schemas, how)
    return list(map(_with_named_roles, schemas)), how


def columns_with_roles(how: Reading, headers: list[Hashable]) -> list[Hashable]:
    """Those of a long table. An export or a faulty header gives none, and so is read whole."""
    empty = Table(pd.DataFrame(columns=headers), "")
    if detect_format(empty, how) != "long" or how.tags or how.records:
        return []
    if any(str(header).endswith((".users", "ResponseId")) for header in headers):
        return []
    if how.every_column:
        return []
    if how.where:
        return headers
    try:
        roles = vote_roles(headers, "", how.columns).values()
    except InputError:
        return []
    return list(dict.fromkeys([*roles, *time_candidates(headers), *candidates(headers, SCORE)]))


def _with_row_per_vote(
    table: Table, how: Reading, rows: Filter
) -> tuple[Table, str, Columns] | None:
    """The rows that ``where`` keeps, if any; their format; and the names for their roles."""
    questions = None
    if qualtrics.is_qualtrics(table) and how.format in (None, "long", "by-labeler"):
        questions = qualtrics.questions(table)
        if how.format is None and "item" not in how.columns and not candidates(table.headers, ITEM):
            raise InputError(
                f"{table.origin} is a survey from Qualtrics. ",
                advice("If each question is an item, pass {format}. ", format="by-labeler"),
                advice("If each row is one vote, name each role with {columns}."),
            )
        table = qualtrics.responses(table)
    table = label_studio.with_uploads(table)
    if not inspect_ai.detect(table):
        table = with_derived_columns(table, how.named)
    format = detect_format(table, how)
    _check_options(table, format, how)
    columns = how.columns
    conditions = list(how.where)
    if format in PLATFORMS:
        own = [name for name in conditions if has_column(table, name)]
        conditions = [name for name in conditions if name not in own]
        if not len((table := rows.kept(table, own)).frame) and own:
            return None
        table = convert_export(table, format, how)
        columns = {
            r: h
            for r, h in columns.items()
            if table.roles or r in ABOUT or (r, h) == ("time", None)
        }
    elif format == "long" and (nested := _nested(table, how)):
        table = nested
    elif how.question is not None:
        raise InputError(
            f"{table.origin} isn't a platform's export, so ",
            advice("{question} doesn't apply. "),
            advice("To name the column of asked classes, pass {columns}. "),
            advice("To read some of the rows, pass {where}."),
        )
    elif format in _BY_COLUMN:
        named = (
            by_labeler_options(table, how, questions or table.headers)
            if format == "by-labeler"
            else wide_options(table, how)
        )
        format = named.format or format
        table = _BY_COLUMN[format](table, named).having(columns=named.columns, items=named.items)
        table = table.having(labelers=None if format == "counts" else named.labelers)
        columns = {}
    elif table.classes is not None:
        format = "store"
        columns = {"seconds": "seconds"}
    table = rows.kept(with_derived_columns(table, conditions), conditions)
    return None if conditions and not len(table.frame) else (table, format, columns)


def _check_options(table: Table, format: str, how: Reading) -> None:
    for option, needs in (("labelers", "wide"), ("items", "by-labeler")):
        if getattr(how, option) is not None and format != needs:
            finding = "{" + option + "} names the columns of a table with {format}."
            raise InputError(advice(finding, format=needs))
    if how.labeler_per_file and format in _BY_COLUMN:
        raise InputError(
            advice(
                "{labeler_per_file} is for files with one label to a row.", labeler_per_file=True
            )
        )


def _with_roles(table: Table, format: str, columns: Columns, how: Reading) -> Schema:
    table, columns = with_columns(table, columns, how)
    refuse_regions(table, columns)
    if (
        not columns.keys() & set(REPLIES)
        and not how.tags
        and not candidates(table.headers, (*RESPONSE, *SCORE))
    ):
        refuse_comparisons(table)
    advise = partial(hints, table, how)
    roles = vote_roles(table.headers, table.origin, columns, tags=how.tags, hints=advise)
    ask_about_empty_columns(table, roles)
    if format == "long" and how.header:
        ask_about_header(table, roles)
    table, roles = with_full_replies(table, roles)
    roles = with_score_column(table, roles, columns, how)
    table = without_void(table, [roles[role] for role in REPLIES if role in roles])
    if "count" in roles:
        table = with_counted_items(table, roles["item"], roles["count"])
    table, roles = with_times(table, roles, columns)
    given = {option.name: getattr(how, option.name) for option in fields(how)}
    return Schema(table, roles, format, given | dict(table.settled) | {"format": format})


def _with_named_roles(schema: Schema) -> Schema:
    """With the options that spare a later reading every guess."""
    options = dict(schema.options)
    if str(options["encoding"]).startswith("utf-"):  # Those are told from the bytes.
        options["encoding"] = None
    if schema.format == "store":
        options |= {"format": None, "classes": None}
    if schema.format == "long":
        own = {role: h for role, h in schema.roles.items() if h not in (OWNER, FULL_REPLIES)}
        ignored = {role: None for role, header in options["columns"].items() if header is None}
        options["columns"] = ignored | own
    return schema._replace(options=options)


def _nested(table: Table, how: Reading) -> Table | None:
    """A row for each reply within a row. ``question`` keeps those of one name."""
    named = how.tags or how.columns.keys() & set(REPLIES)
    inner = table if named else with_nested_replies(table, (*RESPONSE, *SCORE))
    if inner is table and how.records is None:
        return None
    table = replace(inner, roles=names_as_roles(inner))
    if how.question is None or "labeler" not in table.roles:
        return table
    names = table.column(table.roles["labeler"]).astype(str)
    return table.only(
        np.asarray(names == choose_question(names.unique().tolist(), how.question, table.origin))
    )


def _like_the_first(tables: list[Table]) -> list[Table]:
    """Where tables are alike but for the header over their items, the first one's counts."""
    first = tables[0].headers
    found = []
    for table in tables:
        differing = [a for a, b in zip(first, table.headers, strict=False) if a != b]
        unnamed = len(first) == len(table.headers) and not candidates(table.headers, ITEM)
        if unnamed and differing and differing == candidates(first, ITEM):
            table = replace(
                table, frame=table.frame.set_axis(pd.Index(first, dtype=object), axis=1)
            )
        found.append(table)
    return found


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
