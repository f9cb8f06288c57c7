"""Pairwise votes as the likelihood reads them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from crowdstan._ranking.likelihood import lead_given_votes
from crowdstan._ranking.priors import OF_GOLD, PRIORS, Values
from crowdstan._types import Array
from crowdstan._votes.pairs.pairs import PairCodes, Pairs


class Cells(NamedTuple):
    """The distinct combinations of a labeler and two sides."""

    labeler: Array
    left: Array
    right: Array
    sided: Array


@dataclass(frozen=True, eq=False)
class RankingProblem:
    votes: Pairs
    gold: Pairs  # On the same systems and items. It may be empty.
    weights: Array  # Of each vote,
    gold_weights: Array  # and of each gold vote.
    influence: Array  # Of each vote on its comparison's observed share. Negative means flipped.

    @cached_property
    def cell(self) -> Array:
        codes = self.votes.codes
        return groups(codes.labeler, codes.left, codes.right, codes.sided)

    @cached_property
    def cells(self) -> Cells:
        example = np.zeros(self.cell.max() + 1, dtype=int)
        example[self.cell] = np.arange(len(self.cell))
        return cells_of(self.votes.codes.where(example))

    @cached_property
    def counts(self) -> Array:
        """Weighted votes, as (outcome, cell)."""
        size = len(self.cells.left)
        place = self.votes.codes.outcome.astype(int) * size + self.cell
        return np.bincount(place, self.weights, 3 * size).reshape(3, size)

    @cached_property
    def gold_counts(self) -> Array:
        return np.asarray(np.eye(3)[:, self.gold.codes.outcome] * self.gold_weights)

    @cached_property
    def labeler_shares(self) -> Array:
        """By these, the mean discrimination is 1."""
        return np.asarray(np.bincount(self.votes.codes.labeler, self.weights) / self.weights.sum())

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Of each parameter that this problem has."""
        sizes = dict.fromkeys(PRIORS, 1)
        sizes |= dict.fromkeys(["judged", "bias"], len(self.votes.systems))
        sizes |= dict.fromkeys(["discrimination", "position", "tie"], len(self.votes.labelers))
        return {name: size for name, size in sizes.items() if self.gold or name not in OF_GOLD}

    @cached_property
    def gold_links(self) -> "GoldLinks":
        return GoldLinks.of(self)


class GoldLinks(NamedTuple):
    """The votes on each gold comparison, turned to face as its gold vote does."""

    cell: Array  # Those that hold any such vote.
    weights: sparse.csr_array  # Gold votes by those cells. A row's absolute values sum to 1, or 0.
    observed: Array  # The left system's share of the votes, or a half where there are none.

    @staticmethod
    def of(problem: RankingProblem) -> "GoldLinks":
        votes = problem.votes.codes
        gold = problem.gold.codes
        near = np.flatnonzero(np.isin(votes.item, gold.item[gold.item >= 0]))
        keys = ["item", "low", "high"]
        links = _keyed(gold).merge(_keyed(votes.where(near)), on=keys, suffixes=("", "_vote"))
        gold_row = links["row"].to_numpy()
        vote = near[links["row_vote"].to_numpy()]
        weight = problem.influence[vote] * np.where(votes.left[vote] == gold.left[gold_row], 1, -1)
        weight /= np.bincount(gold_row, np.abs(weight))[gold_row] + 1e-300
        cell, column = np.unique(problem.cell[vote], return_inverse=True)
        matrix = sparse.csr_array((weight, (gold_row, column)), (len(gold.left), len(cell)))
        lean = np.bincount(gold_row, weight * (votes.share[vote] - 0.5), len(gold.left))
        return GoldLinks(cell, matrix, 0.5 + lean)


def _keyed(codes: PairCodes) -> pd.DataFrame:
    low, high = np.sort([codes.left, codes.right], axis=0)
    return pd.DataFrame({"item": codes.item, "low": low, "high": high, "row": np.arange(len(low))})


def groups(*columns: Array) -> Array:
    """A number for each distinct combination of these codes, in their sorted order."""
    found = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        found = pd.factorize(found * (int(column.max(initial=0)) + 1) + column, sort=True)[0]
    return found


def cells_of(codes: PairCodes) -> Cells:
    return Cells(codes.labeler, codes.left, codes.right, codes.sided)


def vote_leads(values: Values, cells: Cells) -> Array:
    """The log-odds of the left system's expected share of each cell's votes."""
    gap = values["judged"][..., cells.left] - values["judged"][..., cells.right]
    position = (values["position_mean"] + values["position"])[..., cells.labeler]
    return np.asarray(values["discrimination"][..., cells.labeler] * gap + cells.sided * position)


def vote_ties(values: Values, cells: Cells) -> Array:
    return np.asarray((values["tie_mean"] + values["tie"])[..., cells.labeler])


def people_scores(values: Values) -> Array:
    """Among the gold's voters, or without gold for the average labeler. They aren't centred."""
    return np.asarray(values.get("stretch", 1) * values["judged"] + values.get("bias", 0))


def gold_terms(values: Values, problem: RankingProblem, leads: Array) -> tuple[Array, ...]:
    """The arguments of :func:`lead_given_votes`, given the leads of all cells."""
    gold = problem.gold.codes
    gold_links = problem.gold_links
    scores = people_scores(values)
    expected = 0.5 + gold_links.weights @ (expit(leads[gold_links.cell]) - 0.5)
    return scores[gold.left] - scores[gold.right], expected, gold_links.observed, values["coupling"]


def gold_leads(values: Values, problem: RankingProblem, leads: Array) -> Array:
    return lead_given_votes(*gold_terms(values, problem, leads))
