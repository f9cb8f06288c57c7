"""Exports of labeling platforms. Each module has ``detect(table)`` and ``convert(table, how)``."""

from dataclasses import replace

from crowdstan._errors import InputError, advice
from crowdstan._votes.platforms import (
    appen,
    argilla,
    doccano,
    label_studio,
    label_studio_table,
    mturk,
    nested,
    prodigy,
    toloka,
    zooniverse,
)
from crowdstan._votes.reading import Reading
from crowdstan._votes.table import Table

PLATFORMS = {
    "label-studio": label_studio,
    "label-studio-table": label_studio_table,
    "prodigy": prodigy,
    "mturk": mturk,
    "toloka": toloka,
    "zooniverse": zooniverse,
    "appen": appen,
    "argilla": argilla,
    "doccano": doccano,
    "nested": nested,
}


def detect_format(table: Table, how: Reading) -> str:
    """The user's, as far as it names one."""
    if nested.detect(table):
        return "nested"
    if how.format == "label-studio" and label_studio_table.detect(table):
        return "label-studio-table"
    if how.format is not None or "labeler" in how.columns:
        return how.format or "long"
    return next((name for name, module in PLATFORMS.items() if module.detect(table)), "long")


def convert_export(table: Table, format: str, how: Reading) -> Table:
    """The export as a long table."""
    try:
        long: Table = PLATFORMS[format].convert(table, how)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{table.origin} doesn't have the shape of a {format} export "
            f"({type(error).__name__}: {error}). ",
            advice("Export it again, or name another {format}."),
        ) from error
    return replace(long, name=table.name, apart=table.apart)
