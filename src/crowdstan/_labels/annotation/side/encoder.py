"""From the user's tables to the arrays that a model regresses on."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._labels.annotation.side.classify import (
    as_evidence,
    evidence_for,
    out_of_fold,
    rows_of,
)
from crowdstan._labels.annotation.side.estimator import fitted_copy
from crowdstan._reading.item_tables import rows_for
from crowdstan._reading.names import locate
from crowdstan._reading.side.coding import FeatureCoding
from crowdstan._reading.side.side import Side
from crowdstan._reading.side.tables import SideTables
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, listing
from crowdstan._support.limits import MAX_DENSE_FEATURES, MAX_GROUP_CELLS
from crowdstan._support.types import Array, Index, as_index

# Coefficients are sampled where there are no more than so many features, features times classes,
# and products in one step. Otherwise the features predict out of fold.
_FEW_FEATURES = 20
_FEW_COEFFICIENTS = 120
_FEW_PRODUCTS = 5e8
_ROUNDING = 0.02  # Of a row's sum, as when probabilities were saved to two places.


@dataclass(frozen=True, eq=False)
class SideEncoder:
    """How a fit turns its tables into a :class:`Side`, for its own items and for new ones."""

    design: FeatureCoding | None = None  # Of dense features.
    length: float = 0.0  # Where features are many, the usual length of a row,
    model: Any = None  # and what predicts from them,
    weight: float = 1.0  # to be multiplied by this.
    tables: SideTables | None = None  # Kept only while there is something to learn from them.
    kept: Any = None  # In their place, the matrix that a saved planner holds.
    names: list[Any] | None = None  # Of the features' columns, where no design knows them.
    classes: Index | None = None  # Where the user's classifier learns them from the table as given.

    @staticmethod
    def learn(tables: SideTables, classes: Index) -> "SideEncoder":
        if tables.features is None:
            return SideEncoder()
        table = tables.features[0]
        if 0 in table.shape[1:] or (sparse.issparse(table) and not table.count_nonzero()):
            raise InputError("There are no features. Give at least one column of numbers.")
        if tables.estimator is not None:
            return SideEncoder(length=1.0, names=_names(tables), classes=classes)
        if sparse.issparse(table):
            length = float(np.sqrt((table.data**2).sum() / table.shape[0]))
            return SideEncoder(length=length, names=tables.names)
        design = FeatureCoding.learn(
            table, intercept=True, standardize=True, most=MAX_DENSE_FEATURES
        )
        width = len(design.names) - 1
        few = width <= min(_FEW_FEATURES, _FEW_COEFFICIENTS / len(classes))
        few &= len(table) * (width * len(classes)) ** 2 <= _FEW_PRODUCTS
        return SideEncoder(design, 0.0 if few else width**0.5)

    def matrix(self, tables: SideTables, items: Index) -> Any:
        assert tables.features is not None
        table = tables.features[0]
        rows = rows_for(items, tables.features[1], "features")
        if self.names is not None and (given := _names(tables)) not in (None, self.names):
            columns = _columns(self.names, given or [])
            table = table[:, columns] if sparse.issparse(table) else table.iloc[:, columns]
        if self.classes is not None:
            return rows_of(table, rows)
        if sparse.issparse(table) != (self.design is None):
            raise InputError("Give the features as they were fitted, either sparse or dense.")
        x = self.design.scaled(table.iloc[rows])[:, 1:] if self.design else table[rows]
        return x / (self.length or 1)

    def side(
        self, tables: SideTables, items: Index, classes: Index, fitted: Side | None = None
    ) -> Side:
        """Evidence from many features is zero until there is a ``model``."""
        group = np.zeros(len(items), dtype=int)
        groups = as_index([])
        if tables.groups:
            names = tables.groups[0].names[
                tables.groups[0].codes[rows_for(items, tables.groups[1], "groups")]
            ]
            groups = (
                fitted.groups if fitted else tables.groups[0].names.intersection(names, sort=False)
            )
            if (
                (group := locate(groups, names.unique(), classes=True)[pd.factorize(names)[0]]) < 0
            ).any():
                raise InputError(
                    f"The fit has no group {listing(names[group < 0][:1])}, but ",
                    listing(groups),
                    ".",
                )
        if len(groups) * len(classes) > MAX_GROUP_CELLS:
            raise InputError(
                f"{len(groups):,} groups with {len(classes)} classes exceed the limit of "
                f"{MAX_GROUP_CELLS:,} shares. Merge small groups."
            )
        x = np.zeros((len(items), 0))
        offset = np.zeros((len(items), 0))
        features = []
        if tables.features and self.length:
            offset = np.zeros((len(items), len(classes)))
            many = self.matrix(tables, items)
            learned = self.model is not None
            if self.classes is None and learned and many.shape[1] != len(self.model) - 1:
                raise InputError(
                    f"The fit has {len(self.model) - 1:,} features, not {many.shape[1]:,}."
                )
            if learned and self.weight:
                offset = self.weight * evidence_for(self.model, many)
        elif tables.features and self.design:
            x = self.matrix(tables, items)
            features = self.design.names[1:]
        logs = np.zeros((len(items), 0, len(classes)))
        sources = []
        if tables.probabilities is not None:
            logs = as_evidence(_probabilities(tables.probabilities, items, classes))[:, None]
            sources = ["classifier"]
        return Side(group, x, logs, offset, groups, as_index(features), as_index(sources))

    @property
    def estimator(self) -> Any:
        return self.tables.estimator if self.tables else None

    def training(self, items: Index) -> Any:
        """What a file must hold for :meth:`trained` to go on, or None."""
        if self.length and self.tables and self.estimator is None:
            return self.matrix(self.tables, items)
        return self.kept

    def trained(
        self, side: Side, items: Index, keys: Array, labels: Array, usable: Array
    ) -> tuple["SideEncoder", Side]:
        """Fill in the evidence of many features, from the ``usable`` items' ``labels``."""
        x = self.matrix(self.tables, items) if self.length and self.tables else self.kept
        if x is None:
            return self, side
        learn = None
        if self.classes is not None:
            learn = partial(fitted_copy, self.estimator, self.classes)
        logs, model, weight = out_of_fold(keys, x, labels, usable, learn)
        return replace(self, model=model, weight=weight), replace(side, offset=weight * logs)

    def for_new_items(
        self, tables: SideTables | None, items: Index, fitted: Votes, side: Side | None
    ) -> Side | None:
        """Items that the fit knows need nothing again."""
        rows = locate(fitted.items, items)
        if side is None:
            if tables:
                raise InputError(
                    "This fit has no features, classifier or groups. Fit with them first."
                )
            return None
        if tables is None and (rows >= 0).all():
            return side.only(rows)
        tables = tables or SideTables()
        needs = {
            "features": (len(side.features) or self.length, tables.features),
            "classifier": (len(side.sources), tables.probabilities),
            "groups": (len(side.groups), tables.groups),
        }
        if any(bool(needed) != (value is not None) for needed, value in needs.values()):
            wanted = " and ".join(f"{name}=" for name, (needed, _) in needs.items() if needed)
            raise InputError(f"New items need what the fit was given, which is {wanted}.")
        if self.length and self.model is None:
            raise InputError(
                "A saved fit doesn't hold your classifier. Fit again to label new items."
            )
        return self.side(tables, items, fitted.classes, side)


def _names(tables: SideTables) -> list[Any] | None:
    table = tables.features[0] if tables.features else None
    return list(table.columns) if isinstance(table, pd.DataFrame) else tables.names


def _columns(fitted: list[Any], given: list[Any]) -> list[int]:
    positions = {str(name): position for position, name in enumerate(given)}
    if absent := [name for name in fitted if str(name) not in positions]:
        raise InputError(f"The features lack {listing(absent)}. Give those that were fitted.")
    if len(positions) < len(given):
        raise InputError("Two features have the same name. Rename one, or keep the fitted order.")
    return [positions[str(name)] for name in fitted]


def _probabilities(table: pd.DataFrame, items: Index, classes: Index) -> Array:
    names = as_index(
        name[2:-1] if name[:2] + name[-1:] == "p()" else name for name in table.columns
    )
    columns = locate(names, classes, classes=True)
    if (columns < 0).any() or len(names) != len(classes):
        raise InputError(
            f"The classifier has the columns {listing(names)}, but the classes are "
            f"{listing(classes)}. Give one column of probabilities for each class."
        )
    found = table.to_numpy(dtype=float)[rows_for(items, table.index, "classifier's probabilities")]
    if (wrong := (np.abs(found.sum(axis=1) - 1) > _ROUNDING) | (found < 0).any(axis=1)).any():
        raise InputError(
            f"The classifier's probabilities for the items {listing(items[wrong], 3)} are negative "
            "or don't sum to one. Give probabilities, and not scores or percentages."
        )
    return np.asarray(found[:, columns])
