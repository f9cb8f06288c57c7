"""MT-Bench's grades of single answers. Each turn of each model's conversation is an item."""

from dataclasses import replace
from typing import Any

import pandas as pd

from crowdstan._reading.cells import parsed
from crowdstan._reading.names import as_numbers
from crowdstan._reading.platforms.export import in_lower_case
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table

_FIELDS = {"question_id", "model", "judge", "score", "turn"}
_FAILED = -1


def detect(table: Table) -> bool:
    return _FIELDS.issubset(in_lower_case(table, _FIELDS).headers)


def convert(table: Table, how: Reading) -> Table:
    frame = in_lower_case(table, _FIELDS).filled().frame
    frame = frame.assign(
        judge=frame["judge"].map(judge_of),
        score=frame["score"].mask(as_numbers(frame["score"]) == _FAILED, ""),
    )
    roles = {"item": "question_id+turn+model", "labeler": "judge", "label": "score"}
    roles |= {"system": "model", "prompt": "question_id"}
    return replace(table, frame=pd.DataFrame(frame), roles=roles, values={})


def judge_of(cell: Any) -> Any:
    """The judge's model. The name of its instructions follows, and changes with the question."""
    return found[0] if isinstance(found := parsed(cell), list) and found else cell
