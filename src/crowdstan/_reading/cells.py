"""Cells that hold lists or objects, either as such or as the text that a CSV makes of them."""

import ast
import json
from typing import Any

import numpy as np
import pandas as pd

BLANKS = ("na", "n/a", "nan", "null", "<na>", "?", "-")  # What people write for no value.
_MOST_CHARACTERS = 1_000_000  # Of a Python literal, whose parser needs far more memory than JSON's.


def is_empty(cell: Any) -> bool:
    return bool(pd.api.types.is_scalar(cell) and (pd.isna(cell) or cell == ""))


def parsed(cell: Any) -> Any:
    """A list or a dict where the cell holds one, and otherwise the cell."""
    if isinstance(cell, tuple | set | frozenset | np.ndarray):
        return list(cell)
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in ("[]", "{}"):
        return cell
    for parse in (json.loads, ast.literal_eval)[: 1 + (len(text) < _MOST_CHARACTERS)]:
        try:
            found = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return list(found) if isinstance(found, set | tuple) else found
    return cell


def holds_several(cell: Any) -> bool:
    """Whether a class's name is really a list or an object. Text such as [0, 5] is a name."""
    found = parsed(cell)
    if isinstance(cell, str) and isinstance(found, list) and found:
        return not all(isinstance(x, int | float) for x in found)
    return isinstance(found, list | dict)
