"""Exports of labeling platforms. Each module has ``detect(table)`` and ``convert(table, ...)``."""

from crowdstan._errors import InputError, advice
from crowdstan._votes.headers import Columns
from crowdstan._votes.platforms import label_studio, mturk, prodigy, toloka, zooniverse
from crowdstan._votes.table import Table

PLATFORMS = {
    "label-studio": label_studio,
    "prodigy": prodigy,
    "mturk": mturk,
    "toloka": toloka,
    "zooniverse": zooniverse,
}


def convert_export(
    table: Table, format: str | None, columns: Columns, question: str | None
) -> Table | None:
    """The export as a long table, or None where the table is no export."""
    if format is None and "labeler" not in columns:
        format = next((name for name, module in PLATFORMS.items() if module.detect(table)), None)
    if format not in PLATFORMS:
        if question is not None:
            raise InputError(
                f"{table.origin} isn't a platform's export, so ",
                advice("{question} doesn't apply. "),
                advice(
                    "To name the column of asked classes, pass {columns}.",
                    columns={"question": ...},
                ),
            )
        return None
    try:
        long: Table = PLATFORMS[format].convert(table, question, columns.get("item"))
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{table.origin} doesn't have the shape of a {format} export "
            f"({type(error).__name__}: {error}). ",
            advice("Export it again, or name another {format}."),
        ) from error
    return long
