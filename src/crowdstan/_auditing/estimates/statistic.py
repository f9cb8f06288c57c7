"""Any weighted statistic of the true labels. A jackknife gives the estimator's parts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._auditing.audited import Audited
from crowdstan._auditing.estimates.estimate import Estimate, estimate_of, spanning
from crowdstan._auditing.estimates.means import Mean, drawn_share, of_items_like_these
from crowdstan._auditing.estimates.sample import Sample, samples, too_little
from crowdstan._auditing.estimates.view import labelers_view
from crowdstan._auditing.label_table import gold_labels
from crowdstan._auditing.weights import effective_size
from crowdstan._support.budgets import ENOUGH_ITEMS
from crowdstan._support.errors import InputError, check_count, check_share, listing, warn
from crowdstan._support.types import Array, Index, Seed

Statistic = Callable[[pd.DataFrame], Any]
_MOST_BLOCKS = 200  # Of clusters, each of which is left out in turn.
_NEGLIGIBLE = 1e-9  # A class that is less likely gets no row.


def estimate(state: Audited, statistic: Statistic, level: float, seed: Seed) -> Estimate:
    check_share("level", level)
    if not callable(statistic):
        raise InputError("statistic must be a function of a table with 'label' and 'weight'.")
    if seed is not None:
        check_count("seed", seed, 0)
    rng = np.random.default_rng(state.seed if seed is None else seed)
    readings = [sample for (sample,) in samples(state, [np.arange(state.problem.n_items)])]
    first = readings[0]
    if note := too_little(first.weights, first.clusters) if first.checked else first.note:
        warn(f"This estimate is the labelers' own view. {note}")
        said = first._replace(predicted=labelers_view(state), weights=0 * first.weights)
        readings = [said._replace(checked=False, note=note)]
    return spanning([_of_sample(state, sample, statistic, level, rng) for sample in readings])


def _of_sample(
    state: Audited, sample: Sample, statistic: Statistic, level: float, rng: np.random.Generator
) -> Estimate:
    problem = state.problem
    note = sample.note
    block, count = _blocks(sample, rng)
    jackknife = _Jackknife(statistic, state, block, count)
    on_all = jackknife.on_all(sample, rng)
    zeros = np.zeros(len(on_all.value))
    if not sample.checked:
        parts = of_items_like_these(on_all, on_all, on_all, np.ones(count), zeros, zeros + count)
        return estimate_of(parts, 0, problem.n_items, level, note, jackknife.names)
    parts = of_items_like_these(
        jackknife.of_gold(sample.weights),
        jackknife.of(sample.predicted, sample.weights),
        on_all,
        drawn_share(sample, block, count),
        zeros,
        zeros + effective_size(sample.weights, block),
    )
    gold = int(sample.is_gold.sum())
    return estimate_of(parts, gold, problem.n_items, level, note, jackknife.names)


def _blocks(sample: Sample, rng: np.random.Generator) -> tuple[Array, int]:
    """Each item's block. Clusters are dealt out in turn, those with gold first."""
    has_gold = np.bincount(sample.clusters, sample.is_gold) > 0
    count = int(min(has_gold.sum() or len(has_gold), _MOST_BLOCKS))
    turn = np.argsort(np.lexsort((rng.random(len(has_gold)), ~has_gold)))
    return turn[sample.clusters] % count, count


class _Jackknife:
    def __init__(self, statistic: Statistic, state: Audited, block: Array, count: int) -> None:
        self.statistic = statistic
        self.problem = state.problem
        self.votes = state.problem.votes
        self.block = block
        self.count = count
        self.names: Index | None = None

    def on_all(self, sample: Sample, rng: np.random.Generator) -> Mean:
        """Of the predictions. Of very many items without gold, only some are ever left out."""
        ones = np.ones(len(sample.items))
        table = self._table(sample.predicted, ones)[0]
        value = self._call(table, "all items")
        tilted = table.assign(weight=table["weight"] * rng.uniform(0.01, 2, len(table)))
        rate = min(ENOUGH_ITEMS / len(table), 1)
        has_gold = (np.bincount(sample.clusters, sample.is_gold) > 0)[sample.clusters]
        chosen = (rng.random(sample.clusters.max() + 1) < rate)[sample.clusters]
        if rate == 1 or len(np.unique(sample.clusters[chosen])) < self.count:
            found = self.of(sample.predicted, ones)
        else:
            # Leaving out this much of a sampled item gives the variance of all that it represents.
            weights = np.where(has_gold, 1, chosen / rate)
            found = self.of(sample.predicted, weights, np.where(has_gold, 1, rate**0.5))
        if np.array_equal(self._call(tilted, "all items"), value):
            raise InputError(
                "The statistic ignores the column 'weight'. An item has a row for each class that "
                "it may have, so every sum must be weighted. One that moves in steps, as a median "
                "does, can't be estimated."
            )
        return found._replace(value=value)

    def of_gold(self, weights: Array) -> Mean:
        item = np.flatnonzero(weights)
        table = pd.DataFrame({"label": gold_labels(self.problem, item), "weight": weights[item]})
        return self._left_out(table.set_axis(self.votes.items[item].rename("item")), item)

    def of(self, chances: Array, weights: Array, taken: Array | None = None) -> Mean:
        return self._left_out(*self._table(chances, weights), taken)

    def _left_out(self, table: pd.DataFrame, item: Array, taken: Array | None = None) -> Mean:
        """``taken`` holds the part of each item that is left out with its block."""
        whole = table["weight"].to_numpy()
        replicates = []
        for block in range(self.count):
            left = whole * (1 - (self.block[item] == block) * (1 if taken is None else taken[item]))
            rest = table.assign(weight=left * whole.sum() / left.sum())[left > 0]
            replicates.append(self._call(rest, "the items without one cluster or block of them"))
        deviations = np.mean(replicates, axis=0) - np.array(replicates)
        return Mean(self._call(table, "the gold items"), deviations * np.sqrt(1 - 1 / self.count))

    def _table(self, chances: Array, weights: Array) -> tuple[pd.DataFrame, Array]:
        item, label = np.nonzero((chances > _NEGLIGIBLE) & (weights > 0)[:, None])
        columns = {
            "label": self.votes.classes[label],
            "weight": weights[item] * chances[item, label],
        }
        return pd.DataFrame(columns, self.votes.items[item].rename("item")), item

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
