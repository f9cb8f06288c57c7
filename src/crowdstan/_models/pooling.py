"""The crowd-level prior of :class:`CrowdModel`, and the steps that learn it.

A labeler's answers to a question about a class have the prior
``Dirichlet(least + concentration * softmax(crowd + skill * right))``, with
``crowd ~ normal(margin * right, 1)``, ``skill ~ normal(0, 1)`` and
``log concentration ~ normal(log 10, 1)``. stan/functions/pooling.stan is the same prior.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import digamma

from crowdstan._models import dirichlet
from crowdstan._models.kinds import Kind
from crowdstan._types import Array

TYPICAL_LOG_CONCENTRATION = math.log(10)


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

    def shares(self, kind: Kind) -> Array:
        crowd = self.crowd[kind]
        boost = np.expm1(self.skill)[:, None, None] * kind.right(crowd.shape[-1])
        return dirichlet.mean(np.exp(crowd) * (1 + boost))

    def prior(self, kind: Kind) -> Array:
        return self.priors[kind]

    @cached_property
    def priors(self) -> dict[Kind, Array]:
        return {
            kind: least(len(crowd)) + math.exp(self.log_concentration[kind]) * self.shares(kind)
            for kind, crowd in self.crowd.items()
        }

    @cached_property
    def log_normaliser(self) -> float:
        return sum(float(dirichlet.log_beta(prior).sum()) for prior in self.priors.values())

    def log_density(self) -> float:
        """Of the hyperprior, up to a constant."""
        squares = float(self.skill @ self.skill)
        for kind, crowd in self.crowd.items():
            squares += float(((crowd - _typical_crowd(kind, crowd.shape[-1])) ** 2).sum())
            squares += (self.log_concentration[kind] - TYPICAL_LOG_CONCENTRATION) ** 2
        return -squares / 2


def improve(pool: Pool, counts: dict[Kind, Array]) -> tuple[Pool, Pool, float]:
    """One step that never lowers :func:`objective`: the pool, its rough sds, and the objective."""
    gradient, information = slope(pool, counts)
    # Half of Newton's step, since crowd and skill each try to explain the same residual.
    step = np.clip(0.5 * gradient.flat() / information.flat(), -1, 1)
    spread = pool.like(information.flat() ** -0.5)
    before = objective(pool, counts)
    for _ in range(6):
        moved = _recentred(pool.like(pool.flat() + step))
        if (after := objective(moved, counts)) >= before:
            return moved, spread, after
        step /= 2
    return pool, spread, before


def objective(pool: Pool, counts: dict[Kind, Array]) -> float:
    """The ELBO's terms in the hyperparameters, with each labeler's factor at its optimum."""
    fitted = sum(float(dirichlet.log_beta(pool.prior(k) + counts[k]).sum()) for k in counts)
    return fitted - pool.log_normaliser + pool.log_density()


def slope(pool: Pool, counts: dict[Kind, Array]) -> tuple[Pool, Pool]:
    """The gradient of :func:`objective`, and an approximation to its diagonal curvature."""
    gradient = Pool({}, {}, -pool.skill)
    information = Pool({}, {}, np.ones_like(pool.skill))
    for kind, seen in counts.items():
        answers, classes = len(seen), seen.shape[-1]
        concentration, prior = math.exp(pool.log_concentration[kind]), pool.prior(kind)
        right, shares = kind.right(classes), (prior - least(answers)) / concentration
        prior_sum, total = answers * least(answers) + concentration, seen.sum(axis=0)

        by_count = concentration * shares * (digamma(prior + seen) - digamma(prior))
        by_row = by_count.sum(axis=0)
        by_logit = by_count - shares * by_row
        deviation = pool.crowd[kind] - _typical_crowd(kind, classes)
        gradient.crowd[kind] = by_logit.sum(axis=1, keepdims=True) - deviation
        gradient.skill[:] += np.einsum("ajqk,aqk->j", by_logit, right[:, 0])
        by_sum = concentration * (digamma(prior_sum) - digamma(prior_sum + total))
        gradient.log_concentration[kind] = float((by_row + by_sum).sum()) - (
            pool.log_concentration[kind] - TYPICAL_LOG_CONCENTRATION
        )

        # A labeler's votes in one row are correlated, and so worth fewer independent ones.
        worth = total * (1 + prior_sum) / (total + prior_sum)
        accuracy = np.einsum("ajqk,aqk->jqk", shares, right[:, 0])
        information.crowd[kind] = 1 + (worth * shares).sum(axis=1, keepdims=True)
        information.skill[:] += (worth * accuracy * (1 - accuracy)).sum(axis=(1, 2))
        varied = (1 - np.exp(-worth * shares)).sum(axis=0) - 1  # Wrong answers likely to be seen.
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
