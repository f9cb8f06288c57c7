"""What the truth stage keeps of a fit, to gather the evidence about any item."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from crowdstan._calibration.mean_rating import MeanRating
from crowdstan._calibration.terms import Evidence, inflation, vote_shares
from crowdstan._core.problem import Problem
from crowdstan._types import Array


@dataclass(frozen=True)
class Reader:
    prevalence: Array
    unvoted: Array  # Marks the classes that neither a vote nor gold names.
    theta: Array  # The coefficients of the side information.
    mean_rating: MeanRating | None  # On a scale, it stands in for the vote shares.

    @staticmethod
    def of(counted: Problem, prevalence: Array, theta: Array) -> "Reader":
        unvoted = np.einsum("ik->k", counted.tally.named) == 0
        unvoted[counted.gold[counted.gold_items]] = False
        # A class that no yes/no vote affirms may still be what is left.
        unvoted &= counted.allows("unvoted") and len(counted.votes) > 0
        positions = counted.scale.positions
        mean_rating = None if positions is None else MeanRating.of(counted, positions)
        return Reader(prevalence, unvoted, theta, mean_rating)

    def evidence(self, counted: Problem, log_likelihood: Array, discount: float) -> Evidence:
        tally = counted.tally
        if self.mean_rating:
            shares = self.mean_rating.shares(counted, inflation(tally.votes, discount))
        else:
            shares = vote_shares(counted)
        log_likelihood = self.possible(counted, log_likelihood)
        log_prevalence = np.log(self.prevalence)
        log_prior = log_prevalence
        if counted.side and len(self.theta):
            log_prior = counted.side.log_priors(self.theta)
        return Evidence(shares, log_likelihood, log_prior, log_prevalence, tally.votes)

    def possible(self, counted: Problem, log_likelihood: Array) -> Array:
        """The crowd stage would fill a class that nobody names with the disputed items."""
        if not self.unvoted.any():
            return log_likelihood
        return np.where(self.unvoted & (counted.tally.named == 0), -np.inf, log_likelihood)

    def for_labelers(self, positions: Array) -> "Reader":
        rating = self.mean_rating and self.mean_rating.for_labelers(positions)
        return replace(self, mean_rating=rating)

    def saved(self) -> dict[str, Array]:
        arrays = {
            "truth_prevalence": self.prevalence,
            "truth_unvoted": self.unvoted.astype(float),
            "truth_context": self.theta,
        }
        return arrays | (self.mean_rating.saved() if self.mean_rating else {})

    @staticmethod
    def restore(arrays: Mapping[str, Array]) -> "Reader":
        return Reader(
            arrays["truth_prevalence"],
            arrays["truth_unvoted"] > 0,
            arrays["truth_context"],
            MeanRating.restore(arrays) if "mean_rating" in arrays else None,
        )
