"""Votes and gold, encoded once as the sparse matrix that every engine shares."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crowdstan._errors import InputError, counted, listing
from crowdstan._limits import MAX_ANSWER_CELLS, MAX_ITEM_CELLS
from crowdstan._machine import in_threads
from crowdstan._models import dirichlet
from crowdstan._models.kinds import Kind, as_table
from crowdstan._types import Array
from crowdstan._votes.votes import FULL, Votes

_BLOCK_CELLS = 1 << 16  # Scores of one block of items fit in the processor's cache.


class Tally(NamedTuple):
    """Expected counts, given each item's class probabilities."""

    answers: dict[Kind, Array]
    classes: Array  # Row 0: items without gold. Row 1 + k: gold items of class k.


class Sweep(NamedTuple):
    probabilities: Array
    tally: Tally
    log_normaliser: float


@dataclass(frozen=True, eq=False)
class Problem:
    """What a label model is fitted to. ``gold`` holds each item's class, or -1."""

    votes: Votes
    gold: Array
    kinds: tuple[Kind, ...]

    def __post_init__(self) -> None:
        classes = self.votes.classes
        if len(classes) < 2:
            raise InputError(
                f"There is only one class, {listing(classes)}, so nothing to decide. "
                f"List every class, such as classes=[{listing(classes)}, 'other']."
            )
        sizes = (
            (self.n_cells, MAX_ANSWER_CELLS, counted(self.n_labelers, "labeler")),
            (self.n_items * self.n_classes, MAX_ITEM_CELLS, counted(self.n_items, "item")),
        )
        for size, limit, cause in sizes:
            if size > limit:
                raise InputError(
                    f"{cause} with {self.n_classes:,} classes need {size:,} probabilities; the "
                    f"limit is {limit:,}. Check that no id column was read as the label "
                    "(columns= names the right one), or merge rare classes."
                )

    @property
    def n_items(self) -> int:
        return len(self.votes.items)

    @property
    def n_labelers(self) -> int:
        return len(self.votes.labelers)

    @property
    def n_classes(self) -> int:
        return len(self.votes.classes)

    @property
    def n_cells(self) -> int:
        return sum(math.prod(self.shape(kind)) for kind in self.kinds)

    def shape(self, kind: Kind) -> tuple[int, int, int, int]:
        return kind.shape(self.n_labelers, self.n_classes)

    def is_kind(self, kind: Kind) -> Array:
        """Which votes are of this kind."""
        return np.asarray((self.votes._codes.question == FULL) == (kind is Kind.FULL))

    @cached_property
    def matrix(self) -> Any:
        """Items by table columns, with a stored 1 per vote, in an order free of the rows'."""
        item, labeler, question, answer = self.votes._codes
        column = answer * np.int32(self.n_labelers) + labeler
        if Kind.YES_NO in self.kinds:
            start_of_full = 2 * self.n_labelers * self.n_classes
            column = np.where(
                question == FULL, column + start_of_full, column * self.n_classes + question
            )
        shape = self.n_items, self.n_cells // self.n_classes
        summed = sparse.csr_array((np.ones(len(item)), (item, column)), shape=shape)
        if summed.nnz == len(item):
            return summed
        # Repeated votes were summed, but Stan takes them one by one.
        columns = np.repeat(summed.indices, summed.data.astype(int))
        first = np.append(0, np.bincount(item, minlength=self.n_items).cumsum()).astype(np.int32)
        return sparse.csr_array((np.ones(len(item)), columns, first), shape=shape)

    @property
    def votes_per_item(self) -> Array:
        return np.asarray(np.diff(self.matrix.indptr), dtype=np.int64)

    @cached_property
    def gold_items(self) -> Array:
        return np.flatnonzero(self.gold >= 0)

    @cached_property
    def has_gold_votes(self) -> bool:
        return bool(self.votes_per_item[self.gold_items].any())

    @cached_property
    def gold_tally(self) -> Tally:
        """The counts of the credibility stage, which gold items give exactly."""
        known = np.eye(self.n_classes)[self.gold[self.gold_items]]
        classes = np.vstack([np.zeros(self.n_classes), np.diag(known.sum(axis=0))])
        return Tally(self.split(self.matrix[self.gold_items].T @ known), classes)

    def only(self, items: Array) -> "Problem":
        """The same problem for some of its items, given in ascending order."""
        codes = self.votes._codes.where(np.isin(self.votes._codes.item, items))
        codes = codes._replace(item=np.searchsorted(items, codes.item).astype(np.int32))
        votes = replace(self.votes, items=self.votes.items[items], _codes=codes)
        return Problem(votes, self.gold[items], self.kinds)

    def split(self, table: Array) -> dict[Kind, Array]:
        """The inverse of :func:`as_table`."""
        parts, start = {}, 0
        for kind in self.kinds:
            stop = start + math.prod(self.shape(kind)[:3])
            parts[kind], start = table[start:stop].reshape(self.shape(kind)), stop
        return parts

    def start(self) -> Sweep:
        """A first guess: a soft majority vote, corrected by what gold shows of each labeler."""
        gold = self.gold_tally.answers
        cells = {
            kind: np.log(dirichlet.mean(0.5 + 0.5 * kind.right(self.n_classes) + gold[kind]))
            for kind in self.kinds
        }
        return self.sweep(as_table(cells), pinned_weights(np.zeros(self.n_classes)))

    def sweep(self, log_table: Array, log_weights: Array) -> Sweep:
        """Each item's class probabilities, and the counts that follow from them.

        ``log_weights`` has the rows of :attr:`Tally.classes`.
        """
        probabilities = np.empty((self.n_items, self.n_classes))
        log_table = np.ascontiguousarray(log_table)

        def sweep_block(block: tuple[slice, Any, Any]) -> tuple[Array, Array, float]:
            rows, matrix, transposed = block
            scores = matrix @ log_table
            gold = self.gold[rows]
            known = np.flatnonzero(gold >= 0)
            gold_scores = scores[known] + log_weights[gold[known] + 1]
            # Classes along the first axis: NumPy is slow to reduce a short last one.
            by_class = np.add(scores.T, log_weights[0][:, None], order="C")
            by_class[:, known] = gold_scores.T
            log_normaliser = float(normalise(by_class, axis=0).sum())
            probabilities[rows] = by_class.T
            return transposed @ probabilities[rows], by_class.sum(axis=1), log_normaliser

        counts, classes, total = np.zeros_like(log_table), np.zeros(self.n_classes), 0.0
        for block_counts, block_classes, log_normaliser in in_threads(sweep_block, self._blocks):
            counts += block_counts
            classes += block_classes
            total += log_normaliser
        return Sweep(probabilities, self._tally(counts, classes, probabilities), total)

    def tally(self, probabilities: Array) -> Tally:
        classes = np.einsum("ik->k", probabilities)
        return self._tally(self.matrix.T @ probabilities, classes, probabilities)

    def _tally(self, counts: Array, of_all_items: Array, probabilities: Array) -> Tally:
        classes = np.zeros((self.n_classes + 1, self.n_classes))
        np.add.at(classes, self.gold[self.gold_items] + 1, probabilities[self.gold_items])
        classes[0] = np.maximum(of_all_items - classes.sum(axis=0), 0)
        return Tally(self.split(counts), classes)

    @cached_property
    def _blocks(self) -> list[tuple[slice, Any, Any]]:
        # Each block fills a whole table of counts, so it needs more votes than that has rows.
        whole = self.matrix
        count = min(
            self.n_items * self.n_classes // _BLOCK_CELLS, whole.nnz // (4 * whole.shape[1] + 1)
        )
        if count < 2:
            return [(slice(None), whole, whole.T)]
        blocks = []
        edges = np.linspace(0, self.n_items, count + 1).astype(int)
        for low, high in itertools.pairwise(edges):
            first = whole.indptr[low : high + 1]
            own = slice(first[0], first[-1])
            parts = whole.data[own], whole.indices[own], first - first[0]
            matrix = sparse.csr_array(parts, shape=(high - low, whole.shape[1]))
            blocks.append((slice(low, high), matrix, matrix.T))
        return blocks


def kinds_in(votes: Votes) -> tuple[Kind, ...]:
    full = votes._codes.question == FULL
    present = {Kind.YES_NO: (~full).any(), Kind.FULL: full.any()}
    return tuple(kind for kind in Kind if present[kind])


def pinned_weights(log_pi: Array, *, gold_counts_for_pi: bool = True) -> Array:
    """Weights under which a gold item can only be of its own class."""
    pinned = np.full((len(log_pi), len(log_pi)), -np.inf)
    np.fill_diagonal(pinned, log_pi if gold_counts_for_pi else 0)
    return np.vstack([log_pi, pinned])


def normalise(scores: Array, axis: int) -> Array:
    """Turn log-scores into probabilities in place, and return their log-sum-exp."""
    best = scores.max(axis=axis, keepdims=True)
    scores -= best
    np.exp(scores, out=scores)
    total = scores.sum(axis=axis, keepdims=True)
    scores /= total
    return np.asarray((best + np.log(total)).squeeze(axis))
