"""The crowd-level prior of :class:`CrowdModel`, and the steps that learn it.

The steps are damped diagonal Newton steps, one per sweep. A library's optimiser would run to
convergence on counts that the next sweep replaces.

A labeler's answers to a question about a class have the prior
``Dirichlet(floor + concentration * softmax(crowd + skill * right))``, with
``crowd ~ normal(margin * right, 1)``, ``skill ~ normal(0, 1)`` and
``log concentration ~ normal(log 10, 1)`` by default. stan/functions/pooling.stan is the same prior.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from crowdstan._core.questions import Cells, QuestionKind
from crowdstan._types import Array

TYPICAL_LOG_CONCENTRATION = math.log(10)  # The crowd counts as about ten of a labeler's votes.
FLOOR = 0.4  # Votes spread evenly over each row, so that no mistake becomes impossible.
_NEGLIGIBLE_COUNT = 1e-4  # Dropping such counts costs the ELBO only their squares.
_DAMPING = 0.5  # Of Newton's step, since crowd and skill each try to explain the same residual.
_HALVINGS = 6  # A step of a 64th that still fails is within the ascent's tolerance.


def margin(answers: int) -> float:
    """Makes the right answer e times as likely as all the wrong ones together."""
    return 1 + math.log(answers - 1)


def floor_count(answers: int) -> float:
    return FLOOR / answers


class Hyperprior(NamedTuple):
    log_concentration: float = TYPICAL_LOG_CONCENTRATION
    skill_sd: float = 1.0


USUAL = Hyperprior()


@dataclass(frozen=True)
class PooledPrior:
    """Values of the hyperparameters; also used for steps in them and for their sds."""

    crowd: Cells  # The usual axes, with one labeler.
    log_concentration: dict[QuestionKind, float]
    skill: Array
    hyper: Hyperprior = USUAL

    @staticmethod
    def typical(
        kinds: tuple[QuestionKind, ...], labelers: int, classes: int, hyper: Hyperprior = USUAL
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
        crowd, start = {}, 0
        for kind, old in self.crowd.items():
            crowd[kind] = flat[start : start + old.size].reshape(old.shape)
            start += old.size
        concentration = dict(zip(crowd, flat[start:].tolist(), strict=False))
        return PooledPrior(crowd, concentration, flat[start + len(crowd) :], self.hyper)

    @cached_property
    def priors(self) -> Cells:
        priors = {}
        for kind, crowd in self.crowd.items():
            odds, right = np.exp(crowd), kind.right(crowd.shape[-1]).astype(bool)
            extra = np.expm1(self.skill)[:, None, None] * (odds * right).sum(axis=0)
            scale = math.exp(self.log_concentration[kind]) / (odds.sum(axis=0) + extra)
            prior = odds * scale
            np.add(prior, extra * scale, out=prior, where=right)
            prior += floor_count(len(crowd))
            priors[kind] = prior
        return priors

    def prior_sum(self, kind: QuestionKind) -> float:
        """Over the answers, and the same in every row."""
        answers = len(self.crowd[kind])
        return answers * floor_count(answers) + math.exp(self.log_concentration[kind])

    def log_density(self) -> float:
        """Of the hyperprior, up to a constant."""
        squares = float(self.skill @ self.skill) / self.hyper.skill_sd**2
        for kind, crowd in self.crowd.items():
            squares += float(((crowd - typical_crowd(kind, crowd.shape[-1])) ** 2).sum())
            squares += (self.log_concentration[kind] - self.hyper.log_concentration) ** 2
        return -squares / 2


class OccupiedCounts(NamedTuple):
    """Expected counts, and where they aren't zero. With many classes that is few of the cells."""

    counts: Array
    cells: Array  # Positions in the flattened counts,
    values: Array  # and the counts there.
    totals: Array  # Over the answers.

    @staticmethod
    def of(counts: Array) -> "OccupiedCounts":
        kept = counts > _NEGLIGIBLE_COUNT
        counts, cells = counts * kept, np.flatnonzero(kept)
        return OccupiedCounts(counts, cells, counts.take(cells), counts.sum(axis=0))


def improve(
    pool: PooledPrior, occupied: dict[QuestionKind, OccupiedCounts]
) -> tuple[PooledPrior, PooledPrior, float]:
    """One step that never lowers :func:`objective`: the prior, its sds, and the objective."""
    gradient, information = slope(pool, occupied)
    step = np.clip(_DAMPING * gradient.flat() / information.flat(), -1, 1)
    spread = pool.like(information.flat() ** -0.5)
    before = objective(pool, occupied)
    for _ in range(_HALVINGS):
        moved = _recentred(pool.like(pool.flat() + step))
        if (after := objective(moved, occupied)) >= before:
            return moved, spread, after
        step /= 2
    return pool, spread, before


def objective(pool: PooledPrior, occupied: dict[QuestionKind, OccupiedCounts]) -> float:
    """The ELBO's terms in the hyperparameters, with each labeler's factor at its optimum."""
    total = pool.log_density()
    for kind, (_, cells, values, totals) in occupied.items():
        prior, prior_sum = pool.priors[kind].take(cells), pool.prior_sum(kind)
        total += float((gammaln(prior + values) - gammaln(prior)).sum())
        total -= float((gammaln(prior_sum + totals) - gammaln(prior_sum)).sum())
    return total


def slope(
    pool: PooledPrior, occupied: dict[QuestionKind, OccupiedCounts]
) -> tuple[PooledPrior, PooledPrior]:
    """The gradient of :func:`objective`, and an approximation to its diagonal curvature."""
    precision = pool.hyper.skill_sd**-2
    gradient = PooledPrior({}, {}, -precision * pool.skill)
    information = PooledPrior({}, {}, np.full_like(pool.skill, precision))
    for kind, (counts, cells, values, total) in occupied.items():
        answers, classes = len(counts), counts.shape[-1]
        concentration, prior_sum = math.exp(pool.log_concentration[kind]), pool.prior_sum(kind)
        right, prior = kind.right(classes)[:, 0], pool.priors[kind].take(cells)
        shares = pool.priors[kind] - floor_count(answers)
        shares /= concentration
        accuracy = np.einsum("ajqk,aqk->jqk", shares, right)

        by_count = np.zeros(counts.shape)
        by_count.ravel()[cells] = (prior - floor_count(answers)) * (
            digamma(prior + values) - digamma(prior)
        )
        by_row = by_count.sum(axis=0)
        by_crowd = by_count.sum(axis=1) - np.einsum("ajqk,jqk->aqk", shares, by_row)
        deviation = pool.crowd[kind] - typical_crowd(kind, classes)
        gradient.crowd[kind] = by_crowd[:, None] - deviation
        gradient.skill[:] += np.einsum("ajqk,aqk->j", by_count, right)
        gradient.skill[:] -= np.einsum("jqk,jqk->j", accuracy, by_row)
        by_sum = concentration * (digamma(prior_sum) - digamma(prior_sum + total))
        gradient.log_concentration[kind] = float((by_row + by_sum).sum()) - (
            pool.log_concentration[kind] - pool.hyper.log_concentration
        )

        # A labeler's votes in one row are correlated, and so worth fewer independent ones.
        worth = total * (1 + prior_sum) / (total + prior_sum)
        information.crowd[kind] = 1 + np.einsum("ajqk,jqk->aqk", shares, worth)[:, None]
        information.skill[:] += (worth * accuracy * (1 - accuracy)).sum(axis=(1, 2))
        unseen = np.exp(np.multiply(shares, -worth, out=shares), out=shares).sum(axis=0)
        varied = answers - 1 - unseen  # Wrong answers likely to be seen.
        reliance = (total / (total + prior_sum)) ** 2
        information.log_concentration[kind] = 1 + float((reliance * varied.clip(0.5)).sum()) / 2
    return gradient, information


def typical_crowd(kind: QuestionKind, classes: int) -> Array:
    right = kind.right(classes)
    return margin(len(right)) * right


def _recentred(pool: PooledPrior) -> PooledPrior:
    """The likeliest split between crowd and skills of what the votes can't tell apart."""
    precision, directions, deviations = pool.hyper.skill_sd**-2, {}, {}
    pull, weight = precision * float(pool.skill.sum()), precision * len(pool.skill)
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
