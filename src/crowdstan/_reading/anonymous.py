"""Votes whose labelers weren't recorded. They share one labeler, and none repeats another."""

import numpy as np
import pandas as pd

from crowdstan._reading.kinds.codes import Codes
from crowdstan._support.types import Array, Index

ANYONE = "(anyone)"


def anyone(labelers: Index) -> int:
    """The shared labeler's position, or -1."""
    found = np.flatnonzero(labelers.isin([ANYONE]))
    return int(found[0]) if len(found) else -1


def by_voter(codes: Codes, labelers: Index) -> Codes:
    """With a labeler of its own, beyond the named ones, for each anonymous vote on an item."""
    if (shared := anyone(labelers)) < 0:
        return codes
    own = codes.labeler == shared
    voter = codes.labeler.copy()
    voter[own] = len(labelers) + pd.Series(voter[own]).groupby(codes.item[own]).cumcount()
    return codes._replace(labeler=voter)


def variance_ratio(numbers: Array) -> float:
    """For rows of whole numbers, the variance of their totals over that of independent columns.

    Labelers agree, which puts it above 1. Counts of votes trade off, which puts it near 0.
    """
    whole = np.isfinite(numbers).all() and (numbers >= 0).all() and not (numbers % 1).any()
    if not whole or numbers.max(initial=0) < 2 or not (spread := numbers.var(axis=0).sum()):
        return np.inf
    return float(numbers.sum(axis=1).var() / spread)
