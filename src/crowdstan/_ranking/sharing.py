"""Votes that share an item aren't independent, so each counts by the inverse of its design effect.

Two votes can share a labeler and a comparison, a comparison alone, or one system's answer to an
item. Each kind has a correlation, which the residuals of a first fit show.
"""

from typing import NamedTuple

import numpy as np

from crowdstan._ranking.ascent import Mode
from crowdstan._ranking.problem import RankingProblem, groups, vote_outcomes
from crowdstan._reading.pairs.pairs import PairCodes
from crowdstan._support.types import Array

# A correlation starts from this, with the weight of so many pairs of votes.
_USUAL = (0.7, 0.3, 0.1)
_PRIOR_PAIRS = 5


class Correlations(NamedTuple):
    repeat: float = 0.0  # One labeler, on one comparison.
    comparison: float = 0.0  # Two labelers, on one comparison.
    answer: float = 0.0  # Two comparisons of one system's answer to an item.


class Sharing:
    """Which of these votes share what."""

    def __init__(self, codes: PairCodes) -> None:
        self.codes = codes
        lone = codes.item.max(initial=0) + 1 + np.arange(len(codes.item))
        item = np.where(codes.item < 0, lone, codes.item)
        low, high = np.sort([codes.left, codes.right], axis=0)
        self.comparison = groups(item, low, high)
        self.repeat = groups(self.comparison, codes.labeler)
        self.answer = groups(np.tile(item, 2), np.append(codes.left, codes.right))

    def weights(self, correlations: Correlations) -> Array:
        """A vote shares each of its two answers with others, and the two overlap."""
        repeats, votes, answers = self._company()
        effect = 1 + correlations.repeat * repeats + correlations.comparison * votes
        return np.asarray(1 / (effect + correlations.answer * answers / 2))

    def correlations(self, problem: RankingProblem, first_fit: Mode) -> Correlations:
        codes = self.codes
        values = first_fit.values
        outcomes = vote_outcomes(values, problem)
        gradient = outcomes.derivatives(codes.counts)[0]
        pull = gradient * values["discrimination"][codes.labeler]  # On the left system's score.
        facing = np.where(codes.left < codes.right, pull, -pull)

        # The scores have absorbed some of what each group's votes share.
        own = first_fit.layout.places["judged"]
        fitted = (1 / (1 + first_fit.gaussian.prior[own, 0] / first_fit.evidence[own])).sum()

        def square_sum(group: Array, pulls: Array) -> float:
            totals = np.bincount(group, pulls)
            return float(totals @ totals / max(1 - fitted / len(totals), 1 / len(totals)))

        alone = square_sum(np.arange(len(pull)), pull)
        by_repeat = square_sum(self.repeat, facing)
        by_comparison = square_sum(self.comparison, facing)
        by_answer = square_sum(self.answer, np.append(pull, -pull))
        products = np.array(
            [by_repeat - alone, by_comparison - by_repeat, by_answer - 2 * by_comparison]
        )
        pairs = np.array([company.sum() for company in self._company()])
        shared = products / max(alone / len(pull), 1e-300) + 2 * _PRIOR_PAIRS * np.array(_USUAL)
        found = np.clip(shared / (pairs + 2 * _PRIOR_PAIRS), 0, (1, 1, 0.5)) * (pairs > 0)
        return Correlations(*found.tolist())

    def _company(self) -> tuple[Array, Array, Array]:
        """Per vote, how many others share each kind with it."""
        repeats = np.bincount(self.repeat)[self.repeat]
        votes = np.bincount(self.comparison)[self.comparison]
        answers = np.bincount(self.answer)[self.answer].reshape(2, -1).sum(axis=0)
        return repeats - 1, votes - repeats, answers - 2 * votes
