"""Prodigy's JSON Lines: binary tasks are yes/no votes, and choice tasks full votes."""

from collections.abc import Hashable

from crowdstan._votes.platforms.export import Export, numbered_rows
from crowdstan._votes.table import Table


def detect(table: Table) -> bool:
    return "_input_hash" in table.headers and "answer" in table.headers


def convert(table: Table, question: str | None, item_field: Hashable | None) -> Table:
    export = Export(table)
    for row, task in numbered_rows(table):
        # _task_hash covers the asked label too, so it would split one item into several.
        item = task[item_field or "_input_hash"]
        labeler = task.get("_annotator_id", task.get("_session_id", "anonymous"))
        if "accept" not in task and "options" not in task:
            export.add_answer("label", row, item, labeler, task["label"], task.get("answer"))
        elif task.get("answer") == "accept":
            export.add_label("label", row, item, labeler, task.get("accept"))
        else:
            export.dropped["choice not accepted"] += 1
    return export.finish(question)
