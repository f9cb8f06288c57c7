"""What results are made of: small records, and properties that hand out copies."""

import copy
import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    result = property
else:

    def result(method: Callable[[Any], Any]) -> property:
        """A property that is worked out once. Each reader gets a copy of their own."""
        key = f"_kept_{method.__name__}"

        @functools.wraps(method)
        def copied(self: Any) -> Any:
            if key not in vars(self):
                vars(self)[key] = method(self)
            return copy.deepcopy(vars(self)[key])

        return property(copied)


@dataclass(frozen=True, eq=False)
class Record(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        if name not in iter(self):
            raise KeyError(name)
        return getattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self) if not field.name.startswith("_"))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and all(_same(self[n], other[n]) for n in self)


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, pd.Series | pd.DataFrame):
        return left.equals(right)
    return np.array_equal(left, right)
