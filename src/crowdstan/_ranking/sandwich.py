"""Intervals for votes that share an item, by the cluster-robust sandwich (Liang and Zeger, 1986).

The likelihood takes votes to be independent. Its gradient's variance is then the information, and
otherwise it shows in each item's own gradient. Noise with that variance gives every contrast its
own width: wider where votes echo each other, and narrower where a shared prompt cancels.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from crowdstan._ranking.gaussian import Gaussian
from crowdstan._ranking.likelihood import Outcomes
from crowdstan._ranking.problem import vote_ties
from crowdstan._ranking.quadratic import Evaluated, Quadratic, scaled
from crowdstan._ranking.weights import clusters_of
from crowdstan._reading.pairs.pairs import PairCodes
from crowdstan._support.types import Array


class Clusters(NamedTuple):
    """An entry per vote."""

    number: Array
    of_model: Array  # How much of the model's own variance it keeps,
    of_residual: Array  # and the factor on its gradient.

    @staticmethod
    def of(codes: PairCodes, weights: Array) -> "Clusters":
        """Few items understate their variance, so that is raised, and the model's fills in."""
        number = clusters_of(codes)
        if not (dependent := are_dependent(codes, number)).any():
            return Clusters(number, np.ones(len(number)), np.zeros(len(number)))
        sides = np.append(codes.left, codes.right)
        by_system = sparse.csr_array((np.tile(weights, 2), (sides, np.tile(number, 2))))
        sizes = by_system.sum(axis=1) ** 2 / ((by_system**2).sum(axis=1) + 1e-300)
        # A vote has two systems, so about half of their items bear on their difference alone.
        items = np.maximum(sizes[sides].reshape(2, -1).min(axis=0) / 2, 1)
        raised = np.sqrt((items + 1) / np.maximum(items - 1, 1))
        return Clusters(number, np.where(dependent, 2 / (items + 1), 1), dependent * raised)


def are_dependent(codes: PairCodes, cluster: Array) -> Array:
    """Votes that share an item, and graded ones, whose variance the model doesn't know."""
    return np.asarray((np.bincount(cluster, codes.part)[cluster] > 1.5) | (codes.share % 0.5 > 0))


def needs_sandwich(*each: PairCodes) -> bool:
    return any(are_dependent(codes, clusters_of(codes)).any() for codes in each)


def noise_roots(here: Evaluated, likelihood: Quadratic) -> sparse.csr_array:
    """Rows whose cross-product is the variance of the likelihood's gradient."""
    problem = here.problem
    codes = problem.votes.codes
    kept = np.ones(likelihood.roots.shape[0])
    leads = here.lead_jacobian()

    votes = Clusters.of(codes, problem.weights)
    weights = problem.pair_weights
    kept[likelihood.rows["cells"]] = np.bincount(problem.cell, weights * votes.of_model) / (
        np.bincount(problem.cell, weights) + 1e-300
    )
    ties = vote_ties(here.values, problem.cells)[problem.cell]
    gradient = Outcomes.of(here.leads[problem.cell], ties).derivatives(codes.counts)[0]
    count = votes.number.max() + 1
    by_item = _summed(
        votes.number, problem.cell, weights * gradient * votes.of_residual, count, leads
    )

    vote = problem.lists.entry_vote
    jacobian, gradient, _ = here.list_block()
    kept[likelihood.rows["lists"]] = votes.of_model[vote]
    gradient = gradient * votes.of_residual[vote]
    found = [by_item + _summed(votes.number[vote], np.arange(len(vote)), gradient, count, jacobian)]

    if problem.gold:  # Its likelihood is given the votes, so its gradient is apart from theirs.
        gold = Clusters.of(problem.gold.codes, problem.gold_weights)
        jacobian, gradient, _ = here.gold_blocks(leads)["gold"]
        kept[likelihood.rows["gold"]] = gold.of_model
        rows = np.arange(len(gradient))
        found.append(_summed(gold.number, rows, gradient * gold.of_residual, len(rows), jacobian))
    roots = sparse.vstack([scaled(likelihood.roots, np.sqrt(kept)), *found], format="csr")
    roots.eliminate_zeros()
    return roots[np.diff(roots.indptr) > 0]


def _summed(
    cluster: Array, row: Array, values: Array, count: int, jacobian: sparse.csr_array
) -> sparse.csr_array:
    return sparse.csr_array((values, (cluster, row)), (count, jacobian.shape[0])) @ jacobian


def adjusted(draws: Array, gaussian: Gaussian, places: Array) -> Array:
    """Stan's draws of these parameters, mapped linearly to the sandwich's spread (Shaby, 2014)."""
    units = np.zeros((len(gaussian.prior), len(places)))
    units[places, np.arange(len(places))] = 1
    # The solver's tolerance is in sds, so the columns are put on that scale.
    sizes = np.sqrt(gaussian.likelihood.information.diagonal() + gaussian.prior[:, 0])[places] * 100
    columns = gaussian.solve(units * sizes) / sizes
    roots = gaussian.noise_roots
    sandwich = columns.T @ ((roots.T @ roots) @ columns + gaussian.prior * columns)
    values, vectors = np.linalg.eigh((columns[places] + columns[places].T) / 2)
    free = values > 1e-9 * values.max()  # The mean score is fixed.
    root, whitening = (vectors[:, free] * values[free] ** power for power in (0.5, -0.5))
    ratios, axes = np.linalg.eigh(whitening.T @ sandwich @ whitening)
    change = whitening @ (axes * (np.sqrt(ratios.clip(0)) - 1)) @ axes.T @ root.T
    return np.asarray(draws + (draws - draws.mean(axis=(0, 1))) @ change)
