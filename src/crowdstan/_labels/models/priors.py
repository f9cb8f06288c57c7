"""Priors as users give them. Axes that carry names are matched by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.names import locate
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError, listing
from crowdstan._support.types import Array, Index, as_index

_SAVED = "crowdstan_prior"  # Marks the form that a saved file holds.
_AXIS_ORDER = ("labeler", "true_class", "asked_class", "voted_class")
Names = list[Any] | None


@dataclass(frozen=True)
class Prior:
    """Positive numbers, with the names along each axis that has any."""

    name: str
    values: Array
    names: tuple[Names, ...]

    @staticmethod
    def of(name: str, given: Any) -> "Prior":
        try:
            values, names = _labelled(given)
        except (TypeError, ValueError):
            values = np.array([])
            names = ()
        if not values.size or not (np.isfinite(values) & (values > 0)).all():
            raise InputError(
                f"{name} must hold positive numbers in a regular shape, not {given!r}."
            )
        return Prior(name, values, names)

    @property
    def given(self) -> Any:
        """An array or, where there are names, a form that :meth:`of` reads back."""
        return self.setting if any(self.names) else self.values

    @property
    def setting(self) -> Any:
        if not any(self.names):
            return self.values.tolist()
        return {_SAVED: self.values.tolist(), "names": list(self.names)}

    def __str__(self) -> str:
        if self.values.size > 8:
            return f"array of shape {self.values.shape}"
        return ", ".join(f"{value:g}" for value in self.values.ravel())

    def of_classes(self, problem: Problem) -> Array:
        return self._matched([problem.votes.classes])

    def of_answers(self, problem: Problem, kind: VoteKind) -> Array:
        """On the usual axes. For yes/no, (alpha, beta) runs along the first unnamed axis."""
        if kind.answers_are_classes:
            return kind.from_variable(self._matrices(problem))
        if not self.values.ndim:
            return np.broadcast_to(self.values, problem.shape(kind))
        axis = int(self.names[0] is not None)
        if self.values.shape[axis : axis + 1] != (2,) or self.names[axis] is not None:
            raise InputError("prior must be a pair (alpha, beta) of numbers or of matrices.")
        names = self.names[:axis] + self.names[axis + 1 :]
        beta, alpha = (Prior(self.name, self.values.take(n, axis), names) for n in (1, 0))
        return np.stack([part._matrices(problem).swapaxes(1, 2) for part in (beta, alpha)])

    def _matrices(self, problem: Problem) -> Array:
        labelers = problem.votes.labelers
        classes = problem.votes.classes
        if self.values.ndim == 1 and self.names[0]:
            shape = len(labelers), len(classes), len(classes)
            return np.broadcast_to(self._matched([labelers], "labelers")[:, None, None], shape)
        return self._matched([labelers, classes, classes])

    def _matched(self, axes: Sequence[Index], only: str = "classes") -> Array:
        values = np.asarray(self.values)
        shape = tuple(map(len, axes))
        for back, (names, wanted) in enumerate(zip(self.names[::-1], axes[::-1], strict=False), 1):
            if names is None:
                continue
            what = only if back < 3 else "labelers"
            found = locate(as_index(names), wanted, classes=what == "classes")
            if (found >= 0).all() and (what == "labelers" or len(names) == len(wanted)):
                values = values.take(found, -back)
            elif names != list(range(len(names))) or (found >= 0).any():  # Not just row numbers.
                raise InputError(
                    f"{self.name} names {listing(names)}, but the {what} are {listing(wanted)}. "
                    "Give a value for each, spelled as the votes spell it."
                )
        if values.shape != shape[len(shape) - values.ndim :] or (values.ndim == 1 < len(shape)):
            options = " or ".join(str(s) for s in dict.fromkeys([shape[-2:], shape]))
            raise InputError(
                f"{self.name} has the shape {values.shape}, but these votes need a number or "
                f"{options}."
            )
        return np.broadcast_to(values, shape)


def _labelled(given: Any) -> tuple[Array, tuple[Names, ...]]:
    if isinstance(given, Mapping) and _SAVED in given:
        return np.array(given[_SAVED], dtype=float), tuple(given["names"])
    if isinstance(given, pd.DataFrame):
        return given.to_numpy(dtype=float), (_listed(given.index), _listed(given.columns))
    if hasattr(given, "dims") and hasattr(given, "indexes"):  # xarray, which needn't be imported.
        given = given.transpose(..., *(dim for dim in _AXIS_ORDER if dim in given.dims))
        if "labeler" in given.dims and "true_class" in given.dims and given.ndim == 2:
            raise ValueError(given.dims)
        pair = given.ndim == 4 or (given.ndim == 3 and given.dims[0] not in given.indexes)
        known = [
            d if d in given.indexes and (n or not pair) else None for n, d in enumerate(given.dims)
        ]
        return np.array(given, dtype=float), tuple(d and _listed(given.indexes[d]) for d in known)
    if isinstance(given, Mapping | pd.Series):
        keys, parts = zip(*given.items(), strict=True)
        return _stacked(parts, _listed(keys))
    if isinstance(given, list | tuple) and given and not np.isscalar(given[0]):
        return _stacked(given, None)
    values = np.array(given, dtype=float)
    return values, (None,) * values.ndim


def _listed(names: Any) -> list[Any]:
    listed = [
        name if isinstance(name, str | int | float) else str(name) for name in as_index(names)
    ]
    if len(set(listed)) < len(listed):
        raise ValueError(listed)
    return listed


def _stacked(parts: Sequence[Any], keys: Names) -> tuple[Array, tuple[Names, ...]]:
    """Each part is put in the order of the first, whose names it must share."""
    (first, names), *others = map(_labelled, parts)
    arrays = [first]
    for values, own in others:
        for axis, (wanted, found) in enumerate(zip(names, own, strict=True)):
            if wanted != found:
                if not wanted or not found or len(wanted) != len(found):
                    raise ValueError(found)
                values = values.take([found.index(name) for name in wanted], axis)
        arrays.append(values)
    return np.stack(arrays), (keys, *names)
