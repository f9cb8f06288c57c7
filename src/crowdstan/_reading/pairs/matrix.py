"""A square table of wins: the row's system over the column's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._reading.cells import BLANKS
from crowdstan._reading.converting.reshape import whole_counts
from crowdstan._reading.names import class_key, locate
from crowdstan._reading.schema.evidence import SOME
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError, counted, listing
from crowdstan._support.types import as_index

_NO_GAME = ("x", "–", "—", *BLANKS)  # What people write on the diagonal.


def is_square(table: Table) -> bool:
    """Whether it reads as a matrix in which no system beats itself."""
    if not 1 < len(table.frame) <= len(table.headers) + SOME:
        return False
    try:
        votes = from_matrix(table).frame
    except InputError:
        return False
    return bool(len(votes) and (votes["winner"] != votes["loser"]).all())


def from_matrix(table: Table) -> Table:
    """A row for each cell, with its ``winner``, ``loser`` and ``count``."""
    table = table.filled()
    systems = [h for h in table.headers if h != ""]
    rows = len(table.frame)
    names = as_index(systems)
    if "" in table.headers[:1] or len(systems) == rows + 1:
        systems = systems[table.headers[0] != "" :]
        names = as_index(table.column(table.headers[0]).map(lambda name: str(name).strip()))
    elif not table.from_text and table.frame.index.dtype.kind not in "iu":
        names = table.frame.index
    place = locate(as_index(systems), names)
    if len(systems) != rows or sorted(place) != list(range(rows)):
        raise InputError(
            f"{table.origin} has {counted(rows, 'row')} and the columns {listing(systems)}, but a "
            "matrix needs one row and one column for each system, under the same names. Remove "
            "any totals."
        )
    cells = table.frame[systems]
    cells = cells.mask(cells.map(class_key).isin(_NO_GAME), "")
    wins = whole_counts(
        replace(table, frame=cells), systems, "wins", "give ties a table with a row per vote"
    )
    winner, loser = np.nonzero(wins)
    listed = as_index(systems)
    votes = {"winner": listed[place[winner]], "loser": listed[loser], "count": wins[winner, loser]}
    return replace(
        table, frame=pd.DataFrame(votes).set_axis(table.frame.index[winner]), from_text=False
    )
