"""Toloka's TSV of assignments: a row per task and worker."""

from collections.abc import Hashable

from crowdstan._reading.platforms.export import Export, choose_question, numbered_rows, prefixed
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table

_WORKER = "ASSIGNMENT:worker_id"
_TASK = "ASSIGNMENT:task_id"


def detect(table: Table) -> bool:
    return _WORKER in table.headers and bool(prefixed(table, "OUTPUT:"))


def convert(table: Table, how: Reading) -> Table:
    item_field = how.columns.get("item")
    wanted = how.question and how.question.removeprefix("OUTPUT:")
    name = choose_question(prefixed(table, "OUTPUT:"), wanted, table.origin)
    # assignment_id names a page of tasks, so without task_id the inputs name the item.
    inputs: list[Hashable] = [f"INPUT:{field}" for field in prefixed(table, "INPUT:")]
    fields = [item_field or _TASK] if item_field or _TASK in table.headers else inputs
    export = Export(table, how, item=", ".join(map(str, fields)), labeler=_WORKER)
    for row, cells in numbered_rows(table):
        item = " | ".join(str(cells.get(field, "")) for field in fields)
        export.time = cells.get("ASSIGNMENT:submitted", cells.get("ASSIGNMENT:started"))
        if (golden := cells.get(f"GOLDEN:{name}")) is not None:
            export.add_label(name, row, item, None, golden, gold=True)
        if str(cells.get("ASSIGNMENT:status")).strip().upper() == "REJECTED":
            export.dropped["rejected"] += 1
        else:
            export.add_label(name, row, item, cells.get(_WORKER), cells.get(f"OUTPUT:{name}"))
    return export.finish(name, from_text=table.from_text)
