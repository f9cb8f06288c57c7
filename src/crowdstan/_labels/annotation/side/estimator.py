"""The user's own classifier, treated as scikit-learn's cross-validation would treat it."""

import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdstan._reading.names import locate
from crowdstan._support.errors import InputError, listing
from crowdstan._support.types import Array, Index, as_index


class Fitted(NamedTuple):
    model: Any
    classes: Index  # As the model was told them.
    levels: dict[Any, Any]  # Of the categorical columns that it needed as numbers.

    def probabilities(self, x: Any) -> Array:
        known = as_index(np.asarray(self.model.classes_).tolist())
        columns = locate(self.classes, known, classes=True)
        if (columns < 0).any():
            raise InputError(
                f"The classifier predicts {listing(known[columns < 0])}, but the classes are "
                f"{listing(self.classes)}. Train it on those."
            )
        found = np.zeros((x.shape[0], len(self.classes)))
        found[:, columns] = self.model.predict_proba(_as_numbers(x, self.levels))
        return found


def fitted_copy(estimator: Any, classes: Index, x: Any, labels: Array) -> Fitted:
    """A fresh copy learns the classes by name, from the table as the user gave it."""
    names = classes if classes.dtype.kind in "ib" else classes.astype(str)
    try:
        return _learn(Fitted(_fresh(estimator), names, {}), x, labels)
    except (TypeError, ValueError) as error:
        failure = error
    # Some classifiers take only numbers, for their classes or for categories.
    types = x.dtypes.items() if isinstance(x, pd.DataFrame) else ()
    levels = {name: own.categories for name, own in types if isinstance(own, pd.CategoricalDtype)}
    try:
        return _learn(Fitted(_fresh(estimator), pd.RangeIndex(len(classes)), levels), x, labels)
    except (TypeError, ValueError):
        raise InputError(
            f"The classifier can't be fitted to these features: {failure}"
        ) from failure


def _learn(own: Fitted, x: Any, labels: Array) -> Fitted:
    own.model.fit(_as_numbers(x, own.levels), own.classes.to_numpy()[labels])
    return own


def _fresh(estimator: Any) -> Any:
    """It has learned nothing, and is seeded wherever the user left that open."""
    if not hasattr(estimator, "__sklearn_clone__"):
        return copy.deepcopy(estimator)
    model = estimator.__sklearn_clone__()
    settings = model.get_params()
    unseeded = [n for n in settings if n.endswith("random_state") and settings[n] is None]
    return model.set_params(**dict.fromkeys(unseeded, 0)) if unseeded else model


def _as_numbers(x: Any, levels: dict[Any, Any]) -> Any:
    if not levels:
        return x
    types = {name: pd.CategoricalDtype(own) for name, own in levels.items()}
    return pd.get_dummies(x.astype(types), columns=list(levels)).to_numpy(dtype=float)
