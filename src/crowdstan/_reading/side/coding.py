"""From the user's features to the matrix that a model regresses on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._support.errors import InputError, listing
from crowdstan._support.limits import MAX_FEATURES
from crowdstan._support.types import Array


@dataclass(frozen=True)
class FeatureCoding:
    """``levels`` has an entry per feature: None for a number, or its categories as text.

    A categorical gets a 0/1 column per category, the first left out where there is an
    intercept. The model sees ``matrix(features) @ transform``.
    """

    levels: dict[str, Any]
    intercept: bool
    transform: Array

    @staticmethod
    def learn(
        features: pd.DataFrame, *, intercept: bool, standardize: bool, most: int = MAX_FEATURES
    ) -> "FeatureCoding":
        if intercept and "intercept" in features:
            raise InputError("A feature is named 'intercept'. Drop it, or pass intercept=False.")
        if not intercept and features.columns.empty:
            raise InputError("There are no features. Give at least one column of numbers.")
        levels = {}
        for name in features.columns:
            column = features[name]
            if column.nunique() == 1 and (intercept or column.iloc[0] == 0):
                raise InputError(f"Feature {name!r} is constant, so it says nothing. Drop it.")
            categorical = isinstance(column.dtype, pd.CategoricalDtype)
            used = column.cat.remove_unused_categories().cat.categories if categorical else None
            levels[name] = None if used is None else list(map(str, used))

        unscaled = FeatureCoding(levels, intercept, np.empty(0))
        check_feature_count(len(unscaled.names), most)
        matrix = unscaled.matrix(features)
        transform = np.eye(matrix.shape[1])
        if standardize and intercept:
            centre = matrix[:, 1:].mean(axis=0)
            scale = matrix[:, 1:].std(axis=0)
            transform[1:, 1:] /= scale
            transform[0, 1:] = -centre / scale
        elif standardize:  # Centring would add an intercept.
            transform /= np.sqrt((matrix**2).mean(axis=0))
        return FeatureCoding(levels, intercept, transform)

    @property
    def names(self) -> list[str]:
        names = ["intercept"] * self.intercept
        for name, levels in self.levels.items():
            names += [name] if levels is None else [f"{name}={v}" for v in levels[self.intercept :]]
        return names

    def matrix(self, features: pd.DataFrame) -> Array:
        """On the features' own scale."""
        if absent := [name for name in self.levels if name not in features]:
            raise InputError(f"The features lack {listing(absent)}. Give those that were fitted.")
        columns = [np.ones(len(features))] * self.intercept
        for name, levels in self.levels.items():
            if levels is None:
                if not pd.api.types.is_numeric_dtype(features[name]):
                    raise InputError(f"Feature {name!r} was fitted as a number. Give numbers.")
                columns.append(features[name].to_numpy(dtype=float))
                continue
            text = np.array(list(map(str, features[name])))
            if unseen := sorted(set(text) - set(levels)):
                raise InputError(
                    f"Feature {name!r} has the categories {listing(levels)}, but not "
                    f"{listing(unseen)}. Refit with items of every category."
                )
            columns += [(text == level).astype(float) for level in levels[self.intercept :]]
        return np.column_stack(columns)

    def scaled(self, features: pd.DataFrame) -> Array:
        return np.asarray(self.matrix(features) @ self.transform)


def check_feature_count(count: int, most: int) -> None:
    if count > most:
        raise InputError(
            f"There are {count:,} features; the limit is {most:,}. "
            "Drop categoricals that hold ids, or keep the first principal components."
        )
