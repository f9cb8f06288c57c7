"""The SQLite file in which ``crowdstan serve`` keeps its answers."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pandas as pd

from crowdstan._errors import InputError
from crowdstan._votes.names import as_index
from crowdstan._votes.table import Table

APPLICATION_ID = 0x43725374
STORE_VERSION = 1
_VOTES = """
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


def check_store(connection: sqlite3.Connection, origin: object) -> None:
    application, version = (
        connection.execute(f"pragma {n}").fetchone()[0] for n in ("application_id", "user_version")
    )
    if application != APPLICATION_ID:
        raise InputError(f"{origin} is a database, but not one of crowdstan's. Export it as CSV.")
    if version > STORE_VERSION:
        raise InputError(f"{origin} was written by a later crowdstan. Upgrade crowdstan.")


def read_store(path: Path, origin: str) -> Table:
    """The server may be writing to it meanwhile."""
    try:
        with contextlib.closing(
            sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
        ) as store:
            check_store(store, origin)
            votes = pd.read_sql(_VOTES, store)
            gold = pd.read_sql(
                "select name as item, gold as label from items where gold is not null", store
            )
            (classes,) = store.execute(
                "select value from settings where name = 'classes'"
            ).fetchone()
    except (sqlite3.Error, pd.errors.DatabaseError) as error:
        raise InputError(
            f"{origin} is a damaged database ({error}). Restore it from a copy."
        ) from error
    return Table(votes, origin, gold=gold, classes=as_index(json.loads(classes)))
