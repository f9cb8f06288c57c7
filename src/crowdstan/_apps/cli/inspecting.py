"""The command that shows each step of reading votes."""

import shlex
from argparse import Namespace
from typing import Any

from crowdstan._apps.cli.inputs import check_any, inspect_command, reading_from, stated
from crowdstan._reading.converting.convert import convert
from crowdstan._reading.profile import Profile
from crowdstan._reading.read import opened
from crowdstan._reading.schema.resolve import resolve
from crowdstan._reading.table import Table
from crowdstan._support.errors import counted

_FIRST_VOTES = 8
_MOST_SOURCES = 3
_MOST_COLUMNS = 60
_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-8-sig": "UTF-8 with a byte-order mark",
    "cp1252": "Windows-1252",
}


def run_inspect(chosen: Namespace) -> None:
    how = reading_from(chosen)
    tables = opened(chosen.votes, how)
    for table in tables[:_MOST_SOURCES]:
        print(_described(table), end="\n\n", flush=True)  # Before any refusal.
    if others := len(tables[_MOST_SOURCES:]):
        print(f"The columns of {counted(others, 'further file')} aren't shown.\n")
    schemas, how = resolve(tables, how)
    votes = convert(schemas, how)
    check_any(votes, chosen)
    print(*votes.read_as, votes, sep="\n")
    print(f"\nThe first votes:\n{votes.to_frame().head(_FIRST_VOTES).to_string(index=False)}")
    options = _shared([schema.options for schema in schemas], vars(reading_from(chosen)))
    arguments = [
        repr(chosen.votes if len(chosen.votes) > 1 else chosen.votes[0]),
        *map(str, stated(options)),
    ]
    print("\nThese options reproduce that reading:")
    print(f"  {shlex.join(['crowdstan', *inspect_command(chosen.votes, options)])}")
    print(f"  cs.read_votes({', '.join(arguments)})")


def _described(table: Table) -> str:
    facts = [counted(len(table.frame), "row")]
    if encoding := table.settled.get("encoding"):
        facts.append(f"read as {_ENCODINGS.get(encoding, encoding.upper())}")
    profile = table.profile
    if len(profile) < len(table.frame):
        facts.append(f"of which the first {len(profile):,} are described")
    rows = Profile(profile.frame.iloc[:, :_MOST_COLUMNS]).to_frame()
    cells = [list(rows.columns), *rows.astype(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    if (others := len(profile.headers) - _MOST_COLUMNS) > 0:
        lines.append(f"and {counted(others, 'further column')}")
    return "\n  ".join([f"{table.origin}: {', '.join(facts)}", *lines])


def _shared(settled: list[dict[str, Any]], given: dict[str, Any]) -> dict[str, Any]:
    """Where files differ in an option, only the user's own value suits them all."""
    alike = {
        name
        for name in settled[0]
        if all(repr(own[name]) == repr(settled[0][name]) for own in settled)
    }
    return given | {name: settled[0][name] for name in alike}
