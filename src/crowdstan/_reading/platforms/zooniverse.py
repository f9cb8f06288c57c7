"""Zooniverse's classifications CSV, whose ``annotations`` column holds JSON."""

import difflib
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from crowdstan._reading.platforms.export import Export, numbered_rows
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, listing, warn

_UNKNOWN = "unknown answer label"  # What it writes for an answer that a later version removed.
_ALIKE = 0.93  # Of two wordings' letters. One changed word in a short question falls below it.


class _Answer(NamedTuple):
    task: str
    wording: str
    value: Any
    nested: bool


def detect(table: Table) -> bool:
    return {"user_name", "subject_ids", "annotations"} <= set(table.headers)


def convert(table: Table, how: Reading) -> Table:
    field = how.columns.get("item") or "subject_ids"
    export = Export(table, how, item=field, labeler="user_name")
    found = []
    wordings: dict[str, list[str]] = defaultdict(list)
    for row, cells in numbered_rows(table):
        if (text := cells.get("annotations", "[]")) == "annotations":
            continue
        try:
            annotations = json.loads(text) if isinstance(text, str) else text
        except ValueError as error:
            raise InputError(
                f"{table.origin}, row {row}: annotations isn't valid JSON. Export it again."
            ) from error
        export.dropped["no annotation"] += not annotations
        for answer in _answers(annotations):
            # Each workflow numbers its tasks from T0, and a later version may reuse a number.
            key = f"{cells.get('workflow_id', 'workflow')}: {answer.task}"
            found.append((key, _wording(answer.wording, wordings[key]), row, cells, answer))

    versions: dict[str, set[str]] = defaultdict(set)
    for key, wording, row, cells, answer in found:
        name = f"{key}: {wording}" if len(wordings[key]) > 1 else key
        versions[name].add(str(cells.get("workflow_version")))
        gold = str(cells.get("gold_standard")).lower() == "true"
        export.time = cells.get("created_at")
        # Anonymous volunteers have no user_id.
        export.add_label(
            name, row, cells.get(field), cells.get("user_name"), answer.value, gold=gold
        )
        if answer.nested:
            export.unlisted.add(name)
    # A part of a combined task that everybody answers alike is no rival to the other parts.
    export.unlisted = {
        name for name in export.unlisted if len({str(v[-1]) for v in export.votes[name]}) < 2
    }
    worded = [
        f"{key}: {w}" if len(own) > 1 else key
        for key, own in wordings.items()
        for w in own
        if w == how.question
    ]
    name = export.choose(worded[0] if len(worded) == 1 else how.question)
    if len(versions[name]) > 1:
        warn(f"{table.origin}: merged the workflow versions {listing(sorted(versions[name]))}.")
    return export.finish(name)


def _answers(annotations: list[dict[str, Any]], *, nested: bool = False) -> Iterator[_Answer]:
    for annotation in annotations:
        task = annotation["task"]
        wording = annotation.get("task_label") or ""
        value = annotation.get("value")
        parts = (
            [part for part in value if isinstance(part, dict)] if isinstance(value, list) else []
        )
        if not parts:
            value = [v for v in value if v != _UNKNOWN] if isinstance(value, list) else value
            yield _Answer(task, wording, None if value == _UNKNOWN else value, nested)
        elif "task" in parts[0]:
            yield from _answers(parts, nested=True)
        elif "choice" in parts[0]:  # A survey, in which one species may be picked twice.
            yield _Answer(
                task, wording, list(dict.fromkeys(part["choice"] for part in parts)), nested
            )
        elif "select_label" in parts[0] or parts[0].keys() <= {"label", "value", "option"}:
            for number, part in enumerate(parts):
                name = f"{task}: {part.get('select_label', number)}" if number else task
                typed = part.get("value") if part.get("option") is False else None
                yield _Answer(name, wording, part.get("label", typed), nested)


def _wording(text: str, seen: list[str]) -> str:
    """The first wording of this question. A corrected slip doesn't make another one."""
    if not text or text in seen:
        return text
    if close := difflib.get_close_matches(text, seen, 1, _ALIKE):
        return close[0]
    seen.append(text)
    return text
