"""The full report of Appen, Figure Eight and CrowdFlower: a row per judgment."""

import contextlib
from datetime import datetime

from crowdstan._reading.platforms.export import Export, answer_column, in_lower_case, numbered_rows
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table

_OWN = ("_unit_id", "_worker_id", "_tainted", "_golden")


def detect(table: Table) -> bool:
    return set(_OWN[:2]) <= {str(header).lower() for header in table.headers}


def convert(table: Table, how: Reading) -> Table:
    table = in_lower_case(table, _OWN)
    names = {str(header).lower(): header for header in table.headers}
    columns = [
        header
        for name, header in names.items()
        if name
        and not name.startswith(("_", "orig__"))
        and not name.endswith(("_gold", "_gold_reason"))
    ]
    question = answer_column(table, "_unit_id", columns, how)
    item = how.columns.get("item") or "_unit_id"
    export = Export(table, how, item=item, labeler="_worker_id")
    name = str(question)
    for row, cells in numbered_rows(table):
        if str(cells.get("_unit_id")).lower() == "_unit_id":
            continue
        # Several ticked boxes, or several answers that a test question accepts, are a line each.
        label, gold = (
            _lines(cells.get(header)) for header in (question, names.get(f"{name.lower()}_gold"))
        )
        export.time = _created(cells.get(names.get("_created_at")))
        is_test = str(cells.get("_golden", "true")).lower() == "true"
        if is_test and gold is not None and (how.tags or not isinstance(gold, list)):
            export.add_label(name, row, cells[item], None, gold, gold=True)
        if str(cells.get("_tainted")).lower() == "true":
            export.dropped["tainted"] += 1
        else:
            export.add_label(name, row, cells[item], cells.get("_worker_id"), label)
    return export.finish(name, from_text=table.from_text)


def _created(cell: object) -> object:
    """It writes the month first, which a few days' dates alone wouldn't show."""
    with contextlib.suppress(ValueError):
        return datetime.strptime(str(cell), "%m/%d/%Y %H:%M:%S")
    return cell


def _lines(cell: object) -> object:
    return cell.strip().splitlines() if isinstance(cell, str) and "\n" in cell.strip() else cell
