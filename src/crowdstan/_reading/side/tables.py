"""The user's features, classifier and groups, as they were read."""

import os
from typing import Any, NamedTuple

import pandas as pd

from crowdstan._reading.by_item import keyed_by_item
from crowdstan._reading.item_tables import read_groups
from crowdstan._reading.names import Coded, extend
from crowdstan._reading.side.features import features_as_given, read_features, read_sparse_features
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, advice
from crowdstan._support.types import Index


class SideTables(NamedTuple):
    """The user's arguments, read. Each table comes with its items."""

    features: tuple[Any, Index] | None = None  # A table or a sparse matrix.
    probabilities: pd.DataFrame | None = None
    estimator: Any = None
    groups: tuple[Coded, Index] | None = None
    names: list[str] | None = None  # Of the features' columns, where a matrix has lost them.
    given: tuple[Any, ...] = (None,) * 3  # The three arguments themselves.

    @staticmethod
    def read(
        features: Any, classifier: Any, groups: Any, *, as_given: bool = False
    ) -> "SideTables | None":
        """The features stay ``as_given`` for the user's own classifier."""
        if features is None and classifier is None and groups is None:
            return None
        read = None if groups is None else read_groups(groups, None)
        tables = SideTables(groups=read, given=(features, classifier, groups))
        if features is not None:
            tables = tables._with_features(features, as_given or hasattr(classifier, "fit"))
        if hasattr(classifier, "fit"):
            if features is None or not hasattr(classifier, "predict_proba"):
                raise InputError(
                    "A classifier to fit needs predict_proba, and features= to learn from."
                )
            return tables._replace(estimator=classifier)
        if classifier is not None and not isinstance(classifier, pd.DataFrame | str | os.PathLike):
            raise InputError(
                advice("{classifier} must be a table of probabilities, indexed by item with a "),
                "column per class, or a scikit-learn classifier.",
            )
        return (
            tables
            if classifier is None
            else tables._replace(probabilities=read_features(classifier, "classifier"))
        )

    def _with_features(self, source: Any, as_given: bool) -> "SideTables":
        if matrix := read_sparse_features(source):
            named = isinstance(source, pd.DataFrame)
            return self._replace(
                features=matrix, names=list(map(str, source.columns)) if named else None
            )
        table = features_as_given(source) if as_given else read_features(source)
        return self._replace(features=(table, table.index))

    def check_against(self, votes: Votes) -> None:
        for what, source in zip(("features", "probabilities", "groups"), self.given, strict=True):
            if isinstance(source, pd.Series | pd.DataFrame):
                keyed_by_item(source, what, what, votes)

    def with_items(self, items: Index) -> Index:
        """Add the items that features or a classifier describe, since they need no vote."""
        items = extend(items, self.features[1])[0] if self.features else items
        return items if self.probabilities is None else extend(items, self.probabilities.index)[0]
