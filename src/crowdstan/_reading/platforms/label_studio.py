"""Label Studio's JSON export: a list of tasks, each with its annotations."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from crowdstan._reading.platforms.export import Export, numbered_rows
from crowdstan._reading.reading import Reading
from crowdstan._reading.schema.other_tasks import REGION_KEYS, holds_regions, regions_error
from crowdstan._reading.table import Table
from crowdstan._support.budgets import FEW_ROWS
from crowdstan._support.errors import InputError, advice

UPLOAD = "upload"  # A column for the name of each task's uploaded file.
_UPLOADED = re.compile(r"/data/upload/\d+/[0-9a-f]{8}-(.+)")
_KINDS = ("choices", "rating", "taxonomy")


def detect(table: Table) -> bool:
    listed = "annotations" in table.headers or "completions" in table.headers
    if table.records is None or not listed or "subject_ids" in table.headers:
        return False
    found = (record.get("annotations") or record.get("completions") for record in table.records)
    first = next(filter(None, found), None)
    if isinstance(first, list) and isinstance(first[0], dict):  # Other tools use the word too.
        return (
            not first[0].keys().isdisjoint({"result", "completed_by", "was_cancelled", "skipped"})
        )
    return first is None and "data" in table.headers


def convert(table: Table, how: Reading) -> Table:
    field = how.columns.get("item")
    regional = set()
    drawn = False
    export = Export(table, how, item=field or "id", labeler="completed_by")
    for row, task in numbered_rows(table):
        item = task["id"] if field is None else (task | task.get("data", {}))[field]
        for annotation in standing_annotations(task, export.dropped):
            labeler = labeler_of(annotation)
            export.time = annotation.get("created_at")
            is_gold = bool(annotation.get("ground_truth"))
            every = annotation.get("result") or []
            results = [r for r in every if r.get("type") in _KINDS]
            drawn |= any(holds_regions([r.get("value")]) for r in every)
            export.dropped["no choice"] += not results and not how.tags
            if not is_gold:
                export.add_form(row, item, labeler)
            for result in results:
                name = result["from_name"]
                value = result["value"]
                export.add_label(name, row, item, labeler, answer_in(value), gold=is_gold)
                if result["type"] != "choices" or REGION_KEYS & value.keys():
                    export.unlisted.add(name)
                if REGION_KEYS & value.keys():
                    regional.add(name)
    if drawn and not export.votes:
        raise regions_error(table.origin, "each result")
    if (name := export.choose(how.question)) in regional:
        raise InputError(
            f"{table.origin}: the answers to {name!r} are about regions, and not whole tasks. ",
            advice("Make each region a task of its own, or pick another {question}."),
        )
    return with_leaves(export.finish(name))


def with_uploads(table: Table) -> Table:
    """For its exports, in JSON or as a table. Any other table stays as it is."""
    if UPLOAD in table.headers or not {"annotations", "annotation_id"} & set(table.headers):
        return table

    def uploaded(cell: Any) -> str | None:
        values = cell.values() if isinstance(cell, dict) else [cell]
        matches = (_UPLOADED.fullmatch(value) for value in values if isinstance(value, str))
        return next((match[1] for match in matches if match), None)

    for header in table.headers:
        if any(map(uploaded, table.column(header).iloc[:FEW_ROWS])):
            return table.with_column(UPLOAD, list(map(uploaded, table.column(header))))
    return table


def standing_annotations(task: dict[Any, Any], dropped: Counter[str]) -> Iterator[dict[str, Any]]:
    """Those that were neither cancelled nor rejected. The others are counted in ``dropped``."""
    for annotation in task.get("annotations") or task.get("completions") or []:
        reviews = sorted(annotation.get("reviews") or [], key=lambda r: r.get("created_at") or "")
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            dropped["cancelled"] += 1
        elif reviews and reviews[-1].get("accepted") is False:
            dropped["rejected"] += 1
        else:
            yield annotation


def labeler_of(annotation: dict[str, Any]) -> Any:
    labeler = annotation.get("completed_by")
    if isinstance(labeler, dict):
        labeler = labeler.get("email") or labeler["id"]
    return "anonymous" if labeler is None else labeler


def answer_in(value: Any) -> Any:
    """A path in a taxonomy is kept as a tuple, for :func:`with_leaves`."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        value = value[0]
    if not isinstance(value, dict) or not any(kind in value for kind in _KINDS):
        return value
    if "taxonomy" in value:
        return list(map(tuple, value["taxonomy"]))
    return value["choices"] if "choices" in value else value["rating"]


def with_leaves(long: Table) -> Table:
    """A path is named by its end, unless another path ends alike."""
    frames = [frame for frame in (long.frame, long.gold) if frame is not None]
    lists = [cell for frame in frames for cell in frame["label"] if isinstance(cell, list)]
    paths = {path for cell in lists for path in cell if isinstance(path, tuple)}
    ends = [path[-1] for path in paths]
    names = {p: p[-1] if ends.count(p[-1]) == 1 else " > ".join(map(str, p)) for p in paths}
    for cell in lists * bool(paths):
        cell[:] = [names[path] if isinstance(path, tuple) else path for path in cell]
    return long
