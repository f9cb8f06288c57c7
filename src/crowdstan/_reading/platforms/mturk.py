"""Mechanical Turk's batch results: a row per assignment."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from datetime import datetime
from typing import Any

from crowdstan._reading.cells import parsed
from crowdstan._reading.platforms.export import Export, numbered_rows, prefixed
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import advice, listing, warn

_SLOT = re.compile(r"(\D*?)[-_ ]?(\d+)((?:\.\D+)?)")  # Such as tree1, or tree_1.label.


def detect(table: Table) -> bool:
    return {"HITId", "WorkerId"} <= set(table.headers) and bool(prefixed(table, "Answer."))


def convert(table: Table, how: Reading) -> Table:
    field = how.columns.get("item") or "HITId"
    export = Export(table, how, item=field, labeler="WorkerId")
    rows = []
    for row, cells in numbered_rows(table):
        if str(cells.get("AssignmentStatus")).strip().lower() == "rejected":
            export.dropped["rejected"] += 1
        elif cells.get("WorkerId") != "WorkerId":
            rows.append((row, cells, dict(_answers(cells))))
    names = list(dict.fromkeys(name for *_, answers in rows for name in answers))
    names = names or [name for name in prefixed(table, "Answer.") if name != "taskAnswers"]
    for group, options in _buttons(names, [answers for *_, answers in rows]).items():
        export.unlisted |= options.keys()
        names.append(group)
        for *_, answers in rows:
            answers[group] = [
                value for name, value in options.items() if _is_true(answers.get(name))
            ]
    slots = _slots(
        [name for name in names if name not in export.unlisted], prefixed(table, "Input.")
    )
    export.unlisted |= slots.keys()

    for row, cells, answers in rows:
        export.time = _submitted(cells.get("SubmitTime"))
        for name in names:
            export.add_label(name, row, cells.get(field), cells.get("WorkerId"), answers.get(name))
        for name, (question, inputs) in slots.items():
            if any(shown := [str(cells.get(f"Input.{column}", "")) for column in inputs]):
                export.add_label(
                    question, row, " | ".join(shown), cells.get("WorkerId"), answers.get(name)
                )
    wanted = how.question and how.question.removeprefix("Answer.")
    name = export.choose(f"{wanted}.label" if f"{wanted}.label" in export.votes else wanted)
    if joined := [own for own, (question, _) in slots.items() if question == name]:
        export.roles["item"] = ", ".join(f"Input.{column}" for column in slots[joined[0]][1])
        if wanted is None:
            warn(
                f"{table.origin}: {listing(joined)} were read as one question, on an item each. ",
                advice("If they are different questions, pick one with {question}."),
            )
    return export.finish(name, from_text=table.from_text)


def _submitted(cell: object) -> object:
    """It writes times such as "Mon Mar 02 10:15:00 PST 2026"."""
    text = str(cell).replace("PST", "-0800").replace("PDT", "-0700")
    with contextlib.suppress(ValueError):
        return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y")
    return cell


def _answers(cells: dict[Hashable, Any]) -> Iterator[tuple[str, Any]]:
    for header, cell in cells.items():
        if header == "Answer.taskAnswers":
            (form,) = parsed(cell) or [{}]
            yield from _flattened(form, "")
        elif str(header).startswith("Answer.") and cell != "{}":
            value = cell.split("|") if isinstance(cell, str) and "|" in cell else cell
            yield str(header).removeprefix("Answer."), value


def _flattened(form: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in form.items():
        if isinstance(value, dict) and value.keys() in ({"label"}, {"labels"}):
            value = next(iter(value.values()))
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value if isinstance(value, list) or value is None else str(value)


def _is_true(cell: object) -> bool:
    return str(cell).lower() == "true"


def _buttons(names: list[str], rows: list[dict[str, Any]]) -> dict[str, dict[str, str]]:
    """Radio buttons and boxes can be a true/false column each: question.option, or option.on."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        group, _, option = name.rpartition(".")
        if group and all(str(row.get(name, "false")).lower() in ("true", "false") for row in rows):
            group, option = ("choice", group) if option in ("on", group) else (group, option)
            groups[group][name] = option
    return {group: options for group, options in groups.items() if len(options) > 1}


def _slots(names: list[str], inputs: list[str]) -> dict[str, tuple[str, list[str]]]:
    """For each answer in a numbered slot, its question and the inputs with the same number."""
    shown: dict[int, list[str]] = defaultdict(list)
    for match in filter(None, map(_SLOT.fullmatch, inputs)):
        shown[int(match[2])].append(match[0])
    stems: dict[str, dict[int, str]] = defaultdict(dict)
    for match in filter(None, map(_SLOT.fullmatch, names)):
        stems[match[1] + match[3]][int(match[2])] = match[0]
    return {
        name: (stem, shown[number])
        for stem, numbered in stems.items()
        if len(numbered) > 1 and numbered.keys() == shown.keys() and stem not in names
        for number, name in numbered.items()
    }
