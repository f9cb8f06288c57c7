"""What is known of the items apart from their votes, as the design of a softmax regression.

An item's score for class k is ``intercept[group, k] + x @ coefficient[:, k] + logs[:, k] @
weight + offset[k]``. Those parameters are held in one vector, in that order.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from crowdstan._support.types import Array, Index

_DENSE = 300  # Parameters. With fewer, dense products are the quicker.


@dataclass(frozen=True, eq=False)
class Side:
    group: Array
    x: Array  # (item, feature), standardised.
    logs: Array  # (item, source, class): the log-probabilities that classifiers give.
    offset: Array  # (item, class): what many features predict. It has no columns without them.
    groups: Index  # Empty where none were given, and all items are then in group 0.
    features: Index
    sources: Index

    @property
    def n_groups(self) -> int:
        return max(len(self.groups), 1)

    @property
    def size(self) -> int:
        return int((self.n_groups + len(self.features)) * self.logs.shape[2] + len(self.sources))

    @property
    def varies_in_groups(self) -> bool:
        return bool(len(self.features) or len(self.sources) or self.offset.shape[1])

    @property
    def traits(self) -> Array:
        """Per item, a number that tells unlike side information apart, whatever it is called."""
        squares = np.square(self.x).sum(axis=1) + np.square(self.logs).sum(axis=(1, 2))
        return np.asarray(np.bincount(self.group)[self.group] + squares.round(6))

    @property
    def members(self) -> Any:
        """Sparse, items by groups."""
        count = len(self.group)
        places = np.arange(count), self.group
        return sparse.csr_array((np.ones(count), places), (count, self.n_groups))

    @cached_property
    def design(self) -> Any:
        """Items by groups and features."""
        design = sparse.hstack([self.members, sparse.csr_array(self.x)], format="csr")
        return design.toarray() if self.size < _DENSE else design

    def only(self, items: Array) -> "Side":
        return replace(
            self,
            group=self.group[items],
            x=self.x[items],
            logs=self.logs[items],
            offset=self.offset[items],
        )

    def groups_alone(self) -> "Side | None":
        if not len(self.groups):
            return None
        return Side(
            self.group,
            self.x[:, :0],
            self.logs[:, :0],
            self.offset[:, :0],
            self.groups,
            self.features[:0],
            self.sources[:0],
        )

    def split(self, theta: Array) -> tuple[Array, Array, Array]:
        """Intercepts, coefficients and weights. Leading axes pass through."""
        end = self.size - len(self.sources)
        rows = theta[..., :end].reshape(*theta.shape[:-1], -1, self.logs.shape[2])
        return rows[..., : self.n_groups, :], rows[..., self.n_groups :, :], theta[..., end:]

    def log_priors(self, theta: Array) -> Array:
        """(item, class) or, given a row of parameters per draw, (item, class, draw)."""
        end = self.size - len(self.sources)
        classes = self.logs.shape[2]
        scores = self.design @ theta.T[:end].reshape(end // classes, -1)
        scores = scores.reshape(len(self.group), classes, *theta.shape[:-1])
        if len(self.sources):
            scores += self.logs.swapaxes(1, 2) @ theta.T[end:]
        if self.offset.shape[1]:
            scores += self.offset.reshape(*self.offset.shape, *[1] * (theta.ndim - 1))
        scores -= scores.max(axis=1, keepdims=True)
        return np.asarray(scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)))

    def gradient(self, residuals: Array) -> Array:
        """The log-likelihood's gradient, given each item's classes less their probabilities."""
        return np.append(self.design.T @ residuals, np.einsum("imk,ik->m", self.logs, residuals))

    def information(self, residuals: Array) -> Array:
        """The sum of the outer products of the items' gradients."""
        by_weight = np.einsum("imk,ik->im", self.logs, residuals)
        if isinstance(self.design, np.ndarray):
            by_row = (self.design[:, :, None] * residuals[:, None]).reshape(len(residuals), -1)
            gradients = np.hstack([by_row, by_weight])
            return np.asarray(gradients.T @ gradients)
        entries = self.design.tocoo()
        classes = residuals.shape[1]
        places = (
            entries.row.repeat(classes),
            (entries.col[:, None] * classes + np.arange(classes)).ravel(),
        )
        values = (entries.data[:, None] * residuals[entries.row]).ravel()
        by_row = sparse.csr_array((values, places), (len(residuals), self.size - len(self.sources)))
        gradients = sparse.hstack([by_row, sparse.csr_array(by_weight)], format="csr")
        return np.asarray((gradients.T @ gradients).toarray())
