"""Votes from the SQLite file in which ``crowdstan serve`` keeps its answers."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pandas as pd

from crowdstan._reading.pairs.pairs import OUTCOMES
from crowdstan._reading.table import Table
from crowdstan._storage.store.versions import current_copy
from crowdstan._support.errors import InputError
from crowdstan._support.types import as_index

VOTES = """
select a.item, a.labeler, a.question, a.answer, a.seconds, i.sides, q.swapped,
       strftime('%Y-%m-%dT%H:%M:%fZ', q.closed, 'unixepoch') as time, a.withdrawn
from asked a join questions q using (id) join items i on i.id = q.item
where a.state = 'answered'
order by a.id
"""
_ITEMS = "select name as item, gold as label from items where not withdrawn"


def votes_table(rows: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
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
    if (rows["sides"] != "").any() or (not len(rows) and classes == list(OUTCOMES)):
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


def read_store(path: Path, origin: str) -> Table:
    try:
        with contextlib.closing(current_copy(path, origin)) as store:
            rows = pd.read_sql(VOTES, store)
            items = pd.read_sql(_ITEMS, store)
            (classes,) = store.execute(
                "select value from settings where name = 'classes'"
            ).fetchone()
    except (sqlite3.Error, pd.errors.DatabaseError, TypeError) as error:
        raise InputError(
            f"{origin} is a damaged database ({error}). Restore it from a copy."
        ) from error
    votes = votes_table(rows, json.loads(classes))
    if "winner" in votes:
        return Table(votes, origin)
    listed = as_index(json.loads(classes))
    return Table(votes, origin, gold=items.dropna(), classes=listed, items=pd.Index(items["item"]))
