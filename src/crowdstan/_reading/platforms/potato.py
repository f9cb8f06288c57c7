"""Potato's TSV, which has a column per option, and its JSON of a user's state or annotations."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any

from crowdstan._reading.platforms.export import Export, numbered_rows
from crowdstan._reading.reading import Reading
from crowdstan._reading.schema.other_tasks import regions_error
from crowdstan._reading.table import Table

_MARK = ":::"  # Between a question and its option.
_STATE = "instance_id_to_label_to_value"
_NESTED = "label_annotations"
_SPANS = "span_annotation"
_TYPED = ("text_box", "slider")  # Options whose value is the answer.
Tick = tuple[Any, str, str, Any]  # The item, the question, the option and its value.


def detect(table: Table) -> bool:
    options = "instance_id" in table.headers and any(_MARK in str(h) for h in table.headers)
    return options or _STATE in table.headers or _NESTED in table.headers


def convert(table: Table, how: Reading) -> Table:
    field = how.columns.get("item") or ("id" if "id" in table.headers else "instance_id")
    export = Export(table, how, item=field, labeler="user")
    spans = False
    for row, cells in numbered_rows(table):
        labeler = cells.get("user", cells.get("user_id", table.name or "anonymous"))
        if cells.get("instance_id") == "instance_id":
            continue
        answers = defaultdict(list)
        for item, question, option, value in _ticks(cells, field):
            spans |= question == _SPANS
            if question != _SPANS and str(value).lower() != "false":
                answers[item, question].append(value if option in _TYPED else option)
            if option == _TYPED[0]:
                export.unlisted.add(question)
        for (item, question), options in answers.items():
            export.add_label(question, row, item, labeler, options)
        for item in cells[_STATE] if _STATE in cells else [cells[field]]:
            export.add_form(row, item, labeler)
    if spans and not export.votes:
        raise regions_error(table.origin, repr(_SPANS))
    return export.finish(export.choose(how.question))


def _ticks(cells: dict[Hashable, Any], field: Hashable) -> Iterator[Tick]:
    for item, pairs in cells.get(_STATE, {}).items():
        for label, value in pairs:
            yield item, label["schema"], label["name"], value
    for question, options in cells.get(_NESTED, {}).items():
        for option, value in options.items():
            yield cells[field], question, option, value
    for header, value in cells.items():
        question, mark, option = str(header).partition(_MARK)
        if mark:
            yield cells[field], question, option, value
