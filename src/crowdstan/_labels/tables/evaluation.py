"""Score class probabilities against the truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdstan._labels.annotation.sweep import first_sweep
from crowdstan._reading.gold import GoldLike, read_gold
from crowdstan._reading.names import as_numbers, extend, locate
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError, counted, listing, warn
from crowdstan._support.record import Record
from crowdstan._support.types import Array, Series

_CONFIDENCE_EDGES = np.array([0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1])
_LEAST_PROBABILITY = 1e-15  # scikit-learn's traditional clip, so that figures compare.


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Record):
    """How a fit does on items whose truth it wasn't given.

    Attributes
    ----------
    n_items : int
    accuracy : float
    log_loss : float
        The mean of -log P(true class), with probabilities clipped at 1e-15.
    calibration_error : float
        The gap between confidence and accuracy, averaged over ``calibration`` by items.
    confident_errors : int
        Wrong labels with a confidence above 99%.
    per_class : pandas.DataFrame
        ``precision``, ``recall`` and ``items``. A ratio with nothing to count is 0.
    confusion : pandas.DataFrame
        Items by true class (rows) and label.
    calibration : pandas.DataFrame
        Per band of confidence: ``items``, their mean ``confidence`` and their ``accuracy``.
    mean_absolute_error, score_rmse : float or None
        For an ordered model, the mean distance of the label from the truth, and the root mean
        square distance of the score. On a numeric scale the truth may lie between the classes,
        and the other measures then take the nearest class.
    """

    n_items: int
    accuracy: float
    log_loss: float
    calibration_error: float
    confident_errors: int
    per_class: pd.DataFrame
    confusion: pd.DataFrame
    calibration: pd.DataFrame
    mean_absolute_error: float | None = None
    score_rmse: float | None = None

    def __repr__(self) -> str:
        distance = ""
        if self.mean_absolute_error is not None:
            distance = f"mean absolute error {self.mean_absolute_error:.3f}, "
        return (
            f"{counted(self.n_items, 'item')}: {distance}accuracy {self.accuracy:.3f}, log loss "
            f"{self.log_loss:.3f}, calibration error {self.calibration_error:.3f}, "
            f"{counted(self.confident_errors, 'wrong label')} above 99%\n"
            f"{self.per_class.round(3)}"
        )


def check_truth(problem: Problem, truth: GoldLike | None) -> Series | None:
    """Read the truth, and refuse it before a slow fit if it won't match."""
    if truth is None:
        return None
    known = read_gold(truth, "truth", problem.votes.classes, problem.votes)
    evaluate(problem, first_sweep(problem).probabilities, known)
    return known


def evaluate(problem: Problem, probabilities: Array, truth: GoldLike) -> Evaluation:
    known = read_gold(truth, "truth", problem.votes.classes, problem.votes)
    rows = locate(problem.votes.items, known.index)
    scored = (rows >= 0) & (problem.gold[rows] < 0)
    if not scored.any():
        raise InputError(
            f"The truth names none of the fit's items, gold ones aside: it has "
            f"{listing(known.index, 3)}, the fit {listing(problem.votes.items, 3)}."
        )
    scale = problem.scale.positions
    values = as_numbers(known[scored])
    on_scale = scale is not None and np.array_equal(as_numbers(problem.votes.classes), scale)
    if scale is not None and on_scale and np.isfinite(values).all():
        nearest = np.abs(values[:, None] - scale).argmin(axis=1)
        codes, names = pd.factorize(problem.votes.classes[nearest])
    else:
        codes, names = pd.factorize(known[scored])
        on_scale = False
    classes, positions = extend(problem.votes.classes, names, classes=True)
    actual = positions[codes]
    size = len(classes)
    if strange := int((actual >= problem.n_classes).sum()):
        finding = (
            f"The truth names {listing(classes[problem.n_classes :])}, but the fit's classes "
            f"are {listing(problem.votes.classes)}."
        )
        if 2 * strange > len(actual):
            raise InputError(f"{finding} Spell them as the votes do.")
        warn(f"{finding} Those items count as wrong.")

    p = np.pad(probabilities[rows[scored]], ((0, 0), (0, size - problem.n_classes)))
    label = problem.scale.labels(probabilities[rows[scored]])
    confidence = p[np.arange(len(p)), label]
    distances = []
    if scale is not None:
        values = (
            values if on_scale else np.append(scale, np.full(size - len(scale), np.nan))[actual]
        )
        gaps = np.stack([scale[label], probabilities[rows[scored]] @ scale]) - values
        distances = [float(np.nanmean(np.abs(gaps[0]))), float(np.nanmean(gaps[1] ** 2) ** 0.5)]
    right = label == actual
    confusion = np.bincount(actual * size + label, minlength=size * size).reshape(size, size)
    per_class = {
        "precision": confusion.diagonal() / np.maximum(confusion.sum(axis=0), 1),
        "recall": confusion.diagonal() / np.maximum(confusion.sum(axis=1), 1),
        "items": confusion.sum(axis=1),
    }
    calibration = _calibration(confidence, right)
    misses = (calibration["confidence"] - calibration["accuracy"]).abs()
    return Evaluation(
        len(actual),
        float(right.mean()),
        float(-np.log(np.maximum(p[np.arange(len(p)), actual], _LEAST_PROBABILITY)).mean()),
        float(np.average(misses, weights=calibration["items"])),
        int((~right & (confidence > 0.99)).sum()),
        pd.DataFrame(per_class, index=classes.rename("class")),
        pd.DataFrame(confusion, classes.rename("true_class"), classes.rename("label")),
        calibration,
        *distances,
    )


def _calibration(confidence: Array, right: Array) -> pd.DataFrame:
    band = np.searchsorted(_CONFIDENCE_EDGES[1:-1], confidence)
    used, band, items = np.unique(band, return_inverse=True, return_counts=True)
    return pd.DataFrame(
        {
            "items": items,
            "confidence": np.bincount(band, confidence) / items,
            "accuracy": np.bincount(band, right) / items,
        },
        index=pd.IntervalIndex.from_breaks(_CONFIDENCE_EDGES, name="band")[used],
    )
