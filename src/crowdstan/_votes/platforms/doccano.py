"""doccano's export, which has a file for each member of the project."""

from crowdstan._votes.platforms.export import Export, numbered_rows
from crowdstan._votes.reading import Reading
from crowdstan._votes.table import Table


def detect(table: Table) -> bool:
    return set(table.headers) - {"data", "text", "filename"} >= {
        "id",
        "label",
        "Comments",
    } and not any(name in table.headers for name in ("user", "username", "annotator"))


def convert(table: Table, how: Reading) -> Table:
    item = how.columns.get("item") or "id"
    export = Export(table, how, item=item, labeler="the file's name")
    for row, cells in numbered_rows(table):
        label = cells.get("label")
        if table.from_text and label is not None:  # Its CSV joins several labels with this mark.
            label = label.split("#")
        if label not in (
            None,
            [],
        ):  # Every file lists every item, even one that its member never saw.
            export.add_label("label", row, cells[item], table.name or "anonymous", label)
    return export.finish("label", from_text=table.from_text)
