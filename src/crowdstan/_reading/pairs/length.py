"""The control ``length``, for tables that hold both answers' text."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from crowdstan._reading.headers import candidates
from crowdstan._reading.pairs.columns import paired_columns
from crowdstan._reading.pairs.pairs import Pairs

_ANSWERS = re.compile("(model )?(output|response|answer|completion|conversation|text)s?")


def with_length(pairs: Pairs) -> Pairs:
    """The tanh of the log of the lengths' ratio, which no cut-off answer can blow up."""
    found = [own for own in paired_columns(list(pairs.columns)) if _ANSWERS.fullmatch(own[0])]
    if len(found) != 1 or candidates(pairs.columns, ("length",)):
        return pairs
    left, right = (np.array(list(map(_characters, pairs.columns[h]))) for h in found[0][1:])
    length = (left**2 - right**2) / np.maximum(left**2 + right**2, 1)
    return replace(pairs, columns=pairs.columns.assign(length=length))


def _characters(answer: Any) -> int:
    """Of a text, or of the model's own turns of a conversation."""
    if isinstance(answer, list | np.ndarray):
        return sum(map(_characters, answer))
    if isinstance(answer, dict):
        return _characters(answer.get("content")) * (answer.get("role") not in ("user", "system"))
    return len(answer) if isinstance(answer, str) else 0
