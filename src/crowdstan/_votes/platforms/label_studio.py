"""Label Studio's JSON export: a list of tasks, each with its annotations."""

from collections.abc import Hashable

from crowdstan._votes.platforms.export import Export, numbered_rows
from crowdstan._votes.table import Table


def detect(table: Table) -> bool:
    annotated = "annotations" in table.headers or "completions" in table.headers
    return table.records is not None and annotated and "subject_ids" not in table.headers


def convert(table: Table, question: str | None, item_field: Hashable | None) -> Table:
    export = Export(table)
    for row, task in numbered_rows(table):
        item = task["id"] if item_field is None else task["data"][item_field]
        for annotation in task.get("annotations") or task.get("completions") or []:
            if annotation.get("was_cancelled") or annotation.get("skipped"):
                export.dropped["cancelled"] += 1
                continue
            labeler = annotation.get("completed_by")
            if isinstance(labeler, dict):
                labeler = labeler.get("email") or labeler["id"]
            results = [r for r in annotation.get("result") or [] if r.get("type") == "choices"]
            export.dropped["no choice"] += not results
            for result in results:
                export.add_label(
                    result["from_name"],
                    row,
                    item,
                    "anonymous" if labeler is None else labeler,
                    result["value"]["choices"],
                    gold=bool(annotation.get("ground_truth")),
                )
    return export.finish(question)
