"""The results of Label Studio's Pairwise control, as a table of pairwise votes."""

from collections import Counter
from dataclasses import replace
from typing import Any

import pandas as pd

from crowdstan._reading.cells import parsed
from crowdstan._reading.platforms import label_studio
from crowdstan._reading.platforms.export import choose_question, numbered_rows
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError

MARK = "ground_truth"


def flattened(table: Table, question: str | None) -> Table:
    """A row per choice, where the table is such an export. Any other table stays as it is."""
    if label_studio.detect(table):
        try:
            return _from_tasks(table, question)
        except (AttributeError, LookupError, TypeError):
            raise InputError(
                f"{table.origin} doesn't have the shape of a Label Studio export. Export it again."
            ) from None
    if "annotation_id" not in table.headers:
        return table
    controls = [str(h) for h in table.headers if any(map(_selected, table.profile[h].first_cells))]
    if not controls:
        return table
    control = choose_question(controls, question, table.origin)
    winner = list(map(_selected, table.column(control)))
    return replace(table, frame=table.frame.drop(columns=control).assign(winner=winner))


def _selected(cell: Any) -> Any:
    value = parsed(cell)
    value = value[0] if isinstance(value, list) and value else value
    side = value.get("selected") if isinstance(value, dict) else None
    return None if side == "none" else side


def _from_tasks(table: Table, question: str | None) -> Table:
    rows: dict[str, list[dict[str, Any]]] = {}
    dropped = Counter[str]()
    for number, task in numbered_rows(table):
        for annotation in label_studio.standing_annotations(task, dropped):
            own = {
                "row": number,
                "item": task["id"],
                "labeler": label_studio.labeler_of(annotation),
                MARK: bool(annotation.get(MARK)),
            }
            results = [r for r in annotation.get("result") or [] if r.get("type") == "pairwise"]
            dropped["no choice"] += not results
            for result in results:
                choice = task["data"] | own | {"winner": _selected(result["value"])}
                rows.setdefault(result["from_name"], []).append(choice)
    if not rows:
        raise InputError(f"{table.origin} holds no results of a Pairwise control.")
    frame = pd.DataFrame(rows[choose_question(rows, question, table.origin)], dtype=object)
    return Table(frame.set_index("row"), table.origin, dropped=dict(+dropped), name=table.name)
