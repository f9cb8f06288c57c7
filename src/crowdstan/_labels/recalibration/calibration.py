"""The recalibration's regression, from an item's evidence to the chance of each class.

stan/plain/truth.stan states it, and docs/models.md explains it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crowdstan._labels.checks.departure import distance
from crowdstan._labels.dependence.adjustments import Adjusted
from crowdstan._labels.recalibration.misfit import Misfit, disagreement, extra_labelers
from crowdstan._labels.recalibration.prior import (
    VARIANCES,
    pool_weight_on_a_scale,
    prior_mean,
    shipped_prior,
)
from crowdstan._labels.recalibration.reader import Reader
from crowdstan._labels.recalibration.terms import Evidence, apparent_shares
from crowdstan._reading.kinds.cells import as_table, for_labelers
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array

_PRIOR = np.diag(VARIANCES)


class Effects(NamedTuple):
    """The regression's random effects, which are 0 without known labels."""

    by_share: Array  # Of each class's share, on each class.
    by_answer: Cells
    usual_votes: float  # Of a gold item. See ``vote_coverage``.

    def of_shares(self, counted: Problem, terms: Array) -> Array:
        shares = vote_coverage(counted, self.usual_votes)[:, None] * apparent_shares(terms)
        return np.asarray(shares @ self.by_share)

    def of_answers(self, counted: Problem) -> Array:
        summed = counted.matrix @ as_table(self.by_answer)
        return np.asarray(vote_weight(counted, self.usual_votes)[:, None] * summed)

    def for_labelers(self, counted: Problem, positions: Array) -> "Effects":
        nothing = {kind: np.zeros(kind.shape(1, counted.n_classes)) for kind in counted.kinds}
        cells = {k: for_labelers(self.by_answer.get(k), nothing[k], positions) for k in nothing}
        return self._replace(by_answer=cells)


@dataclass(frozen=True)
class Calibration:
    reader: Reader
    misfit: Misfit
    pool_weight: float  # The annotation model's, against the vote shares, before any gold.
    bound: float
    discount: float
    coefficients: Array  # The posterior mean and covariance, in the order of terms.TERMS.
    covariance: Array
    effects: Effects | None = None

    @staticmethod
    def before_gold(
        votes: Adjusted, means: Cells, prevalence: Array, theta: Array, misfit: Misfit
    ) -> tuple["Calibration", Evidence]:
        """With the items' evidence. ``theta`` holds the coefficients of any side information."""
        counted = votes.counted
        reader = Reader.of(votes, means, prevalence, theta)
        prior = shipped_prior().on_a_scale(misfit) if reader.mean_rating else shipped_prior()
        evidence = reader.evidence(votes, means, prior.discount)
        posterior = evidence.log_likelihood + evidence.log_prevalence
        departed = disagreement(counted, evidence.shares, posterior.argmax(axis=1))
        misfit = misfit._replace(replication=extra_labelers(counted), disagreement=departed)
        pool_weight = prior.pool_weight(misfit)
        if reader.mean_rating:
            pool_weight = pool_weight_on_a_scale(misfit, distance(counted, posterior))
        shape = prior.bound, prior.discount
        return Calibration(
            reader, misfit, pool_weight, *shape, prior_mean(pool_weight), _PRIOR
        ), evidence

    def without_gold(self) -> "Calibration":
        return replace(
            self, coefficients=prior_mean(self.pool_weight), covariance=_PRIOR, effects=None
        )

    @property
    def fallback_weight(self) -> float:
        """The weight that the vote shares gain because the model disagrees with the majority."""
        return (
            1 - self.pool_weight
            if self.reader.mean_rating
            else shipped_prior().fallback_weight(self.misfit)
        )

    @property
    def goodness_of_fit(self) -> float:
        return (
            self.pool_weight
            if self.reader.mean_rating
            else shipped_prior().goodness_of_fit(self.misfit)
        )

    def evidence(self, votes: Adjusted, means: Cells) -> Evidence:
        return self.reader.evidence(votes, means, self.discount)

    def terms(self, evidence: Evidence) -> Array:
        return evidence.terms(self.bound, self.discount)

    def scores(self, counted: Problem, evidence: Evidence) -> Array:
        terms = self.terms(evidence)
        scores = np.tensordot(self.coefficients, terms, 1)
        if self.effects:
            scores += self.effects.of_shares(counted, terms) + self.effects.of_answers(counted)
        return scores

    def probabilities(self, counted: Problem, evidence: Evidence) -> Array:
        scores = self.scores(counted, evidence)
        normalise(scores, axis=1)
        return scores

    def draws(self, shape: tuple[int, ...], seed: int) -> Array:
        """Of the coefficients. They are centred, so that the labels follow from their mean."""
        normal = np.random.default_rng(seed).normal(size=(*shape, len(self.coefficients)))
        normal -= normal.reshape(-1, len(self.coefficients)).mean(axis=0)
        return np.asarray(self.coefficients + normal @ np.linalg.cholesky(self.covariance).T)

    def for_labelers(self, counted: Problem, positions: Array) -> "Calibration":
        """``positions`` holds the fitted position of each of the problem's labelers, or -1."""
        effects = self.effects and self.effects.for_labelers(counted, positions)
        return replace(self, reader=self.reader.for_labelers(positions), effects=effects)

    def saved(self) -> dict[str, Array]:
        arrays = self.reader.saved() | {
            "truth_settings": np.array([*self.misfit, self.pool_weight, self.bound, self.discount]),
            "truth_coefficients": self.coefficients,
            "truth_covariance": self.covariance,
        }
        if self.effects:
            arrays["truth_by_share"] = self.effects.by_share
            arrays["truth_usual_votes"] = np.array([self.effects.usual_votes])
            arrays |= {f"{kind.variable}_effects": x for kind, x in self.effects.by_answer.items()}
        return arrays

    @staticmethod
    def restore(problem: Problem, arrays: Mapping[str, Array]) -> "Calibration":
        *misfit, pool_weight, bound, discount = arrays["truth_settings"].tolist()
        effects = None
        if "truth_by_share" in arrays:
            by_answer = {kind: arrays[f"{kind.variable}_effects"] for kind in problem.kinds}
            effects = Effects(arrays["truth_by_share"], by_answer, arrays["truth_usual_votes"][0])
        return Calibration(
            Reader.restore(arrays),
            Misfit(*misfit),
            pool_weight,
            bound,
            discount,
            arrays["truth_coefficients"],
            arrays["truth_covariance"],
            effects,
        )


def vote_coverage(counted: Problem, usual_votes: float) -> Array:
    """Scales the effects down for an item with fewer votes than the known items have."""
    return np.asarray(np.minimum(counted.votes_per_item / usual_votes, 1))


def vote_weight(counted: Problem, usual_votes: float) -> Array:
    """The root keeps the prior on the sum of an item's answer effects the same for more votes."""
    return np.asarray(
        vote_coverage(counted, usual_votes) / np.sqrt(np.maximum(counted.votes_per_item, 1))
    )
