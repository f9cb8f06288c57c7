"""Numbers that a script wrote where a judge gave no answer."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from crowdstan._errors import advice, warn
from crowdstan._votes.names import as_numbers
from crowdstan._votes.table import Table

_ROWS = 5_000
_LEAST_VALUES = 3  # With two, any column that restates the vote would match.
_FAILURE = re.compile("fail|error|refus|valid|parse|status|success|timeout", re.IGNORECASE)


def warn_of_failures(table: Table, replies: Hashable, others: list[Hashable]) -> None:
    """The rows that another column marks all hold one end of the scale."""
    if not others:
        return
    values = as_numbers(table.column(replies).iloc[:_ROWS])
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
        if marked.sum() < 2 or not same[marked].all() or values.min() < value < values.max():
            continue
        only = (same == marked).all()
        if _FAILURE.search(str(header)) or (only and value <= 0):
            where = f"{header!r} is {cells[marked].iloc[0]!r}"
            by_value = advice("read the votes with {missing}.", missing=[f"{value:g}"])
            warn(
                f"{table.origin}: {value:g} occurs {'just where' if only else 'wherever'} {where}, "
                "and counts as a vote. If those are failures, ",
                by_value if only else "remove those rows.",
            )
            return
