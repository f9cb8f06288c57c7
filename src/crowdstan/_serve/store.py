"""The SQLite store. Every change is on disk before its method returns."""

import contextlib
import json
import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from crowdstan._errors import InputError, listing
from crowdstan._serve.items import Item
from crowdstan._votes.names import id_key
from crowdstan._votes.store import APPLICATION_ID, STORE_VERSION, check_store

Row = sqlite3.Row
_TOKEN_BYTES = 24


class Refused(Exception):
    """A request that can't be granted, with its HTTP status."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Store:
    def __init__(self, path: Path, classes: list[str]) -> None:
        self.path = path
        self._lock = threading.Lock()
        try:
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # It holds everybody's links.
            self._database = sqlite3.connect(path, check_same_thread=False)
            self._database.row_factory = Row
            if not self._rows("select 1 from sqlite_schema"):
                schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
                marks = (
                    f"pragma application_id = {APPLICATION_ID}; pragma user_version = "
                    f"{STORE_VERSION};"
                )
                self._database.executescript(f"begin; {schema} {marks} commit;")
            check_store(self._database, path)
            self._database.executescript("pragma journal_mode = wal; pragma synchronous = full;")
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{path} can't be opened as a store ({error}). Name another."
            ) from error
        self.owner: str = self._setting("owner", secrets.token_urlsafe(_TOKEN_BYTES))
        self.classes: list[str] = self._setting("classes", classes)
        if set(self.classes) != set(classes):
            raise InputError(
                f"{path} was begun with the classes {listing(self.classes)}. Give those, "
                "or another store."
            )

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def add_items(self, items: list[Item], gold: Mapping[str, str]) -> None:
        """An item that was asked about keeps its content, or old answers would be about another."""
        asked = self._rows(
            "select name, text, image from items where id in (select item from questions "
            "where state = 'answered')"
        )
        now = {item.name: item for item in items}
        if changed := [
            row["name"] for row in asked if now.get(row["name"], Item(*row)) != Item(*row)
        ]:
            raise InputError(
                f"The items {listing(changed, 3)} have answers in {self.path}, but have "
                "changed since. Give them new names."
            )
        with self._transaction() as database:
            database.executemany(
                "insert into items (name, text, image, gold) values (?, ?, ?, ?) on "
                "conflict (name) "
                "do update set text = excluded.text, image = excluded.image, gold = "
                "coalesce(excluded.gold, gold)",
                [(*item, gold.get(item.name)) for item in items],
            )

    def table(self, query: str) -> pd.DataFrame:
        with self._lock:
            cursor = self._database.execute(query)
            return pd.DataFrame(
                map(tuple, cursor), columns=[c[0] for c in cursor.description], dtype=object
            )

    def invite(self, name: str) -> Row:
        """Inviting somebody again gives the same link."""
        name = id_key(name.strip())
        if not name or not name.isprintable():
            raise Refused(422, "A labeler needs a name on one line.")
        with self._transaction() as database:
            token = secrets.token_urlsafe(_TOKEN_BYTES)
            database.execute(
                "insert or ignore into labelers (name, token) values (?, ?)", (name, token)
            )
        return self._rows("select * from labelers where name = ?", name)[0]

    def pause(self, name: str, paused: bool) -> None:
        with self._transaction() as database:
            if not database.execute(
                "update labelers set paused = ? where name = ?", (paused, name)
            ).rowcount:
                raise Refused(404, "There is no labeler of that name.")

    def labeler(self, token: str) -> Row:
        found = self._rows("select * from labelers where token = ?", token)
        if not found:
            raise Refused(404, "This link is wrong. Check that you copied all of it.")
        if found[0]["paused"]:
            raise Refused(403, "This link is paused. Ask the person who sent it.")
        return found[0]

    def labelers(self) -> list[Row]:
        return self._rows(
            "select l.*, count(q.id) as answers, avg(q.seconds) as seconds from labelers "
            "l left join "
            "questions q on q.labeler = l.id and q.state = 'answered' group by l.id order by l.id"
        )

    def queue(self, labeler: int) -> tuple[list[Row], int, int | None]:
        """A labeler's open questions, their number of answers, and the last that they closed."""
        with self._lock:
            open_ = self._database.execute(
                "select q.id, q.asked, i.text, i.image from questions q join items i on "
                "i.id = q.item "
                "where q.labeler = ? and q.state = 'open' order by q.id",
                (labeler,),
            ).fetchall()
            count = "select count(*) from questions where labeler = ? and state = 'answered'"
            return (
                open_,
                self._database.execute(count, (labeler,)).fetchone()[0],
                self._last(labeler),
            )

    def image(self, labeler: int, question: int) -> str:
        query = (
            "select image from questions q join items i on i.id = q.item where q.id = ? and "
            "labeler = ?"
        )
        return str(next((row["image"] for row in self._rows(query, question, labeler)), ""))

    def issue(self, questions: Iterable[tuple[Any, ...]]) -> None:
        """Rows of item, labeler and asked class."""
        with self._transaction() as database:
            database.executemany(
                "insert into questions (item, labeler, asked, issued) select i.id, l.id, ?3, ?4 "
                "from items i, labelers l where i.name = ?1 and l.name = ?2",
                [(*row, time.time()) for row in questions],
            )

    def answer(
        self, labeler: int, question: int, answer: str | None, seconds: float | None
    ) -> Row | None:
        """None stands for a skip. The result is None where this very answer was in already."""
        state = "skipped" if answer is None else "answered"
        with self._transaction() as database:
            row = database.execute(
                "select * from questions where id = ? and labeler = ?", (question, labeler)
            ).fetchone()
            if row is None:
                raise Refused(404, "You weren't asked that question.")
            if answer not in (None, *(self.classes if row["asked"] is None else ("yes", "no"))):
                raise Refused(422, "That isn't an answer to this question.")
            if (row["state"], row["answer"]) == (state, answer):
                return None
            if row["state"] == "expired":
                raise Refused(410, "That question waited too long, so here is a new one.")
            if row["state"] != "open":
                raise Refused(409, "That question has another answer already.")
            change = (
                "update questions set state = ?, answer = ?, seconds = ?, closed = ? where id = ?"
            )
            database.execute(change, (state, answer, seconds, time.time(), question))
            return self._asked(question)

    def undo(self, labeler: int, question: int) -> Row | None:
        """Open the labeler's last question again. The result is None where it is open already."""
        with self._transaction() as database:
            mine = "select 1 from questions where id = ? and labeler = ? and state = 'open'"
            if database.execute(mine, (question, labeler)).fetchone():
                return None
            if question != self._last(labeler):
                raise Refused(409, "Only your last answer can be undone.")
            change = (
                "update questions set state = 'open', answer = null, seconds = null, closed "
                "= null, issued = ? where id = ?"
            )
            database.execute(change, (time.time(), question))
            return self._asked(question)

    def expire(self, before: float) -> list[Row]:
        """Close the open questions that were issued before then, and those of paused labelers."""
        with self._transaction() as database:
            late = (
                "state = 'open' and (issued < ? or labeler in (select id from labelers where "
                "paused))"
            )
            found = database.execute(
                f"select id from questions indexed by still_open where {late}", (before,)
            ).fetchall()
            database.executemany("update questions set state = 'expired' where id = ?", found)
            return [self._asked(row["id"]) for row in found]

    def _asked(self, question: int) -> Row:
        row: Row = self._database.execute(
            "select * from asked where id = ?", (question,)
        ).fetchone()
        return row

    def _last(self, labeler: int) -> int | None:
        latest = "select id, max(closed) from questions where labeler = ? and state = ?"
        rows = [
            self._database.execute(latest, (labeler, s)).fetchone() for s in ("answered", "skipped")
        ]
        return max(((row[1], row[0]) for row in rows if row[0]), default=(0, None))[1]

    def _setting(self, name: str, first: Any) -> Any:
        with self._transaction() as database:
            database.execute(
                "insert or ignore into settings values (?, ?)", (name, json.dumps(first))
            )
        return json.loads(self._rows("select value from settings where name = ?", name)[0][0])

    def _rows(self, query: str, *values: Any) -> list[Row]:
        with self._lock:
            return self._database.execute(query, values).fetchall()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database:
            yield self._database
