"""Gold's update of the recalibration, without CmdStan.

This finds the posterior mode of stan/plain/truth.stan at the posterior mean of its prior's
scale. That mean comes from Laplace's approximation of the evidence at a few scales.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from crowdstan._labels.recalibration.calibration import Calibration, Effects
from crowdstan._labels.recalibration.gold_rows import GoldRows
from crowdstan._labels.recalibration.prior import VARIANCES
from crowdstan._reading.problem import Problem
from crowdstan._support.softmax import SoftmaxRegression, log_softmax, normalise
from crowdstan._support.types import Array

# Prior sds in log-odds, at a scale of 1: of the effect of each class's apparent share, of a
# labeler's weight, and of the effect of one answer of one labeler.
SHARE = 1.2
LABELER = 1.2
ANSWER = 0.5
PRIOR_SCALES = np.array([0, 0.5, 1, 2, 4])
_RATE_FOR_ONE = 30
SELECTED_SCALE = 0.7  # The fixed prior scale for gold outside an audit.
SELECTION = 5.0  # The nearly flat prior sd of the terms that absorb how gold was chosen.
FOLDS = 5
# Gold items times classes. More would add time and no precision, to the effects and to the scale.
_MOST_CELLS = 40_000
_MOST_CELLS_FOR_SCALE = 1_500


@dataclass(frozen=True)
class Predictors:
    """Each row's scores are ``offset + by_class @ B + shared @ d``, in standard normal B and d.

    The columns of each matrix are scaled by their prior sds, and some also by the prior's scale.
    """

    offset: Array  # (row, class)
    known: Array
    by_class: Any  # Rows by: the selection; the classes' shares; the answers.
    shared: Any  # Rows and classes by: the terms; the votes' own label; the labelers.
    columns: Array  # Of the vote matrix, for those answers.
    labeler: Array  # Of each such column,
    right: Array  # and the classes for which its answer is right.

    @staticmethod
    def of(rows: GoldRows, problem: Problem) -> "Predictors":
        columns = np.unique(rows.votes.indices)
        votes = rows.votes[:, columns]
        labeler = np.unique(problem.column_labelers()[columns], return_inverse=True)[1]
        right = problem.right_table()[columns]
        by_class = [SELECTION * rows.selected[:, None], SHARE * rows.shares, ANSWER * votes]

        entries = votes.tocoo()
        entry, right_class = np.nonzero(right[entries.col])
        values = LABELER * entries.data[entry] * right[entries.col[entry], right_class]
        places = entries.row[entry] * problem.n_classes + right_class, labeler[entries.col[entry]]
        shape = rows.known.size, labeler.max(initial=-1) + 1
        shared = [
            rows.terms.reshape(len(VARIANCES), -1).T * np.sqrt(VARIANCES),
            SELECTION * rows.agrees.reshape(-1, 1),
            sparse.csr_array((values, places), shape),
        ]
        return Predictors(
            rows.prior_scores + np.outer(rows.selected, rows.selection_mean),
            rows.known,
            sparse.hstack(list(map(sparse.csr_array, by_class)), format="csr"),
            sparse.hstack(list(map(sparse.csr_array, shared)), format="csr"),
            columns,
            labeler,
            right,
        )

    def only(self, rows: Array) -> "Predictors":
        size = self.known.shape[1]
        cells = (rows[:, None] * size + np.arange(size)).ravel()
        return replace(
            self,
            offset=self.offset[rows],
            known=self.known[rows],
            by_class=self.by_class[rows],
            shared=self.shared[cells],
        )

    def scales(self, prior_scales: Array) -> tuple[Array, Array]:
        """Of the columns of each matrix, with a column for each prior scale."""
        return (
            np.where(np.arange(self.by_class.shape[1])[:, None] < 1, 1, prior_scales),
            np.where(np.arange(self.shared.shape[1])[:, None] <= len(VARIANCES), 1, prior_scales),
        )


class Regressions:
    """Several regressions on the same rows, along the last axis. One optimiser serves them all."""

    def __init__(self, predictors: Predictors, weights: Array, prior_scales: Array) -> None:
        """``weights`` is rows by regressions."""
        self.predictors = predictors
        self.weights = weights
        self.scales = predictors.scales(prior_scales)
        self.shape = (*predictors.known.shape, len(prior_scales))
        self.transposed = predictors.by_class.T, predictors.shared.T
        self.edge = self.scales[0].size * self.shape[1]
        self.regression = SoftmaxRegression(
            self.scores, self._pull_back, predictors.known[..., None], weights[:, None]
        )

    def mode(self) -> Array:
        return self.regression.newton_mode(self.edge + self.scales[1].size, self._moves)

    def parameters(self, raw: Array) -> tuple[Array, Array]:
        """B and d, times the prior's scales."""
        by_class, shared = self._split(raw)
        return by_class * self.scales[0][:, None], shared * self.scales[1]

    def scores(self, raw: Array) -> Array:
        return np.asarray(self.predictors.offset[..., None] + self._moves(raw))

    def log_evidence(self, raw: Array) -> Array:
        """By Laplace's approximation about the mode ``raw``."""
        predictors = self.predictors
        logs = log_softmax(self.scores(raw))
        found = np.einsum("ik,ikr,ir->r", predictors.known, logs, self.weights)
        for part in self._split(raw):
            found -= np.square(part).reshape(-1, len(found)).sum(axis=0) / 2
        count, size, _ = self.shape
        shared = predictors.shared[:, np.unique(predictors.shared.indices)].toarray()
        shared_scales = self.scales[1][np.unique(predictors.shared.indices)]
        for place, chances in enumerate(np.exp(logs).transpose(2, 0, 1)):
            # The Hessian has the determinant of I + R G R', where G is the prior covariance of the
            # scores, and each row's block of R is a root of its multinomial covariance.
            roots = np.sqrt(self.weights[:, place, None] * chances)[..., None]
            roots = roots * (np.eye(size) - chances[:, None])
            by_class = predictors.by_class * self.scales[0][:, place]
            flat = roots.reshape(-1, size)
            gram = (flat @ flat.T).reshape(count, size, count, size)
            gram *= (by_class @ by_class.T).toarray()[:, None, :, None]
            moved = roots @ (shared * shared_scales[:, place]).reshape(count, size, -1)
            moved = moved.reshape(count * size, -1)
            gram = gram.reshape(count * size, -1) + moved @ moved.T
            gram.flat[:: len(gram) + 1] += 1
            root = linalg.cholesky(gram.T, overwrite_a=True, check_finite=False)
            found[place] -= np.log(root.diagonal()).sum()
        return np.asarray(found)

    def covariance(self, raw: Array) -> Array:
        """Of one regression's coefficients, by Laplace's approximation about the mode ``raw``."""
        curvature = self.regression.curvature(raw, self._moves)
        hessian = LinearOperator((len(raw), len(raw)), curvature, dtype=float)
        own = slice(self.edge, self.edge + len(VARIANCES))
        units = np.eye(len(VARIANCES), len(raw), self.edge)
        inverse = np.array([cg(hessian, unit, rtol=1e-3)[0][own] for unit in units])
        return np.asarray(np.sqrt(np.outer(VARIANCES, VARIANCES)) * (inverse + inverse.T) / 2)

    def last(self, raw: Array) -> Array:
        """The raw parameters of the last regression alone."""
        return np.concatenate([part[..., -1].ravel() for part in self._split(raw)])

    def _split(self, raw: Array) -> tuple[Array, Array]:
        by_class, shared = np.split(raw, [self.edge])
        return by_class.reshape(-1, *self.shape[1:]), shared.reshape(-1, self.shape[2])

    def _moves(self, raw: Array) -> Array:
        by_class, shared = self.parameters(raw)
        found = self.predictors.by_class @ by_class.reshape(len(by_class), -1)
        return np.asarray(
            found.reshape(self.shape) + (self.predictors.shared @ shared).reshape(self.shape)
        )

    def _pull_back(self, residuals: Array) -> Array:
        by_class = self.transposed[0] @ residuals.reshape(len(residuals), -1)
        by_class = by_class.reshape(-1, *self.shape[1:]) * self.scales[0][:, None]
        shared = self.transposed[1] @ residuals.reshape(-1, self.shape[2]) * self.scales[1]
        return np.append(by_class, shared)


def regress(before: Calibration, rows: GoldRows, problem: Problem) -> tuple[Calibration, Array]:
    """The calibration after gold, and each gold item's scores out of fold.

    ``problem`` has the vote matrix whose columns the rows use.
    """
    count, size = len(rows.keys), problem.n_classes
    predictors = Predictors.of(rows, problem)
    item_weight = np.bincount(rows.item, rows.weight)
    ranked = np.lexsort((rows.keys, item_weight == 0))
    # Gold that was picked for being odd would argue for a wide prior, so only the audit may.
    audited = ranked[rows.selected[ranked] == 0]
    prior_scale = _prior_scale(
        predictors, item_weight, audited[: _MOST_CELLS_FOR_SCALE // size + 1]
    )
    prior_scale += rows.selected_share * (SELECTED_SCALE - prior_scale)

    fold = _folds(rows)
    given = fold[:, None] != np.arange(FOLDS + 1)  # The last regression has every item.
    given[ranked[_MOST_CELLS // size :]] = False
    weights = given[rows.item] * rows.weight[:, None]
    regressions = Regressions(predictors, weights, np.full(FOLDS + 1, prior_scale))
    raw = regressions.mode()
    by_class, shared = regressions.parameters(raw)

    # Predictions leave out the terms that absorb the selection.
    scores = regressions.scores(raw)[np.arange(count), :, fold]
    selection = rows.selection_mean + SELECTION * by_class[0].T[fold]
    scores -= rows.selected[:count, None] * selection
    scores -= rows.agrees[:count] * SELECTION * shared[len(VARIANCES), fold, None]

    by_share, by_answer = np.split(by_class[1:, :, -1], [size])
    change, _, by_labeler = np.split(shared[:, -1], [len(VARIANCES), len(VARIANCES) + 1])
    table = np.zeros((problem.matrix.shape[1], size))
    table[predictors.columns] = ANSWER * by_answer
    table[predictors.columns] += LABELER * by_labeler[predictors.labeler, None] * predictors.right
    final = Regressions(predictors, weights[:, -1:], np.array([prior_scale]))
    after = replace(
        before,
        coefficients=before.coefficients + np.sqrt(VARIANCES) * change,
        covariance=final.covariance(regressions.last(raw)),
        effects=Effects(SHARE * by_share, problem.split(table), rows.usual_votes),
    )
    return after, scores


def stan_data(before: Calibration, rows: GoldRows, problem: Problem) -> dict[str, Any]:
    predictors = Predictors.of(rows, problem)
    return {
        "K": problem.n_classes,
        "N": len(rows.item),
        "C": len(predictors.columns),
        "J": int(predictors.labeler.max(initial=-1)) + 1,
        "known": rows.known,
        "weight": rows.weight,
        "prior_score": rows.prior_scores,
        "term": rows.terms,
        "shares": rows.shares,
        "votes": rows.votes[:, predictors.columns].toarray(),
        "labeler": predictors.labeler + 1,
        "right": predictors.right,
        "prior_mean": before.coefficients,
        "prior_sd": np.sqrt(VARIANCES),
        "rate": _rate(int((rows.selected[: len(rows.keys)] == 0).sum())),
        "selected": rows.selected,
        "selected_share": rows.selected_share,
        "selection_mean": rows.selection_mean,
        "agrees": rows.agrees,
    }


def _rate(audited: int) -> float:
    """Of the scale's exponential prior, which shrinks harder where the audit is small."""
    return _RATE_FOR_ONE / max(audited, 1)


def _prior_scale(predictors: Predictors, weights: Array, items: Array) -> float:
    """Its posterior mean under an exponential prior, by these items' first rows."""
    posterior = -_rate(len(items)) * PRIOR_SCALES
    if len(items):
        each = np.tile(weights[items, None], len(PRIOR_SCALES))
        regressions = Regressions(predictors.only(items), each, PRIOR_SCALES)
        posterior += regressions.log_evidence(regressions.mode())
    normalise(posterior, axis=0)
    return float(posterior @ PRIOR_SCALES)


def _folds(rows: GoldRows) -> Array:
    """Each gold item's fold. Folds are even in classes and in difficulty.

    A cluster stays whole, since its other items would give a held-out one away.
    """
    known = rows.known[: len(rows.keys)]
    chance = np.einsum("ik,ik->i", known, np.exp(log_softmax(rows.prior_scores[: len(known)])))
    unit = np.unique(rows.units, return_inverse=True)[1]
    keys = [np.bincount(unit, key) for key in (rows.keys, chance, known @ (chance @ known))]
    return np.asarray(np.argsort(np.lexsort(np.round(keys, 6)))[unit] % FOLDS)
