"""The columns that options name, for votes and for pairs."""

from collections.abc import Hashable
from dataclasses import replace

from crowdstan._reading.converting.derived import with_derived_columns
from crowdstan._reading.reading import Columns, Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice

OWNER = "labeler (the file's name)"


def with_columns(table: Table, columns: Columns, how: Reading) -> tuple[Table, dict[str, Hashable]]:
    """The table with every column that is named, and those names. The user's outrank its own."""
    columns = {**table.roles, **columns}
    table = with_derived_columns(table, columns.values())
    if how.labeler_per_file and not table.name:
        raise InputError(advice("{labeler_per_file} is for files.", labeler_per_file=True))
    if how.labeler_per_file or columns.get("labeler", "") is None:
        name = table.name if how.labeler_per_file else "anonymous"
        sources = table.sources and table.sources | {"labeler": "the file's name"}
        table = replace(table.with_column(OWNER, name), sources=sources)
        columns["labeler"] = OWNER
    return table, columns
