"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from crowdstan._reading.files.delimited import SAMPLE_ROWS
from crowdstan._reading.files.records import lists_in, table_of
from crowdstan._reading.headers import header_score
from crowdstan._reading.table import Table
from crowdstan._support.errors import InputError

_SPACE = re.compile(r"\s*")


def read_json(text: str, origin: str) -> Table:
    """A list of objects, or objects one after another."""
    try:
        records = list(_records(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} isn't valid JSON: {error}. Export it again.") from error
    if set(map(type, records)) != {dict}:
        raise InputError(f"{origin} must hold JSON objects, one per row or task.")
    if len(records) == 1 and records[0] and all(isinstance(v, dict) for v in records[0].values()):
        if header_score(list(records[0])[:SAMPLE_ROWS], {}) >= 2:  # As pandas writes its columns.
            return Table(pd.DataFrame(records[0], dtype=object), origin)
        if not any(lists_in(records[0])):
            return Table(pd.DataFrame(), origin, records=records)
    return table_of(records, origin)


def _records(text: str) -> Iterator[Any]:
    decode = json.JSONDecoder().raw_decode
    end = 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        value, end = decode(text, start)
        yield from value if isinstance(value, list) else [value]
