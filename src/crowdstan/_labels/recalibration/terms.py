"""The four terms of the recalibration's regression, and the evidence that they are made from."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from crowdstan._labels.dependence.adjustments import members_answering
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.kinds.tally import Tally
from crowdstan._reading.problem import Problem
from crowdstan._support.softmax import log_softmax
from crowdstan._support.types import Array

TERMS = ("shares", "model", "prevalence", "side")
_IRRELEVANT = 0.1  # Of the usual log likelihood ratio. Such a labeler has half a vote.


class Evidence(NamedTuple):
    """What is known of some items. The first three are items by classes."""

    shares: Array  # Of the votes.
    log_likelihood: Array  # Of the votes, under the annotation model.
    log_prior: Array  # Given any features, classifier or group.
    log_prevalence: Array
    labelers: Array  # Per item, their effective number.
    has_features: bool  # Or a classifier.

    def terms(self, bound: float, discount: float) -> Array:
        """(term, item, class). The bound lets the model overrule only so large a majority."""
        model = self.log_prior + self.log_likelihood / inflation(self.labelers, discount)[:, None]
        model -= model.max(axis=1, keepdims=True)
        # The other classes share the floor, so that many of them leave the same room for doubt.
        np.maximum(model, -bound - np.log(model.shape[1] - 1), out=model)
        voted = (self.labelers > 0)[:, None]
        # A group's prevalence comes from the votes, so it counts only as far as the model does.
        from_votes = self.log_prevalence if self.has_features else self.log_prior
        side = self.log_prior - voted * from_votes
        return np.stack([np.log(self.shares), model, voted * self.log_prevalence, side])

    def edited(self, edit: Array | None, items: Array | slice = slice(None)) -> "Evidence":
        """See ``AnnotationFit.edit``, of which these are the ``items``."""
        if edit is None:
            return self
        return self._replace(log_likelihood=self.log_likelihood + edit[items])

    def only(self, items: Array) -> "Evidence":
        log_prior = self.log_prior[items] if self.log_prior.ndim > 1 else self.log_prior
        return self._replace(
            shares=self.shares[items],
            log_likelihood=self.log_likelihood[items],
            log_prior=log_prior,
            labelers=self.labelers[items],
        )


def apparent_shares(terms: Array) -> Array:
    """The mean of each item's vote shares and the model's probabilities."""
    return np.asarray((np.exp(terms[0]) + np.exp(log_softmax(terms[1]))) / 2)


def inflation(votes: Array, discount: float) -> Array:
    """The design effect of n votes with the correlation ``discount`` (Kish, 1965)."""
    return np.asarray(1 + discount * np.maximum(votes - 1, 0))


def log_likelihood(read: Problem, means: Cells) -> Array:
    """Of each item's votes under each class, at the labelers' posterior means."""
    return np.asarray(read.matrix @ np.log(as_table({kind: means[kind] for kind in read.kinds})))


def effective_labelers(read: Problem, means: Cells, prevalence: Array) -> Array:
    """Kish's effective size of each item's votes, weighted by how far they depend on the class.

    A yes/no answer about each class makes one vote.
    """
    powers = {}
    for kind in read.kinds:
        cells = means[kind]
        dependence = np.abs(cells - (cells @ prevalence)[..., None]).sum(axis=0) @ prevalence + 1e-9
        size = np.isfinite(kind.says(read.n_classes)).mean(axis=2)[:, None]
        powers[kind] = np.stack([size * dependence, size * dependence**2], axis=-1)
    total, squares = (read.matrix @ as_table(powers)).T
    return np.asarray(total**2 / (squares + 1e-300))


def relevance(read: Problem, means: Cells) -> Array:
    """Per labeler: near 0 for one whose votes say next to nothing of the class, and otherwise 1.

    It goes by the largest log likelihood ratio among their answers, beside the crowd's usual one.
    """
    votes = np.bincount(read.matrix.indices, minlength=read.matrix.shape[1])
    ratios = np.ptp(np.log(as_table({kind: means[kind] for kind in read.kinds})), axis=1)
    labeler = read.column_labelers()
    largest = np.full(read.n_labelers, 1e-9)
    np.maximum.at(largest, labeler, ratios * (votes > 0))
    usual = votes @ largest[labeler] / max(votes.sum(), 1)
    found = (1 - _share_with_one_answer(read) ** 4) / (1 + (_IRRELEVANT * usual / largest) ** 4)
    return np.where(np.bincount(labeler, votes), found, 1)


def _share_with_one_answer(read: Problem) -> Array:
    """Per labeler whose answer never varies, the share of the items answered; otherwise 0."""
    item, labeler, _, answer = read.votes.codes
    totals = [
        np.bincount(labeler, x, read.n_labelers) for x in (None, answer, answer * 1.0 * answer)
    ]
    fixed = (totals[0] * totals[2] == totals[1] ** 2)[labeler]
    shape = read.n_labelers, read.n_items
    seen = sparse.csr_array((np.ones(fixed.sum()), (labeler[fixed], item[fixed])), shape)
    return np.asarray(np.maximum(np.diff(seen.indptr) - 1, 0) / max(read.n_items, 1))


def vote_shares(counted: Problem, pseudo_vote: Array, relevant: Array) -> Array:
    """Each class's share of an item's votes, after one more vote that is spread as given.

    A labeler who answers again still has one vote, which the answers share.
    """
    weights = counted.vote_weights
    if len(counted.repeats.votes):
        weights = counted.repeats.weights(counted.votes, np.ones(counted.n_labelers))
        if counted.sources is not None:
            weights /= members_answering(counted, counted.sources)
    weights = weights * relevant[counted.votes.codes.labeler]
    tally = Tally.of(counted.votes.codes, (counted.n_items, counted.n_classes), weights)
    rates = (tally.named + pseudo_vote) / (tally.asked + 1)
    return np.asarray(rates / np.einsum("ik->i", rates)[:, None])


def pseudo_vote_of(tally: Tally) -> Array:
    """Midway, in logs, between an even spread and the overall shares of the votes.

    An even spread would give a rare class a sixth of every item that two labelers deny it.
    """
    named = np.einsum("ik->k", tally.named) + 1
    roots = np.sqrt(named / (np.einsum("ik->k", tally.asked) + len(named)))
    return np.asarray(roots / roots.sum())
