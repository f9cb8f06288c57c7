"""Pairwise votes as the likelihood reads them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import expit

from crowdstan._ranking.context import Context, shared_comparisons
from crowdstan._ranking.likelihood import Outcomes, lead_given_votes
from crowdstan._ranking.lists import Lists
from crowdstan._ranking.priors import OF_GOLD, PRIORS, Values
from crowdstan._ranking.views import view_keys
from crowdstan._reading.pairs.pairs import Pairs
from crowdstan._support.types import Array

Terms: TypeAlias = dict[str, sparse.csr_array]  # By parameter: what it adds to each row of a sum.
_SIGNS = [[1], [-1]]
_MOST_STEPS_TRACED = 2_000_000  # In a large design, the paths from some of the systems will do.


class Cells(NamedTuple):
    """The distinct combinations of a labeler, two sides, a group and the controls."""

    labeler: Array
    left: Array
    right: Array
    sided: Array
    group: Array
    controls: Array


class Entries(NamedTuple):
    """Of the lists."""

    labeler: Array
    group: Array
    view: Array  # Its position, or -1.
    scores: Terms  # Discrimination multiplies these,
    shifts: Terms  # and these are the rest of an entry's utility.


@dataclass(frozen=True, eq=False)
class RankingProblem:
    votes: Pairs
    gold: Pairs  # On the same systems and items. It may be empty.
    weights: Array  # Of each vote, or of the list that implies it,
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
        """Weighted votes, as (outcome, cell). Those that a list implies don't count here."""
        weights = self.pair_weights
        return np.stack([np.bincount(self.cell, n * weights) for n in self.votes.codes.counts])

    @cached_property
    def pair_weights(self) -> Array:
        return np.asarray(self.weights * (self.votes.codes.listed < 0))

    @cached_property
    def lists(self) -> Lists:
        return Lists.of(self.votes.codes)

    @cached_property
    def list_weights(self) -> Array:
        return np.asarray(self.weights[self.lists.vote] * self.lists.copies)

    @cached_property
    def entry_weights(self) -> Array:
        return np.asarray(self.list_weights[self.lists.of_entry])

    @cached_property
    def entries(self) -> "Entries":
        vote = self.lists.entry_vote
        labeler, group, system = (
            self.votes.codes.labeler[vote],
            self.context.group[vote],
            self.lists.system,
        )
        view = self._view_of(labeler, system)
        local = group * len(self.votes.systems) + system
        scores = self._terms(judged=([system], 1), local=([local], 1))
        return Entries(labeler, group, view, scores, self._terms(view=([view], 1)))

    @cached_property
    def score_sd(self) -> float:
        """Of the scores' prior. It comes from the design, since a learned one can collapse.

        Gaps add up along a chain, so it grows with the spread of the steps between two systems.
        """
        size = len(self.votes.systems)
        sides = self.cells.left, self.cells.right
        met = sparse.csr_array((np.ones(len(sides[0])), sides), (size, size))
        some = np.arange(0, size, 1 + size * met.nnz // _MOST_STEPS_TRACED)
        steps = csgraph.shortest_path(met, directed=False, unweighted=True, indices=some)
        return float(PRIORS["judged"][1] * np.hypot(1, steps[np.isfinite(steps)].std()))

    @cached_property
    def gold_counts(self) -> Array:
        return np.asarray(self.gold.codes.counts * self.gold_weights)

    @cached_property
    def labeler_shares(self) -> Array:
        """By these, the mean discrimination is 1."""
        weights = self.pair_weights.copy()
        weights[self.lists.vote] = self.list_weights * (self.lists.sizes - 1)
        return np.asarray(np.bincount(self.votes.codes.labeler, weights) / weights.sum())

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
        return self._view_of(self.cells.labeler, system)

    def _view_of(self, labeler: Array, system: Array) -> Array:
        keys = view_keys(labeler, system, len(self.votes.systems))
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


def list_utilities(values: Values, problem: RankingProblem) -> Array:
    entries = problem.entries
    slope = values["discrimination"][entries.labeler]
    return np.asarray(slope * summed(entries.scores, values) + summed(entries.shifts, values))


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
