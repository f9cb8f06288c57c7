"""A labeler's rate, such as accuracy or sensitivity, corrected by the known labels.

The estimator treats each labeler's votes as a group. Most labelers of a crowd have few votes on
the audit, so each estimate is shrunk toward the posterior's, plus the correction that all share.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._auditing.audit import AUDIT_TO_CHECK
from crowdstan._auditing.estimates.estimator import Parts, corrected
from crowdstan._auditing.weights import effective_size
from crowdstan._labels.annotation.dirichlet import JEFFREYS
from crowdstan._labels.annotation.posterior import Moments
from crowdstan._labels.fitting.state import FitState
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array


class KnownVotes(NamedTuple):
    """The votes on the items of a declared sample. The first five have an entry for each."""

    column: Array
    truth: Array
    predicted: Array
    weight: Array
    case: Array  # A number for its labeler and sampling unit,
    labeler: Array  # and each such case's labeler.
    counts: Array  # Columns by classes, of all votes under the predictions.
    owner: Array  # Each column's labeler.
    size: float  # The sample's effective size.
    random: bool  # Whether it is random over the classes too.

    @staticmethod
    def of(state: FitState, problem: Problem) -> "KnownVotes | None":
        """From the audit, or else from gold by class. ``problem`` has the votes to judge."""
        audit = state.audit
        predicted = state.probabilities.copy()
        # A plain fit's posterior has learned from gold by class already.
        by_class = state.problem.design.by_class and state.recalibration.recalibrates
        if audit.checks:
            items, truth, units = audit.items, audit.truth, audit.units
            weights = 1 + audit.others
            predicted[items] = audit.probabilities
        elif by_class and len(items := state.other_gold):
            truth = state.problem.known(items)
            units = state.problem.units[items]
            weights = 1 + truth @ (predicted.sum(axis=0) / np.maximum(truth.sum(axis=0), 1e-9))
        else:
            return None
        votes = problem.matrix[items].tocoo()
        owner = problem.column_labelers()
        cases = units[votes.row] * np.int64(problem.n_labelers) + owner[votes.col]
        case, names = pd.factorize(cases)
        return KnownVotes(
            votes.col,
            truth[votes.row] * votes.data[:, None],
            predicted[items[votes.row]] * votes.data[:, None],
            weights[votes.row],
            case,
            names % problem.n_labelers,
            problem.matrix.T @ predicted,
            owner,
            effective_size(weights, units),
            audit.checks,
        )

    def rate(self, posterior: Moments, hit: Array, trial: Array) -> tuple[Moments, Array]:
        """Also each labeler's effective number of trials in the sample.

        ``hit`` and ``trial`` are tables of columns by classes, whose ratio of sums is the rate.
        """
        count = len(posterior.mean)
        true, deviations, trials = self._ratio(self.truth, hit, trial, count)
        guessed, guessed_deviations, _ = self._ratio(self.predicted, hit, trial, count)
        hits, total = (
            np.bincount(self.owner, (self.counts * x).sum(1), count) for x in (hit, trial)
        )
        sizes = self._sum(trials, count) ** 2 / (self._sum(trials**2, count) + 1e-300)
        unseen = 1 - np.bincount(self.case) / np.bincount(self.case, self.weight)

        # These are totals and not rates, so busy labelers count most in the pooled weight.
        def covariance(one: Array, other: Array) -> Array:
            return np.asarray(sizes**2 * self._sum(unseen * one * other, count))

        zeros = np.zeros(count)
        parts = Parts(
            sizes * true,
            sizes * (hits / (total + 1e-300) - guessed),
            covariance(deviations, deviations),
            covariance(guessed_deviations, guessed_deviations),
            covariance(deviations, guessed_deviations) * self.random,
            zeros,
            zeros,
        )
        found = corrected(parts, pooled=True)
        return self._shrunk(posterior, found.value, found.variance, sizes, total), sizes

    def _shrunk(
        self, posterior: Moments, total: Array, variance: Array, sizes: Array, votes: Array
    ) -> Moments:
        """``total`` is each direct estimate times its size, and ``variance`` is of that."""
        own = sizes / (sizes + AUDIT_TO_CHECK)
        per_vote = (variance.sum() + JEFFREYS) / (sizes.sum() + 1)
        direct = total / np.maximum(sizes, 1e-9)
        noise = (variance + per_vote + JEFFREYS * own) / np.maximum(sizes, 1e-9) ** 2
        shares = sizes / (sizes.sum() + 1e-300)
        gaps = direct - posterior.mean
        between = max(shares @ ((gaps - shares @ gaps) ** 2 - noise - posterior.variance), 0)
        # Labelers err together, so the shared correction rests on items and not on votes.
        items = min(self.size, sizes.sum())
        credence = items / (items + AUDIT_TO_CHECK)
        shared = credence * shares @ gaps
        doubt = credence * (between + (1 - credence) * shared**2 + per_vote / max(items, 1))
        mean = np.clip(own * direct + (1 - own) * (posterior.mean + shared), 0, 1)
        found = own**2 * noise + own * mean * (1 - mean) / (votes + 1)
        return Moments(mean, found + (1 - own) * posterior.variance + (1 - own**2) * doubt)

    def _ratio(
        self, classes: Array, hit: Array, trial: Array, count: int
    ) -> tuple[Array, Array, Array]:
        """Each labeler's ratio, and each case's part in its error and weighted trials."""
        hits, trials = (
            np.bincount(self.case, self.weight * np.einsum("vk,vk->v", classes, x[self.column]))
            for x in (hit, trial)
        )
        total = self._sum(trials, count) + 1e-300
        ratio = self._sum(hits, count) / total
        return ratio, (hits - ratio[self.labeler] * trials) / total[self.labeler], trials

    def _sum(self, by_case: Array, count: int) -> Array:
        return np.bincount(self.labeler, by_case, count)
