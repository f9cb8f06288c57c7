"""BBMC (Wauthier and Jordan): labelers whose weights are sums of shared preferences.

P(vote is +1) = Phi(x . beta[l]), beta[l] = sum_b z[l, b] gamma[b], gamma ~ normal(0, sigma),
z[l, b] ~ bernoulli(share[b]) and share[b] ~ beta(alpha / K, 1).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._reading.kinds.full import FULL
from crowdstan._reading.names import class_key, locate, recode, sort_keys
from crowdstan._reading.votes import Votes, with_classes
from crowdstan._support.errors import InputError, advice, listing
from crowdstan._support.types import Array, Index


class PreferencePrior(NamedTuple):
    max_preferences: int
    alpha: float
    sigma: float


@dataclass(frozen=True, eq=False)
class PreferenceProblem:
    """Two-class votes whose items are the rows of ``x``. The second class is +1."""

    votes: Votes
    x: Array

    @cached_property
    def _by_labeler(self) -> Array:
        codes = self.votes.codes
        return np.lexsort((codes.answer, codes.item, codes.labeler))

    @cached_property
    def signed_x(self) -> Array:
        """A row per vote, ordered by labeler: the item's features times the vote."""
        codes = self.votes.codes.where(self._by_labeler)
        return np.asarray(self.x[codes.item] * (2.0 * codes.answer - 1)[:, None])

    @cached_property
    def first_vote(self) -> Array:
        counts = np.bincount(self.votes.codes.labeler, minlength=len(self.votes.labelers))
        return np.append(0, counts.cumsum())

    @property
    def rows_by_labeler(self) -> list[Array]:
        return np.split(self.signed_x, self.first_vote[1:-1])

    @cached_property
    def gram(self) -> Array:
        """X'X of each labeler's items."""
        return np.stack([rows.T @ rows for rows in self.rows_by_labeler])


def all_patterns(size: int) -> Array:
    """Every row that Z can have."""
    return np.asarray((np.arange(2**size)[:, None] >> np.arange(size)) & 1)


def gamma_precision(gram: Array, z: Array, sigma: float) -> Array:
    """The flattened gamma's precision, given the latents and z in (draw, labeler, K)."""
    draws, labelers, size = z.shape
    width = gram.shape[1]
    together = (z[:, :, :, None] * z[:, :, None, :]).reshape(draws, labelers, -1).astype(float)
    blocks = together.swapaxes(1, 2) @ gram.reshape(labelers, -1)
    precision = blocks.reshape(draws, size, size, width, width).swapaxes(2, 3)
    return np.asarray(precision.reshape(draws, size * width, -1) + np.eye(size * width) / sigma**2)


def two_classes(votes: Votes, classes: Index | None = None) -> Votes:
    """Full votes between two classes. Answers to one yes/no question count as False and True."""
    codes = votes.codes
    if (codes.question != FULL).any():
        if len(np.unique(codes.question)) > 1:
            raise InputError(
                "PreferenceModel reads one question at a time, but these votes answer several. "
                "Keep the rows of one question."
            )
        codes = codes._replace(question=np.full_like(codes.question, FULL))
        votes = replace(votes, classes=pd.Index([False, True]), codes=codes)
    if classes is None:
        if len(votes.classes) != 2:
            raise InputError(
                f"PreferenceModel needs exactly two classes, but there are {len(votes.classes)}: "
                f"{listing(votes.classes)}. ",
                advice("Merge classes into two, or list both with {classes}."),
            )
        keys = list(map(class_key, votes.classes))
        classes = votes.classes[[keys.index(key) for key in sort_keys(keys)]]
    return with_classes(votes, classes)


def on_items(votes: Votes, items: Index) -> Votes:
    """The same votes, with items coded by the features' rows."""
    positions = locate(items, votes.items)
    if (positions < 0).any():
        raise InputError(
            f"Items with votes have no features: {listing(votes.items[positions < 0], 5)}. Index "
            f"the features by item (they have {listing(items, 3)}), or drop those votes."
        )
    codes = votes.codes._replace(item=recode(votes.codes.item, positions))
    return replace(votes, items=items, codes=codes)
