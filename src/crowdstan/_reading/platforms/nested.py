"""One JSON object from item to labeler to label, as peerannot has it, or from labeler to item."""

from crowdstan._reading.platforms.export import Export
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, advice, counted, warn


def detect(table: Table) -> bool:
    return table.records is not None and not table.headers and any(table.records)


def convert(table: Table, how: Reading) -> Table:
    (outer,) = table.records or []
    by_labeler = how.format == "by-labeler"
    if how.format not in ("wide", "by-labeler"):
        inner = len({key for answers in outer.values() for key in answers})
        finding = f"{table.origin} has {counted(len(outer), 'outer key')} and {inner:,} inner ones"
        choices = advice("If the outer ones are labelers, pass {format}. ", format="by-labeler")
        confirm = advice("If they are items, pass {format}.", format="wide")
        if inner > len(outer):
            raise InputError(f"{finding}. ", choices, confirm)
        warn(f"{finding}, and the outer ones were taken for items. ", choices, confirm)
    keys = ("the outer key", "the inner key")[:: -1 if by_labeler else 1]
    export = Export(table, how, item=keys[0], labeler=keys[1])
    for first, answers in outer.items():
        for second, label in answers.items():
            item, labeler = (second, first) if by_labeler else (first, second)
            export.add_label("value", first, item, labeler, label)
    return export.finish("value")
