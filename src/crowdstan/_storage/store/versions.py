"""Create a store, upgrade one of an earlier version, and read any of them as a current one."""

import contextlib
import os
import sqlite3
from importlib import resources
from pathlib import Path, PurePath
from urllib.parse import quote

from crowdstan._support.errors import InputError

APPLICATION_ID = 0x43725374
STORE_VERSION = 3
_BUSY_SECONDS = 30  # A reader waits this long for the server.


def create(connection: sqlite3.Connection) -> None:
    """A store of version 1, which :func:`upgrade` then completes."""
    _run(connection, "schema.sql", f"pragma application_id = {APPLICATION_ID};")


def checked_version(connection: sqlite3.Connection, origin: object) -> int:
    application, version = (
        connection.execute(f"pragma {n}").fetchone()[0] for n in ("application_id", "user_version")
    )
    if application != APPLICATION_ID:
        raise InputError(f"{origin} is a database, but not one of crowdstan's. Export it as CSV.")
    if version > STORE_VERSION:
        raise InputError(f"{origin} was written by a later crowdstan. Upgrade crowdstan.")
    return max(int(version), 1)


def upgrade(connection: sqlite3.Connection, version: int) -> None:
    for later in range(version + 1, STORE_VERSION + 1):
        _run(connection, f"upgrade-{later}.sql")


def current_copy(path: Path, origin: object) -> sqlite3.Connection:
    """An upgraded copy in a temporary database. The server may be writing to the file meanwhile."""
    with contextlib.closing(_connect(path)) as store:
        version = checked_version(store, origin)
        copy = sqlite3.connect("")
        store.backup(copy)
    upgrade(copy, version)
    return copy


def address_of(path: PurePath) -> str:
    """SQLite refuses the host that ``as_uri`` makes of a Windows network path."""
    return f"file:///{quote(os.fsencode(path.as_posix()).removeprefix(b'/'), safe='/:')}"


def _connect(path: Path) -> sqlite3.Connection:
    """Where it may write, SQLite first undoes any transaction that a crash cut short."""
    path = path.resolve()
    beside = any(Path(f"{path}-{kind}").exists() for kind in ("wal", "journal"))
    # To read a store of version 1, it would otherwise try to make a log beside it.
    frozen = not beside and not os.access(path.parent, os.W_OK)
    address = f"{address_of(path)}?mode={'ro&immutable=1' if frozen else 'rw'}"
    return sqlite3.connect(address, timeout=_BUSY_SECONDS, uri=True)


def _run(connection: sqlite3.Connection, name: str, more: str = "") -> None:
    text = resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
    connection.executescript(f"begin;\n{text}\n{more}\ncommit;")
