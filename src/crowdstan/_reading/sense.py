"""A look at what was read, whatever its format, for hints that the wrong column was taken."""

import re
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from crowdstan._reading.cells import BLANKS
from crowdstan._reading.derived import first_path
from crowdstan._reading.failures import ROWS, warn_of_failures
from crowdstan._reading.headers import COUNT, ITEM, candidates, normal
from crowdstan._reading.kinds.full import FULL
from crowdstan._reading.names import as_numbers, class_key
from crowdstan._reading.other_tasks import check_comparisons
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._reading.votes import Votes
from crowdstan._support.budgets import MANY_ROWS
from crowdstan._support.errors import InputError, Message, advice, listing, warn

_FEW = 6  # Votes or items: to suspect a pattern,
_SOME = 20  # to be sure of it,
_MANY = 100  # and to be surer.
_OCCASION = re.compile(  # At the start of a word, since a "candidate" is no date.
    "(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    "(?i:run|rerun|repeat|replicat|repetition|sample|trial|seed|round|attempt|epoch|session|time"
    "|date|updated)"
)
_ASKED = ("item", "labeler", "question", "left", "right")
_PROSE = 5  # Words, which few names of classes reach.
Roles = Mapping[str, Hashable]


def check_sense(votes: Votes, table: Table, roles: Roles, how: Reading) -> None:
    """An error where the reading can't be meant, and a warning where it could."""
    spare = [h for h in table.headers if h not in roles.values() and h != ""]
    _check_ignored(table, roles, spare, how)
    rivals = [h for h in spare if table.headers.count(h) == 1][:_MANY]
    if len(votes) >= _FEW and "item" not in how.columns:
        _check_items(votes, table, roles, rivals)
    if "label" in roles:
        check_comparisons(table, roles)
    if how.repeats == "auto":
        check_repeats(table, roles, rivals, advice("{repeats}"))
    if (reply := roles.get("score", roles.get("label"))) is not None and how.missing is None:
        warn_of_failures(table, reply, as_numbers(table.column(reply).iloc[:ROWS]), rivals)
    if "label" not in roles or not len(votes) or (votes.codes.question != FULL).any():
        return
    column = table.sources.get("label", f"column {roles['label']!r}")
    choose = advice("{question}") if table.sources else advice("{columns}", columns={"label": ...})
    fix = Message("If the labels are elsewhere, say where with ", choose, ".")
    if how.classes is None:
        _check_classes(votes, table, how, column, fix)
        _check_strangers(votes, table)
    if "label" not in how.columns:
        _check_unanimity(votes, table, roles, rivals, column, fix)


def _say(sure: object, *parts: str) -> None:
    if sure:
        raise InputError(*parts)
    warn(*parts)


def _check_ignored(table: Table, roles: Roles, spare: list[Hashable], how: Reading) -> None:
    for role, tiers, meaning in (
        (
            "count",
            COUNT,
            advice("If a row stands for that many items, pass {columns}. ", columns={"count": ...}),
        ),
        (
            "weight",
            ("weight weights",),
            Message("Every vote counts alike, and labelers' weights are learned. "),
        ),
        (
            "tag",
            ("tag tags",),
            advice("For several tags to an item, use MultiLabelModel, or {tags}. ", tags=True),
        ),
    ):
        if (found := candidates(spare, tiers)) and role not in how.columns:
            # Several tags read as one question would look like a labeler who keeps changing sides.
            asked = [roles[name] for name in ("item", "labeler", "question") if name in roles]
            pooled = role == "tag" and table.frame[asked][:MANY_ROWS].duplicated().mean() >= 0.5
            quiet = advice("To ignore it, pass {columns}.", columns={role: None})
            _say(
                pooled,
                f"{table.origin}: the column {listing(found)} has no part in the votes. ",
                meaning,
                quiet,
            )


def _check_items(votes: Votes, table: Table, roles: Roles, rivals: list[Hashable]) -> None:
    if (
        len(votes.items) < len(votes)
        or len(votes.labelers) < 2
        or len(votes.labelers) == len(votes)
    ):
        return
    labeler = table.column(roles["labeler"]).iloc[:MANY_ROWS].astype(str).to_numpy()
    for header in sorted(rivals, key=lambda h: not candidates([h], ITEM)):
        values = table.column(header).iloc[:MANY_ROWS].astype(str).to_numpy()
        repeats = 1 < len(set(values)) <= len(values) / 1.5
        if repeats and not pd.MultiIndex.from_arrays([values, labeler]).has_duplicates:
            _say(
                normal(roles["item"]) == "id" and len(votes) >= 2 * _FEW,
                f"{table.origin}: no item in column {roles['item']!r} has two votes, but the "
                f"values of {header!r} do. ",
                advice("If those are the items, pass {columns}. ", columns={"item": header}),
                advice("If not, pass {columns}.", columns={"item": roles["item"]}),
            )
            return


def check_repeats(table: Table, roles: Roles, rivals: list[Hashable], settle: Message) -> None:
    """A column that tells a labeler's repeats apart, and that items share, names items too."""
    rivals = [h for h in rivals if not _OCCASION.search(str(h))]
    asked = [roles[role] for role in _ASKED if role in roles]
    if not rivals or table.sources or not {"item", "labeler"} <= roles.keys():
        return
    rows = table.frame.iloc[:MANY_ROWS]
    keys = rows[asked].astype(str)
    repeats = keys.duplicated().sum()
    labelers = keys.iloc[:, :2].drop_duplicates()
    per_item = len(labelers) / max(labelers.iloc[:, 0].nunique(), 1)
    for header in rivals if repeats >= _FEW else ():
        finer = pd.concat([rows[header].astype(str), keys], axis=1)
        told_apart = finer.duplicated().sum() <= repeats / 10
        items = len(finer.iloc[:, :2].drop_duplicates())
        shared = len(finer.iloc[:, :3].drop_duplicates()) / items > (1 + per_item) / 2
        recurs = per_item == 1 and finer.iloc[:, 0].nunique() <= len(rows) / 2
        if told_apart and (shared or recurs):
            both = {"item": [roles["item"], header]}
            warn(
                f"{table.origin}: labelers vote more than once on an item, and {header!r} tells "
                "those repeats apart. ",
                advice("If it is part of the item's name, pass {columns}. ", columns=both),
                Message("If they do rate the same item again, say so with ", settle, "."),
            )
            return


def _check_classes(votes: Votes, table: Table, how: Reading, column: str, fix: Message) -> None:
    keys = list(map(class_key, votes.classes))
    numbers = as_numbers(votes.classes)
    if len(votes) >= _FEW and len(keys) > 0.9 * len(votes):
        finding = f"{table.origin}: {column} differs in nearly every row, as ids or remarks do. "
        scores = np.isfinite(numbers).all() and not column.rstrip("'").lower().endswith("id")
        guessed = "label" not in how.columns and not scores and len(votes) >= 2 * _FEW
        _say(guessed or np.median([len(key.split()) for key in keys]) >= _PROSE, finding, fix)
    if words := [
        name
        for name in votes.classes
        if table.from_text and f"column {name!r}".lower() == column.lower()
    ]:
        warn(f"{table.origin}: the class {listing(words)} is also a header. Remove that row.")
    if how.missing is not None:
        return
    blanks = [name for name, key in zip(votes.classes, keys, strict=True) if key in BLANKS]
    if "-1" in keys and "0" in keys and numbers.min() == -1:
        share = (votes.codes.answer == keys.index("-1")).mean()
        blanks += [votes.classes.tolist()[keys.index("-1")]] * bool(
            how.format == "wide" or share > 0.5
        )
    if blanks:
        warn(
            f"{table.origin}: cells with {listing(blanks)} count as votes. ",
            advice("If they mean no vote, pass {missing}. ", missing=blanks),
            advice("If they are a class, list the classes with {classes}."),
        )


def _check_strangers(votes: Votes, table: Table) -> None:
    """Such as a labeler who answered in another language, or with codes for names."""
    labeler = votes.codes.labeler[: MANY_ROWS * 20]
    answer = votes.codes.answer[: MANY_ROWS * 20]
    size = len(votes.classes)
    who, what = np.divmod(pd.unique(labeler * np.int64(size) + answer), size)
    shared = np.bincount(what)[what] > 1
    alone = (
        (np.bincount(who, shared) == 0) & (np.bincount(who) > 1) & (np.bincount(labeler) >= _FEW)
    )
    if alone.any() and len(votes.labelers) > 1:
        warn(
            f"{table.origin}: the labelers {listing(votes.labelers[np.flatnonzero(alone)])} use no "
            "class that anyone else does. Spell their answers as the others do, or remove them."
        )


def _check_unanimity(
    votes: Votes, table: Table, roles: Roles, rivals: list[Hashable], column: str, fix: Message
) -> None:
    item, _, _, answer = votes.codes
    some = np.zeros(len(votes.items), dtype=answer.dtype)
    some[item] = answer
    if (some[item] != answer).any() or len(votes.classes) < 2:
        return
    overlapping = int((np.bincount(item) > 1).sum())
    finding = (
        f"{table.origin}: {column} never differs within an item, as if it were the item's own data"
    )
    rows = table.frame.iloc[:MANY_ROWS]
    keys = set(map(class_key, votes.classes))
    for header in rivals if overlapping > 1 else ():
        values = rows[header].astype(str)
        varies = (values.groupby(rows[roles["item"]].astype(str)).nunique() > 1).any()
        if varies and (kinds := values.unique()).size <= max(len(keys), len(values) / 4):
            alike = (
                len(keys & set(map(class_key, kinds))) > 1
                and np.isnan(as_numbers(pd.Series(kinds))).any()
            )
            per_labeler = (values.groupby(rows[roles["labeler"]].astype(str)).nunique() == 1).all()
            if alike or (overlapping >= _SOME and not per_labeler):
                if path := first_path(header, rows[header].iloc[0]):
                    fix = Message(fix, f" A path such as {path!r} names a field within a column.")
                confirm = advice(" To keep it, pass {columns}.", columns={"label": roles["label"]})
                _say(alike, f"{finding}, but {header!r} does. ", fix, confirm)
                return
    if overlapping >= _MANY and table.from_text and rivals:
        warn(f"{finding}. ", fix)
