"""Ranked lists and choices of the best and the worst, under Plackett and Luce's model.

Both put a list's systems in levels, whose own order is unknown. The probability of that is a
product over the levels, of each one beating all below it (Ma et al., 2021).
stan/functions/lists.stan has the same likelihood.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._reading.pairs.pairs import PairCodes
from crowdstan._support.softmax import normalise
from crowdstan._support.types import Array

# A level of several systems takes an integral over an exponential time, on a grid of its log.
TIMES = np.exp(np.arange(-8, 4.1, 0.5))
LOG_WEIGHTS = np.log(TIMES) - TIMES - np.log(TIMES @ np.exp(-TIMES))
_FARTHEST = 150  # Of a utility from its list's mean, short of overflow.
_STEP = 1e-5


class Alike(NamedTuple):
    """The lists of one length. The arrays are on (list, place)."""

    lists: Array
    entry: Array
    below: Array  # The place at which the next level starts.

    def evaluate(self, utilities: Array) -> tuple[Array, Array]:
        """Each list's log-probability, and its gradient."""
        count, size = utilities.shape
        centred = utilities - utilities.mean(axis=1, keepdims=True)
        worth = np.exp(centred.clip(-_FARTHEST, _FARTHEST))
        row, place = np.nonzero(self.below < size)
        below = self.below[row, place]
        rest = worth[:, ::-1].cumsum(axis=1)[:, ::-1][row, below]
        odds = worth[row, place] / rest
        logs = -np.log1p(1 / odds)
        slopes = 1 / (1 + odds)

        level = row * size + below
        shared = np.flatnonzero(np.bincount(level)[level] > 1)
        if len(shared):
            _, first, own = np.unique(level[shared], return_index=True, return_inverse=True)
            rates = np.outer(odds[shared], TIMES)
            arrived = -np.expm1(-rates)
            by_time = np.add.reduceat(np.log(arrived), first) + LOG_WEIGHTS
            logs[shared] = 0
            logs[shared[first]] = normalise(by_time, axis=1)
            slopes[shared] = np.einsum("et,et->e", by_time[own], rates * (1 - arrived) / arrived)

        gradient = -worth * np.bincount(level, slopes / rest, worth.size).reshape(count, -1).cumsum(
            1
        )
        gradient[row, place] += slopes
        return np.bincount(row, logs, count), gradient

    def roots(self, utilities: Array) -> Array:
        """On (list, row, place): a root of each list's information, by finite differences."""
        here = self.evaluate(utilities)[1]
        steps = _STEP * np.eye(utilities.shape[1])
        falls = np.stack([here - self.evaluate(utilities + step)[1] for step in steps], axis=1)
        values, vectors = np.linalg.eigh((falls + falls.swapaxes(1, 2)) / (2 * _STEP))
        return np.asarray(np.sqrt(values.clip(0))[..., None] * vectors.swapaxes(1, 2))


@dataclass(frozen=True, eq=False)
class Lists:
    """An entry is one system on one list. A list's entries are together, with the best first."""

    vote: Array  # Per list, one of the votes that it implies,
    copies: Array  # and how many times its row was counted.
    of_entry: Array
    system: Array
    level: Array  # Counted over all lists.
    sides: Array  # On (2, implied vote): the entries that it compares.

    @staticmethod
    def of(codes: PairCodes) -> "Lists":
        votes = np.flatnonzero(codes.listed >= 0)
        own = codes.where(votes)
        _, first, number = np.unique(own.listed, return_index=True, return_inverse=True)
        systems = np.int64(max(codes.left.max(), codes.right.max()) + 1)
        entry, keys = pd.factorize(np.tile(number, 2) * systems + np.append(own.left, own.right))
        losses = np.bincount(entry, np.append(own.share == 0, own.share == 1))
        of_entry, system = np.divmod(keys, systems)
        order = np.lexsort((losses, of_entry))
        starts = np.diff([of_entry[order], losses[order]], prepend=-1).any(axis=0)
        sides = np.argsort(order)[entry].reshape(2, -1)
        copies = np.bincount(number, (sides == sides[:, first[number]]).all(axis=0))
        return Lists(
            votes[first], copies, of_entry[order], system[order], starts.cumsum() - 1, sides
        )

    def __len__(self) -> int:
        return len(self.vote)

    @cached_property
    def entry_vote(self) -> Array:
        return np.asarray(self.vote[self.of_entry])

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.of_entry)

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """Per entry, where its level ends and where its list does."""
        return np.bincount(self.level).cumsum()[self.level], self.sizes.cumsum()[self.of_entry]

    def by_length(self) -> Iterator[Alike]:
        starts = self.sizes.cumsum() - self.sizes
        for size in np.unique(self.sizes):
            lists = np.flatnonzero(self.sizes == size)
            entry = starts[lists, None] + np.arange(size)
            yield Alike(lists, entry, self.ends[0][entry] - starts[lists, None])

    def evaluate(self, utilities: Array) -> tuple[Array, Array]:
        """Each list's log-probability, and its gradient by each entry's utility."""
        logs, gradient = np.zeros(len(self)), np.zeros(len(utilities))
        for alike in self.by_length():
            logs[alike.lists], gradient[alike.entry] = alike.evaluate(utilities[alike.entry])
        return logs, gradient

    def roots(self, utilities: Array) -> sparse.csr_array:
        """Entries by entries, such that ``roots.T @ roots`` is the information."""
        found = sparse.csr_array((len(utilities), len(utilities)))
        for alike in self.by_length():
            roots = alike.roots(utilities[alike.entry])
            row, column = np.broadcast_arrays(alike.entry[:, :, None], alike.entry[:, None])
            found += sparse.csr_array((roots.ravel(), (row.ravel(), column.ravel())), found.shape)
        return found
