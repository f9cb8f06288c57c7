"""The balance check: whether an audit resembles the items that it is declared to represent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from crowdstan._auditing.thinning import excess_votes
from crowdstan._reading.kinds.tally import Tally
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

_FALSE_ALARMS = 0.002  # At most, over all of the traits.


class Traits(NamedTuple):
    """What is known of every item without its label. Each column lies between 0 and 1."""

    values: Any  # Sparse, items by traits.
    names: Array  # Of each column. It completes "The audit differs from the other items in".

    @staticmethod
    def of(problem: Problem) -> "Traits":
        parts = {"its votes": _of_votes(problem)}
        if problem.side and problem.side.n_groups > 1:
            parts["its groups"] = problem.side.members
        if (times := problem.votes.columns.get("time")) is not None:
            parts["its times"] = _of_times(problem, times)
        values = sparse.hstack(list(map(sparse.csr_array, parts.values())), format="csr")
        return Traits(values, np.repeat(list(parts), [part.shape[1] for part in parts.values()]))


class Imbalance(NamedTuple):
    z: float = 0.0  # The largest gap, in standard errors.
    trait: str = ""  # Where that is beyond chance.


def imbalance(
    traits: Traits, audit: Array, weights: Array, size: float, populations: Sequence[Array]
) -> Imbalance:
    """``size`` is the audit's effective size, and each population holds the positions of items.

    A gap counts only as far as it shows against every population.
    """
    scores = np.array([_z(traits.values, audit, weights, size, items) for items in populations])
    z = _shown_by_all(scores)
    # A planner asks about known items both early and late, so both ends must be off alike.
    if (times := traits.names == "its times").any():
        z[times] = _shown_by_all(scores[:, times].ravel())
    limit = -ndtri(_FALSE_ALARMS / (2 * len(z)))
    return Imbalance(float(z.max()), str(traits.names[z.argmax()]) if z.max() > limit else "")


def _shown_by_all(scores: Array) -> Array:
    """The least size along the first axis, and 0 where the signs differ."""
    return np.asarray(np.maximum(scores.min(axis=0), -scores.max(axis=0)).clip(0))


def _z(values: Any, audit: Array, weights: Array, size: float, others: Array) -> Array:
    """By Bernstein's inequality, so that a rare trait raises no more alarms than a common one."""
    gap = weights @ values[audit] / weights.sum() - values[others].mean(axis=0)
    both = values[np.append(audit, others)]
    mean = both.mean(axis=0)
    variance = (both * both).mean(axis=0) - mean**2
    spread = variance + np.maximum(mean, 1 - mean) * np.abs(gap) / 3
    return np.asarray(gap / np.sqrt(np.maximum(spread * (1 / size + 1 / len(others)), 1e-18)))


def _of_votes(problem: Problem) -> Array:
    """Each class's share of an item's votes, and the share of its pairs of votes that agree."""
    named = problem.tally.named
    # Votes that only gold items got are left out, or their labelers' tastes would seem a skew.
    if (excess := excess_votes(problem)).any():
        named = Tally.of(problem.votes.codes.where(~excess), named.shape).named
    total = np.einsum("ik->i", named)
    pairs = np.where(total > 1, total * (total - 1), np.nan)
    agreement = np.einsum("ik,ik->i", named, np.maximum(named - 1, 0)) / pairs
    shares = named / np.where(total > 0, total, np.nan)[:, None]
    return _filled(pd.DataFrame(np.column_stack([shares, agreement.clip(0, 1)])))


def _of_times(problem: Problem, times: Array) -> Array:
    """The quantiles of each item's first vote and of its last."""
    ends = pd.Series(times).groupby(problem.votes.codes.item).agg(["min", "max"])
    return _filled(ends.rank(pct=True).reindex(range(problem.n_items)))


def _filled(table: pd.DataFrame) -> Array:
    return table.fillna(table.mean()).fillna(0).to_numpy(dtype=float)
