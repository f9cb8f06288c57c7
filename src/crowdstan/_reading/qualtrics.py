"""Qualtrics writes each column's wording and its ImportId below the header, and keeps trials."""

import re
from collections.abc import Hashable
from dataclasses import replace
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from crowdstan._reading.cells import is_empty, parsed
from crowdstan._reading.converting.times import as_times
from crowdstan._reading.table import Table

_TRIAL_BITS = 1 | 2 | 8  # A status is a sum of flags, and these are preview, test and spam.
_TRIAL_WORDS = re.compile("preview|test|spam", re.IGNORECASE)


def is_qualtrics(table: Table) -> bool:
    if not table.headers:
        return False
    first = [cell for cell in table.frame.iloc[:6, 0] if not is_empty(cell)]
    return len(first) > 1 and str(first[1]).replace(" ", "").lower().startswith('{"importid"')


def questions(table: Table) -> list[Hashable]:
    cells = map(parsed, table.filled().frame.iloc[1])
    ids = [str(cell.get("ImportId")) if isinstance(cell, dict) else "" for cell in cells]
    return [
        header
        for header, own in zip(table.headers, ids, strict=True)
        if own.upper().startswith("QID") or "_QID" in own
    ]


def responses(table: Table) -> Table:
    rows = table.filled().frame
    frame = rows.iloc[2:].copy()
    for position, about in enumerate(map(parsed, rows.iloc[1])):
        if (
            isinstance(about, dict)
            and "timeZone" in about
            and about["timeZone"] in available_timezones()
        ):
            times = pd.DatetimeIndex(as_times(frame.iloc[:, position]))
            standard = np.zeros(len(times), dtype=bool)  # For the hour that autumn repeats.
            frame.isetitem(position, times.tz_localize(about["timeZone"], standard, "NaT").array)
    table = replace(table, frame=frame)
    if "Status" not in table.headers:
        return table
    trial = table.column("Status").astype(str).map(_is_trial).to_numpy(bool)
    return replace(table, frame=table.frame[~trial], dropped={"preview or spam": int(trial.sum())})


def _is_trial(status: str) -> bool:
    return bool(int(status) & _TRIAL_BITS if status.isdecimal() else _TRIAL_WORDS.search(status))
