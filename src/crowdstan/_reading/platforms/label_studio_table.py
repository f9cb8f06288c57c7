"""Label Studio's CSV and JSON-MIN exports: a row per annotation, with a column per control."""

from collections.abc import Hashable

from crowdstan._reading.cells import parsed
from crowdstan._reading.headers import vote_roles
from crowdstan._reading.platforms.export import Export, answer_column, in_lower_case, numbered_rows
from crowdstan._reading.platforms.label_studio import UPLOAD, answer_in, with_leaves
from crowdstan._reading.reading import Reading
from crowdstan._reading.schema.other_tasks import holds_regions
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError

_OWN = ("annotation_id", "annotator", "id", "lead_time", "created_at", "updated_at", "agreement")


def detect(table: Table) -> bool:
    return set(_OWN[:3]) <= {str(header).lower() for header in table.headers}


def convert(table: Table, how: Reading) -> Table:
    table = in_lower_case(table, _OWN)
    columns = [h for h in table.headers if h not in (*_OWN, UPLOAD, "") and not _is_log(table, h)]
    control = answer_column(table, "id", columns, how)
    item = how.columns.get("item") or "id"
    try:  # Where it is a sound long table too, its items keep the names that it gives them.
        roles = vote_roles(table.headers, table.origin, how.columns)
        item = roles["item"] if roles.get("label") == control else item
    except InputError:
        pass
    export = Export(table, how, item=item, labeler="annotator")
    for row, cells in numbered_rows(table):
        if "annotation_id" not in cells and "annotator" not in cells:
            export.dropped["not annotated"] += 1
        elif str(cells.get("annotation_id")).lower() != "annotation_id":
            labeler = cells.get("annotator", "anonymous")
            export.time = cells.get("created_at")
            value = answer_in(parsed(cells.get(control)))
            export.add_label(str(control), row, cells[item], labeler, value)
    return with_leaves(export.finish(str(control), from_text=table.from_text))


def _is_log(table: Table, header: Hashable) -> bool:
    """A list of objects that are no answers, such as an annotation's history or its reviews."""
    cells = map(answer_in, table.profile[header].first_cells)
    objects = [cell if isinstance(cell, list) else [cell] for cell in cells]
    return any(own and isinstance(own[0], dict) and not holds_regions(own) for own in objects)
