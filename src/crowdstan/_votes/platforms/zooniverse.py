"""Zooniverse's classifications CSV, whose ``annotations`` column holds JSON."""

import json
from collections.abc import Hashable

from crowdstan._errors import InputError, listing, warn
from crowdstan._votes.platforms.export import Export, choose_question, numbered_rows
from crowdstan._votes.table import Table


def detect(table: Table) -> bool:
    return {"user_name", "subject_ids", "annotations"} <= set(table.headers)


def convert(table: Table, question: str | None, item_field: Hashable | None) -> Table:
    export = Export(table)
    versions: dict[str, set[str]] = {}
    for row, cells in numbered_rows(table):
        try:
            annotations = json.loads(cells.get("annotations", "[]"))
        except ValueError as error:
            raise InputError(
                f"{table.origin}, row {row}: annotations isn't valid JSON. Export it again."
            ) from error
        export.dropped["no annotation"] += not annotations
        for annotation in annotations:
            # Each workflow numbers its tasks from T0.
            name = f"{cells.get('workflow_id', 'workflow')}: {annotation['task']}"
            versions.setdefault(name, set()).add(str(cells.get("workflow_version")))
            export.add_label(
                name,
                row,
                cells.get(item_field or "subject_ids"),
                cells.get("user_name"),  # Anonymous volunteers have no user_id.
                annotation.get("value"),
                gold=str(cells.get("gold_standard")).lower() == "true",
            )
    name = choose_question(export.votes, question, table.origin)
    if len(versions[name]) > 1:
        warn(f"{table.origin}: merged the workflow versions {listing(sorted(versions[name]))}.")
    return export.finish(name)
