"""Votes and gold, encoded once as the sparse matrix that every engine shares."""

import itertools
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crowdstan._reading.anonymous import by_voter
from crowdstan._reading.design import Design
from crowdstan._reading.fingerprints import fingerprints
from crowdstan._reading.kinds.cells import as_table
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.kind import Cells, VoteKind
from crowdstan._reading.kinds.registry import in_order, kinds_in
from crowdstan._reading.kinds.scale import Scale
from crowdstan._reading.kinds.tally import Tally
from crowdstan._reading.repeated_answers import Repeats
from crowdstan._reading.side.side import Side
from crowdstan._reading.votes import Votes, votes_where
from crowdstan._support.budgets import CACHE_VALUES
from crowdstan._support.errors import InputError, advice, counted, listing
from crowdstan._support.limits import MAX_ANSWER_CELLS, MAX_ITEM_CELLS
from crowdstan._support.types import Array


class ExpectedCounts(NamedTuple):
    """Expected counts, given each item's class probabilities."""

    answers: Cells
    # Row 0: items without gold. Row 1 + k: gold items of class k.
    # With side information, a row for every item follows.
    classes: Array


@dataclass(frozen=True, eq=False)
class Problem:
    """What a label model is fitted to. ``gold`` holds each item's class, or -1."""

    votes: Votes
    gold: Array
    kinds: tuple[VoteKind, ...]
    side: Side | None = None
    scale: Scale = field(default_factory=Scale)
    weights: Array | None = None  # Of the votes: the powers of their likelihoods.
    sources: Array | None = None  # Per labeler. Near-duplicate labelers share a number.
    design: Design = field(default_factory=Design)
    # Per item, gold that lies between two grades, or NaN. ``gold`` then holds the nearest grade.
    gold_ratings: Array | None = None
    clusters: Array | None = None  # Per item. Those with one number aren't independent.

    def __post_init__(self) -> None:
        classes = self.votes.classes
        if len(classes) < 2:
            raise InputError(
                f"There is only one class, {listing(classes)}, so nothing to decide. ",
                advice(
                    "List every class, such as {classes}.", classes=[*map(str, classes), "other"]
                ),
            )
        sizes = (
            (self.n_cells, MAX_ANSWER_CELLS, counted(self.n_labelers, "labeler")),
            (self.n_items * self.n_classes, MAX_ITEM_CELLS, counted(self.n_items, "item")),
        )
        for size, limit, cause in sizes:
            if size > limit:
                raise InputError(
                    f"{cause} with {self.n_classes:,} classes need {size:,} probabilities; the "
                    f"limit is {limit:,}. ",
                    advice(
                        "Check that no id column was read as the label ({columns} names the right "
                        "one), or merge rare classes."
                    ),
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

    def shape(self, kind: VoteKind) -> tuple[int, int, int, int]:
        return kind.shape(self.n_labelers, self.n_classes)

    def is_kind(self, kind: VoteKind) -> Array:
        """Which votes are of this kind."""
        return kind.owns(self.votes.codes.question)

    @property
    def vote_weights(self) -> Array:
        return np.ones(len(self.votes)) if self.weights is None else self.weights

    def columns(self) -> tuple[Array, int]:
        """The column of the table that each vote selects, and the number of columns."""
        _, labeler, question, answer = self.votes.codes
        column = answer * np.int32(self.n_labelers) + labeler
        start = 0
        for kind in self.kinds:
            asked = kind.questions(self.n_classes)
            own = self.is_kind(kind) if len(self.kinds) > 1 else slice(None)
            column[own] = column[own] * len(asked) + question[own] + (start - int(asked[0]))
            start += math.prod(self.shape(kind)[:3])
        return column, start

    def column_labelers(self) -> Array:
        """The labeler of each column of the table."""
        labelers = np.arange(self.n_labelers)[:, None]
        parts = (np.broadcast_to(labelers, self.shape(kind)[:3]).ravel() for kind in self.kinds)
        return np.concatenate(list(parts))

    @cached_property
    def matrix(self) -> Any:
        """Items by table columns, with each vote's weight, in an order free of the rows'."""
        item = self.votes.codes.item
        column, width = self.columns()
        shape = self.n_items, width
        if self.weights is not None:
            return sparse.csr_array((self.weights, (item, column)), shape=shape)
        summed = sparse.csr_array((np.ones(len(item)), (item, column)), shape=shape)
        if summed.nnz == len(item):
            return summed
        # Repeated votes were summed, but Stan takes them one by one.
        columns = np.repeat(summed.indices, summed.data.astype(int))
        first = np.append(0, np.bincount(item, minlength=self.n_items).cumsum()).astype(np.int32)
        return sparse.csr_array((np.ones(len(item)), columns, first), shape=shape)

    @cached_property
    def votes_per_item(self) -> Array:
        if self.weights is not None:
            return np.bincount(self.votes.codes.item, self.weights, self.n_items)
        return np.asarray(np.diff(self.matrix.indptr), dtype=np.int64)

    @cached_property
    def fingerprints(self) -> Array:
        traits = self.side.traits if self.side else np.zeros(self.n_items)
        return fingerprints(self.matrix, self.column_labelers(), traits)

    @cached_property
    def order(self) -> Array:
        """The items in a random order that no name affects."""
        return np.argsort(self.fingerprints)

    def some_items(self, step: int) -> Array:
        """A systematic sample of one item in ``step``, in ascending order."""
        return np.arange(self.n_items) if step < 2 else np.sort(self.order[::step])

    @cached_property
    def repeats(self) -> Repeats:
        if self.labelers_per_item.sum() == len(self.votes):
            return Repeats.none()
        return Repeats.of(self.votes)

    @cached_property
    def labelers_per_item(self) -> Array:
        voter = self.voters()
        pairs = np.ones(len(voter), dtype=bool), (self.votes.codes.item, voter)
        shape = self.n_items, voter.max(initial=0) + 1
        return np.asarray(np.diff(sparse.csr_array(pairs, shape).indptr))

    def voters(self) -> Array:
        """Per vote, a number for its independent source. Each anonymous vote has its own."""
        codes = self.votes.codes
        if self.sources is not None:
            codes = codes._replace(labeler=self.sources[codes.labeler])
        return by_voter(codes, self.votes.labelers).labeler

    @cached_property
    def gold_items(self) -> Array:
        return np.flatnonzero(self.gold >= 0)

    def known(self, items: Array) -> Array:
        """A row of class shares for each of these gold items. A rating may be split."""
        shares = np.eye(self.n_classes)[self.gold[items]]
        if self.gold_ratings is not None:
            between = np.isfinite(ratings := self.gold_ratings[items])
            shares[between] = self.scale.split(ratings[between])
        return shares

    def without_gold(self) -> "Problem":
        if not len(self.gold_items):
            return self
        return replace(self, gold=np.full_like(self.gold, -1), design=Design(), gold_ratings=None)

    @cached_property
    def has_evidence(self) -> Array:
        """Per item, whether it has a vote, features or a classifier's probabilities."""
        return np.asarray(
            (self.votes_per_item > 0) | bool(self.side and self.side.varies_in_groups)
        )

    @property
    def units(self) -> Array:
        """Per item, the number of its cluster, or without clusters its own."""
        return np.arange(self.n_items) if self.clusters is None else self.clusters

    @cached_property
    def gold_group(self) -> Array:
        """Each item's row in ``ExpectedCounts.classes``."""
        return self.gold + 1

    @cached_property
    def has_gold_votes(self) -> bool:
        return bool(self.votes_per_item[self.gold_items].any())

    @cached_property
    def gold_counts(self) -> ExpectedCounts:
        """The counts of the credibility stage, which gold items give exactly."""
        known = np.eye(self.n_classes)[self.gold[self.gold_items]]
        classes = np.vstack([np.zeros(self.n_classes), np.diag(known.sum(axis=0))])
        return ExpectedCounts(self.split(self.matrix[self.gold_items].T @ known), classes)

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.votes.codes, (self.n_items, self.n_classes), self.weights)

    def allows(self, check: str) -> bool:
        """Whether every kind of its votes allows this check."""
        return all(check in kind.checks for kind in self.kinds)

    def right_table(self) -> Array:
        """1 where a column's answer is the right one for a class, and less for a weaker score."""
        support = {kind: kind.support(self.n_classes)[:, None] for kind in self.kinds}
        return as_table({k: np.broadcast_to(cells, self.shape(k)) for k, cells in support.items()})

    def with_codes(self, codes: Codes) -> "Problem":
        votes = replace(self.votes, codes=codes, columns={}, covariates=None)
        kinds = in_order(*self.kinds, *kinds_in(votes.codes))
        return replace(self, votes=votes, kinds=kinds, weights=None)

    def only(self, items: Array) -> "Problem":
        """The same problem for some of its items, given in ascending order."""
        kept = np.isin(self.votes.codes.item, items)
        weights = None if self.weights is None else self.weights[kept]
        votes = votes_where(self.votes, kept)
        item = np.searchsorted(items, votes.codes.item).astype(np.int32)
        votes = replace(votes, items=votes.items[items], codes=votes.codes._replace(item=item))
        side = self.side and self.side.only(items)
        return replace(
            self,
            votes=votes,
            gold=self.gold[items],
            side=side,
            weights=weights,
            design=self.design.only(items),
            gold_ratings=None if self.gold_ratings is None else self.gold_ratings[items],
            clusters=None if self.clusters is None else self.clusters[items],
        )

    def split(self, table: Array) -> Cells:
        """The inverse of :func:`as_table`. Leading axes pass through."""
        parts = {}
        start = 0
        for kind in self.kinds:
            stop = start + math.prod(self.shape(kind)[:3])
            parts[kind] = table[..., start:stop, :].reshape(*table.shape[:-2], *self.shape(kind))
            start = stop
        return parts

    @cached_property
    def blocks(self) -> list[tuple[slice, Any, Any]]:
        """The matrix by rows, each part with its transpose."""
        # Each block fills a whole table of counts, so it needs more votes than that has rows.
        whole = self.matrix
        count = min(
            self.n_items * self.n_classes // CACHE_VALUES, whole.nnz // (4 * whole.shape[1] + 1)
        )
        if count < 2:
            return [(slice(None), whole, whole.T)]
        blocks = []
        edges = np.linspace(0, self.n_items, count + 1).astype(int)
        ones = np.ones(np.diff(whole.indptr[edges]).max())  # Shared, to spare 8 bytes a vote.
        for low, high in itertools.pairwise(edges):
            first = whole.indptr[low : high + 1]
            columns = whole.indices[first[0] : first[-1]]
            weights = ones if self.weights is None else whole.data[first[0] :]
            parts = weights[: len(columns)], columns, first - first[0]
            matrix = sparse.csr_array(parts, shape=(high - low, whole.shape[1]))
            blocks.append((slice(low, high), matrix, matrix.T))
        return blocks
