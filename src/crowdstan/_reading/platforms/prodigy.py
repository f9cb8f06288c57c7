"""Prodigy's JSON Lines: binary tasks are yes/no votes, and choice tasks full votes."""

from crowdstan._reading.platforms.export import Export, numbered_rows
from crowdstan._reading.reading import Reading
from crowdstan._reading.schema.other_tasks import regions_error
from crowdstan._reading.table import Table


def detect(table: Table) -> bool:
    return "_input_hash" in table.headers and "answer" in table.headers


def convert(table: Table, how: Reading) -> Table:
    field = how.columns.get("item") or "_input_hash"
    export = Export(table, how, item=field, labeler="_annotator_id")
    for row, task in numbered_rows(table):
        # _task_hash covers the asked label too, so it would split one item into several.
        item = task[field]
        labeler = task.get("_annotator_id", task.get("_session_id", "anonymous"))
        export.time = task.get("_timestamp")
        if "spans" in task and task.keys().isdisjoint({"label", "accept", "options"}):
            raise regions_error(table.origin, "'spans'")
        if "accept" not in task and "options" not in task:
            export.add_answer("label", row, item, labeler, task["label"], task.get("answer"))
        elif task.get("answer") == "accept":
            export.add_label("label", row, item, labeler, task.get("accept"))
        else:
            export.dropped["choice not accepted"] += 1
    return export.finish(export.choose(how.question))
