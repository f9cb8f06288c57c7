"""The roles that a header alone doesn't settle: scores, times, and replies of two kinds."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from crowdstan._reading.cells import BLANKS
from crowdstan._reading.converting.times import as_times
from crowdstan._reading.headers import LABEL, SCORE, candidates, normal
from crowdstan._reading.numbers import NEARLY_ALL, are_measured
from crowdstan._reading.profile import Column
from crowdstan._reading.reading import Columns, Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import advice, warn
from crowdstan._support.limits import MAX_CLASSES

Roles = dict[str, Hashable]
REPLIES = ("answer", "label", "score")
_TIMES = "time timestamp datetime createdat submittedat submittime votedat recordeddate date"
FULL_REPLIES = "label (of a full question)"
_FINEST_RATINGS = 101  # Grades, as from 0 to 100.
_MOST_ODD_GRADES = 10  # Means of three ratings on a scale of five have eight, such as 3.333.


def with_score_column(table: Table, roles: Roles, columns: Columns, how: Reading) -> Roles:
    """A score beside a row's label is that labeler's confidence, and no vote."""
    spare = candidates([h for h in table.headers if h not in roles.values()], SCORE)
    if "score" in roles or "score" in columns or len(spare) != 1 or how.tags:
        return roles
    # Scores may follow all the labels, so the first rows can't show this.
    scored, *answered = (
        (column := Column.of(table.column(header))).filled & ~column.among(BLANKS)
        for header in (spare[0], *(roles[role] for role in REPLIES if role in roles))
    )
    alone = scored.any() and not (scored & np.any(answered, axis=0)).any()
    return roles | {"score": spare[0]} if alone or how.scale else roles


def replies_as_scores(table: Table, roles: Roles, how: Reading) -> Roles:
    """Labels or answers are scores where a scale is given, or where they are continuous."""
    header = roles.get("answer", roles.get("label"))
    if "score" in roles or how.tags:
        return roles
    if how.scale or (
        how.classes is None and normal(header) != "id" and _is_continuous(table.profile[header])
    ):
        return {r: h for r, h in roles.items() if r not in REPLIES} | {"score": header}
    return roles


def with_full_replies(table: Table, roles: Roles) -> tuple[Table, Roles]:
    """A planner's questions may have one column of replies. One to no question is a class."""
    if "answer" not in roles or "label" in roles or not candidates([roles["answer"]], LABEL):
        return table, roles
    full = ~Column.of(table.column(roles["question"])).filled
    if not full.any():
        return table, roles
    replies = table.column(roles["answer"]).astype(object)
    table = replace(table, head=None).with_column(FULL_REPLIES, replies.where(full))
    return table.with_column(roles["answer"], replies.mask(full)), roles | {"label": FULL_REPLIES}


def time_candidates(headers: list[Hashable]) -> list[Hashable]:
    return [header for name in _TIMES.split() for header in headers if normal(header) == name]


def with_times(table: Table, roles: Roles, columns: Columns) -> tuple[Table, Roles]:
    """The user's column of times, or else the first spare one that holds any."""
    others = {role: header for role, header in roles.items() if role != "time"}
    named = "time" in columns
    spare = [] if named else time_candidates(table.headers)
    for header in [roles["time"]] if "time" in roles else spare:
        if header in others.values():
            continue
        times = as_times(table.column(header))
        if not np.isnat(times).all():
            return table.with_column(header, times), others | {"time": header}
        if named:
            warn(
                f"{table.origin}: column {header!r} can't be read as times, or could be read in ",
                advice("two ways, so {columns} leaves it out. Write times as 2026-01-31 14:00."),
            )
    return table, others


def _is_continuous(column: Column) -> bool:
    """Numbers with many decimals, or more fractions than a scale has grades."""
    if column.size <= _MOST_ODD_GRADES:
        return False
    numbers = column.numbers
    fractions = int((numbers % 1 > 0).sum())
    many = fractions > max(_FINEST_RATINGS, min(MAX_CLASSES, NEARLY_ALL * len(column.codes)))
    measured = len(np.unique(numbers[are_measured(numbers)].round(9))) > _MOST_ODD_GRADES
    return (many or measured) and bool(np.isfinite(numbers).mean() > NEARLY_ALL)
