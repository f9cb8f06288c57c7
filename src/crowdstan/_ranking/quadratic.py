"""The log-likelihood near one point, as a quadratic in all parameters at once."""

from dataclasses import dataclass
from functools import cached_property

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


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Fisher's information is ``roots.T @ roots``."""

    gradient: Array
    roots: sparse.csr_array
    damping: Array  # Further curvature, which only the steps toward the maximum need.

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
        self.log_likelihood = both / 2
        if problem.gold:
            self.terms = gold_terms(self.values, problem, self.leads)
            self.of_gold = Outcomes.of(lead_given_votes(*self.terms), self.values["gold_tie"])
            self.log_likelihood += float(np.vdot(problem.gold_counts, self.of_gold.log_chances))

    def quadratic(self) -> Quadratic:
        cells = self.problem.cells
        leads = _scaled(self.layout.gaps, self.slope) + self.layout.shifts
        leads += self.layout.rows(("discrimination", cells.labeler, self.gap))
        labelers = np.arange(len(self.values["tie"]))
        ties = self.layout.rows(("tie", labelers, 1), ("tie_mean", 0, 1))
        above, below = (own.derivatives(self.problem.counts) for own in self.outcomes)
        found = [(one + other) / 2 for one, other in zip(above, below, strict=True)]
        by_labeler = [np.bincount(cells.labeler, values) for values in found[2:]]
        blocks = [(leads, found[0], found[1]), (ties, by_labeler[0], by_labeler[1])]
        if self.problem.gold:
            blocks += self._gold_blocks(leads)
        jacobians, gradients, informations = zip(*blocks, strict=True)
        rows = sparse.vstack(jacobians, format="csr")
        gradient = rows.T @ np.concatenate(gradients)
        rows.data *= np.repeat(np.sqrt(np.concatenate(informations)), np.diff(rows.indptr))
        by_sd, curvature = self._through_sd((below[0] - above[0]) / (2 * self.sd))
        return Quadratic(gradient + by_sd, rows, curvature)

    def _through_sd(self, bend: Array) -> tuple[Array, Array]:
        """The gradient through a lead's variance, of which each unit costs half the ``bend``."""
        layout = self.layout
        slopes = layout.places["discrimination"].start + self.problem.cells.labeler
        gradient = layout.gaps.T @ (bend * self.slope_variance * self.gap)
        gradient += np.bincount(slopes, bend * self.gap_variance * self.slope, layout.size)
        curvature = abs(layout.gaps).T @ (bend.clip(0) * self.slope_variance)
        curvature += np.bincount(slopes, bend.clip(0) * self.gap_variance, layout.size)
        return -gradient, curvature

    def _gold_blocks(self, leads: sparse.csr_array) -> list[tuple[sparse.csr_array, Array, Array]]:
        layout = self.layout
        gold_links = self.problem.gold_links
        gaps = layout.placed(self.problem.gold_gaps)
        by_lead, by_expected, by_coupling = derivatives_given_votes(*self.terms)
        direct = _scaled(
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
        return [
            (direct + weights.tocsr() @ leads[gold_links.cell], found[0], found[1]),
            (tie, found[2].sum(keepdims=True), found[3].sum(keepdims=True)),
        ]


def _scaled(matrix: sparse.csr_array, by_row: Array) -> sparse.csr_array:
    entries = matrix.data * np.repeat(by_row, np.diff(matrix.indptr))
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), matrix.shape)
