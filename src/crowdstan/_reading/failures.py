"""Values that a script wrote where a judge gave no answer."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from crowdstan._reading.table import Table
from crowdstan._support.errors import advice, warn
from crowdstan._support.types import Array

ROWS = 5_000
_LEAST_VALUES = 3  # With two, any column that restates the vote would match.
_FAILURE = re.compile("fail|error|refus|valid|parse|status|success|timeout", re.IGNORECASE)


def warn_of_failures(
    table: Table, replies: Hashable, values: Array, others: list[Hashable]
) -> None:
    """The rows that another column marks all hold one value. ``values`` are the replies'."""
    values = values[:ROWS]
    rows = np.flatnonzero(np.isfinite(values))
    values = values[rows]
    if len(np.unique(values)) < _LEAST_VALUES:
        return
    for header in others:
        cells = table.column(header).iloc[rows].astype(str).fillna("")
        codes = pd.factorize(cells)[0]
        marked = codes != np.bincount(codes).argmax()
        value = values[marked.argmax()]
        same = values == value
        if marked.sum() < 2 or not same[marked].all():
            continue
        only = (same == marked).all()
        if _FAILURE.search(str(header)) or (only and value == values.min() <= 0):
            reply = table.column(replies).iloc[rows[marked.argmax()]]
            word = reply if isinstance(reply, str) else f"{value:g}"
            where = f"{header!r} is {cells[marked].iloc[0]!r}"
            by_value = advice("read the votes with {missing}.", missing=[word])
            warn(
                f"{table.origin}: {word} occurs {'just where' if only else 'wherever'} {where}, "
                "and counts as a vote. If those are failures, ",
                by_value if only else "remove those rows.",
            )
            return
