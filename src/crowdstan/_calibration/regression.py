"""Gold's update of the truth stage, without CmdStan.

This finds the posterior mode of stan/plain/truth.stan at each of a few widths, and averages the
modes by how well each predicts gold that it wasn't given.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from crowdstan._calibration.calibration import Calibration, Effects, reach, vote_weight
from crowdstan._core.problem import Problem
from crowdstan._gold.held_out import FOLDS, folds
from crowdstan._kinds.cells import as_table
from crowdstan._softmax import SoftmaxRegression, log_softmax, normalise
from crowdstan._types import Array

# Prior sds in log-odds, at a width of 1: of the classes' intercepts, the effect of each class's
# vote share, a labeler's weight, and the effect of one answer of one labeler.
INTERCEPT = 0.5
SHARE = 2.0
LABELER = 1.2
ANSWER = 0.5
WIDTHS = np.array([0, 0.5, 1, 2, 4])
SELECTION = 5.0  # Of the intercepts that absorb how gold was picked, which is all but flat.
_UNPICKED = -50.0  # Their mean for a class that was never picked, and so teaches nothing.
_USUAL = 0.25  # The quantile of the gold items' votes below which gold's effects fade.
_MOST_EFFECTS = 30_000  # Of answers on classes. Gold can't teach more, so they are left out.
_MOST_CELLS = 40_000  # Gold items times classes. More would add time and no precision.


class GoldView(NamedTuple):
    """The gold items, and the log-likelihood of their votes had they not been gold."""

    counted: Problem
    log_likelihood: Array

    def only(self, items: Array) -> "GoldView":
        return GoldView(self.counted.only(items), self.log_likelihood[items])


class GoldDesign(NamedTuple):
    """The regression's data, with a row for each view of each gold item.

    Only the columns and labelers that gold items have are kept.
    """

    problem: Problem
    gold: Array
    weight: Array  # An item's views share its weight.
    terms: Array  # (term, row, class)
    shares: Array
    votes: Any  # Sparse, rows by columns.
    columns: Array
    labeler: Array  # Of each column,
    right: Array  # and the classes for which its answer is right.
    mean: Array  # The prior of the terms' coefficients.
    root: Array
    selection_mean: Array
    selection: float
    usual_votes: float

    @staticmethod
    def of(
        calibration: Calibration, views: list[GoldView], influence: Array, by_class: bool
    ) -> "GoldDesign":
        problem = views[0].counted
        evidence = [calibration.evidence(*view) for view in views]
        columns = np.unique(problem.matrix.indices)
        if len(columns) * problem.n_classes > _MOST_EFFECTS:
            columns = columns[:0]
        thinnest = views[-1].counted.votes_per_item
        usual = max(float(np.quantile(thinnest, _USUAL)), 1) if len(thinnest) else 1.0
        reached = np.concatenate([reach(each, usual) for each, _ in views])
        votes = [sparse.diags_array(vote_weight(each, usual)) @ each.matrix for each, _ in views]
        labelers = np.arange(problem.n_labelers)[:, None, None]
        of_column = {
            k: np.broadcast_to(labelers, (*problem.shape(k)[:3], 1)) for k in problem.kinds
        }
        return GoldDesign(
            problem,
            np.tile(problem.gold, len(views)),
            np.tile(influence / len(views), len(views)),
            np.concatenate([calibration.terms(each) for each in evidence], axis=1),
            reached[:, None] * np.concatenate([each.shares for each in evidence]),
            sparse.vstack(votes, format="csr")[:, columns],
            columns,
            np.unique(as_table(of_column)[columns, 0], return_inverse=True)[1],
            problem.right_table()[columns],
            calibration.coefficients,
            np.linalg.cholesky(calibration.covariance),
            _UNPICKED * by_class * (np.bincount(problem.gold, minlength=problem.n_classes) == 0),
            SELECTION * by_class,
            usual,
        )

    def stan_data(self) -> dict[str, Any]:
        return {
            "K": self.problem.n_classes,
            "N": len(self.gold),
            "C": len(self.columns),
            "J": int(self.labeler.max(initial=-1)) + 1,
            "gold": self.gold + 1,
            "weight": self.weight,
            "term": self.terms,
            "shares": self.shares,
            "votes": self.votes.toarray(),
            "labeler": self.labeler + 1,
            "right": self.right,
            "prior_mean": self.mean,
            "prior_covariance": self.root @ self.root.T,
            "selection_mean": self.selection_mean,
            "selection_sd": self.selection,
        }


class Parameters(NamedTuple):
    """Those of several regressions, which run along the last axis."""

    change: Array  # Of the coefficients, from their prior mean.
    by_share: Array
    by_answer: Array
    selection: Array


@dataclass(frozen=True)
class Regressions:
    """One for each width, in standard normal parameters. One optimiser serves them all."""

    design: GoldDesign
    given: Array  # (row, regression): the weights.
    widths: Array

    def mode(self) -> Array:
        truth = np.eye(self.design.problem.n_classes)[self.design.gold][..., None]
        regression = SoftmaxRegression(self.scores, self._pull_back, truth, self.given[:, None])
        return regression.mode(self._edges[-1], ftol=1e-7, maxiter=300)

    def parameters(self, raw: Array) -> Parameters:
        design = self.design
        parts = zip(np.split(raw, self._edges[:-1]), self._shapes, self._sds, strict=True)
        change, intercept, share, labeler, answer, picked = (
            x.reshape(*shape, len(self.widths)) * sd for x, shape, sd in parts
        )
        by_answer = answer + labeler[design.labeler][:, None] * design.right[..., None]
        return Parameters(design.root @ change, share + intercept, by_answer, picked)

    def scores(self, raw: Array) -> Array:
        return np.asarray(self._prior_scores + self._moves(raw))

    def covariance(self, raw: Array) -> Array:
        """Of one regression's coefficients, by Laplace's approximation about the mode ``raw``."""
        chances = np.exp(log_softmax(self.scores(raw)))

        def curvature(step: Array) -> Array:
            moved = chances * self._moves(step)
            moved -= chances * moved.sum(axis=1, keepdims=True)
            return np.asarray(step + self._pull_back(moved * self.given[:, None]))

        hessian = LinearOperator((len(raw), len(raw)), curvature, dtype=float)
        root = self.design.root
        units = np.eye(len(root), len(raw))
        inverse = np.array([cg(hessian, unit)[0][: len(root)] for unit in units])
        return np.asarray(root @ (inverse + inverse.T) @ root.T / 2)

    def _moves(self, raw: Array) -> Array:
        change, by_share, by_answer, picked = self.parameters(raw)
        found = _product(self.design.shares, by_share) + picked
        found += _product(self.design.votes, by_answer)
        return np.asarray(found + np.tensordot(self.design.terms, change, (0, 0)))

    def _pull_back(self, residuals: Array) -> Array:
        design = self.design
        change = design.root.T @ np.tensordot(design.terms, residuals, 2)
        share = _product(design.shares.T, residuals)
        answer = _product(design.votes.T, residuals)
        labeler = np.zeros((*self._shapes[3], len(self.widths)))
        np.add.at(labeler, design.labeler, np.einsum("ckr,ck->cr", answer, design.right))
        slopes = change, share.sum(axis=0), share, labeler, answer, residuals.sum(axis=0)
        return np.concatenate([(x * sd).ravel() for x, sd in zip(slopes, self._sds, strict=True)])

    @cached_property
    def _prior_scores(self) -> Array:
        scores = np.tensordot(self.design.mean, self.design.terms, 1)
        return np.asarray(scores + self.design.selection_mean)[..., None]

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        terms, _, size = self.design.terms.shape
        labelers = int(self.design.labeler.max(initial=-1)) + 1
        answers = len(self.design.columns), size
        return [(terms,), (size,), (size, size), (labelers,), answers, (size,)]

    @cached_property
    def _sds(self) -> list[Any]:
        widened = [sd * self.widths for sd in (INTERCEPT, SHARE, LABELER, ANSWER)]
        return [1, *widened, self.design.selection]

    @cached_property
    def _edges(self) -> Array:
        return np.cumsum([np.prod(shape) * len(self.widths) for shape in self._shapes])


def regress(before: Calibration, design: GoldDesign) -> tuple[Calibration, Array]:
    """The calibration after gold, and the gold's probabilities out of fold, for each view."""
    problem = design.problem
    rows = np.arange(len(design.gold))
    item = rows % problem.n_items
    first = np.tensordot(design.mean, design.terms[:, : problem.n_items], 1)
    fold = folds(np.exp(log_softmax(first)), problem.gold, problem.units)[item]
    given = fold[:, None] != np.arange(FOLDS + 1)  # The last regression has every item.
    given[item % (len(rows) * problem.n_classes // _MOST_CELLS + 1) > 0] = False
    given = given * design.weight[:, None]
    all_of_them = Regressions(design, np.tile(given, len(WIDTHS)), np.repeat(WIDTHS, FOLDS + 1))
    raw = all_of_them.mode()
    found = Parameters(*map(_by_width, all_of_them.parameters(raw)))

    held_out = _by_width(log_softmax(all_of_them.scores(raw)))[rows, :, :, fold]
    # The last view is the one that is like the other items, so it alone judges the widths.
    last = rows[-problem.n_items :]
    influence = np.bincount(item, design.weight)
    weights = influence @ held_out[last, problem.gold] - WIDTHS
    normalise(weights, axis=0)
    selection = found.selection[:, :, fold].transpose(2, 0, 1) + design.selection_mean[:, None]
    out_of_fold = (held_out - selection) @ weights
    normalise(out_of_fold, axis=1)

    change, by_share, by_answer, _ = (values[..., -1] @ weights for values in found)
    table = np.zeros((problem.matrix.shape[1], problem.n_classes))
    table[design.columns] = by_answer
    typical = Regressions(design, given[:, -1:], np.array([WIDTHS @ weights]))
    after = replace(
        before,
        coefficients=design.mean + change,
        covariance=typical.covariance(typical.mode()),
        effects=Effects(by_share, problem.split(table), design.usual_votes),
    )
    return after, out_of_fold.reshape(-1, problem.n_items, problem.n_classes)


def _by_width(values: Array) -> Array:
    return values.reshape(*values.shape[:-1], len(WIDTHS), FOLDS + 1)


def _product(matrix: Any, values: Array) -> Array:
    rows, size, count = values.shape
    return np.asarray(matrix @ values.reshape(rows, size * count)).reshape(-1, size, count)
