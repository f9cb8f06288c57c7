"""A row per item that holds all of its responses, as Argilla and Hugging Face sets have them.

A question's responses are a list of objects, or else parallel lists of values and of users.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from crowdstan._votes.cells import is_empty, parsed
from crowdstan._votes.headers import ITEM, LABELER, RESPONSE, Tiers, candidates
from crowdstan._votes.platforms.export import Export, numbered_rows
from crowdstan._votes.reading import Reading
from crowdstan._votes.table import Table

_USERS = (
    f"{LABELER[0]} {LABELER[1]}",
    "labelers workers annotators raters users annotatorids workerids userids",
)
_VALUES = (*RESPONSE, "ratings values answers responses votes annotations")
_SAMPLE = 50  # Rows. The first ones may have no response yet.
Response = tuple[str, Any, Any, Any]  # The question, the user, the value and the status.


def detect(table: Table) -> bool:
    head = replace(table, frame=table.frame.iloc[:_SAMPLE])
    rows = [row for _, row in numbered_rows(head)]

    def has_plain(tiers: Tiers) -> bool:
        cells = (row.get(header) for header in candidates(table.headers, tiers) for row in rows)
        return any(not is_empty(c) and not isinstance(parsed(c), list | dict) for c in cells)

    # A row that names its own labeler and label is one vote, whatever lists stand beside them.
    long = has_plain(LABELER[:1]) and has_plain(RESPONSE)
    return not long and any(any(_responses(row, {})) for row in rows)


def convert(table: Table, how: Reading) -> Table:
    named = [
        h for h in table.headers if str(h).lower().endswith("_id") and not candidates([h], _USERS)
    ]
    found = (
        candidates(table.headers, (ITEM[0], ITEM[2], "external", ITEM[1]))
        or named[: len(named) == 1]
    )
    item = how.columns.get("item") or next(iter(found), None)
    export = Export(table, how, item=item or "the row", labeler="users")
    for number, row in numbered_rows(table):
        for question, user, value, status in _responses(row, how.columns):
            if status in (None, "submitted"):
                export.add_label(
                    question, number, number if item is None else row[item], user, parsed(value)
                )
            else:
                export.dropped["not submitted"] += 1
    return export.finish(export.choose(how.question), from_text=False)


def _responses(fields: dict[Hashable, Any], columns: Any, prefix: str = "") -> Iterator[Response]:
    fields = {str(name): parsed(value) for name, value in fields.items()}
    lists = {str(name): value for name, value in fields.items() if isinstance(value, list)}
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _responses(value, columns, "" if name == "responses" else f"{name}.")
    for name, values in lists.items():
        if (users := lists.get(f"{name}.users")) is not None:
            statuses = lists.get(f"{name}.status") or [None] * len(users)
            for response in zip(users, values, statuses, strict=True):
                yield name.removesuffix(".responses"), *response
        for own in values if values and isinstance(values[0], dict) else ():
            keys = (
                candidates(own, _USERS),
                [columns["label"]] if "label" in columns else candidates(own, _VALUES),
            )
            for key in keys[1] if keys[0] else ():
                yield (
                    name if key == "value" else f"{name}.{key}",
                    own[keys[0][0]],
                    own.get(key),
                    own.get("status"),
                )
    if user := next(iter(candidates(lists, _USERS)), None):
        users = lists[str(user)]
        if not any(isinstance(own, dict) for own in users):
            others = [name for name in lists if name != user and len(lists[name]) == len(users)]
            for key in (
                [columns["label"]] if "label" in columns else candidates(lists, _VALUES) or others
            ):
                for pair in zip(users, lists[str(key)], strict=True):
                    yield f"{prefix}{key}", *pair, None
