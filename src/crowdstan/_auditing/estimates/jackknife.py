"""The estimator's parts for a user's statistic, from leaving out one block of items at a time."""

import contextlib
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdstan._auditing.estimates.estimator import PseudoItems
from crowdstan._auditing.estimates.means import Mean, pseudo_item_weights
from crowdstan._auditing.estimates.sample import Sample
from crowdstan._auditing.label_table import gold_labels
from crowdstan._auditing.weights import effective_size
from crowdstan._reading.problem import Problem
from crowdstan._support.budgets import ENOUGH_ITEMS
from crowdstan._support.errors import InputError, listing
from crowdstan._support.types import Array, Index

Statistic = Callable[[pd.DataFrame], Any]
_MOST_BLOCKS = 200  # Of clusters.
_NEGLIGIBLE = 1e-9  # A class that is less likely gets no row.
_PSEUDO_ROWS = 2000  # About twice as many rows of real items make up the pseudo-items.
_TILTS = (-12, -6, 6, 12)  # In standard errors.


class _Rows(NamedTuple):
    table: pd.DataFrame
    block: Array  # Each pseudo-item is a block, after the real ones.

    def plus(self, other: "_Rows") -> "_Rows":
        return _Rows(pd.concat([self.table, other.table]), np.append(self.block, other.block))

    def times(self, factors: Array) -> pd.DataFrame:
        """With its total weight as it was."""
        whole = self.table["weight"].to_numpy()
        left = whole * factors
        return self.table.assign(weight=left * whole.sum() / left.sum())[left > 0]


class Jackknife:
    def __init__(
        self, statistic: Statistic, problem: Problem, sample: Sample, rng: np.random.Generator
    ) -> None:
        self.statistic = statistic
        self.problem = problem
        self.sample = sample
        self.rng = rng
        self.names: Index | None = None

        # Clusters are dealt out to the blocks in turn, those with gold first.
        has_gold = np.bincount(sample.clusters, sample.is_gold) > 0
        self.count = int(min(has_gold.sum() or len(has_gold), _MOST_BLOCKS))
        turn = np.argsort(np.lexsort((rng.random(len(has_gold)), ~has_gold)))
        self.block = turn[sample.clusters] % self.count
        self.near_gold = has_gold[sample.clusters]

    def on_all(self) -> Mean:
        """Of the predictions. Of very many items without gold, only some are ever left out."""
        clusters = self.sample.clusters
        rows = self._predicted(np.ones(len(clusters)))
        value = self._call(rows.table, "all items")
        rate = min(ENOUGH_ITEMS / len(rows.table), 1)
        chosen = (self.rng.random(clusters.max() + 1) < rate)[clusters]
        taken = np.ones(len(rows.table))
        if rate < 1 and len(np.unique(clusters[chosen])) >= self.count:
            # Leaving out this much of a sampled item gives the variance of all that it represents.
            weights = np.where(self.near_gold, 1, chosen / rate)
            rows = self._predicted(weights)
            item = np.nonzero(self._has_row(self.sample.predicted, weights))[0]
            taken = np.where(self.near_gold[item], 1, rate**0.5)
        self._check_weighted(chosen | self.near_gold)
        return Mean(value, self._deviations(rows, taken))

    def on_gold(self) -> tuple[Mean, Mean, PseudoItems, Array]:
        """Of the gold and of its predictions, with the pseudo-items and the statistic's limits."""
        weights = self.sample.weights
        item = np.flatnonzero(weights)
        real = self._rows(item, gold_labels(self.problem, item), weights[item], self.block[item])
        size = self.problem.n_classes
        means = []
        moves = []
        wholes = []
        for rows, pseudo in zip((real, self._predicted(weights)), self._pseudo(), strict=True):
            wholes.append(whole := rows.plus(pseudo))
            means.append(Mean(self._call(rows.table, "the gold items"), self._deviations(whole, 1)))
            without = self._left_out(whole, range(self.count, self.count + 2 * size), 1)
            moves.append(size * (self._call(whole.table, "the gold items") - without))
        limits = self._limits(wholes[0], means[0], moves[0])
        return means[0], means[1], PseudoItems(moves[0], moves[1], size), limits

    def _pseudo(self) -> tuple[_Rows, _Rows]:
        """With their true labels, and with their predictions. Each is spread over real items."""
        sample = self.sample
        size = self.problem.n_classes
        each = max(_PSEUDO_ROWS // size**2, 1)
        places = (np.arange(each) + self.rng.random()) / each
        totals = pseudo_item_weights(sample).cumsum(axis=0).T
        item = np.concatenate([np.searchsorted(own, places * own[-1]) for own in totals])
        number = np.arange(2 * size).repeat(each)
        unit = sample.weights.sum() / effective_size(sample.weights, sample.units)
        weight = np.full(len(item), unit / size / each)
        classes = self.problem.votes.classes
        row, label = np.nonzero(sample.predicted[item] > _NEGLIGIBLE)
        shared = weight[row] * sample.predicted[item[row], label]
        return (
            self._rows(item, classes[number % size], weight, self.count + number),
            self._rows(item[row], classes[label], shared, self.count + number[row]),
        )

    def _limits(self, rows: _Rows, true: Mean, moves: Array) -> Array:
        """A bounded statistic, such as a recall, stops at its bound however far weights are tilted.

        Any other goes far beyond its interval.
        """
        influence = np.vstack([true.deviations, moves])
        scores = influence / (np.linalg.norm(influence, axis=0) + 1e-300)
        limits = np.array([true.value, true.value])
        for place, own in enumerate(scores.T):
            reached = [-np.inf, np.inf]
            with contextlib.suppress(InputError), warnings.catch_warnings(action="ignore"):
                tables = [rows.times(np.exp(tilt * own[rows.block])) for tilt in _TILTS]
                reached = [self._call(table, "tilted weights")[place] for table in tables]
            limits[:, place] = min(*reached, true.value[place]), max(*reached, true.value[place])
        return limits

    def _check_weighted(self, some: Array) -> None:
        """Every class gets a row here, since the share of the only one is 1 under any weights."""
        rows = self._predicted(1.0 * some, self.sample.predicted + 1 / self.problem.n_classes)
        tilted = rows.times(self.rng.uniform(0.01, 2, len(rows.table)))
        if np.array_equal(self._call(tilted, "all items"), self._call(rows.table, "all items")):
            raise InputError(
                "The statistic ignores the column 'weight'. An item has a row for each class that "
                "it may have, so every sum must be weighted. One that moves in steps, as a median "
                "does, can't be estimated."
            )

    def _deviations(self, rows: _Rows, taken: Array | float) -> Array:
        replicates = self._left_out(rows, range(self.count), taken)
        return np.asarray((replicates.mean(axis=0) - replicates) * np.sqrt(1 - 1 / self.count))

    def _left_out(self, rows: _Rows, blocks: range, taken: Array | float) -> Array:
        """``taken`` holds the part of each row that is left out with its block."""
        what = "the items without one cluster or block of them"
        tables = (rows.times(1 - (rows.block == block) * taken) for block in blocks)
        return np.array([self._call(table, what) for table in tables])

    def _predicted(self, weights: Array, chances: Array | None = None) -> _Rows:
        chances = self.sample.predicted if chances is None else chances
        item, label = np.nonzero(self._has_row(chances, weights))
        labels = self.problem.votes.classes[label]
        return self._rows(item, labels, weights[item] * chances[item, label], self.block[item])

    @staticmethod
    def _has_row(chances: Array, weights: Array) -> Array:
        return np.asarray((chances > _NEGLIGIBLE) & (weights > 0)[:, None])

    def _rows(self, item: Array, labels: Index, weights: Array, block: Array) -> _Rows:
        items = self.problem.votes.items[item].rename("item")
        return _Rows(pd.DataFrame({"label": labels, "weight": weights}, items), block)

    def _call(self, table: pd.DataFrame, what: str) -> Array:
        try:
            found = self.statistic(table.copy())
        except Exception as error:
            raise InputError(
                f"The statistic raised {error!r} on {what}. It gets a table that is indexed by "
                "item, with 'label' and 'weight', in which an item may have a row for each class."
            ) from error
        if isinstance(found, pd.Series):
            self.names = found.index if self.names is None else self.names
            found = found if found.index.equals(self.names) else found.reindex(self.names)
        elif not isinstance(found, int | float | np.number):
            raise InputError(
                f"The statistic must return a number or a Series, not {type(found).__name__}."
            )
        values = np.atleast_1d(pd.to_numeric(found, errors="coerce")).astype(float)
        if not np.isfinite(values).all():
            which = (
                "" if self.names is None else f" for {listing(self.names[~np.isfinite(values)])}"
            )
            raise InputError(
                f"The statistic gave NaN or no finite number{which} on {what}. If a class or a "
                "group is rare among the gold, get more gold for it, or choose a simpler statistic."
            )
        return values
