"""How the user asked for a source to be read."""

import codecs
import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from crowdstan._reading.names import index_of
from crowdstan._support.errors import InputError, advice, listing
from crowdstan._support.limits import MAX_CLASSES
from crowdstan._support.types import Index, Name

Columns = Mapping[str, Hashable | None]
NamedColumns = Mapping[str, Hashable | list[Hashable] | None]  # As the user may give them.
LOG = "log"  # The column that holds a file's name.
JOIN = "+"  # Between the names of columns that fill one role together.


@dataclass(frozen=True)
class Reading:
    """The options of :func:`read_votes`."""

    format: str | None = None
    columns: Columns = field(default_factory=dict)
    classes: Index | None = None
    repeats: str = "auto"
    question: str | None = None
    records: str | None = None
    labeler_per_file: bool = False
    labelers: list[Hashable] | None = None
    items: list[Hashable] | None = None
    where: Mapping[Hashable, list[Any]] = field(default_factory=dict)
    header: bool = True
    sheet: str | int | None = None
    encoding: str | None = None
    missing: list[Any] | None = None
    tags: bool = False
    scale: tuple[float, float] | None = None
    winners: Mapping[Any, str] | str | None = None  # Of pairwise votes.
    every_column: bool = False  # Of a large file too, for a model's formulas.
    verbatim: bool = False  # Cells keep their first spaces, unless the header has such spaces too.
    known: Index | None = None  # The classes of earlier votes, which these may name too.
    apart: frozenset[str] = frozenset()  # Keys of classes whose spellings mustn't be merged.

    @property
    def listed(self) -> Index | None:
        """The words that are classes, whatever else they could mean."""
        return self.known if self.classes is None else self.classes

    @property
    def named(self) -> list[Hashable]:
        """Every column that an option names."""
        return [
            name
            for name in (*self.columns.values(), *(self.labelers or ()), *self.where)
            if name is not None
        ]

    def __post_init__(self) -> None:
        if not isinstance(self.columns, Mapping):
            raise InputError(
                advice("{columns}"), " must map roles to columns, such as {'item': 'photo'}."
            )
        for name in ("labeler_per_file", "header", "tags"):
            if not isinstance(value := getattr(self, name), bool):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8").decode(b"")[0] + ""
        except (LookupError, TypeError):
            raise InputError(
                advice("{encoding}", encoding=self.encoding),
                " is unknown. Try one such as 'cp1251'.",
            ) from None


def as_columns(given: NamedColumns) -> Columns:
    """With one name for each list of columns."""
    return {
        role: JOIN.join(map(str, name)) if isinstance(name, list) else name
        for role, name in given.items()
    }


def as_conditions(given: Any) -> dict[Hashable, list[Any]]:
    if not isinstance(given, Mapping):
        raise InputError(
            advice("{where}"), " must map columns to values, such as {'round': [1, 2]}."
        )
    return {
        name: [""] if values is None else as_list(values) or [] for name, values in given.items()
    }


def as_scale(given: Any) -> tuple[float, float]:
    try:
        low, high = map(float, as_list(given) or [])
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(
            advice("{scale}"), f" must be the lowest and then the highest score, not {given!r}."
        )
    return low, high


def as_list(values: Any) -> list[Any] | None:
    """A single value stands for a list of one."""
    if values is None:
        return None
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def class_list(classes: Iterable[Name]) -> Index:
    """Names that differ only in case stay apart, where both are listed."""
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise InputError(advice("{classes}"), f" must be a list of names, not {classes!r}.")
    given = list(classes)
    distinct = index_of(given)
    if len(distinct) < len(given):
        raise InputError(
            advice("{classes}"), f" holds an empty or repeated name: {listing(given)}."
        )
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            advice("{classes}"), f" lists {len(given):,} names; the limit is {MAX_CLASSES:,}."
        )
    return distinct
