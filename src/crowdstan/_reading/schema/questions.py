"""Questions to the user, where a profile suggests that the wrong column has a role.

Each is an error where the reading can't be meant, and a warning where it could. None changes data.
"""

import re
from collections.abc import Hashable

import numpy as np

from crowdstan._reading.converting.derived import first_path
from crowdstan._reading.converting.rows import no_vote_keys
from crowdstan._reading.headers import COUNT, ITEM, ROLES, candidates, header_score, is_id, normal
from crowdstan._reading.names import class_key
from crowdstan._reading.numbers import NEARLY_ALL
from crowdstan._reading.profile import Column, Profile
from crowdstan._reading.reading import LOG, Reading
from crowdstan._reading.schema.evidence import FEW, MANY, SOME, recurs_below, say
from crowdstan._reading.schema.hints import likely_column
from crowdstan._reading.schema.named import OWNER
from crowdstan._reading.schema.no_votes import ask_about_failures
from crowdstan._reading.schema.other_tasks import ask_about_winners
from crowdstan._reading.schema.roles import REPLIES, Roles
from crowdstan._reading.table import MOST_SPELLINGS, VOID, Table
from crowdstan._support.errors import InputError, Message, advice, listing, warn

_OCCASION = re.compile(  # At the start of a word, since a "candidate" is no date.
    "(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    "(?i:run|rerun|repeat|replicat|repetition|sample|trial|seed|round|attempt|epoch|session|time"
    "|date|updated)"
)
_KEYS = ("key field attribute property variable event eventtype eventname action",)
_ASKED = ("item", "labeler", "question", "left", "right")
_PROSE = 5  # Words, which few names of classes reach.
AS_SYSTEMS = "If each file is another system's run, pass {columns}. "


def ask_about_roles(table: Table, roles: Roles, how: Reading) -> None:
    """``table`` may be several files together."""
    rows = with_votes(table, roles, how)
    spare = [h for h in rows.headers if h not in (*roles.values(), "", VOID)]
    _ask_about_ignored(table, rows, roles, spare, how)
    rivals = spare[:MANY]
    _ask_about_keys(table, rows, roles, rivals, how)
    if len(rows) >= FEW and "item" not in how.columns:
        _ask_about_items(table, rows, roles, rivals)
    if "label" in roles:
        ask_about_winners(table, rows, roles)
    if how.repeats == "auto":
        ask_about_repeats(table, rows, roles, rivals, advice("{repeats}"))
    if (reply := roles.get("score", roles.get("label"))) is not None and how.missing is None:
        ask_about_failures(table, rows, reply, rivals)
    others = (roles[role] for role in ("answer", "score") if role in roles)
    if "label" not in roles or not len(rows) or any(rows[header].size for header in others):
        return
    place = table.sources.get("label", f"column {roles['label']!r}")
    choose = advice("{question}") if table.sources else advice("{columns}", columns={"label": ...})
    fix = Message("If the labels are elsewhere, say where with ", choose, ".")
    if how.listed is None:
        _ask_about_classes(table, rows[roles["label"]], how, place, fix)
    if "label" not in how.columns:
        _ask_about_unanimity(table, rows, roles, rivals, place, fix)


def with_votes(table: Table, roles: Roles, how: Reading) -> Profile:
    """The profile of the rows that hold a vote."""
    profile = table.profile
    no_vote = no_vote_keys(how)
    labeler = profile[roles["labeler"]]
    voted = np.zeros(len(profile), dtype=bool)
    for role in filter(roles.__contains__, REPLIES):
        reply = profile[roles[role]]
        voted |= reply.filled
        if reply.size <= MOST_SPELLINGS:  # Scores have too many values to look through.
            voted &= ~reply.among(no_vote)
            if (again := reply.among({class_key(roles[role])})).any():  # A joined file's header.
                named = {key for key in labeler.keys if header_score([key], roles)}
                voted &= ~(again & labeler.among(named))
    return profile.where(voted)


def ask_about_empty_columns(table: Table, roles: Roles) -> None:
    """Tools write columns for ids that a study doesn't use."""
    profile = table.profile
    if table.sources or not any(profile[roles[role]].size for role in REPLIES if role in roles):
        return
    for role in ("item", "labeler"):
        if not profile[roles[role]].size:
            free = [header for header in profile.headers if header not in roles.values()]
            likely = likely_column(profile, free, roles, role)
            raise InputError(
                f"{table.origin}: the {role} is empty, as all of column {roles[role]!r} is. ",
                advice("Fill it in, or name another with {columns}.", columns={role: likely}),
            )


def ask_about_header(table: Table, roles: Roles) -> None:
    """A header that is really a vote shows by its cells recurring below it."""
    named = {role: roles[role] for role in ROLES if role in roles and roles[role] != OWNER}
    if not table.from_text or header_score(list(map(str, named.values())), {}) > 1:
        return
    if sum(recurs_below(table.profile, header) for header in named.values()) > 1:
        places = {role: table.profile.headers.index(header) for role, header in named.items()}
        raise InputError(
            f"{table.origin}: its first row, {listing(table.profile.headers)}, looks like a vote. ",
            advice("Pass {header} and {columns}.", header=False, columns=places),
        )


def ask_about_repeats(
    table: Table, rows: Profile, roles: Roles, rivals: list[Hashable], settle: Message
) -> None:
    """A column that tells a labeler's repeats apart, and that items share, names items too."""
    rivals = [h for h in rivals if not _OCCASION.search(str(h))]
    if not rivals or table.sources or not {"item", "labeler"} <= roles.keys():
        return
    asked = [roles[role] for role in _ASKED if role in roles]
    repeats = len(rows) - rows.distinct(*asked)
    per_item = rows.distinct(*asked[:2]) / max(rows.distinct(asked[0]), 1)
    for header in rivals if repeats >= FEW else ():
        told_apart = len(rows) - rows.distinct(header, *asked) <= repeats / 10
        shared = (
            rows.distinct(header, *asked[:2]) / rows.distinct(header, asked[0]) > (1 + per_item) / 2
        )
        recurs = per_item == 1 and rows[header].size <= len(rows) / 2
        if told_apart and (shared or recurs):
            both = {"item": [roles["item"], header]}
            fix = advice("If it is part of the item's name, pass {columns}. ", columns=both)
            warn(
                f"{table.origin}: labelers vote more than once on an item, and {header!r} tells "
                "those repeats apart. ",
                advice(AS_SYSTEMS, columns=both | {"system": LOG}) if header == LOG else fix,
                advice("To read some of the rows, pass {where}. "),
                Message("If they do rate the same item again, say so with ", settle, "."),
            )
            return


def _ask_about_ignored(
    table: Table, rows: Profile, roles: Roles, spare: list[Hashable], how: Reading
) -> None:
    counted_rows = "If a row stands for that many items, pass {columns}. "
    several_tags = "For several tags to an item, use MultiLabelModel, or {tags}. "
    for role, tiers, meaning in (
        ("count", COUNT, advice(counted_rows, columns={"count": ...})),
        (
            "weight",
            ("weight weights",),
            "Every vote counts alike, and labelers' weights are learned. ",
        ),
        ("tag", ("tag tags",), advice(several_tags, tags=True)),
    ):
        if (found := candidates(spare, tiers)) and role not in how.columns:
            # Several tags read as one question would look like a labeler who keeps changing sides.
            asked = [roles[name] for name in _ASKED if name in roles]
            say(
                role == "tag" and 0 < 2 * rows.distinct(*asked) <= len(rows),
                f"{table.origin}: the column {listing(found)} has no part in the votes. ",
                meaning,
                advice("To ignore it, pass {columns}.", columns={role: None}),
            )


def _ask_about_keys(
    table: Table, rows: Profile, roles: Roles, rivals: list[Hashable], how: Reading
) -> None:
    """In a log of events, a column of keys says what each value is about."""
    asked = [roles[role] for role in _ASKED if role in roles]
    for header in candidates(rivals, _KEYS):
        key = rows[header]
        if rows.varies(header, *asked) and not any(normal(header) == normal(n) for n in how.where):
            # The one that most forms have is the main question.
            forms = [
                rows.where(key.codes == code).distinct(*asked) for code in range(key.size)[:MANY]
            ]
            main = rows.where(key.codes == np.argmax(forms))
            where = {header: key.values[np.argmax(forms)]}
            corrected = how.repeats == "auto" and main.distinct(*asked) < len(main)
            raise InputError(
                f"{table.origin}: a labeler has several rows on an item, and {header!r} says what "
                f"each is about: {listing(key.values)}. ",
                advice(
                    "To read each labeler's last word on one, pass {where} and {repeats}. ",
                    where=where,
                    repeats="last",
                )
                if corrected
                else advice("To read one of those, pass {where}. ", where=where),
                "If they are all votes on one question, list them all there.",
            )


def _ask_about_items(table: Table, rows: Profile, roles: Roles, rivals: list[Hashable]) -> None:
    item = roles["item"]
    labeler = roles["labeler"]
    if not 1 < rows[labeler].size < len(rows) or rows.varies(labeler, item):
        return
    for header in sorted(rivals, key=lambda h: not candidates([h], ITEM)):
        # Other values, such as durations, may coincide now and then.
        most = len(rows) - 1 if is_id(header) or candidates([header], ITEM) else len(rows) / 1.5
        if 1 < rows.distinct(header) <= most and rows.distinct(header, labeler) == len(rows):
            say(
                normal(item) == "id" and len(rows) >= SOME,
                f"{table.origin}: no item in column {item!r} has two votes, but the values of "
                f"{header!r} do. ",
                advice("If those are the items, pass {columns}. ", columns={"item": header}),
                advice("If not, pass {columns}.", columns={"item": item}),
            )
            return


def _ask_about_classes(
    table: Table, labels: Column, how: Reading, place: str, fix: Message
) -> None:
    votes = len(labels.codes)
    if votes >= FEW and len(set(labels.keys)) > NEARLY_ALL * votes:
        scores = labels.is_numeric and not place.rstrip("'").lower().endswith("id")
        guessed = "label" not in how.columns and not scores and votes >= SOME
        prose = np.median([len(key.split()) for key in labels.keys]) >= _PROSE
        say(
            guessed or prose,
            f"{table.origin}: {place} differs in nearly every row, as ids or remarks do. ",
            fix,
        )
    words = [name for name in labels.values if f"column {name!r}".lower() == place.lower()]
    if words and table.from_text:
        warn(f"{table.origin}: the class {listing(words)} is also a header. Remove that row.")


def _ask_about_unanimity(
    table: Table, rows: Profile, roles: Roles, rivals: list[Hashable], place: str, fix: Message
) -> None:
    item = roles["item"]
    label = rows[roles["label"]]
    if label.size < 2 or rows.varies(roles["label"], item):
        return
    overlapping = int((rows[item].counts > 1).sum())
    finding = (
        f"{table.origin}: {place} never differs within an item, as if it were the item's own data"
    )
    for header in rivals if overlapping > 1 else ():
        other = rows[header]
        if rows.varies(header, item) and other.size <= max(label.size, len(rows) / 4):
            alike = len(set(label.keys) & set(other.keys)) > 1 and not other.is_numeric
            if alike or (overlapping >= SOME and rows.varies(header, roles["labeler"])):
                if alike and not table.sources:
                    fix = advice(
                        "If it holds the labels, pass {columns}.", columns={"label": header}
                    )
                if path := first_path(header, other.first_cells[0]):
                    fix = Message(fix, f" A path such as {path!r} names a field within a column.")
                confirm = advice(" To keep it, pass {columns}.", columns={"label": roles["label"]})
                say(alike, f"{finding}, but {header!r} does. ", fix, confirm)
                return
    if overlapping >= MANY and table.from_text and rivals:
        warn(f"{finding}. ", fix)
