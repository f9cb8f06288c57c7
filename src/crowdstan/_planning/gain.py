"""The mutual information, in nats, between an answer and an item's true class."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.protocols import Factors
from crowdstan._labels.dependence.adjustments import Adjustments
from crowdstan._planning.questions import among, pack
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._support.types import Array


class Redundant(NamedTuple):
    """The questions whose answers the adjustments would leave unused, or have assumed already."""

    rules: Array  # Per labeler. A rule's silence has answered every item.
    group: Array  # Per labeler, of near-duplicates, or -1.
    spoken: Array  # Sorted codes of an item and a group that has been asked about it.

    @staticmethod
    def of(adjustments: Adjustments, asked: tuple[Array, Array] | None) -> "Redundant":
        """``asked`` holds the questions' items and labelers so far, if some are near-duplicates."""
        spoken = np.empty(0, dtype=np.int64)
        if asked is not None:
            item = asked[0]
            group = adjustments.near_duplicates[asked[1]]
            spoken = np.unique(pack(item[group >= 0], group[group >= 0], 0))
        return Redundant(adjustments.rule_classes >= 0, adjustments.near_duplicates, spoken)

    def among(self, items: Array, labelers: Array) -> Array:
        group = self.group[labelers]
        copied = (group >= 0) & among(pack(items, np.maximum(group, 0), 0), self.spoken)
        return np.asarray(self.rules[labelers] | copied)


@dataclass(frozen=True)
class GainTable:
    """Labelers are taken at their posterior means."""

    apparent: Array  # Each item's probabilities.
    true_given_apparent: Array  # A column per apparent class.
    answers: dict[VoteKind, Array]  # (labeler, class, answer, question)
    redundant: Redundant | None = None

    @staticmethod
    def of(
        factors: Factors,
        apparent: Array,
        kinds: list[VoteKind],
        redundant: Redundant | None = None,
    ) -> "GainTable":
        means = {kind: dirichlet.mean(factors.labelers.concentration(kind)) for kind in kinds}
        answers = {k: np.ascontiguousarray(m.transpose(1, 3, 0, 2)) for k, m in means.items()}
        return GainTable(apparent, factors.items.true_given_apparent(), answers, redundant)

    def exact(self, kind: VoteKind, items: Array, labelers: Array) -> Array:
        """A row per (item, labeler) pair and a column per question."""
        answers = self.answers[kind]
        size, outcomes, questions = answers.shape[1:]
        classes = self.apparent[items, None, :] * self.true_given_apparent  # (pair, true, apparent)
        joint = classes @ answers.reshape(len(answers), size, -1)[labelers]
        joint = joint.reshape(len(items), size, outcomes, questions)
        gain = np.einsum("pzaq->pq", _x_log_x(joint))
        gain -= np.einsum("paq->pq", _x_log_x(np.einsum("pzaq->paq", joint)))
        gain -= np.einsum("pz->p", _x_log_x(np.einsum("pzy->pz", classes)))[:, None]
        if self.redundant is not None:
            gain[self.redundant.among(items, labelers)] = 0
        return np.asarray(np.maximum(gain, 0))

    def typical(self, kind: VoteKind, items: Array, labelers: Array) -> Array:
        """Per item, the best question's gain about the apparent class, for the mean labeler."""
        typical = self.answers[kind][labelers].mean(axis=0).astype(np.float32)
        size, outcomes, questions = typical.shape
        classes = self.apparent[items].astype(np.float32).T
        expected = (typical.reshape(size, -1).T @ classes).reshape(outcomes, questions, -1)
        gain = _x_log_x(typical).sum(axis=1).T @ classes - _x_log_x(expected).sum(axis=0)
        return np.asarray(gain.max(axis=0))


def _x_log_x(p: Array) -> Array:
    return np.asarray(p * np.log(np.maximum(p, np.finfo(p.dtype).tiny)))
