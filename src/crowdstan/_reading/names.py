"""Ids and class names: kept as the user gave them, matched by their text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdstan._support.errors import InputError
from crowdstan._support.files import unescape_formula
from crowdstan._support.types import Array, Index, Series, as_index

_WHOLE_FLOAT = re.compile(r"-?\d+\.0+")
_NOISY_FLOAT = re.compile(r"-?[0-9]{1,3}\.[0-9]{7,}")
_INTEGER = re.compile(r"-?[0-9]{1,100}")
_NUMBER = re.compile(r"-?[0-9]{1,100}(\.[0-9]+)?")
_MANY_IDS = 1000  # With fewer, a Python loop over them takes no time.
_INVISIBLE = "\ufeff\u200b"


class Coded(NamedTuple):
    """A column as positions in its sorted names, with -1 for an empty cell."""

    codes: Array
    names: Index
    merged: int = 0  # Spellings folded into another one.

    def where(self, keep: Array) -> "Coded":
        """The chosen rows, without the names that they don't use."""
        if keep.all():
            return self
        if not keep.any():
            return Coded(self.codes[:0], self.names[:0], self.merged)
        codes = self.codes[keep]
        used = np.bincount(codes + 1, minlength=len(self.names) + 1)[1:] > 0
        return Coded(recode(codes, np.cumsum(used) - 1), self.names[used], self.merged)


def recode(codes: Array, positions: Array | Sequence[int]) -> Array:
    """Send each code to its new position, and -1 to -1. Where none moves, this is no copy."""
    lookup = np.append(positions, -1).astype(np.int32)
    unmoved = codes.dtype == lookup.dtype and (lookup[:-1] == np.arange(len(positions))).all()
    return codes if unmoved else lookup[codes]


def reorder(codes: Array, order: Array) -> Array:
    """Codes into ``names``, as codes into ``names[order]``."""
    positions = np.empty(len(order), dtype=np.int32)
    positions[order] = np.arange(len(order))
    return recode(codes, positions)


def id_key(name: object) -> str:
    text = str(name)
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def class_key(name: object) -> str:
    text = " ".join(unicodedata.normalize("NFKC", str(_tidy(name))).casefold().split())
    if _NOISY_FLOAT.fullmatch(text):  # As arithmetic, or single precision, leaves a grade.
        return np.format_float_positional(float(text), 6, unique=False, fractional=False, trim="-")
    return text.partition(".")[0] if _WHOLE_FLOAT.fullmatch(text) else text


def kept_apart(classes: Iterable[Any]) -> frozenset[str]:
    """The keys that several of these classes share, as 'a' and 'A' do."""
    return frozenset(key for key, count in Counter(map(class_key, classes)).items() if count > 1)


def key_among(apart: frozenset[str]) -> Callable[[object], str]:
    def key(name: object) -> str:
        return id_key(_tidy(name)) if (merged := class_key(name)) in apart else merged

    return key


def as_numbers(names: Index | Series) -> Array:
    """NaN for a name that isn't one."""
    return pd.to_numeric(pd.Series(names).astype(str), errors="coerce").to_numpy(dtype=float)


def encode(
    column: Series,
    *,
    from_text: bool = False,
    classes: bool = False,
    apart: frozenset[str] = frozenset(),
) -> Coded:
    """Code a column. ``from_text`` says that it came from a file in which all cells are text."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and len(column):
        codes, numbers = _encode_integers(column.to_numpy())
        return Coded(codes, _as_text(numbers) if from_text else pd.Index(numbers))

    codes, distinct = _factorized(column)
    if not classes and _are_plain_ids(distinct):
        order = distinct.argsort()
        return Coded(reorder(codes, order), _as_default_text(distinct[order]))
    return tidy_distinct(
        codes, distinct.tolist(), key_among(apart) if classes else id_key, from_text=from_text
    )


def tidy_distinct(
    codes: Array, distinct: list[Any], key_of: Callable[[object], str], *, from_text: bool
) -> Coded:
    """Merge and sort the values that ``codes`` point to."""
    names = [_tidy(name) for name in distinct]
    if from_text:
        names = [unescape_formula(name) for name in names]
        if all(not name or _WHOLE_FLOAT.fullmatch(name) for name in names):
            names = [name.partition(".")[0] for name in names]  # Integers, saved with gaps.
    keys = list(map(key_of, names))
    spelling = dict(zip(keys, names, strict=True))
    merged = len(keys) - len(spelling) - max(keys.count("") - 1, 0)
    if merged:
        spelling = _commonest(keys, names, np.bincount(codes + 1)[1:])
    spelling.pop("", None)

    ordered = sort_keys(list(spelling))
    position = dict(zip(ordered, range(len(ordered)), strict=True))
    return Coded(
        recode(codes, [position.get(key, -1) for key in keys]),
        as_index([spelling[key] for key in ordered]),
        merged,
    )


def sort_keys(keys: list[str]) -> list[str]:
    """By value where all are numbers, so that 10 follows 9."""
    keys = sorted(keys)
    if all(map(_INTEGER.fullmatch, keys)):
        return sorted(keys, key=int)
    if all(map(_NUMBER.fullmatch, keys)):
        return sorted(keys, key=float)
    return keys


def locate(known: Index, names: Index, *, classes: bool = False) -> Array:
    """Where each name stands among the known ones, or -1."""
    if not len(known) or not len(names):
        return np.full(len(names), -1, dtype=np.intp)
    if not classes and known.dtype == names.dtype:
        found: Array = known.get_indexer(names)
        if known.dtype.kind == "i" or (found >= 0).all():
            return found
    key = key_among(kept_apart(known.tolist())) if classes else id_key
    position = dict(zip(map(key, known.tolist()), range(len(known)), strict=True))
    return np.array([position.get(key(name), -1) for name in names.tolist()], dtype=np.intp)


def extend(known: Index, names: Index, *, classes: bool = False) -> tuple[Index, Array]:
    """Append the new names to the known ones, and say where each name now stands."""
    positions = locate(known, names, classes=classes)
    new = positions < 0
    if not new.any():
        return known, positions
    positions[new] = len(known) + np.arange(new.sum())
    added = names[new].tolist()
    if len(known) and known.dtype.kind == "i":
        added = [int(n) if _INTEGER.fullmatch(str(n)) and str(int(n)) == n else n for n in added]
    elif len(known) and known.inferred_type == "string":
        added = list(map(str, added))
    return as_index([*known.tolist(), *added]), positions


def index_of(values: Iterable[Any], *, classes: bool = False) -> Index:
    """The distinct names in a user's list, in the order given."""
    coded = encode(pd.Series(list(values), dtype=object), classes=classes)
    return coded.names[pd.unique(coded.codes[coded.codes >= 0])]


def names_in(values: Any, what: str) -> Index:
    if values is not None and (isinstance(values, str | pd.DataFrame) or not np.iterable(values)):
        raise InputError(f"{what} must be a list of names, not {type(values).__name__}.")
    return index_of(() if values is None else values)


def _factorized(column: Series) -> tuple[Array, Index]:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return pd.factorize(column)
    codes = column.cat.codes.to_numpy()
    used = np.zeros(len(column.cat.categories) + 1, dtype=bool)
    used[codes] = True
    return recode(codes, used[:-1].cumsum() - 1), column.cat.categories[used[:-1]]


def _are_plain_ids(names: Index) -> bool:
    """Many ids that need no tidying and sort as text, which spares a Python loop over them."""
    if len(names) < _MANY_IDS or not isinstance(names.dtype, pd.StringDtype):
        return False
    plain = names.str.fullmatch(r"[!-&(-~]([ -~]*[!-~])?")  # ASCII, with no leading apostrophe.
    return bool(np.all(plain)) and not all(map(_NUMBER.fullmatch, names[:_MANY_IDS]))


def _tidy(name: Any) -> Any:
    if isinstance(name, str):
        return name.strip() if name.isascii() else name.strip().strip(_INVISIBLE).strip()
    if isinstance(name, np.generic):
        name = name.item()
    return int(name) if isinstance(name, float) and name.is_integer() else name


def _commonest(keys: list[str], names: list[Any], counts: Array) -> dict[str, Any]:
    """Each key's most used spelling, with ties settled whatever the row order."""
    uses: defaultdict[tuple[str, Any], int] = defaultdict(int)
    for key, name, count in zip(keys, names, counts.tolist(), strict=True):
        uses[key, name] += count

    def merit(pair: tuple[str, Any]) -> tuple[bool, int, str]:
        return not _NOISY_FLOAT.fullmatch(str(pair[1])), uses[pair], repr(pair[1])

    return dict(sorted(uses, key=merit))


def _as_text(numbers: Array) -> Index:
    """By Arrow, which is several times faster than Python's str."""
    index: Index = pd.Index(pd.Series(numbers, dtype="int64[pyarrow]").astype("string[pyarrow]"))
    return _as_default_text(index)


def _as_default_text(names: Index) -> Index:
    return names.astype(pd.Index([""]).dtype)


def _encode_integers(values: Array) -> tuple[Array, Array]:
    low = int(values.min())
    high = int(values.max())
    if high - low > 4 * len(values):
        hashed, numbers = pd.factorize(values, sort=True)
        return hashed.astype(np.int32), numbers
    # Ids that lie close together need no hash table.
    base = 0 if 0 <= low <= len(values) else low
    offsets = np.subtract(values, base, dtype=np.int64) if base else values
    used = np.zeros(high - base + 1, dtype=bool)
    used[offsets] = True
    codes = (
        offsets.astype(np.int32) if used.all() else (np.cumsum(used, dtype=np.int32) - 1)[offsets]
    )
    return codes, np.flatnonzero(used) + base
