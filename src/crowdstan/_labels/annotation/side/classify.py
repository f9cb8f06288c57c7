"""Predict items' classes from many features, out of fold, as evidence for the annotation model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._reading.kinds.tally import winners
from crowdstan._support.budgets import ENOUGH_ITEMS
from crowdstan._support.softmax import SoftmaxRegression, log_softmax, normalise
from crowdstan._support.types import Array

# Prior sds of the coefficients, for rows of length 1. They span scikit-learn's C from 1 to 100.
_SDS = np.array([1.0, 3.0, 10.0])
_INTERCEPT_SD = 3.0
_FOLDS = 5
_WEIGHTS = np.geomspace(1 / 8, 4, 16)
_MATCHING_STEPS = 8  # They match the classes' shares.
_SIGNIFICANT = 2.0  # Standard errors by which features must beat none at all, out of fold.
_FLOOR = 0.01  # Spread over the classes, so that a classifier's certainty can be overruled.


def as_evidence(probabilities: Array) -> Array:
    logs = np.log(probabilities + _FLOOR / probabilities.shape[1])
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def out_of_fold(
    keys: Array, x: Any, labels: Array, usable: Array, learn: Callable[[Any, Array], Any] | None
) -> tuple[Array, Any, float]:
    """Each item's evidence, what :func:`evidence_for` needs for other items, and its weight.

    ``labels`` are the annotation model's probabilities. No item's evidence rests on its own votes.
    ``learn`` fits the user's classifier, where there is one. ``keys`` puts the items in a random
    order, which the features themselves complete.
    """
    labels = winners(labels)  # Soft ones would teach the features the votes' doubt as well.
    known = np.flatnonzero(usable)
    known = known[np.lexsort((_row_keys(x)[known], keys[known]))[:ENOUGH_ITEMS]]
    fold = np.full(len(keys), _FOLDS)  # The last model has every item to learn from.
    fold[known] = np.arange(len(known)) % _FOLDS
    given = fold[known, None] != np.arange(_FOLDS + 1)
    if len(known) < 2 * _FOLDS:
        width = 0 if learn else x.shape[1]
        return np.zeros(labels.shape), np.zeros((width + 1, labels.shape[1])), 0.0
    if learn is None:
        models: list[Any] = _ridge(x[known], labels[known], given)
    else:
        models = [learn(rows_of(x, known[own]), labels[known[own]].argmax(1)) for own in given.T]
    logs = np.empty_like(labels)
    for number in np.unique(fold):
        rows = np.flatnonzero(fold == number)
        logs[rows] = evidence_for(models[number], rows_of(x, rows))
    return logs, models[-1], _weight(logs[known], labels[known])


def _row_keys(x: Any) -> Array:
    if not isinstance(x, pd.DataFrame | pd.Series):
        return np.asarray(x @ np.sin(np.arange(1, x.shape[1] + 1))).round(9)
    table = pd.DataFrame(x)
    # A user's classifier may read objects that have no hash, such as lists.
    table = table.astype(dict.fromkeys(table.columns[table.dtypes == "object"], str))
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _weight(logs: Array, labels: Array) -> float:
    """The weight of the evidence that predicts the labels best, or 0 if the gain may be chance.

    It is fixed before the joint fit. Features that predict labelers' mistakes would otherwise
    gain weight until they defined the classes.
    """

    def fit(weight: float) -> Array:
        intercept = np.log(labels.sum(axis=0) + 0.5)
        for _ in range(_MATCHING_STEPS):
            totals = normalise(chances := weight * logs + intercept, axis=1)
            scores = np.einsum("ik,ik->i", labels, weight * logs + intercept) - totals
            intercept += np.log((labels.sum(axis=0) + 0.5) / (chances.sum(axis=0) + 0.5))
        return np.asarray(scores)

    gains = np.stack(list(map(fit, _WEIGHTS))) - fit(0)
    best = gains[chosen := gains.sum(axis=1).argmax()]
    return float(_WEIGHTS[chosen] * (best.mean() > _SIGNIFICANT * best.std() / np.sqrt(len(best))))


def evidence_for(model: Any, x: Any) -> Array:
    if isinstance(model, np.ndarray):
        return np.asarray(x @ model[:-1] + model[-1])
    return as_evidence(model.probabilities(x))


def rows_of(x: Any, rows: Array) -> Any:
    return x.iloc[rows] if isinstance(x, pd.DataFrame | pd.Series) else x[rows]


def _ridge(x: Any, labels: Array, given: Array) -> list[Array]:
    """Softmax regressions for every fold and sd at once. The best sd out of fold is kept."""
    count, size = labels.shape
    shape = x.shape[1] + 1, size, len(_SDS), given.shape[1]
    sds = np.vstack([np.tile(_SDS, (x.shape[1], 1)), np.full(len(_SDS), _INTERCEPT_SD)])
    # Steps are scaled by a rough curvature, since the intercept's is far the greatest.
    curvature = np.append((x * x).sum(axis=0), count)[:, None] / size
    step = (1 / np.sqrt(curvature + sds**-2))[:, None, :, None]
    precision = np.broadcast_to((step / sds[:, None, :, None]) ** 2, shape).ravel()
    wanted = labels[..., None, None]
    counted = given[:, None, None]

    def scores(raw: Array) -> Array:
        beta = raw.reshape(shape) * step
        by_features = x @ beta[:-1].reshape(x.shape[1], -1)
        return np.asarray(by_features.reshape(count, *shape[1:]) + beta[-1])

    def pull_back(residuals: Array) -> Array:
        flat = residuals.reshape(count, -1)
        gradient = np.vstack([x.T @ flat, flat.sum(axis=0)])
        return np.asarray(gradient.reshape(shape) * step).ravel()

    regression = SoftmaxRegression(scores, pull_back, wanted, counted, precision)
    raw = regression.mode(precision.size, ftol=1e-6, maxiter=100, maxcor=5)
    beta = raw.reshape(shape) * step
    base = np.log((labels.T @ given + 0.5) / (given.sum(axis=0) + size / 2))
    gains = (wanted * (log_softmax(scores(raw)) - base[:, None]) * ~counted).sum(axis=(1, 3))
    # Each fold's own prevalence is taken out, since it would speak against the fold left out.
    beta[-1] -= base[:, None]
    return list(np.moveaxis(beta[:, :, gains.sum(axis=0).argmax()], -1, 0))
