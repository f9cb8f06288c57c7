"""The four terms of the truth stage's regression, and the evidence that they are made from."""

from typing import NamedTuple

import numpy as np

from crowdstan._core.problem import Problem
from crowdstan._kinds.cells import as_table
from crowdstan._kinds.kind import Cells
from crowdstan._kinds.tally import Tally
from crowdstan._remedies.remedies import members_answering
from crowdstan._types import Array

TERMS = ("shares", "model", "prevalence", "side")


class Evidence(NamedTuple):
    """What is known of some items. The first three are items by classes."""

    shares: Array  # Of the votes.
    log_likelihood: Array  # Of the votes, under the crowd stage.
    log_prior: Array  # Given any features, classifier or group.
    log_prevalence: Array
    votes: Array  # Per item, in full votes.

    def terms(self, bound: float, discount: float) -> Array:
        """(term, item, class). The bound lets the model overrule only so large a majority."""
        against_best = self.log_likelihood - self.log_likelihood.max(axis=1, keepdims=True)
        model = np.maximum(against_best / inflation(self.votes, discount)[:, None], -bound)
        prevalence = np.outer(self.votes > 0, self.log_prevalence)
        return np.stack([np.log(self.shares), model, prevalence, self.log_prior - prevalence])


def inflation(votes: Array, discount: float) -> Array:
    """n votes are worth n / (1 + (n - 1) * discount) independent ones (Kish, 1965)."""
    return np.asarray(1 + discount * np.maximum(votes - 1, 0))


def log_likelihood(read: Problem, means: Cells) -> Array:
    """Of each item's votes under each class, at the labelers' posterior means."""
    return np.asarray(read.matrix @ np.log(as_table({kind: means[kind] for kind in read.kinds})))


def vote_shares(counted: Problem) -> Array:
    """A labeler who answers again still has one vote, which the answers share."""
    if not len(counted.repeats.votes):
        return counted.tally.shares
    weights = counted.repeats.weights(counted.votes, np.ones(counted.n_labelers))
    if counted.sources is not None:
        weights /= members_answering(counted, counted.sources)
    return Tally.of(counted.votes.codes, (counted.n_items, counted.n_classes), weights).shares
