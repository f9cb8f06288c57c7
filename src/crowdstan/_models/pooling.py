"""The crowd-level prior of :class:`CrowdModel`, and the steps that learn it.

A labeler's answers to a question about a class have the prior
``Dirichlet(least + concentration * softmax(crowd + skill * right))``, with
``crowd ~ normal(margin * right, 1)``, ``skill ~ normal(0, 1)`` and
``log concentration ~ normal(log 10, 1)``. stan/functions/pooling.stan is the same prior.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from crowdstan._models.kinds import Kind
from crowdstan._types import Array

TYPICAL_LOG_CONCENTRATION = math.log(10)
_NEGLIGIBLE_COUNT = 1e-4


def margin(answers: int) -> float:
    """Makes the right answer e times as likely as all the wrong ones together."""
    return 1 + math.log(answers - 1)


def least(answers: int) -> float:
    """A floor under the prior's counts, so that no mistake becomes impossible."""
    return 0.4 / answers


@dataclass(frozen=True)
class Pool:
    """Values of the hyperparameters; also used for steps in them and for their sds."""

    crowd: dict[Kind, Array]  # The usual axes, with one labeler.
    log_concentration: dict[Kind, float]
    skill: Array

    @staticmethod
    def initial(kinds: tuple[Kind, ...], labelers: int, classes: int) -> "Pool":
        return Pool(
            {kind: _typical_crowd(kind, classes) for kind in kinds},
            dict.fromkeys(kinds, TYPICAL_LOG_CONCENTRATION),
            np.zeros(labelers),
        )

    def with_skill(self, skill: Array) -> "Pool":
        return Pool(self.crowd, self.log_concentration, skill)

    def flat(self) -> Array:
        crowds = [crowd.ravel() for crowd in self.crowd.values()]
        return np.concatenate([*crowds, list(self.log_concentration.values()), self.skill])

    def like(self, flat: Array) -> "Pool":
        """The inverse of :meth:`flat`."""
        crowd, start = {}, 0
        for kind, old in self.crowd.items():
            crowd[kind] = flat[start : start + old.size].reshape(old.shape)
            start += old.size
        concentration = dict(zip(crowd, flat[start:].tolist(), strict=False))
        return Pool(crowd, concentration, flat[start + len(crowd) :])

    @cached_property
    def priors(self) -> dict[Kind, Array]:
        priors = {}
        for kind, crowd in self.crowd.items():
            odds, right = np.exp(crowd), kind.right(crowd.shape[-1]).astype(bool)
            extra = np.expm1(self.skill)[:, None, None] * (odds * right).sum(axis=0)
            scale = math.exp(self.log_concentration[kind]) / (odds.sum(axis=0) + extra)
            prior = odds * scale
            np.add(prior, extra * scale, out=prior, where=right)
            prior += least(len(crowd))
            priors[kind] = prior
        return priors

    def prior_sum(self, kind: Kind) -> float:
        """Over the answers, and the same in every row."""
        answers = len(self.crowd[kind])
        return answers * least(answers) + math.exp(self.log_concentration[kind])

    def log_density(self) -> float:
        """Of the hyperprior, up to a constant."""
        squares = float(self.skill @ self.skill)
        for kind, crowd in self.crowd.items():
            squares += float(((crowd - _typical_crowd(kind, crowd.shape[-1])) ** 2).sum())
            squares += (self.log_concentration[kind] - TYPICAL_LOG_CONCENTRATION) ** 2
        return -squares / 2


class Seen(NamedTuple):
    """Expected counts, and where they aren't zero. With many classes that is few of the cells."""

    counts: Array
    cells: Array  # Positions in the flattened counts,
    values: Array  # and the counts there.
    totals: Array  # Over the answers.

    @staticmethod
    def of(counts: Array) -> "Seen":
        """Without negligible counts, which costs the ELBO only their squares."""
        kept = counts > _NEGLIGIBLE_COUNT
        counts, cells = counts * kept, np.flatnonzero(kept)
        return Seen(counts, cells, counts.take(cells), counts.sum(axis=0))


def improve(pool: Pool, seen: dict[Kind, Seen]) -> tuple[Pool, Pool, float]:
    """One step that never lowers :func:`objective`: the pool, its rough sds, and the objective."""
    gradient, information = slope(pool, seen)
    # Half of Newton's step, since crowd and skill each try to explain the same residual.
    step = np.clip(0.5 * gradient.flat() / information.flat(), -1, 1)
    spread = pool.like(information.flat() ** -0.5)
    before = objective(pool, seen)
    for _ in range(6):
        moved = _recentred(pool.like(pool.flat() + step))
        if (after := objective(moved, seen)) >= before:
            return moved, spread, after
        step /= 2
    return pool, spread, before


def objective(pool: Pool, seen: dict[Kind, Seen]) -> float:
    """The ELBO's terms in the hyperparameters, with each labeler's factor at its optimum."""
    total = pool.log_density()
    for kind, (_, cells, values, totals) in seen.items():
        prior, prior_sum = pool.priors[kind].take(cells), pool.prior_sum(kind)
        total += float((gammaln(prior + values) - gammaln(prior)).sum())
        total -= float((gammaln(prior_sum + totals) - gammaln(prior_sum)).sum())
    return total


def slope(pool: Pool, seen: dict[Kind, Seen]) -> tuple[Pool, Pool]:
    """The gradient of :func:`objective`, and an approximation to its diagonal curvature."""
    gradient = Pool({}, {}, -pool.skill)
    information = Pool({}, {}, np.ones_like(pool.skill))
    for kind, (counts, cells, values, total) in seen.items():
        answers, classes = len(counts), counts.shape[-1]
        concentration, prior_sum = math.exp(pool.log_concentration[kind]), pool.prior_sum(kind)
        right, prior = kind.right(classes)[:, 0], pool.priors[kind].take(cells)
        shares = pool.priors[kind] - least(answers)
        shares /= concentration
        accuracy = np.einsum("ajqk,aqk->jqk", shares, right)

        by_count = np.zeros(counts.shape)
        by_count.ravel()[cells] = (prior - least(answers)) * (
            digamma(prior + values) - digamma(prior)
        )
        by_row = by_count.sum(axis=0)
        by_crowd = by_count.sum(axis=1) - np.einsum("ajqk,jqk->aqk", shares, by_row)
        deviation = pool.crowd[kind] - _typical_crowd(kind, classes)
        gradient.crowd[kind] = by_crowd[:, None] - deviation
        gradient.skill[:] += np.einsum("ajqk,aqk->j", by_count, right)
        gradient.skill[:] -= np.einsum("jqk,jqk->j", accuracy, by_row)
        by_sum = concentration * (digamma(prior_sum) - digamma(prior_sum + total))
        gradient.log_concentration[kind] = float((by_row + by_sum).sum()) - (
            pool.log_concentration[kind] - TYPICAL_LOG_CONCENTRATION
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


def _typical_crowd(kind: Kind, classes: int) -> Array:
    right = kind.right(classes)
    return margin(len(right)) * right


def _recentred(pool: Pool) -> Pool:
    """The likeliest split between crowd and skills of what the votes can't tell apart."""
    pull, weight, directions, deviations = float(pool.skill.sum()), float(len(pool.skill)), {}, {}
    for kind, crowd in pool.crowd.items():
        right = kind.right(crowd.shape[-1])
        directions[kind] = right - 1 / len(right)
        deviations[kind] = crowd - _typical_crowd(kind, crowd.shape[-1])
        pull -= float((deviations[kind] * directions[kind]).sum())
        weight += float((directions[kind] ** 2).sum())
    shift = pull / weight
    crowds = {
        kind: crowd - deviations[kind].mean(axis=0) + shift * directions[kind]
        for kind, crowd in pool.crowd.items()
    }
    return Pool(crowds, pool.log_concentration, pool.skill - shift)
