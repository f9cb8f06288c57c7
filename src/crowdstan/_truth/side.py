"""Features, a classifier's probabilities and groups: from the user's tables to a context."""

import os
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._core.context import Context
from crowdstan._core.problem import Problem
from crowdstan._errors import InputError, advice, listing
from crowdstan._limits import MAX_DENSE_FEATURES, MAX_GROUP_CELLS
from crowdstan._truth.classify import as_evidence, evidence_for, out_of_fold
from crowdstan._types import Array, Index
from crowdstan._votes.design import Design
from crowdstan._votes.features import read_features, read_sparse_features
from crowdstan._votes.item_tables import read_groups, rows_for
from crowdstan._votes.names import Coded, as_index, extend, locate

# Coefficients are sampled where there are no more than so many features, features times classes,
# and products in one step. Otherwise the features predict out of fold.
_FEW_FEATURES, _FEW_COEFFICIENTS, _FEW_PRODUCTS = 20, 120, 5e8
_ROUNDING = 0.02  # Of a row's sum, as when probabilities were saved to two places.


class Given(NamedTuple):
    """The user's arguments, read. Each table comes with its items."""

    features: tuple[Any, Index] | None = None  # A DataFrame or a sparse matrix.
    probabilities: pd.DataFrame | None = None
    estimator: Any = None
    groups: tuple[Coded, Index] | None = None

    @staticmethod
    def read(features: Any, classifier: Any, groups: Any) -> "Given | None":
        if features is None and classifier is None and groups is None:
            return None
        given = Given(groups=None if groups is None else read_groups(groups))
        if features is not None:
            matrix = read_sparse_features(features)
            table = read_features(features) if matrix is None else pd.DataFrame()
            given = given._replace(features=matrix or (table, table.index))
        if hasattr(classifier, "fit"):
            if features is None or not hasattr(classifier, "predict_proba"):
                raise InputError(
                    "A classifier to fit needs predict_proba, and features= to learn from."
                )
            return given._replace(estimator=classifier)
        if classifier is not None and not isinstance(classifier, pd.DataFrame | str | os.PathLike):
            raise InputError(
                advice("{classifier} must be a table of probabilities, indexed by item with a "),
                "column per class, or a scikit-learn classifier.",
            )
        return (
            given
            if classifier is None
            else given._replace(probabilities=read_features(classifier, "classifier"))
        )

    def with_items(self, items: Index) -> Index:
        """Those that features or a classifier describe can be labelled without a vote."""
        items = extend(items, self.features[1])[0] if self.features else items
        return items if self.probabilities is None else extend(items, self.probabilities.index)[0]


@dataclass(frozen=True, eq=False)
class Encoder:
    """How a fit turns side information into a context, for its own items and for new ones."""

    design: Design | None = None  # Of dense features.
    length: float = 0.0  # Where features are many, the usual length of a row,
    model: Any = None  # and what predicts from them,
    weight: float = 1.0  # to be multiplied by this.

    @staticmethod
    def learn(given: Given, classes: int) -> "Encoder":
        if given.features is None:
            return Encoder()
        table, design = given.features[0], None
        if not table.shape[1] or (sparse.issparse(table) and not table.count_nonzero()):
            raise InputError("There are no features. Give at least one column of numbers.")
        if sparse.issparse(table):
            return Encoder(length=float(np.sqrt((table.data**2).sum() / table.shape[0])))
        design = Design.learn(table, intercept=True, standardize=True, most=MAX_DENSE_FEATURES)
        width = len(design.names) - 1
        few = width <= min(_FEW_FEATURES, _FEW_COEFFICIENTS / classes) and given.estimator is None
        few &= len(table) * (width * classes) ** 2 <= _FEW_PRODUCTS
        # A user's classifier expects each feature to have an sd of 1.
        return Encoder(design, 0.0 if few else 1.0 if given.estimator is not None else width**0.5)

    def matrix(self, given: Given, items: Index) -> Any:
        assert given.features is not None
        table, rows = given.features[0], rows_for(items, given.features[1], "features")
        if sparse.issparse(table) != (self.design is None):
            raise InputError("Give the features as they were fitted, either sparse or dense.")
        x = self.design.scaled(table.iloc[rows])[:, 1:] if self.design else table[rows]
        return x / (self.length or 1)

    def context(
        self, given: Given, items: Index, classes: Index, fitted: Context | None = None
    ) -> Context:
        """Evidence from many features is zero until there is a ``model``."""
        group, groups = np.zeros(len(items), dtype=int), as_index([])
        if given.groups:
            names = given.groups[0].names[
                given.groups[0].codes[rows_for(items, given.groups[1], "groups")]
            ]
            groups = (
                fitted.groups if fitted else given.groups[0].names.intersection(names, sort=False)
            )
            if ((group := locate(groups, names.unique())[pd.factorize(names)[0]]) < 0).any():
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
        x, offset, features = np.zeros((len(items), 0)), np.zeros((len(items), 0)), []
        if given.features and self.length:
            offset, many = np.zeros((len(items), len(classes))), self.matrix(given, items)
            if isinstance(self.model, np.ndarray) and many.shape[1] != len(self.model) - 1:
                raise InputError(
                    f"The fit has {len(self.model) - 1:,} features, not {many.shape[1]:,}."
                )
            if self.model is not None:
                offset = self.weight * evidence_for(self.model, many, len(classes))
        elif given.features and self.design:
            x, features = self.matrix(given, items), self.design.names[1:]
        logs, sources = np.zeros((len(items), 0, len(classes))), []
        if given.probabilities is not None:
            logs = as_evidence(_probabilities(given.probabilities, items, classes))[:, None]
            sources = ["classifier"]
        return Context(group, x, logs, offset, groups, as_index(features), as_index(sources))

    def trained(self, given: Given, problem: Problem, labels: Array) -> tuple["Encoder", Context]:
        """With the evidence of many features filled in, from the crowd stage's ``labels``."""
        assert problem.context is not None
        if not self.length:
            return self, problem.context
        logs, model, weight = out_of_fold(
            problem, self.matrix(given, problem.votes.items), labels, given.estimator
        )
        return replace(self, model=model, weight=weight), replace(
            problem.context, offset=weight * logs
        )

    def for_new_items(self, given: Given | None, items: Index, fitted: Problem) -> Context | None:
        """Items that the fit knows need nothing again."""
        context, rows = fitted.context, locate(fitted.votes.items, items)
        if context is None:
            if given:
                raise InputError(
                    "This fit has no features, classifier or groups. Fit with them first."
                )
            return None
        if given is None and (rows >= 0).all():
            return context.only(rows)
        given = given or Given()
        needs = {
            "features": (len(context.features) or self.length, given.features),
            "classifier": (len(context.sources), given.probabilities),
            "groups": (len(context.groups), given.groups),
        }
        if any(bool(needed) != (value is not None) for needed, value in needs.values()):
            wanted = " and ".join(f"{name}=" for name, (needed, _) in needs.items() if needed)
            raise InputError(f"New items need what the fit was given, which is {wanted}.")
        if self.length and self.model is None:
            raise InputError(
                "A saved fit doesn't hold your classifier. Fit again to label new items."
            )
        return self.context(given, items, fitted.votes.classes, context)


class Side(NamedTuple):
    encoder: Encoder = Encoder()
    given: Given | None = None  # Kept only while there is something to learn from it.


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
