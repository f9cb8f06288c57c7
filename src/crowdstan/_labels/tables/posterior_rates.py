"""The posterior of each labeler's rates, which are weighted sums of their answer probabilities."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crowdstan._auditing.label_table import INTERVAL
from crowdstan._labels.annotation.likelihood import cell_draws, joint_draws
from crowdstan._labels.annotation.posterior import DrawsPosterior, MeanFieldPosterior, Moments
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.intervals import beta_interval
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._support.types import Array

MEAN_FIELD_INFLATION = 2.0  # Of CAVI's variances. It restores their coverage in simulation.
Weights = Callable[[VoteKind], Array]  # On (answer, question, class).


class Rate(NamedTuple):
    moments: Moments
    quantiles: Array | None = None  # The ends of the interval, where draws give them.

    @property
    def interval(self) -> Array:
        return np.stack(beta_interval(self.moments)) if self.quantiles is None else self.quantiles

    def complement(self) -> "Rate":
        quantiles = None if self.quantiles is None else 1 - self.quantiles[::-1]
        return Rate(Moments(1 - self.moments.mean, self.moments.variance), quantiles)


class PosteriorRates:
    def __init__(self, state: FitState) -> None:
        self.state = state
        fitted = state.fitted
        labeler = fitted.votes.codes.labeler
        count = fitted.n_labelers
        votes = {k: np.bincount(labeler[fitted.is_kind(k)], minlength=count) for k in fitted.kinds}
        total = sum(votes.values())
        self.kind_shares = {
            k: np.where(total, n / np.maximum(total, 1), 1 / len(votes)) for k, n in votes.items()
        }

    def naming(self) -> Array:
        """(labeler, apparent class, class): the chance that the labeler names the latter."""
        means = self.state.means
        parts = [share[:, None, None] * k.naming(means[k]) for k, share in self.kind_shares.items()]
        return np.asarray(sum(parts))

    def apparent(self, weights: Weights) -> Moments:
        """The kinds' errors are added as sds, since skill ties them together."""
        total = np.zeros((2, self.state.problem.n_labelers))
        for kind, share in self.kind_shares.items():
            mean, variance = self.state.posterior.weighted_sum(kind, weights(kind))
            total += share * np.stack([mean, np.sqrt(variance)])
        widened = self.state.recalibration.recalibrates and isinstance(
            self.state.posterior, MeanFieldPosterior
        )
        return Moments(total[0], total[1] ** 2 * (MEAN_FIELD_INFLATION if widened else 1))

    def rate(self, hits: Weights, among: Array) -> Rate:
        """The chance of a hit, on a random item of the classes that ``among`` marks."""
        posterior = self.state.posterior
        joint = posterior.joint()
        if self.state.recalibration.recalibrates:
            joint = np.diag(joint.sum(axis=0))
        elif isinstance(posterior, DrawsPosterior):
            return self._by_draw(hits, among)
        shares = _given(joint, among)
        return Rate(self.apparent(lambda kind: hits(kind) @ shares))

    def _by_draw(self, hits: Weights, among: Array) -> Rate:
        draws = self.state.posterior.draws
        shares = _given(joint_draws(self.state.spec, draws), among)
        rates = sum(
            share * np.einsum("sajqy,saqy->sj", cell_draws(draws, k), hits(k) @ shares[:, None])
            for k, share in self.kind_shares.items()
        )
        moments = Moments(np.mean(rates, axis=0), np.var(rates, axis=0))
        low, high = np.quantile(rates, INTERVAL, axis=0)
        return Rate(moments, np.stack([low.clip(max=moments.mean), high.clip(min=moments.mean)]))


def _given(joint: Array, among: Array) -> Array:
    """The shares by true and apparent class, given a true class among those marked."""
    kept = among[:, None] * (joint + 1e-300 * np.eye(len(among)))
    return np.asarray(kept / kept.sum(axis=(-2, -1), keepdims=True))
