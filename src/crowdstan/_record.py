"""Small results that read as attributes and as a mapping."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Record(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        if name not in list(self):
            raise KeyError(name)
        return getattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))

    def __len__(self) -> int:
        return len(fields(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and all(_same(self[n], other[n]) for n in self)


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, pd.Series | pd.DataFrame):
        return left.equals(right)
    return np.array_equal(left, right)
