"""The SQLite file in which ``crowdstan serve`` keeps its answers."""

import contextlib
import json
import os
import sqlite3
from pathlib import Path, PurePath
from urllib.parse import quote

import pandas as pd

from crowdstan._reading.names import as_index
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError

APPLICATION_ID = 0x43725374
STORE_VERSION = 3
_BUSY_SECONDS = 30  # A reader waits so long for the server.
_VOTES = """
select a.item, a.labeler, a.question, a.answer, a.seconds, {sides} as sides, {swapped} as swapped,
       strftime('%Y-%m-%dT%H:%M:%fZ', q.closed, 'unixepoch') as time, {withdrawn} as withdrawn
from asked a join questions q using (id) join items i on i.id = q.item
where a.state = 'answered'
order by a.id
"""


def votes_query(version: int = STORE_VERSION) -> str:
    sides, swapped = ("i.sides", "q.swapped") if version > 2 else ("''", "0")
    return _VOTES.format(
        sides=sides, swapped=swapped, withdrawn="a.withdrawn" if version > 1 else 0
    )


def votes_table(rows: pd.DataFrame) -> pd.DataFrame:
    """The answer about a withdrawn item is no vote, so it is kept in a column of its own."""
    withdrawn = rows["withdrawn"] == 1
    answer = rows["answer"].astype(object).mask(withdrawn)
    full = rows["question"].isna()
    replies = {
        "question": rows["question"],
        "answer": answer.mask(full),
        "label": answer.where(full),
    }
    table = rows[["item", "labeler"]].assign(**replies)
    if (rows["sides"] != "").any():
        table = _comparisons(rows).assign(winner=answer)
    table = table.assign(seconds=rows["seconds"], time=rows["time"])
    return table.assign(withdrawn=rows["answer"].where(withdrawn)) if withdrawn.any() else table


def _comparisons(rows: pd.DataFrame) -> pd.DataFrame:
    """With the systems in the order that was shown."""
    shown = []
    for row in rows.itertuples():
        found = json.loads(str(row.sides))
        first, second = found["sides"][:: -1 if row.swapped else 1]
        shown.append((found["item"], row.labeler, first["system"], second["system"]))
    return pd.DataFrame(shown, rows.index, ["item", "labeler", "left", "right"])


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
            version = check_store(store, origin)
            active = "where not withdrawn" if version > 1 else ""
            votes = votes_table(pd.read_sql(votes_query(version), store))
            items = pd.read_sql(f"select name as item, gold as label from items {active}", store)
            (classes,) = store.execute(
                "select value from settings where name = 'classes'"
            ).fetchone()
    except (sqlite3.Error, pd.errors.DatabaseError, TypeError) as error:
        raise InputError(
            f"{origin} is a damaged database ({error}). Restore it from a copy."
        ) from error
    if "winner" in votes:
        return Table(votes, origin)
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
