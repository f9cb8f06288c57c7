"""From a table of any format to one with a row per vote, and the column for each role."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._reading import qualtrics, wide
from crowdstan._reading.core import OWNER, repeated, with_columns
from crowdstan._reading.derived import with_derived_columns
from crowdstan._reading.files.records import names_as_roles, with_nested_replies
from crowdstan._reading.headers import (
    ITEM,
    LABEL,
    RESPONSE,
    ROLES,
    SCORE,
    candidates,
    header_score,
    vote_roles,
)
from crowdstan._reading.other_tasks import refuse_comparisons, refuse_regions
from crowdstan._reading.platforms import PLATFORMS, convert_export, detect_format, inspect_ai
from crowdstan._reading.platforms.export import choose_question
from crowdstan._reading.reading import Reading
from crowdstan._reading.score_cells import with_score_column
from crowdstan._reading.table import Table
from crowdstan._reading.times import time_candidates, with_times
from crowdstan._support.errors import InputError, advice, warn

_BY_COLUMN = {"wide": wide.by_item, "counts": wide.by_item, "by-labeler": wide.by_labeler}
FORMATS = ("long", *_BY_COLUMN, *PLATFORMS)
_FULL = "label (of a full question)"
_SAMPLE = 1000  # Rows.


class Long(NamedTuple):
    table: Table
    roles: dict[str, Hashable]
    format: str

    def __str__(self) -> str:
        columns = {role: f"column {header!r}" for role, header in self.roles.items()}
        taken = self.table.sources or columns
        return f"{self.table.origin}, as {self.format}: " + ", ".join(
            f"{role} from {place}" for role, place in taken.items()
        )


def as_long(table: Table, how: Reading) -> Long:
    if qualtrics.is_qualtrics(table) and how.format in (None, "long"):
        table = qualtrics.responses(table)
    table = table if inspect_ai.detect(table) else with_derived_columns(table, how)
    format = detect_format(table, how)
    columns = dict(how.columns)
    for option, needs in (("labelers", "wide"), ("items", "by-labeler")):
        if getattr(how, option) is not None and format != needs:
            raise InputError(
                advice("{" + option + "} names the columns of a table with {format}.", format=needs)
            )
    if format in PLATFORMS:
        table = convert_export(table, format, how)
        columns = {"time": None} if how.columns.get("time", "") is None else {}
        columns |= how.columns if table.roles else {}
    elif format == "long" and (nested := _nested(table, how)):
        table = nested
    elif how.question is not None:
        raise InputError(
            f"{table.origin} isn't a platform's export, so ",
            advice("{question} doesn't apply. "),
            advice(
                "To name the column of asked classes, pass {columns}.", columns={"question": ...}
            ),
        )
    elif format in _BY_COLUMN:
        table = _BY_COLUMN[format](table, how)
        columns = {"count": "count"} if "count" in table.headers else {}
    elif table.classes is not None:
        format = "store"
        columns = {"seconds": "seconds"}
    if how.labeler_per_file and format in _BY_COLUMN:
        raise InputError(
            advice(
                "{labeler_per_file} is for files with one label to a row.", labeler_per_file=True
            )
        )
    table, columns = with_columns(table, columns, replace(how, labelers=None))
    refuse_regions(table, columns)
    if "label" not in columns and not candidates(table.headers, (*RESPONSE, *SCORE)):
        refuse_comparisons(table)
    roles = vote_roles(table.headers, table.origin, columns, tags=how.tags)
    if "answer" in roles and "label" not in roles and candidates([roles["answer"]], LABEL):
        # A planner's questions, with one column of replies: one to no question is a class.
        replies = table.column(roles["answer"])
        full = table.coded(roles["question"]).codes < 0
        if full.any():
            frame = table.frame.assign(**{_FULL: replies.astype(object).where(full)})
            frame[roles["answer"]] = replies.astype(object).mask(full)
            table = replace(table, frame=frame)
            roles = roles | {"label": _FULL}
    if format == "long" and how.header:
        table, roles = _with_first_vote(table, roles)
    roles = with_score_column(table, roles, columns, how)
    if "count" in roles:
        table = _counted(table, roles)
    return Long(*with_times(table, roles, columns), format)


def _nested(table: Table, how: Reading) -> Table | None:
    """A row for each reply within a row. ``question`` keeps those of one name."""
    named = how.tags or how.columns.keys() & {"label", "answer", "score"}
    inner = table if named else with_nested_replies(table, (*RESPONSE, *SCORE))
    if inner is table and how.records is None:
        return None
    table = inner
    table = replace(table, roles=names_as_roles(table))
    if how.question is None or "labeler" not in table.roles:
        return table
    names = table.column(table.roles["labeler"]).astype(str)
    kept = names == choose_question(names.unique().tolist(), how.question, table.origin)
    return replace(table, frame=table.frame[kept])


def like_the_first(tables: list[Table]) -> list[Table]:
    """Where tables are alike but for the header over their items, the first one's counts."""
    first = tables[0].headers
    found = []
    for table in tables:
        differing = [a for a, b in zip(first, table.headers, strict=False) if a != b]
        if (
            len(first) == len(table.headers)
            and not candidates(table.headers, ITEM)
            and differing == candidates(first, ITEM)
        ):
            table = replace(
                table, frame=table.frame.set_axis(pd.Index(first, dtype=object), axis=1)
            )
        found.append(table)
    return found


def columns_with_roles(how: Reading, headers: list[Hashable]) -> list[Hashable]:
    """Those of a long table. An export or a faulty header gives none, and so is read whole."""
    if (
        detect_format(Table(pd.DataFrame(columns=headers), ""), how) != "long"
        or how.tags
        or how.records
    ):
        return []
    if any(str(header).endswith((".users", "ResponseId")) for header in headers):
        return []
    try:
        roles = vote_roles(headers, "", how.columns).values()
        return list(dict.fromkeys([*roles, *time_candidates(headers), *candidates(headers, SCORE)]))
    except InputError:
        return []


def _with_first_vote(table: Table, roles: dict[str, Hashable]) -> tuple[Table, dict[str, Hashable]]:
    """A header that is really a vote shows by its cells recurring below it."""
    headers = [roles[role] for role in ROLES if role in roles and roles[role] != OWNER]
    if not table.from_text or header_score(list(map(str, headers)), {}) > 1:
        return table, roles
    recurs = np.array([table.column(h).iloc[:_SAMPLE].astype(str) == h for h in headers])
    if recurs[:, ~recurs.all(axis=0)].any(axis=1).sum() < 2:
        return table, roles
    warn(
        f"{table.origin} has no header, so its first row counts as a vote. ",
        advice("Pass {header} to say so.", header=False),
    )
    first = pd.DataFrame([table.headers], [1], table.frame.columns)
    frame = pd.concat([first, table.frame.astype(str)]).rename(columns=lambda h: f"under {h}")
    return replace(table, frame=frame), {role: f"under {h}" for role, h in roles.items()}


def _counted(table: Table, roles: dict[str, Hashable]) -> Table:
    """Each row stands for so many items, which are named ``item#1``, ``item#2`` and so on."""
    table = table.filled()
    counts = pd.Series(table.numbers(roles["count"]))
    items = table.column(roles["item"]).astype(str).to_numpy()
    differs = counts.groupby(items).transform("nunique").to_numpy() > 1
    table.reject(differs, "its item has two counts", "A count is of items that got the same votes.")
    frame = repeated(table, roles["count"]).frame.copy()
    copy = frame.groupby(np.repeat(counts.index, counts.astype(int))).cumcount() + 1
    frame[roles["item"]] = frame[roles["item"]].astype(str) + "#" + copy.astype(str)
    return replace(table, frame=frame)
