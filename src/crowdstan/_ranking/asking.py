"""Which systems to compare next, and which comparisons to show to people."""

import numpy as np
import pandas as pd
from scipy.special import expit

from crowdstan._ranking.context import shared_comparisons
from crowdstan._ranking.problem import RankingProblem
from crowdstan._ranking.weights import comparisons_of
from crowdstan._reading.pairs.gold import SHUFFLED
from crowdstan._support.errors import InputError, check_count
from crowdstan._support.limits import MAX_ASKED_PAIRS, MAX_VERSUS
from crowdstan._support.types import Array, Index, Seed


def next_pairs(systems: Index, scores: Array, n: int, seed: int) -> pd.DataFrame:
    """Greedily, by how much one vote would settle the order of its pair.

    That is the share of the difference's variance that the vote removes, times the density of the
    difference at 0. ``scores`` has the axes (draw, system).
    """
    check_count("n", n)
    if n > MAX_ASKED_PAIRS:
        raise InputError(
            f"Ask for at most {MAX_ASKED_PAIRS:,} pairs at a time, and not {n:,}. Fit again with "
            "their votes before you choose more."
        )
    if len(systems) > MAX_VERSUS:
        raise InputError(
            f"Choosing pairs takes at most {MAX_VERSUS:,} systems. Draw them at random."
        )
    covariance = np.cov(scores.T)
    first, second = np.triu_indices(len(systems), 1)
    means = scores.mean(axis=0)
    gaps = means[first] - means[second]
    information = expit(gaps) * expit(-gaps)
    chosen = np.empty(n, dtype=int)
    gains = np.empty(n)
    for turn in range(n):
        own = covariance.diagonal()
        variance = np.maximum(own[first] + own[second] - 2 * covariance[first, second], 1e-12)
        removed = variance * information / (1 + variance * information)
        logs = np.log(removed + 1e-300) - gaps**2 / variance / 2
        chosen[turn] = best = logs.argmax()
        gains[turn] = np.exp(logs[best])
        moved = covariance[first[best]] - covariance[second[best]]
        covariance = covariance - np.outer(moved, moved) * removed[best] / variance[best]
    left, right = np.random.default_rng(seed).permuted([first[chosen], second[chosen]], axis=0)
    return pd.DataFrame({"left": systems[left], "right": systems[right], "gain": gains})


def audit(problem: RankingProblem, n: int, seed: Seed) -> pd.DataFrame:
    check_count("n", n)
    if seed is not None:
        check_count("seed", seed, 0)
    votes = problem.votes
    codes = votes.codes
    if (codes.item < 0).any():
        raise InputError(
            "An audit names comparisons by their item, and some votes have none. Give the votes a "
            "column 'item'."
        )
    comparison = comparisons_of(codes)
    rows = np.delete(
        np.unique(comparison, return_index=True)[1],
        comparison[shared_comparisons(problem.gold.codes, codes)[1]],
    )
    if not len(rows):
        raise InputError("Every comparison has gold already, so there is nothing to audit.")
    rng = np.random.default_rng(seed)
    rows = rng.permutation(rows)[:n]
    left, right = rng.permuted([codes.left[rows], codes.right[rows]], axis=0)
    sides = {"left": votes.systems[left], "right": votes.systems[right], "winner": None}
    sheet = pd.DataFrame(sides, votes.items[codes.item[rows]].rename("item"))
    sheet.attrs[SHUFFLED] = True
    return sheet
