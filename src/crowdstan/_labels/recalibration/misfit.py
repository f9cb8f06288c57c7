"""Diagnostics, from the votes alone, of how far the annotation model misses this crowd."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._labels.annotation.ascent import Approximation
from crowdstan._labels.dependence.shared_error import shared_error
from crowdstan._labels.recalibration.mean_rating import MeanRating
from crowdstan._reading.anonymous import anyone
from crowdstan._reading.kinds.tally import Tally
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

LEAST_INERTIA_RATIO = 0.1
_POPULATIONS = 2


class Misfit(NamedTuple):
    shared_error: float  # The correlation between two votes on an item being right.
    stacking: float  # On a scale, the annotation model's weight against the mean rating.
    replication: float = 0.0  # How many other labelers an item has, beside its first.
    disagreement: float = 0.0  # Between the annotation model's labels and the majority's.

    @staticmethod
    def of_quick_fit(fitted: Problem, result: Approximation) -> "Misfit":
        """The shared error and the stacking weight, which come from CAVI for every engine."""
        labelers = result.factors.labelers
        shared = shared_error(fitted, result.probabilities, labelers.means())
        if fitted.scale.positions is None:
            return Misfit(shared, 0.0)
        rating = MeanRating.of(fitted, fitted.scale.positions)
        concentration = labelers.concentration(fitted.kinds[0])
        return Misfit(shared, rating.matrices_weight(fitted, result.probabilities, concentration))


def extra_labelers(counted: Problem) -> float:
    """The mean number of named labelers on an item beside its first.

    An answer that favours no class doesn't count.
    Populations that differ count as two more (Hui and Walter, 1980).
    """
    telling = np.ptp(counted.right_table(), axis=1) > 0
    named = counted
    if not telling.all():
        named = counted.with_codes(counted.votes.codes.where(telling[counted.columns()[0]]))
    labelers = named.labelers_per_item
    if (shared := anyone(named.votes.labelers)) >= 0:
        item, labeler = named.votes.codes[:2]
        anonymous = np.bincount(item[labeler == shared], minlength=named.n_items)
        labelers = labelers - np.maximum(anonymous - 1, 0)
    found = float(labelers.sum() / max(np.count_nonzero(labelers), 1) - labelers.any())
    return found + _POPULATIONS * min(found, 1) * _heterogeneity(counted)


def _heterogeneity(counted: Problem) -> float:
    """The share of the spread between groups' vote shares that isn't chance: Higgins' I²."""
    if not counted.side or counted.side.n_groups < 2:
        return 0.0
    voted = counted.votes_per_item > 0
    shares = pd.DataFrame(counted.tally.shares[voted])
    groups = shares.groupby(counted.side.group[voted])
    between = (groups.transform("mean") - shares.mean()).pow(2).to_numpy().sum()
    by_chance = (groups.ngroups - 1) * shares.var(ddof=0).sum()
    return float(max(1 - by_chance / between, 0)) if between > 1e-12 else 0.0


def disagreement(counted: Problem, shares: Array, labels: Array) -> float:
    """The mean log ratio of the majority's vote share to that of the model's label.

    It is divided by the inertia ratio, since latent classes along a scale are weakly identified.
    """
    rows = np.flatnonzero((counted.gold < 0) & (counted.votes_per_item > 0))
    given_up = np.log(shares.max(axis=1)[rows] / shares[rows, labels[rows]])
    return float(given_up.sum() / max(len(rows), 1) / inertia_ratio(counted.tally))


def inertia_ratio(tally: Tally) -> float:
    """Near 1 where any two classes are confused alike, and near 0 where they lie along a line.

    This is the mean inertia over the largest, in a correspondence analysis of the pairs of votes
    that share an item. It needs no names, and no order.
    """
    if tally.asked.shape[1] > 1:  # Only full votes name a class in place of another.
        return 1.0
    named = tally.named
    pairs = named.T @ named - np.diag(np.minimum(named, named**2).sum(axis=0))
    paired = pairs.sum(axis=0) > 1e-9
    if paired.sum() < 3:
        return 1.0
    pairs = pairs[np.ix_(paired, paired)]
    root = np.sqrt(pairs.sum(axis=0))
    axes = np.linalg.eigvalsh(pairs / np.outer(root, root))[:-1]
    return max(float(axes.mean() / axes[-1]), LEAST_INERTIA_RATIO) if axes[-1] > 0 else 1.0
