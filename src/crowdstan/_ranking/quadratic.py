"""The log-likelihood near one point, as a quadratic in all parameters at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crowdstan._ranking.likelihood import (
    Outcomes,
    derivatives_given_votes,
    lead_given_votes,
    share_slope,
)
from crowdstan._ranking.priors import PRIORS, Values
from crowdstan._ranking.problem import RankingProblem, Terms, gold_terms, vote_ties
from crowdstan._support.types import Array

_LEAST_VARIANCE = 1e-8


class Layout:
    """The parameters end to end in one vector, each less its prior's mean."""

    def __init__(self, problem: RankingProblem) -> None:
        ends = np.cumsum(list(problem.sizes.values()))
        sizes = problem.sizes.items()
        self.places = {n: slice(end - k, end) for (n, k), end in zip(sizes, ends, strict=True)}
        self.size = int(ends[-1])
        self.gaps = self.placed(problem.gaps)
        self.shifts = self.placed(problem.shifts)
        self.shift_squares = self.shifts**2
        self.list_scores = self.placed(problem.entries.scores)
        self.list_shifts = (
            self.placed(problem.entries.shifts) if "view" in self.places else 0 * self.list_scores
        )
        # The mean score and the mean discrimination are fixed.
        shares = {
            "judged": np.ones(problem.sizes["judged"]),
            "discrimination": problem.labeler_shares,
        }
        self.pinned = {name: own / np.linalg.norm(own) for name, own in shares.items()}

    def values(self, point: Array) -> Values:
        return {name: PRIORS[name].mean + point[..., own] for name, own in self.places.items()}

    def placed(self, terms: Terms) -> sparse.csr_array:
        """The terms as one matrix, which multiplies a point."""
        parts = [
            sparse.csr_array(
                (x.data, x.indices + self.places[name].start, x.indptr), (x.shape[0], self.size)
            )
            for name, x in terms.items()
        ]
        return sum(parts[1:], parts[0])

    def rows(self, *terms: tuple[str, Array | int, Array | float]) -> sparse.csr_array:
        """Each term gives every row one entry: a parameter, the position within it, and a value."""
        columns = [self.places[name].start + position for name, position, _ in terms]
        arrays = np.broadcast_arrays(*columns, *(value for _, _, value in terms))
        indices = np.stack(arrays[: len(terms)], axis=1, dtype=np.int32)
        entries = np.stack(arrays[len(terms) :], axis=1, dtype=float)
        starts = np.arange(0, indices.size + 1, len(terms), dtype=np.int32)
        return sparse.csr_array(
            (entries.ravel(), indices.ravel(), starts), (len(indices), self.size)
        )


class Block(NamedTuple):
    """Quantities that the likelihood depends on, with its gradient and information for them."""

    jacobian: sparse.csr_array
    gradient: Array
    roots: Array | sparse.csr_array  # A vector is a diagonal.


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Fisher's information is ``roots.T @ roots``."""

    gradient: Array
    roots: sparse.csr_array
    damping: Array  # Further curvature, which only the steps toward the maximum need.
    rows: dict[str, slice]  # Of the roots, by what they come from.

    @cached_property
    def information(self) -> sparse.csr_array:
        return self.roots.T.tocsr() @ self.roots


class Evaluated:
    """The log-likelihood around a point, where each parameter has the given variance.

    It is averaged over each cell's lead plus and minus its sd. That moves the maximum from the
    posterior's mode to its mean, which lies further out where a system has few votes.
    """

    def __init__(
        self, problem: RankingProblem, layout: Layout, point: Array, variances: Array
    ) -> None:
        cells = problem.cells
        self.problem = problem
        self.layout = layout
        self.point = point
        self.variances = variances
        self.values = layout.values(point)
        self.slope = self.values["discrimination"][cells.labeler]
        self.gap = layout.gaps @ point
        self.leads = self.slope * self.gap + layout.shifts @ point
        self.gap_variance = abs(layout.gaps) @ variances
        self.slope_variance = variances[layout.places["discrimination"]][cells.labeler]
        variance = self.slope**2 * self.gap_variance + self.gap**2 * self.slope_variance
        variance += layout.shift_squares @ variances
        self.sd = np.sqrt(variance + _LEAST_VARIANCE)
        ties = vote_ties(self.values, cells)
        self.outcomes = [Outcomes.of(self.leads + shift, ties) for shift in (self.sd, -self.sd)]
        both = sum(float(np.vdot(problem.counts, own.log_chances)) for own in self.outcomes)

        # A list is averaged over its labeler's discrimination alone.
        labeler = problem.entries.labeler
        self.scores = layout.list_scores @ point
        sd = np.sqrt(variances[layout.places["discrimination"]][labeler])
        self.list_slopes = self.values["discrimination"][labeler] + np.array([sd, -sd])
        self.utilities = self.list_slopes * self.scores + layout.list_shifts @ point
        self.of_lists = [problem.lists.evaluate(own) for own in self.utilities]
        both += sum(problem.list_weights @ logs for logs, _ in self.of_lists)
        self.log_likelihood = float(both) / 2
        if problem.gold:
            self.terms = gold_terms(self.values, problem, self.leads)
            self.of_gold = Outcomes.of(lead_given_votes(*self.terms), self.values["gold_tie"])
            self.log_likelihood += float(np.vdot(problem.gold_counts, self.of_gold.log_chances))

    def quadratic(self) -> Quadratic:
        cells = self.problem.cells
        labelers = np.arange(len(self.values["tie"]))
        ties = self.layout.rows(("tie", labelers, 1), ("tie_mean", 0, 1))
        above, below = (own.derivatives(self.problem.counts) for own in self.outcomes)
        found = [(one + other) / 2 for one, other in zip(above, below, strict=True)]
        by_labeler = [np.bincount(cells.labeler, values) for values in found[2:]]
        blocks = {
            "cells": Block(self.lead_jacobian(), found[0], np.sqrt(found[1])),
            "ties": Block(ties, by_labeler[0], np.sqrt(by_labeler[1])),
            "lists": self.list_block(),
        }
        if self.problem.gold:
            blocks |= self.gold_blocks(blocks["cells"].jacobian)
        gradient, curvature = self._through_sd((below[0] - above[0]) / (2 * self.sd))
        gradient += sum(own.jacobian.T @ own.gradient for own in blocks.values())
        gradient += self._through_list_slopes()
        roots = [
            scaled(jacobian, own) if own.ndim == 1 else own @ jacobian
            for jacobian, _, own in blocks.values()
        ]
        ends = np.cumsum([0, *(own.shape[0] for own in roots)])
        rows = {name: slice(*ends[place : place + 2]) for place, name in enumerate(blocks)}
        return Quadratic(gradient, sparse.vstack(roots, format="csr"), curvature, rows)

    def lead_jacobian(self) -> sparse.csr_array:
        leads = scaled(self.layout.gaps, self.slope) + self.layout.shifts
        return leads + self.layout.rows(("discrimination", self.problem.cells.labeler, self.gap))

    def list_block(self) -> Block:
        problem = self.problem
        jacobian = scaled(self.layout.list_scores, self.list_slopes.mean(axis=0))
        jacobian += self.layout.list_shifts
        jacobian += self.layout.rows(("discrimination", problem.entries.labeler, self.scores))
        weights = problem.entry_weights
        gradient = weights * np.mean([own for _, own in self.of_lists], axis=0)
        roots = problem.lists.roots(self.utilities.mean(axis=0))
        return Block(jacobian, gradient, scaled(roots, np.sqrt(weights)))

    def _through_list_slopes(self) -> Array:
        """The gradient that averaging over the discrimination adds."""
        weights = self.problem.entry_weights
        (_, above), (_, below) = self.of_lists
        change = (self.list_slopes[0] - self.list_slopes[1]) * (above - below) / 4
        return np.asarray(self.layout.list_scores.T @ (weights * change))

    def _through_sd(self, bend: Array) -> tuple[Array, Array]:
        """The gradient through a lead's variance, of which each unit costs half the ``bend``."""
        layout = self.layout
        slopes = layout.places["discrimination"].start + self.problem.cells.labeler
        gradient = layout.gaps.T @ (bend * self.slope_variance * self.gap)
        gradient += np.bincount(slopes, bend * self.gap_variance * self.slope, layout.size)
        curvature = abs(layout.gaps).T @ (bend.clip(0) * self.slope_variance)
        curvature += np.bincount(slopes, bend.clip(0) * self.gap_variance, layout.size)
        return -gradient, curvature

    def gold_blocks(self, leads: sparse.csr_array) -> dict[str, Block]:
        layout = self.layout
        gold_links = self.problem.gold_links
        gaps = layout.placed(self.problem.gold_gaps)
        by_lead, by_expected, by_coupling = derivatives_given_votes(*self.terms)
        direct = scaled(
            self.values["stretch"][0] * gaps + layout.placed(self.problem.gold_shifts), by_lead
        )
        direct += layout.rows(
            ("stretch", 0, by_lead * (gaps @ self.point)), ("coupling", 0, by_coupling)
        )
        weights = (
            gold_links.weights * by_expected[:, None] * share_slope(self.leads[gold_links.cell])
        )
        found = self.of_gold.derivatives(self.problem.gold_counts)
        tie = self.layout.rows(("gold_tie", np.zeros(1, dtype=int), 1))
        jacobian = direct + weights.tocsr() @ leads[gold_links.cell]
        return {
            "gold": Block(jacobian, found[0], np.sqrt(found[1])),
            "gold_tie": Block(tie, found[2].sum(keepdims=True), found[3].sum(keepdims=True) ** 0.5),
        }


def scaled(matrix: sparse.csr_array, by_row: Array) -> sparse.csr_array:
    entries = matrix.data * np.repeat(by_row, np.diff(matrix.indptr))
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), matrix.shape)
