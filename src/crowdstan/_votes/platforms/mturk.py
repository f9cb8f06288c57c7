"""Mechanical Turk's batch results: a row per assignment."""

from collections.abc import Hashable

from crowdstan._votes.platforms.export import Export, choose_question, numbered_rows, prefixed
from crowdstan._votes.table import Table


def detect(table: Table) -> bool:
    return {"HITId", "WorkerId"} <= set(table.headers) and bool(prefixed(table, "Answer."))


def convert(table: Table, question: str | None, item_field: Hashable | None) -> Table:
    wanted = question and question.removeprefix("Answer.")
    name = choose_question(prefixed(table, "Answer."), wanted, table.origin)
    export = Export(table)
    for row, cells in numbered_rows(table):
        if str(cells.get("AssignmentStatus")).strip().lower() == "rejected":
            export.dropped["rejected"] += 1
        else:
            item, label = cells.get(item_field or "HITId"), cells.get(f"Answer.{name}")
            export.add_label(name, row, item, cells.get("WorkerId"), label)
    return export.finish(name, from_text=table.from_text)
