"""The store's SQLite file. Every change is in that one file before its transaction returns."""

import contextlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from crowdstan._apps.serve.refused import Refused
from crowdstan._storage.store import versions
from crowdstan._support.errors import CrowdstanError, InputError

Row = sqlite3.Row
_OLDEST_SQLITE = (3, 36)  # For serialize.
_WAIT = 2  # Seconds, for another program's lock. A labeler's page then sends its answer again.
_LOCKED = "Another program holds the store open, so no answer can be saved until it lets go."


class Snapshot(NamedTuple):
    """A copy of the store. Fetching many rows is slow, and no answer may wait for that."""

    content: bytes

    def table(self, query: str) -> pd.DataFrame:
        with contextlib.closing(sqlite3.connect(":memory:")) as copy:
            copy.deserialize(self.content)
            cursor = copy.execute(query)
            names = [column[0] for column in cursor.description]
            return pd.DataFrame(cursor.fetchall(), columns=names, dtype=object)

    @property
    def classes(self) -> list[str]:
        setting = self.table("select value from settings where name = 'classes'")
        return list(json.loads(setting["value"][0]))

    @property
    def known_labels(self) -> pd.DataFrame:
        """``item`` and ``label``. An audit's rows have a ``weight``, and perhaps a ``cluster``."""
        gold = self.table("select name as item, gold as label from items where gold is not null")
        setting = self.table("select value from settings where name = 'audit'")["value"]
        audit = json.loads(next(iter(setting), "{}"))
        design = pd.DataFrame(list(audit.values()), list(audit), ["weight", "cluster"])
        return gold.join(design.dropna(axis=1, how="all"), on="item") if audit else gold


class Database:
    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise CrowdstanError(
                f"The website needs SQLite 3.36 or later, and this Python has "
                f"{sqlite3.sqlite_version}. Use a newer Python, such as conda-forge's."
            )
        self.path = path
        self.trouble = ""  # Why the last change failed, until one succeeds.
        self._lock = threading.RLock()
        try:
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # It holds everybody's links.
            self._connection = sqlite3.connect(path, timeout=_WAIT, check_same_thread=False)
            self._connection.row_factory = Row
            if not self.rows("select 1 from sqlite_schema"):
                versions.create(self._connection)
            version = versions.checked_version(self._connection, path)
            # A write-ahead log would keep acknowledged answers in a second file. Without one,
            # "extra" syncs the folder too, or a power cut could bring the journal back.
            self._connection.executescript(
                "pragma journal_mode = delete; pragma synchronous = extra;"
            )
            versions.upgrade(self._connection, version)
        except (OSError, sqlite3.Error, Refused) as error:
            raise InputError(
                f"{path} can't be opened as a store ({error}). Name another."
            ) from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """An error within it leaves the file as it was."""
        with self._turn():
            before = self._connection.total_changes
            with self._connection:
                yield self._connection
            if self._connection.total_changes > before:
                self.trouble = ""

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """One thread's, to read or to write."""
        with self._lock:
            try:
                yield
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                self.trouble = _LOCKED
                raise Refused(503, f"{_LOCKED} This page will go on then.") from error

    def rows(self, query: str, *values: Any) -> list[Row]:
        with self._turn():
            return self._connection.execute(query, values).fetchall()

    def value(self, query: str, *values: Any) -> Any:
        return next((row[0] for row in self.rows(query, *values)), None)

    def snapshot(self) -> "Snapshot":
        with self._turn():
            self._connection.execute("select 1 from settings").fetchall()  # It names a lock.
            return Snapshot(self._connection.serialize())

    def setting(self, name: str) -> Any:
        return json.loads(self.value("select value from settings where name = ?", name) or "null")

    def set(self, name: str, value: Any) -> None:
        """Within a transaction."""
        self.rows("insert or replace into settings values (?, ?)", name, json.dumps(value))
