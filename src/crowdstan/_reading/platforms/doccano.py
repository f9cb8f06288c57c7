"""doccano's export, which has a file for each member of the project."""

from crowdstan._reading.platforms.export import Export, numbered_rows
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import advice, warn

_USERS = ("user", "username", "annotator")


def detect(table: Table) -> bool:
    """A member's file lists each item once, so a column of users in it is the item's own data."""
    if not {"id", "label", "Comments"} <= set(table.headers):
        return False
    named = any(name in table.headers for name in _USERS)
    return not named or table.column("id").astype(str).is_unique


def convert(table: Table, how: Reading) -> Table:
    for name in (name for name in _USERS if name in table.headers):
        warn(
            f"{table.origin} is one member's export, so {name!r} was taken for its items' data. ",
            advice("If it names the labelers, pass {columns}."),
        )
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
