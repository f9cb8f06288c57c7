"""Questions about values that may be no votes: placeholders, and what a script wrote on failure."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from crowdstan._reading.cells import BLANKS
from crowdstan._reading.names import as_numbers, class_key
from crowdstan._reading.profile import Profile
from crowdstan._reading.reading import Reading
from crowdstan._reading.schema.evidence import say
from crowdstan._reading.table import Table
from crowdstan._support.errors import advice, listing, warn
from crowdstan._support.types import Array, Series

_LEAST_VALUES = 3  # With two, any column that restates the vote would match.
_FAILURE = re.compile("fail|error|refus|valid|parse|status|success|timeout", re.IGNORECASE)


def ask_about_placeholders(origin: str, counts: Series, how: Reading) -> None:
    """``counts`` has the number of votes for each label."""
    keys = pd.Index(list(map(class_key, counts.index)), dtype=object)
    numbers = as_numbers(keys)
    words = counts.index[np.isnan(numbers)].tolist()
    # A longer word among numbers, such as "other", is as likely to be a class.
    mark = len(words) == 1 and len(str(words[0])) == 1 and len(keys) > 2
    blanks = words if mark else counts.index[keys.isin(BLANKS)].tolist()
    if how.missing is None and "0" in keys and "-1" in keys and numbers.min() == -1:
        abstained = counts[keys == "-1"]
        if how.format == "wide" or (how.repeats == "auto" and 2 * abstained.sum() > counts.sum()):
            blanks += abstained.index.tolist()
    if blanks and (mark or how.missing is None):
        finding = "stand among numbers" if mark else "count as votes"
        say(
            mark,
            f"{origin}: cells with {listing(blanks)} {finding}. ",
            advice(
                "If they mean no vote, pass {missing}. ", missing=[*(how.missing or ()), *blanks]
            ),
            advice("If they are a class, list the classes with {classes}."),
        )


def ask_about_failures(
    table: Table,
    rows: Profile,
    replies: Hashable,
    others: list[Hashable],
    values: Array | None = None,
) -> None:
    """The rows that another column marks all hold one value. ``values`` are the replies'."""
    values = rows[replies].row_numbers if values is None else values[: len(rows)]
    given = np.flatnonzero(np.isfinite(values))
    values = values[given]
    if len(np.unique(values)) < _LEAST_VALUES:
        return
    for header in others:
        codes = rows[header].codes[given] + 1
        marked = codes != np.bincount(codes).argmax()
        first = marked.argmax()
        same = values == values[first]
        if marked.sum() < 2 or not same[marked].all():
            continue
        only = (same == marked).all()
        if _FAILURE.search(str(header)) or (only and values[first] == values.min() <= 0):
            reply = rows[replies].distinct[rows[replies].codes[given[first]]]
            word = reply if isinstance(reply, str) else f"{values[first]:g}"
            place = f"{header!r} is {['', *rows[header].values][codes[first]]!r}"
            by_value = advice("read the votes with {missing}.", missing=[word])
            warn(
                f"{table.origin}: {word} occurs {'just where' if only else 'wherever'} {place}, "
                "and counts as a vote. If those are failures, ",
                by_value if only else advice("leave those rows out with {where}."),
            )
            return
