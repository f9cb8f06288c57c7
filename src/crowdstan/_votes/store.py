"""The SQLite file in which ``crowdstan serve`` keeps its answers."""

import contextlib
import json
import os
import sqlite3
from pathlib import Path, PurePath
from urllib.parse import quote

import pandas as pd

from crowdstan._errors import InputError
from crowdstan._votes.names import as_index
from crowdstan._votes.table import Table

APPLICATION_ID = 0x43725374
STORE_VERSION = 3
_BUSY_SECONDS = 30  # A reader waits so long for the server.
VOTES_QUERY = """
select a.item, a.labeler, a.question,
       case when a.question is not null then a.answer end as answer,
       case when a.question is null then a.answer end as label,
       a.seconds,
       strftime('%Y-%m-%dT%H:%M:%fZ', q.closed, 'unixepoch') as time
from asked a join questions q using (id)
where a.state = 'answered'
order by id
"""


def is_store(path: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():  # Looking into a pipe would take bytes from it.
            with path.open("rb") as file:
                return file.read(16) == b"SQLite format 3\0"
    return False


def check_store(connection: sqlite3.Connection, origin: object) -> int:
    """Returns its version."""
    application, version = (
        connection.execute(f"pragma {n}").fetchone()[0] for n in ("application_id", "user_version")
    )
    if application != APPLICATION_ID:
        raise InputError(f"{origin} is a database, but not one of crowdstan's. Export it as CSV.")
    if version > STORE_VERSION:
        raise InputError(f"{origin} was written by a later crowdstan. Upgrade crowdstan.")
    return int(version)


def read_store(path: Path, origin: str) -> Table:
    """The server may be writing to it meanwhile."""
    try:
        with contextlib.closing(_connect(path)) as store:
            active = "where not withdrawn" if check_store(store, origin) > 1 else ""
            votes = pd.read_sql(VOTES_QUERY, store)
            items = pd.read_sql(f"select name as item, gold as label from items {active}", store)
            (classes,) = store.execute(
                "select value from settings where name = 'classes'"
            ).fetchone()
    except (sqlite3.Error, pd.errors.DatabaseError, TypeError) as error:
        raise InputError(
            f"{origin} is a damaged database ({error}). Restore it from a copy."
        ) from error
    listed = as_index(json.loads(classes))
    return Table(votes, origin, gold=items.dropna(), classes=listed, items=pd.Index(items["item"]))


def _connect(path: Path) -> sqlite3.Connection:
    """Where it may write, SQLite first undoes any transaction that a crash cut short."""
    path = path.resolve()
    beside = any(Path(f"{path}-{kind}").exists() for kind in ("wal", "journal"))
    # To read a store of version 1, it would otherwise try to make a log beside it.
    frozen = not beside and not os.access(path.parent, os.W_OK)
    address = f"{address_of(path)}?mode={'ro&immutable=1' if frozen else 'rw'}"
    return sqlite3.connect(address, timeout=_BUSY_SECONDS, uri=True)


def address_of(path: PurePath) -> str:
    """SQLite refuses the host that ``as_uri`` makes of a Windows network path."""
    return f"file:///{quote(os.fsencode(path.as_posix()).removeprefix(b'/'), safe='/:')}"
