"""The truth stage with gold: a regression of the true class, centred on the default.

This finds the posterior mode of stan/plain/truth.stan under each of a few priors, and
averages the modes by how well each predicts gold that it wasn't given.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crowdstan._core.problem import Problem
from crowdstan._kinds.cells import as_table, for_labelers
from crowdstan._kinds.kind import Cells
from crowdstan._softmax import SoftmaxRegression, log_softmax, normalise
from crowdstan._truth.held_out import FOLDS, folds
from crowdstan._truth.wariness import Evidence
from crowdstan._types import Array

# Prior sds, in log-odds: of the two slopes, the classes' intercepts, the effect of each class's
# vote share, a labeler's weight, and the effect of one answer of one labeler.
SLOPE = 0.3
INTERCEPT = 0.5
SHARE = 1.0
LABELER = 1.2
ANSWER = 0.5
# Multiples of all those sds but the first. At 0, gold sets only the confidence.
WIDTHS = np.array([0, 0.5, 1, 2, 1])
# The last prior ignores the default, for crowds in which it is sure and wrong. It lets each vote
# count in full, as a plain logistic regression would.
CENTRED = np.array([True, True, True, True, False])
LOG_PRIOR = np.where(CENTRED, -WIDTHS, -2)
SELECTION = 5.0  # Of the intercepts that absorb how gold was picked, which is all but flat.
LEAST_LOG = -8.0  # One item that fooled everybody mustn't set a slope.
_FEWEST = 0.05  # Of the gold items. One that a labeler skipped shows little about fewer votes.
_MOST_EFFECTS = 30_000  # Of answers on classes. Gold can't teach more, so they are left out.
_MOST_CELLS = 40_000  # Gold items times classes. More would add time and no precision.


@dataclass(frozen=True)
class Correction:
    """What the regression adds to the default's log-probabilities."""

    slopes: Array
    by_share: Array  # The shares sum to one, so this holds the intercepts too.
    by_answer: Cells
    span: Array  # Of an item's number of votes, over which it goes from no say to all of it.

    def apply(self, problem: Problem, evidence: Evidence, otherwise: Array) -> Array:
        """With fewer votes than it has seen it may be far out, and gives way to ``otherwise``."""
        log_p, log_discounted = _logs(evidence)
        scores = (1 + self.slopes[0]) * log_p + self.slopes[1] * log_discounted
        scores += evidence.shares @ self.by_share
        scores += _scale(problem)[:, None] * (problem.matrix @ as_table(self.by_answer))
        normalise(scores, axis=1)
        say = np.interp(np.maximum(problem.votes_per_item, 1), self.span, [0, 1])[:, None]
        return np.asarray(say * scores + (1 - say) * otherwise)

    def beyond(self, votes: float) -> "Correction":
        """The same, with a say only for items that have more votes than this."""
        return replace(self, span=np.array([votes, max(self.span[1], votes + 1)]))

    def for_labelers(self, problem: Problem, positions: Array) -> "Correction":
        effects = {
            kind: for_labelers(
                self.by_answer.get(kind), np.zeros(kind.shape(1, problem.n_classes)), positions
            )
            for kind in problem.kinds
        }
        return replace(self, by_answer=effects)

    def saved(self, prefix: str) -> dict[str, Array]:
        arrays = {f"{kind.variable}_effects": cells for kind, cells in self.by_answer.items()}
        arrays |= {"truth_slopes": self.slopes, "truth_by_share": self.by_share}
        arrays["truth_span"] = self.span
        return {prefix + name: values for name, values in arrays.items()}

    @staticmethod
    def restore(problem: Problem, arrays: Mapping[str, Array], prefix: str) -> "Correction":
        return Correction(
            arrays[f"{prefix}truth_slopes"],
            arrays[f"{prefix}truth_by_share"],
            {kind: arrays[f"{prefix}{kind.variable}_effects"] for kind in problem.kinds},
            arrays.get(f"{prefix}truth_span", np.array([0, 1])),
        )


class GoldDesign(NamedTuple):
    """The regression's data. Only the columns and labelers that gold items have are kept."""

    gold: Array
    logs: Array  # (2, item, class)
    shares: Array
    votes: Any  # Sparse, items by columns.
    columns: Array
    labeler: Array  # Of each column,
    right: Array  # and the classes for which its answer is right.
    typical_votes: float  # Per item.

    @staticmethod
    def of(problem: Problem, evidence: Evidence) -> "GoldDesign":
        columns = np.unique(problem.matrix.indices)
        if len(columns) * problem.n_classes > _MOST_EFFECTS:
            columns = columns[:0]
        votes = sparse.diags_array(_scale(problem)) @ problem.matrix[:, columns]
        labelers = np.arange(problem.n_labelers)[:, None, None]
        of_column = {
            k: np.broadcast_to(labelers, (*problem.shape(k)[:3], 1)) for k in problem.kinds
        }
        labeler = np.unique(as_table(of_column)[columns, 0], return_inverse=True)[1]
        right = problem.right_table()[columns]
        logs = np.stack(_logs(evidence))
        typical = float(problem.votes_per_item.mean())
        return GoldDesign(
            problem.gold, logs, evidence.shares, votes, columns, labeler, right, typical
        )


class Modes(NamedTuple):
    """The modes of several regressions, which run along the last axis."""

    slopes: Array
    by_share: Array
    by_answer: Array
    selection: Array
    log_probabilities: Array  # (item, class, regression)


def regress(
    gold: Problem, evidence: Evidence, influence: Array, *, by_class: bool
) -> tuple[Correction, Array]:
    """Learn the correction from the gold items, and give their probabilities out of fold."""
    design = GoldDesign.of(gold, evidence)
    size = gold.n_items
    fold = folds(evidence.probabilities, gold.gold)
    given = fold[:, None] != np.arange(FOLDS + 1)  # The last regression has every item.
    given[np.arange(size) % (size * gold.n_classes // _MOST_CELLS + 1) > 0] = False
    widths, centred = (np.repeat(each, FOLDS + 1) for each in (WIDTHS, CENTRED))
    weighed = np.tile(given * influence[:, None], len(WIDTHS))
    found = modes(design, weighed, widths, centred, SELECTION * by_class)

    def by_width(values: Array) -> Array:
        return values.reshape(*values.shape[:-1], len(WIDTHS), FOLDS + 1)

    held_out = by_width(found.log_probabilities)[np.arange(size), :, :, fold]
    weights = influence @ held_out[np.arange(size), gold.gold] + LOG_PRIOR
    normalise(weights, axis=0)
    slopes, by_share, by_answer = (by_width(x)[..., -1] @ weights for x in found[:3])
    table = np.zeros((gold.matrix.shape[1], gold.n_classes))
    table[design.columns] = by_answer
    out_of_fold = (held_out - by_width(found.selection)[:, :, fold].transpose(2, 0, 1)) @ weights
    normalise(out_of_fold, axis=1)
    span = np.array([0, np.quantile(gold.votes_per_item, _FEWEST)])
    return Correction(slopes, by_share, gold.split(table), span), out_of_fold


def modes(
    design: GoldDesign, given: Array, widths: Array, centred: Array, selection: float
) -> Modes:
    """``given`` weighs each regression's items. They are separable, so one optimiser serves all."""
    size = design.shares.shape[1]
    count = len(widths)
    columns = len(design.columns)
    labelers = int(design.labeler.max(initial=0)) + 1
    shapes = [(2,), (size,), (size, size), (labelers,), (columns, size), (size,)]
    weight_sd = LABELER * np.where(centred, 1, design.typical_votes**0.5)
    widened = [sd * widths for sd in (INTERCEPT, SHARE, weight_sd, ANSWER)]
    sds: list[Any] = [SLOPE * centred, *widened, selection]
    without_default = np.outer([1, 0], ~centred)
    edges = np.cumsum([np.prod(shape) * count for shape in shapes])
    places = design.labeler, np.arange(columns)
    owner = sparse.csr_array((np.ones(columns), places), (labelers, columns))
    logs = design.logs.reshape(2, -1)

    def product(matrix: Any, values: Array) -> Array:
        flat = matrix @ values.reshape(len(values), size * count)
        return np.asarray(flat).reshape(-1, size, count)

    def effects(raw: Array) -> tuple[Array, Array, Array, Array]:
        parts = zip(np.split(raw, edges[:-1]), shapes, sds, strict=True)
        slopes, intercept, share, labeler, answer, picked = (
            x.reshape(*shape, count) * sd for x, shape, sd in parts
        )
        by_answer = answer + labeler[design.labeler][:, None] * design.right[..., None]
        return slopes - without_default, share + intercept, by_answer, picked

    def scores(raw: Array) -> Array:
        slopes, by_share, by_answer, picked = effects(raw)
        found = product(design.shares, by_share + picked) + product(design.votes, by_answer)
        found += (logs.T @ (slopes + np.array([[1], [0]]))).reshape(found.shape)
        return found

    def pull_back(residuals: Array) -> Array:
        slopes = logs @ residuals.reshape(-1, count)
        intercept = residuals.sum(axis=0)
        share = product(design.shares.T, residuals)
        answer = product(design.votes.T, residuals)
        labeler = owner @ np.einsum("ckr,ck->cr", answer, design.right)
        parts = zip((slopes, intercept, share, labeler, answer, intercept), sds, strict=True)
        return np.concatenate([(slope * sd).ravel() for slope, sd in parts])

    truth = np.eye(size)[design.gold][..., None]
    regression = SoftmaxRegression(scores, pull_back, truth, given[:, None])
    raw = regression.mode(edges[-1], ftol=1e-7, maxiter=300)
    return Modes(*effects(raw), log_softmax(scores(raw)))


def _logs(evidence: Evidence) -> tuple[Array, Array]:
    return np.log(evidence.probabilities), np.maximum(evidence.log_discounted, LEAST_LOG)


def _scale(problem: Problem) -> Array:
    """Keeps the prior on the sum of an item's votes the same, however many it has."""
    return np.asarray(np.maximum(problem.votes_per_item, 1) ** -0.5)
