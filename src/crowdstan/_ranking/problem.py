"""Pairwise votes as the likelihood reads them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from crowdstan._ranking.context import Context, shared_comparisons
from crowdstan._ranking.likelihood import Outcomes, lead_given_votes
from crowdstan._ranking.priors import OF_GOLD, PRIORS, Values
from crowdstan._ranking.views import view_keys
from crowdstan._reading.pairs.pairs import Pairs
from crowdstan._support.types import Array

Terms: TypeAlias = dict[str, sparse.csr_array]  # By parameter: what it adds to each row of a sum.
_SIGNS = [[1], [-1]]


class Cells(NamedTuple):
    """The distinct combinations of a labeler, two sides, a group and the controls."""

    labeler: Array
    left: Array
    right: Array
    sided: Array
    group: Array
    controls: Array


@dataclass(frozen=True, eq=False)
class RankingProblem:
    votes: Pairs
    gold: Pairs  # On the same systems and items. It may be empty.
    weights: Array  # Of each vote,
    gold_weights: Array  # and of each gold vote.
    influence: Array  # Of each vote on its comparison's observed share. Negative means flipped.
    context: Context
    views: Array  # See views.modelled_views.

    @cached_property
    def cell(self) -> Array:
        codes = self.votes.codes
        controls = (pd.factorize(values)[0] for values in self.context.values.T)
        return groups(
            codes.labeler, codes.left, codes.right, codes.sided, self.context.group, *controls
        )

    @cached_property
    def cells(self) -> Cells:
        example = np.zeros(self.cell.max() + 1, dtype=int)
        example[self.cell] = np.arange(len(self.cell))
        codes = self.votes.codes.where(example)
        known = self.context.group[example], self.context.values[example]
        return Cells(codes.labeler, codes.left, codes.right, codes.sided, *known)

    @cached_property
    def counts(self) -> Array:
        """Weighted votes, as (outcome, cell)."""
        return np.stack([np.bincount(self.cell, n * self.weights) for n in self.votes.codes.counts])

    @cached_property
    def gold_counts(self) -> Array:
        return np.asarray(self.gold.codes.counts * self.gold_weights)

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
        controls = len(self.context.controls)
        sizes |= dict.fromkeys(["effect_mean", "gold_effect"], controls)
        sizes["effect"] = controls * sizes["tie"] * (sizes["tie"] > 1)
        sizes["view"] = len(self.views)
        sizes["local"] = len(self.context.groups) * sizes["judged"] * (len(self.context.groups) > 1)
        return {name: n for name, n in sizes.items() if n and (self.gold or name not in OF_GOLD)}

    def view_of(self, system: Array) -> Array:
        """Per cell, the position of its labeler's view of this system, or -1."""
        keys = view_keys(self.cells.labeler, system, len(self.votes.systems))
        return np.asarray(pd.Index(self.views).get_indexer(pd.Index(keys)))

    @cached_property
    def gaps(self) -> Terms:
        """The left system's score less the right's, per cell. Discrimination multiplies it."""
        return self._gaps(self.cells.left, self.cells.right, self.cells.group)

    @cached_property
    def shifts(self) -> Terms:
        """The rest of each cell's lead."""
        cells = self.cells
        control = np.arange(len(self.context.controls))[:, None]
        return self._terms(
            position=([cells.labeler], [cells.sided]),
            position_mean=([0 * cells.labeler], [cells.sided]),
            view=([self.view_of(cells.left), self.view_of(cells.right)], _SIGNS),
            effect=(cells.labeler * len(control) + control, cells.controls.T),
            effect_mean=(control, cells.controls.T),
        )

    @cached_property
    def gold_gaps(self) -> Terms:
        """The same two per gold vote. The stretch multiplies this one."""
        return self._gaps(self.gold.codes.left, self.gold.codes.right, self.context.gold_group)

    @cached_property
    def gold_shifts(self) -> Terms:
        effects = np.arange(len(self.context.controls))[:, None], self.context.gold_values.T
        sides = [self.gold.codes.left, self.gold.codes.right], _SIGNS
        return self._terms(bias=sides, effect_mean=effects, gold_effect=effects)

    def _gaps(self, left: Array, right: Array, group: Array) -> Terms:
        sides = np.stack([left, right])
        return self._terms(
            judged=(sides, _SIGNS), local=(group * len(self.votes.systems) + sides, _SIGNS)
        )

    def _terms(self, **entries: tuple[Any, Any]) -> Terms:
        """Each has positions and values, on the axes (entry, row). A position of -1 is none."""
        terms = {}
        for name in (name for name in entries if name in self.sizes):
            position, value = np.broadcast_arrays(*entries[name])
            rows = np.broadcast_to(np.arange(position.shape[1], dtype=np.int32), position.shape)
            used = position >= 0
            places = rows[used], position[used].astype(np.int32)
            terms[name] = sparse.csr_array(
                (value[used], places), (rows.shape[1], self.sizes[name]), float
            )
        return terms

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
        gold_row, vote, facing = shared_comparisons(gold, votes)
        weight = problem.influence[vote] * facing
        weight /= np.bincount(gold_row, np.abs(weight))[gold_row] + 1e-300
        cell, column = np.unique(problem.cell[vote], return_inverse=True)
        matrix = sparse.csr_array((weight, (gold_row, column)), (len(gold.left), len(cell)))
        lean = np.bincount(gold_row, weight * (votes.share[vote] - 0.5), len(gold.left))
        return GoldLinks(cell, matrix, 0.5 + lean)


def groups(*columns: Array) -> Array:
    """A number for each distinct combination of these codes, in their sorted order."""
    found = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        found = pd.factorize(found * (int(column.max(initial=0)) + 1) + column, sort=True)[0]
    return found


def summed(terms: Terms, values: Values) -> Array:
    return np.asarray(sum(matrix @ values[name] for name, matrix in terms.items()))


def vote_leads(values: Values, problem: RankingProblem) -> Array:
    """The log-odds of the left system's expected share of each cell's votes."""
    slope = values["discrimination"][problem.cells.labeler]
    return np.asarray(slope * summed(problem.gaps, values) + summed(problem.shifts, values))


def vote_ties(values: Values, cells: Cells) -> Array:
    return np.asarray((values["tie_mean"] + values["tie"])[..., cells.labeler])


def vote_outcomes(values: Values, problem: RankingProblem) -> Outcomes:
    """Per vote, and not per cell."""
    by_cell = vote_leads(values, problem), vote_ties(values, problem.cells)
    return Outcomes.of(*(each[problem.cell] for each in by_cell))


def gold_terms(values: Values, problem: RankingProblem, leads: Array) -> tuple[Array, ...]:
    """The arguments of :func:`lead_given_votes`, given the leads of all cells."""
    links = problem.gold_links
    lead = values["stretch"] * summed(problem.gold_gaps, values) + summed(
        problem.gold_shifts, values
    )
    expected = 0.5 + links.weights @ (expit(leads[links.cell]) - 0.5)
    return lead, expected, links.observed, values["coupling"]


def gold_leads(values: Values, problem: RankingProblem, leads: Array) -> Array:
    return lead_given_votes(*gold_terms(values, problem, leads))
