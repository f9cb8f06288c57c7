"""The crowd-level prior of :class:`CrowdModel`, and the steps that learn it.

The steps are damped diagonal Newton steps, one per sweep. A library's optimiser would run to
convergence on counts that the next sweep replaces.

A labeler's answers to a question about a class have the prior
``Dirichlet(floor + concentration * softmax(crowd + skill * right))``, with
``crowd ~ normal(margin * right, 1)``, ``skill ~ normal(0, 1)`` and
``log concentration ~ normal(log 10, 1)`` by default. stan/functions/pooling.stan is the same prior.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from crowdstan._labels.annotation.dirichlet import NEGLIGIBLE_COUNT
from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._support.machine import in_threads
from crowdstan._support.types import Array

TYPICAL_LOG_CONCENTRATION = math.log(10)  # The crowd counts as about ten of a labeler's votes.
FLOOR = 0.4  # Votes spread evenly over each row, so that no mistake becomes impossible.
_DAMPING = 0.7  # Of Newton's step, since crowd and skill each try to explain the same residual.
_SAFE_STEP = 0.05  # In log-odds. Over so short a step the curvature holds, so it needs no check.
_NEGLIGIBLE_RELIANCE = 0.01  # Of a row on its own votes. Such a row says nothing of concentration.
_ENOUGH_ROWS = 1000  # To estimate the curvature in the concentration.
_BLOCK = 1 << 16  # Values for one thread at a time.
_HALVINGS = 6  # A step of a 64th that still fails is within the ascent's tolerance.


def margin(answers: int) -> float:
    """Makes the right answer e times as likely as all the wrong ones together."""
    return 1 + math.log(answers - 1)


def floor_count(answers: int) -> float:
    return FLOOR / answers


class Hyperprior(NamedTuple):
    log_concentration: float = TYPICAL_LOG_CONCENTRATION
    skill_sd: float = 1.0

    def log_density(self, concentration: Array) -> Array:
        """Up to a constant, summed over the last axis."""
        logs = np.log(concentration)
        return np.asarray(-((logs - self.log_concentration) ** 2 / 2 + logs).sum(axis=-1))


USUAL = Hyperprior()


@dataclass(frozen=True)
class PooledPrior:
    """Values of the hyperparameters; also used for steps in them and for their sds."""

    crowd: Cells  # The usual axes, with one labeler.
    log_concentration: dict[VoteKind, float]
    skill: Array
    hyper: Hyperprior = USUAL
    scored: list[Any] = field(default_factory=list, init=False, repr=False)  # See objective.

    @staticmethod
    def typical(
        kinds: tuple[VoteKind, ...], labelers: int, classes: int, hyper: Hyperprior = USUAL
    ) -> "PooledPrior":
        return PooledPrior(
            {kind: typical_crowd(kind, classes) for kind in kinds},
            dict.fromkeys(kinds, hyper.log_concentration),
            np.zeros(labelers),
            hyper,
        )

    def with_skill(self, skill: Array) -> "PooledPrior":
        return PooledPrior(self.crowd, self.log_concentration, skill, self.hyper)

    def flat(self) -> Array:
        crowds = [crowd.ravel() for crowd in self.crowd.values()]
        return np.concatenate([*crowds, list(self.log_concentration.values()), self.skill])

    def like(self, flat: Array) -> "PooledPrior":
        """The inverse of :meth:`flat`."""
        crowd = {}
        start = 0
        for kind, old in self.crowd.items():
            crowd[kind] = flat[start : start + old.size].reshape(old.shape)
            start += old.size
        concentration = dict(zip(crowd, flat[start:].tolist(), strict=False))
        return PooledPrior(crowd, concentration, flat[start + len(crowd) :], self.hyper)

    @cached_property
    def rows(self) -> dict[VoteKind, "RowShares"]:
        found = {}
        for kind, crowd in self.crowd.items():
            odds = np.exp(crowd)
            right = kind.right(crowd.shape[-1])
            own = np.exp(self.skill)[:, None, None] * (odds * right).sum(axis=0)
            scale = 1 / ((odds * (1 - right)).sum(axis=0) + own)
            found[kind] = RowShares(odds * (1 - right), scale, own * scale, right)
        return found

    @cached_property
    def priors(self) -> Cells:
        priors = {}
        for kind, (odds, scale, accuracy, right) in self.rows.items():
            concentration = math.exp(self.log_concentration[kind])
            floor = floor_count(len(odds))
            prior = odds * (concentration * scale)
            np.copyto(prior, concentration * accuracy, where=right > 0)
            priors[kind] = np.add(prior, floor, out=prior)
        return priors

    def pooled_at(self, kind: VoteKind, counts: "OccupiedCounts") -> Array:
        """The prior at the occupied cells, without its floor."""
        odds, scale, accuracy, _ = self.rows[kind]
        shares = odds.take(counts.crowd_cell) * scale.take(counts.row)
        shares[counts.right] = accuracy.take(counts.row[counts.right])
        return np.asarray(shares * math.exp(self.log_concentration[kind]))

    def prior_sum(self, kind: VoteKind) -> float:
        """Over the answers, and the same in every row."""
        answers = len(self.crowd[kind])
        return answers * floor_count(answers) + math.exp(self.log_concentration[kind])

    def log_density(self) -> float:
        """The hyperprior's log density, up to a constant."""
        squares = float(self.skill @ self.skill) / self.hyper.skill_sd**2
        for kind, crowd in self.crowd.items():
            squares += float(((crowd - typical_crowd(kind, crowd.shape[-1])) ** 2).sum())
            squares += (self.log_concentration[kind] - self.hyper.log_concentration) ** 2
        return -squares / 2


class RowShares(NamedTuple):
    """A wrong answer's share of a row is ``odds * scale``, and the right one's ``accuracy``."""

    odds: Array  # As the crowd, with 0 for the right answer.
    scale: Array  # (labeler, question, class)
    accuracy: Array
    right: Array


class OccupiedCounts(NamedTuple):
    """Expected counts, and where they aren't zero. With many classes that is few of the cells."""

    counts: Array
    values: Array
    row: Array  # Of each value, in the flattened totals,
    crowd_cell: Array  # and in the flattened crowd.
    right: Array  # The positions of the right answers among the values.
    totals: Array  # Over the answers.

    @staticmethod
    def of(kind: VoteKind, counts: Array) -> "OccupiedCounts":
        kept = counts > NEGLIGIBLE_COUNT
        cells = np.flatnonzero(kept)
        per_labeler = math.prod(counts.shape[2:])
        answer, row = np.divmod(cells.astype(np.int32), max(counts[0].size, 1))
        values = counts.take(cells)
        crowd_cell = answer * per_labeler + row % per_labeler
        right = np.flatnonzero(kind.right(counts.shape[-1]).take(crowd_cell))
        totals = np.bincount(row, values, counts[0].size).reshape(counts.shape[1:])
        return OccupiedCounts(counts * kept, values, row, crowd_cell, right, totals)


def improve(
    pool: PooledPrior, occupied: dict[VoteKind, OccupiedCounts]
) -> tuple[PooledPrior, PooledPrior]:
    """One step up :func:`objective`: the prior, and its sds."""
    gradient, information = derivatives(pool, occupied)
    step = np.clip(_DAMPING * gradient.flat() / information.flat(), -1, 1)
    spread = pool.like(information.flat() ** -0.5)
    if np.abs(step).max() < _SAFE_STEP:
        return _recentred(pool.like(pool.flat() + step)), spread
    before = objective(pool, occupied)
    for _ in range(_HALVINGS):
        moved = _recentred(pool.like(pool.flat() + step))
        if objective(moved, occupied) >= before:
            return moved, spread
        step /= 2
    return pool, spread


def objective(pool: PooledPrior, occupied: dict[VoteKind, OccupiedCounts]) -> float:
    """The ELBO's terms in the hyperparameters, with each labeler's factor at its optimum."""
    if pool.scored and pool.scored[0] is occupied:
        return float(pool.scored[1])
    total = pool.log_density()
    for kind, own in occupied.items():
        prior = pool.pooled_at(kind, own) + floor_count(len(own.counts))
        total += float(_change(gammaln, prior, own.values).sum())
        total -= float(_change(gammaln, pool.prior_sum(kind), own.totals.ravel()).sum())
    pool.scored[:] = occupied, total
    return total


def derivatives(
    pool: PooledPrior, occupied: dict[VoteKind, OccupiedCounts]
) -> tuple[PooledPrior, PooledPrior]:
    """The gradient of :func:`objective`, and an approximation to its diagonal curvature."""
    precision = pool.hyper.skill_sd**-2
    gradient = PooledPrior({}, {}, -precision * pool.skill)
    information = PooledPrior({}, {}, np.full_like(pool.skill, precision))
    for kind, own in occupied.items():
        rows = pool.rows[kind]
        total = own.totals
        crowd = pool.crowd[kind]
        prior_sum = pool.prior_sum(kind)
        pooled = pool.pooled_at(kind, own)
        by_count = pooled * _change(digamma, pooled + floor_count(len(crowd)), own.values)
        by_row = np.bincount(own.row, by_count, total.size).reshape(total.shape)
        by_right = np.bincount(own.row[own.right], by_count[own.right], total.size)
        by_crowd = np.bincount(own.crowd_cell, by_count, crowd.size).reshape(crowd.shape)
        deviation = crowd - typical_crowd(kind, total.shape[-1])
        gradient.crowd[kind] = by_crowd - _shared_out(rows, by_row) - deviation
        gradient.skill[:] += np.einsum(
            "jqk->j", by_right.reshape(total.shape) - rows.accuracy * by_row
        )
        by_sum = math.exp(pool.log_concentration[kind]) * _change(digamma, prior_sum, total.ravel())
        excess = pool.log_concentration[kind] - pool.hyper.log_concentration
        gradient.log_concentration[kind] = float(by_count.sum() - by_sum.sum()) - excess

        # A labeler's votes in one row are correlated, so their effective number is smaller.
        reliance = total / (total + prior_sum)
        effective_votes = reliance * (1 + prior_sum)
        information.crowd[kind] = 1 + _shared_out(rows, effective_votes)
        information.skill[:] += np.einsum(
            "jqk->j", effective_votes * rows.accuracy * (1 - rows.accuracy)
        )
        busy = np.nonzero(reliance > _NEGLIGIBLE_RELIANCE)
        stride = len(busy[0]) // _ENOUGH_ROWS | 1
        j, q, k = busy = tuple(axis[::stride] for axis in busy)
        shares = (
            rows.odds[:, 0, q, k] * rows.scale[busy] + rows.right[:, 0, q, k] * rows.accuracy[busy]
        )
        varied = (
            len(crowd) - 1 - np.exp(-effective_votes[j, q, k] * shares).sum(axis=0)
        )  # Wrong answers seen.
        # Far from the prior's centre, the evidence's curvature is about its gradient.
        pinned = stride * float(reliance[busy] ** 2 @ varied.clip(0.5)) / 2
        information.log_concentration[kind] = 1 + max(pinned, abs(excess))
    return gradient, information


def _shared_out(rows: RowShares, weights: Array) -> Array:
    """The sum over labelers of each answer's share times its row's weight."""
    wrong, right = (np.einsum("jqk,jqk->qk", weights, x) for x in (rows.scale, rows.accuracy))
    return np.asarray(rows.odds * wrong + rows.right * right)


def _change(function: Callable[[Array], Array], start: Array | float, counts: Array) -> Array:
    """``function(start + counts) - function(start)``. It is most of a sweep, so it uses threads."""

    def part(own: slice) -> Array:
        first = start[own] if isinstance(start, np.ndarray) else np.array(start)
        return np.asarray(function(first + counts[own]) - function(first))

    blocks = [slice(n, n + _BLOCK) for n in range(0, max(len(counts), 1), _BLOCK)]
    return np.concatenate(list(in_threads(part, blocks)))


def typical_crowd(kind: VoteKind, classes: int) -> Array:
    right = kind.right(classes)
    return margin(len(right)) * right


def _recentred(pool: PooledPrior) -> PooledPrior:
    """The likeliest split between crowd and skills of what the votes can't tell apart."""
    precision = pool.hyper.skill_sd**-2
    directions = {}
    deviations = {}
    pull = precision * float(pool.skill.sum())
    weight = precision * len(pool.skill)
    for kind, crowd in pool.crowd.items():
        right = kind.right(crowd.shape[-1])
        directions[kind] = right - 1 / len(right)
        deviations[kind] = crowd - typical_crowd(kind, crowd.shape[-1])
        pull -= float((deviations[kind] * directions[kind]).sum())
        weight += float((directions[kind] ** 2).sum())
    shift = pull / weight
    crowds = {
        kind: crowd - deviations[kind].mean(axis=0) + shift * directions[kind]
        for kind, crowd in pool.crowd.items()
    }
    return PooledPrior(crowds, pool.log_concentration, pool.skill - shift, pool.hyper)
