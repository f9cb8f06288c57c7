"""Turn the rows of a long table into :class:`Votes`."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.anonymous import by_voter
from crowdstan._reading.cells import BLANKS, holds_several
from crowdstan._reading.converting.repeats import repeated_votes
from crowdstan._reading.converting.score_cells import check_scale, outside_scale, score_cells
from crowdstan._reading.converting.times import as_times
from crowdstan._reading.covariates import OF_ITEM, Covariates
from crowdstan._reading.headers import ABOUT, ROLES, candidate_roles, header_score, normal
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.full import FULL
from crowdstan._reading.kinds.score import PER_SIDE, SECOND_CLASS
from crowdstan._reading.names import (
    Coded,
    as_numbers,
    class_key,
    extend,
    key_among,
    locate,
    recode,
    sort_keys,
)
from crowdstan._reading.profile import Column
from crowdstan._reading.reading import Reading
from crowdstan._reading.scores import fixed_scale
from crowdstan._reading.table import MOST_SPELLINGS, VOID, Table
from crowdstan._reading.votes import Votes, class_column
from crowdstan._support.budgets import FEW_ROWS
from crowdstan._support.errors import InputError, Message, advice, counted, listing, warn
from crowdstan._support.limits import MAX_CLASSES
from crowdstan._support.types import Array, Index, Series, as_index

# The roles that ``Votes.columns`` keeps, and their readers.
PER_VOTE: dict[str, Callable[[Series], Array]] = {"seconds": as_numbers, "time": as_times}
_SKIPS = ("skip", "ignore")
_ERRORS = ("#n/a", "#ref!", "#value!", "#name?", "#div/0!", "#num!", "#null!", "#spill!")
_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "accept"], 1),
    **dict.fromkeys(["no", "n", "false", "f", "0", "reject"], 0),
}


def votes_from_rows(table: Table, roles: Mapping[str, Hashable], how: Reading) -> Votes:
    classes = how.classes
    repeats = how.repeats
    columns = coded_roles(table, roles)
    absent = Coded(np.broadcast_to(np.int32(-1), len(table.frame)), as_index([]))
    item, labeler, question, reply, label = (columns.get(role, absent) for role in ROLES)
    header = header_rows(table, *((columns[role], roles[role]) for role in columns))
    score, remark = np.broadcast_to(np.nan, len(header)), absent
    if "score" in roles:
        score, remark = score_cells(table, roles["score"], how)
        check_scale(table, score, labeler.codes, how)
    unlisted = replace(how, classes=None, known=None)  # Only a label can be a class.
    marks = (
        (c, _marked(c, _SKIPS, own))
        for c, own in ((reply, unlisted), (label, how), (remark, unlisted))
    )
    skips = [np.isin(column.codes, codes) for column, codes in marks if len(codes)]
    reply, unread = _without_missing(reply, unlisted)
    label, broken = _without_missing(label, how)
    answer = _answers(table, reply, header) if "answer" in roles else absent.codes
    full = (label.codes >= 0) & ~header
    yes_no = answer >= 0
    scored = np.isfinite(score)
    voted = yes_no | full | scored
    _check_scores(table, _without_missing(remark, unlisted)[0], header, scored & (yes_no | full))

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
        place = table.sources.get(role, f"column {roles[role]!r}")
        fault = f"the {role} is empty, in {place}"
        table.reject(voted & (coded.codes < 0), fault, "Fill it in or remove the row.")

    unanswered = ~voted & ~header & ((item.codes >= 0) | (labeler.codes >= 0))
    void = dict(Counter(table.column(VOID).dropna())) if VOID in table.headers else {}
    dropped = table.dropped | void
    dropped |= {"no answer": unanswered.sum() - unread - broken - sum(void.values())}
    dropped |= {"a spreadsheet's error": unread + broken, "repeated header": header.sum()}
    asked = question.where(yes_no | scored)
    chosen = label.where(full)
    known = _classes(table, asked.names, chosen.names, classes)
    question_codes = _where(yes_no, _among(known, question), absent.codes)
    answer_codes = _where(full, _among(known, label), answer)
    if scored.any():  # Their bins wait until all the votes are known.
        question_codes = np.where(
            scored, SECOND_CLASS + 1 + _among(known, question), question_codes
        )
        answer_codes = np.where(scored, np.int32(PER_SIDE), answer_codes)

    passed: Array = np.zeros(0, dtype=int)
    if skips:
        passed = np.flatnonzero(np.any(skips, axis=0) & (item.codes >= 0) & (labeler.codes >= 0))
    skipped = tuple(
        zip(item.names[item.codes[passed]], labeler.names[labeler.codes[passed]], strict=True)
    )
    item = item.where(voted)
    labeler = labeler.where(voted)
    rows = slice(None) if voted.all() else voted
    codes = Codes(item.codes, labeler.codes, question_codes[rows], answer_codes[rows])
    further = {
        role: read(table.column(roles[role]))[rows]
        for role, read in PER_VOTE.items()
        if role in roles
    }
    further |= {"score": score[rows]} if scored.any() else {}
    covariates = _covariates(table, roles, voted)
    repeated = repeated_votes(by_voter(codes, labeler.names), further.get("score"), repeats)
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
        if classes is None and (codes.question == FULL).all():  # A class may have gone with them.
            used, answers = np.unique(codes.answer, return_inverse=True)
            known = known[used]
            codes = codes._replace(answer=answers.astype(np.int32))
        covariates = covariates and covariates.where(~repeated)
        further = {role: values[~repeated] for role, values in further.items()}
        dropped[advice("repeated vote; {repeats}", repeats=repeats)] = repeated.sum()

    counts = {why: int(count) for why, count in dropped.items() if count}
    if counts:
        reasons = (("; ", f"{counted(n, 'row')} (", why, ")") for why, n in counts.items())
        warn(f"{table.origin}: left out ", *[part for r in reasons for part in r][1:], ".")
    warn_merged(table, item, labeler, question, label)
    return Votes(
        item.names,
        labeler.names,
        known,
        codes,
        None,
        counts,
        classes is not None,
        columns=further,
        skipped=skipped,
        scale=how.scale,
        about=_about(table, columns["item"], roles),
        covariates=covariates,
        other_columns=tuple(covariates.table.columns if covariates else ()),
        values=table.values,
    )


def _covariates(table: Table, roles: Mapping[str, Hashable], voted: Array) -> Covariates | None:
    taken = [roles[role] for role in (*ROLES, "score", "count") if role in roles]
    spare = [place for place, header in enumerate(table.headers) if header not in (*taken, VOID)]
    if not spare:
        return None
    frame = table.frame.iloc[slice(None) if voted.all() else voted, spare]
    names = [str(header).removeprefix(OF_ITEM) for header in frame.columns]
    return Covariates(frame.set_axis(names, axis=1), table.from_text)


def _about(table: Table, item: Coded, roles: Mapping[str, Hashable]) -> pd.DataFrame | None:
    about = {}
    for role in (role for role in ABOUT if role in roles):
        own = table.coded(roles[role])
        known = (item.codes >= 0) & (own.codes >= 0)
        of_item = np.full(len(item.names), -1)
        of_item[item.codes[known]] = own.codes[known]
        fix = advice("Make it part of the item, with {columns}.")
        table.reject(known & (of_item[item.codes] != own.codes), f"its item has two {role}s", fix)
        about[role] = class_column(own.names, of_item)
    return pd.DataFrame(about, item.names.rename("item")) if about else None


def _check_scores(table: Table, words: Coded, header: Array, doubled: Array) -> None:
    if (strange := (words.codes >= 0) & ~header).any():
        found = words.names[pd.unique(words.codes[strange])]
        fix = advice("If it means no vote, pass {missing}.", missing=found[:3].tolist())
        table.reject(strange, f"the score {listing(found, 3)} isn't a number", fix)
    table.reject(
        doubled,
        "it has both a score and another answer",
        advice("To read the scores alone, pass {columns}.", columns={"label": None}),
    )


def warn_merged(table: Table, *columns: Coded) -> None:
    if merged := sum(column.merged for column in columns):
        warn(
            f"{table.origin}: merged {counted(merged, 'name')} with another that differs only in "
            "outer spaces, Unicode form or, for classes, letter case or rounding."
        )


def header_rows(table: Table, *columns: tuple[Coded, Hashable]) -> Array:
    """Rows that repeat the header, as where files were joined end to end."""
    words = {normal(header) for _, header in columns}
    by_size = sorted(columns, key=lambda column: len(column[0].names))
    if not any(normal(n) in words or header_score([n], {}) for n in by_size[0][0].names):
        return np.zeros(len(table.frame), dtype=bool)
    same, suspect = np.ones((2, len(table.frame)), dtype=bool)
    for coded, header in by_size:
        if coded.names.dtype.kind in "ib" or not suspect.any():
            return np.zeros_like(same)
        used = np.flatnonzero(np.bincount(coded.codes[suspect] + 1)[1:])
        names = dict(zip(used, coded.names[used], strict=True))
        suspect &= np.isin(
            coded.codes,
            [c for c, n in names.items() if normal(n) in words or header_score([n], {})],
        )
        role = candidate_roles(header)
        own = [
            c for c, n in names.items() if normal(n) == normal(header) or role & candidate_roles(n)
        ]
        same &= np.isin(coded.codes, own)
    # Votes may be made of such words, but not of three different ones.
    for row in np.flatnonzero(suspect & ~same)[:FEW_ROWS]:
        cells = [str(coded.names[coded.codes[row]]) for coded, _ in columns]
        if header_score(cells, {}) >= min(len(columns), 3) or set(map(normal, cells)) == words:
            table.reject(
                np.arange(len(same)) == row,
                "it is a second header, with its columns in another order",
                "Keep the files apart, and give them as a list.",
            )
    return np.asarray(same & suspect)


def cannot_be(role: str, cells: Series, known: Votes) -> Array:
    """Those of one labeler's cells that are plainly no answer, label or score for these votes."""
    column = Column.of(cells)
    words = {"answer": _ANSWERS, "label": map(class_key, known.classes), "score": BLANKS}[role]
    fine = {*words, *_SKIPS, *_ERRORS, ""}
    odd = column.among({key for key in column.keys if key not in fine and not holds_several(key)})
    if role != "score":
        return odd
    scores = column.row_numbers
    outside = outside_scale(scores, np.zeros(len(scores), dtype=int), fixed_scale(known))
    return np.asarray((odd & np.isnan(scores)) | outside)


def no_vote_keys(how: Reading) -> set[str]:
    """The words that mean no vote, less those that are listed as classes."""
    words = (*_ERRORS, *_SKIPS, *(how.missing or []))
    return set(map(class_key, words)) - set(
        map(class_key, () if how.listed is None else how.listed)
    )


def _marked(column: Coded, words: Collection[Any], how: Reading) -> Array:
    """The codes of these words, unless they are listed as classes."""
    found = np.isin(list(map(class_key, column.names.tolist())), list(map(class_key, words)))
    return np.flatnonzero(
        found
        if how.listed is None
        else found & (locate(how.listed, column.names, classes=True) < 0)
    )


def _without_missing(column: Coded, how: Reading) -> tuple[Coded, int]:
    """Values that mean no vote become empty cells. Also, how many were a spreadsheet's errors."""
    missing = _marked(column, [*_ERRORS, *_SKIPS, *(how.missing or [])], how)
    if not len(missing):
        return column, 0
    codes = np.where(np.isin(column.codes, missing), np.int32(-1), column.codes)
    return column._replace(codes=codes), int(
        np.isin(column.codes, _marked(column, _ERRORS, how)).sum()
    )


def _among(classes: Index, column: Coded) -> Array:
    return recode(column.codes, locate(classes, column.names, classes=True))


def _where(rows: Array, chosen: Array, other: Array) -> Array:
    """``np.where``, without a copy where all votes are of one kind."""
    if rows.all():
        return chosen
    return np.where(rows, chosen, other) if rows.any() else other


def coded_roles(table: Table, roles: Mapping[str, Hashable]) -> dict[str, Coded]:
    """Columns of classes are refused before the work where their first rows show too many."""
    own = {role: roles[role] for role in ROLES if role in roles}
    small = [role for role in own if role not in ("item", "labeler")]
    for role in small * (len(table.frame) > MAX_CLASSES):
        if table.profile[own[role]].size > MOST_SPELLINGS:
            raise _too_many_classes(table, own[role], role)
    coded = table.coded_together([(header, role in small) for role, header in own.items()])
    columns = dict(zip(own, coded, strict=True))
    for role in small:
        if len(columns[role].names) > MAX_CLASSES:
            raise _too_many_classes(table, own[role], role)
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


def _classes(table: Table, asked: Index, chosen: Index, listed: Index | None) -> Index:
    seen = extend(asked, chosen, classes=True)[0]
    if listed is None:
        key = key_among(table.apart)
        by_key = {key(name): name for name in seen.tolist()}
        return as_index(by_key[key] for key in sort_keys(list(by_key)))
    unknown = seen[locate(listed, seen, classes=True) < 0]
    if len(unknown):
        raise InputError(
            f"{table.origin}: the votes name {listing(unknown)}, but the classes are "
            f"{listing(listed)}. ",
            advice("Correct the votes, or add to {classes}."),
        )
    return listed
