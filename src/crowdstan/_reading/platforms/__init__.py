"""Exports of labeling platforms. Each module can ``detect`` its own, and ``convert`` it."""

from dataclasses import replace

from crowdstan._reading.headers import ABOUT, normal
from crowdstan._reading.platforms import (
    appen,
    doccano,
    inspect_ai,
    label_studio,
    label_studio_table,
    lists,
    mt_bench,
    mturk,
    nested,
    potato,
    prodigy,
    toloka,
    zooniverse,
)
from crowdstan._reading.platforms.label_studio import UPLOAD
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice

_EXPORTS = {
    "label-studio": label_studio,
    "label-studio-table": label_studio_table,
    "prodigy": prodigy,
    "mturk": mturk,
    "toloka": toloka,
    "zooniverse": zooniverse,
    "appen": appen,
    "doccano": doccano,
    "potato": potato,
    "inspect": inspect_ai,
    "mt-bench": mt_bench,
    "nested": nested,
}
PLATFORMS = _EXPORTS | {"lists": lists, "argilla": lists}


def detect_format(table: Table, how: Reading) -> str:
    """The user's, as far as it names one."""
    if nested.detect(table):
        return "nested"
    if how.format == "label-studio" and label_studio_table.detect(table):
        return "label-studio-table"
    if how.format is not None:
        return how.format
    export = None if "labeler" in how.columns else known_export(table)
    if export == "mt-bench" and how.columns.keys() & {"item", "label", "score"}:
        return "long"
    return export or ("lists" if lists.detect(table, how) else "long")


def known_export(table: Table) -> str | None:
    return next((name for name, module in _EXPORTS.items() if module.detect(table)), None)


def convert_export(table: Table, format: str, how: Reading) -> Table:
    """The export as a long table."""
    try:
        long: Table = PLATFORMS[format].convert(table, how)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        lack = f": a row lacks the field {error}" if isinstance(error, KeyError) else ""
        raise InputError(
            f"{table.origin} doesn't have the shape of a {format} export{lack}. ",
            advice("Export it again, or name another {format}."),
        ) from error
    # The user's further columns, and an upload's name, come along from each vote's row.
    named = [how.columns[role] for role in ABOUT if how.columns.get(role) is not None]
    for header in table.headers if long.sources else ():
        if header not in long.headers and (
            header == UPLOAD or normal(header) in map(normal, named)
        ):
            long = long.with_column(header, table.column(header).loc[long.frame.index].to_numpy())
    return replace(
        long, name=table.name, apart=table.apart, settled={**table.settled, **long.settled}
    )
