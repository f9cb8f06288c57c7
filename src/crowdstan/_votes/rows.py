"""Turn the rows of a long table into :class:`Votes`."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from crowdstan._errors import InputError, Message, advice, counted, listing, warn
from crowdstan._limits import MAX_CLASSES
from crowdstan._types import Array, Index
from crowdstan._votes.headers import ROLES
from crowdstan._votes.names import Coded, as_index, class_key, extend, locate, recode, sort_keys
from crowdstan._votes.repeats import repeated_votes
from crowdstan._votes.table import Table
from crowdstan._votes.votes import Codes, Votes

_FIRST_ROWS, _MOST_SPELLINGS = 20 * MAX_CLASSES, 4 * MAX_CLASSES  # Spellings may yet merge.
_SKIPS = ("skip", "ignore")
_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "accept"], 1),
    **dict.fromkeys(["no", "n", "false", "f", "0", "reject"], 0),
    **dict.fromkeys(_SKIPS, -1),
}


def votes_from_rows(
    table: Table, roles: Mapping[str, Hashable], classes: Index | None, repeats: str
) -> Votes:
    columns = _coded_roles(table, roles)
    absent = Coded(np.broadcast_to(np.int32(-1), len(table.frame)), as_index([]))
    item, labeler, question, reply, label = (columns.get(role, absent) for role in ROLES)
    header = header_rows((item, roles["item"]), (labeler, roles["labeler"]))
    answer = _answers(table, reply, header) if "answer" in roles else absent.codes
    full = (label.codes >= 0) & ~header
    for code, name in enumerate(label.names.tolist()):
        if class_key(name) in _SKIPS and (classes is None or not _lists(classes, name)):
            full &= label.codes != code
    yes_no = answer >= 0
    voted = yes_no | full

    table.reject(
        yes_no & full,
        "it has both a yes/no answer and a label",
        advice(
            "Give each vote a row of its own, or ignore the labels with {columns}.",
            columns={"label": None},
        ),
    )
    table.reject(
        yes_no & (question.codes < 0), "the answer has no question", "Name the class asked about."
    )
    for role, coded in (("item", item), ("labeler", labeler)):
        table.reject(voted & (coded.codes < 0), f"the {role} is empty", "Fill it in or remove it.")

    unanswered = ~voted & ~header & ((item.codes >= 0) | (labeler.codes >= 0))
    dropped = table.dropped | {"no answer": unanswered.sum(), "repeated header": header.sum()}
    asked, chosen = question.where(yes_no), label.where(full)
    known = _classes(table, asked.names, chosen.names, classes)
    question_codes = _where(yes_no, _among(known, question), absent.codes)
    answer_codes = _where(full, _among(known, label), answer)

    item, labeler = item.where(voted), labeler.where(voted)
    rows = slice(None) if voted.all() else voted
    codes = Codes(item.codes, labeler.codes, question_codes[rows], answer_codes[rows])
    repeated = repeated_votes(codes, len(labeler.names), len(known), repeats)
    if repeated.any():
        if repeats == "error":
            table.reject(
                np.isin(np.arange(len(voted)), np.flatnonzero(voted)[repeated]),
                "this labeler has already answered this question about this item",
                advice(
                    "Remove the repeat, or pass {repeats}, 'all', 'first' or 'last'.",
                    repeats="auto",
                ),
            )
        codes = codes.where(~repeated)
        dropped[advice("repeated vote; {repeats}", repeats=repeats)] = repeated.sum()

    counts = {why: int(count) for why, count in dropped.items() if count}
    if counts:
        reasons = (("; ", f"{counted(n, 'row')} (", why, ")") for why, n in counts.items())
        warn(f"{table.origin}: left out ", *[part for r in reasons for part in r][1:], ".")
    warn_merged(table, item, labeler, question, label)
    return Votes(item.names, labeler.names, known, codes, None, counts, classes is not None)


def warn_merged(table: Table, *columns: Coded) -> None:
    if merged := sum(column.merged for column in columns):
        warn(
            f"{table.origin}: merged {counted(merged, 'name')} with another that differs only in "
            "outer spaces, Unicode form or, for classes, letter case."
        )


def header_rows(*columns: tuple[Coded, Hashable]) -> Array:
    """Rows that repeat the header, as where files were joined end to end."""
    repeats = np.ones(len(columns[0][0].codes), dtype=bool)
    for coded, header in reversed(columns):  # The last has the fewest names to search.
        if coded.names.dtype.kind in "ib" or header not in coded.names:
            return np.zeros_like(repeats)
        repeats &= coded.codes == coded.names.get_loc(header)
    return repeats


def _among(classes: Index, column: Coded) -> Array:
    return recode(column.codes, locate(classes, column.names, classes=True))


def _where(rows: Array, chosen: Array, other: Array) -> Array:
    """``np.where``, without a copy where all votes are of one kind."""
    if rows.all():
        return chosen
    return np.where(rows, chosen, other) if rows.any() else other


def _coded_roles(table: Table, roles: Mapping[str, Hashable]) -> dict[str, Coded]:
    """Columns of classes are refused before the work where their first rows show too many."""
    small = [role for role in roles if role not in ("item", "labeler")]
    for role in small:
        head = table.column(roles[role]).iloc[:_FIRST_ROWS]
        if len(head) > MAX_CLASSES and len(set(map(str, head.tolist()))) > _MOST_SPELLINGS:
            raise _too_many_classes(table, roles[role], role)
    coded = table.coded_together([(header, role in small) for role, header in roles.items()])
    columns = dict(zip(roles, coded, strict=True))
    for role in small:
        if len(columns[role].names) > MAX_CLASSES:
            raise _too_many_classes(table, roles[role], role)
    return columns


def _too_many_classes(table: Table, header: Hashable, role: str) -> InputError:
    return InputError(
        f"{table.origin}: column {header!r} has more than {MAX_CLASSES:,} distinct values, the "
        "limit on classes. ",
        advice("If it holds ids, name the right one with {columns}.", columns={role: ...}),
    )


def _answers(table: Table, reply: Coded, header: Array) -> Array:
    unknown = -2
    answer = recode(
        reply.codes, [_ANSWERS.get(class_key(n), unknown) for n in reply.names.tolist()]
    )
    answer = _where(~header, answer, np.broadcast_to(np.int32(-1), len(header)))
    if (strange := answer == unknown).any():
        table.reject(
            strange,
            f"unknown answer {listing(reply.names[pd.unique(reply.codes[strange])])}",
            Message(
                "Use yes/no, y/n, true/false, t/f, 1/0 or accept/reject, and leave it empty for no "
                "vote. ",
                advice("If these are classes, pass {columns}.", columns={"question": None}),
            ),
        )
    return answer


def _lists(classes: Index, name: object) -> bool:
    return bool(locate(classes, as_index([name]), classes=True)[0] >= 0)


def _classes(table: Table, asked: Index, chosen: Index, listed: Index | None) -> Index:
    seen = extend(asked, chosen, classes=True)[0]
    if listed is None:
        by_key = {class_key(name): name for name in seen.tolist()}
        return as_index(by_key[key] for key in sort_keys(list(by_key)))
    unknown = seen[locate(listed, seen, classes=True) < 0]
    if len(unknown):
        raise InputError(
            f"{table.origin}: the votes name {listing(unknown)}, but the classes are "
            f"{listing(listed)}. ",
            advice("Correct the votes, or add to {classes}."),
        )
    return listed
