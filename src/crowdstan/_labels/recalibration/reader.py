"""What the recalibration keeps of a fit, to gather the evidence about any item."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from crowdstan._labels.dependence.adjustments import Adjusted
from crowdstan._labels.recalibration.mean_rating import MeanRating
from crowdstan._labels.recalibration.terms import (
    Evidence,
    effective_labelers,
    inflation,
    log_likelihood,
    pseudo_vote_of,
    relevance,
    vote_shares,
)
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array


@dataclass(frozen=True)
class Reader:
    prevalence: Array
    pseudo_vote: Array  # It smooths each item's vote shares.
    relevant: Array  # Per labeler, their weight in those shares.
    unvoted: Array  # Marks the classes that no vote names.
    theta: Array  # The coefficients of the side information.
    mean_rating: MeanRating | None  # On a scale, it stands in for the vote shares.

    @staticmethod
    def of(votes: Adjusted, means: Cells, prevalence: Array, theta: Array) -> "Reader":
        counted = votes.counted
        unvoted = np.einsum("ik->k", counted.tally.named) == 0
        # A class that no yes/no vote affirms may still be what is left.
        unvoted &= counted.allows("unvoted") and len(counted.votes) > 0
        positions = counted.scale.positions
        mean_rating = None if positions is None else MeanRating.of(counted, positions)
        for_shares = pseudo_vote_of(counted.tally), relevance(votes.fitted, means)
        return Reader(prevalence, *for_shares, unvoted, theta, mean_rating)

    def evidence(self, votes: Adjusted, means: Cells, discount: float) -> Evidence:
        """``means`` holds the labelers' answer probabilities."""
        counted = votes.counted
        if self.mean_rating:
            shares = self.mean_rating.shares(counted, inflation(counted.tally.votes, discount))
        else:
            shares = vote_shares(counted, self.pseudo_vote, self.relevant)
        logs = self.possible(counted, log_likelihood(votes.fitted, means))
        log_prevalence = np.log(self.prevalence)
        log_prior = log_prevalence
        if counted.side and len(self.theta):
            log_prior = counted.side.log_priors(self.theta)
        labelers = effective_labelers(votes.fitted, means, self.prevalence)
        has_features = bool(counted.side and counted.side.varies_in_groups)
        return Evidence(shares, logs, log_prior, log_prevalence, labelers, has_features)

    def possible(self, counted: Problem, log_likelihood: Array) -> Array:
        """Rules out a class that no vote names, which would otherwise collect disputed items."""
        if not self.unvoted.any():
            return log_likelihood
        return np.where(self.unvoted & (counted.tally.named == 0), -np.inf, log_likelihood)

    def for_labelers(self, positions: Array) -> "Reader":
        rating = self.mean_rating and self.mean_rating.for_labelers(positions)
        return replace(self, relevant=np.append(self.relevant, 1)[positions], mean_rating=rating)

    def saved(self) -> dict[str, Array]:
        arrays = {
            "truth_prevalence": self.prevalence,
            "truth_pseudo_vote": self.pseudo_vote,
            "truth_relevance": self.relevant,
            "truth_unvoted": self.unvoted.astype(float),
            "truth_context": self.theta,
        }
        return arrays | (self.mean_rating.saved() if self.mean_rating else {})

    @staticmethod
    def restore(arrays: Mapping[str, Array]) -> "Reader":
        return Reader(
            arrays["truth_prevalence"],
            arrays["truth_pseudo_vote"],
            arrays["truth_relevance"],
            arrays["truth_unvoted"] > 0,
            arrays["truth_context"],
            MeanRating.restore(arrays) if "mean_rating" in arrays else None,
        )
