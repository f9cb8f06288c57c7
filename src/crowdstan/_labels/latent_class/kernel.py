"""Compiled sums over the difficulty's nodes, for the items and labelers of a fit's draws.

``odds`` is on (draw, node), and holds ``exp(sigma * node)``. A vote whose log-odds are ``a`` is
then right with the chance ``1 / (1 + exp(-a) * odds)``.
"""

import math

import numpy as np

from crowdstan._support.compiled import compiled
from crowdstan._support.types import Array

_AT_A_TIME = 8  # The product of this many votes' odds can't overflow at every node.


@compiled
def integrate(
    votes: tuple[Array, Array, Array, Array],
    log_odds: Array,
    beta: Array,
    odds: Array,
    nodes: tuple[Array, Array],
    spans: Array,
) -> Array:
    """On (2, item, class, draw): log_right_votes of difficulty.stan, and the mean difficulty.

    ``log_odds`` is on (draw, labeler, question, class), and ``spans`` holds each item's votes.
    """
    labeler, question, right, x = votes
    node, weight = nodes
    classes = log_odds.shape[3]
    found = np.empty((2, len(spans), classes, len(odds)))
    against = np.empty(len(node))
    for s in range(len(odds)):
        if_right = odds[s]
        if_wrong = 1 / if_right
        for i in range(len(spans)):
            for k in range(classes):
                against[:] = 1
                log_scale = 0.0
                for v in range(spans[i, 0], spans[i, 1]):
                    a = log_odds[s, labeler[v], question[v], k]
                    for d in range(x.shape[1]):
                        a += x[v, d] * beta[s, d]
                    own = math.exp(-a if right[v, k] else a)
                    by_node = if_right if right[v, k] else if_wrong
                    for u in range(len(node)):
                        against[u] *= 1 + own * by_node[u]
                    if (v - spans[i, 0]) % _AT_A_TIME == _AT_A_TIME - 1:
                        least = against.min()
                        log_scale += math.log(least)
                        against *= 1 / least
                total = 0.0
                moment = 0.0
                for u in range(len(node)):
                    term = weight[u] / against[u]
                    total += term
                    moment += term * node[u]
                found[0, i, k, s] = math.log(total) - log_scale
                found[1, i, k, s] = moment / total
    return found


@compiled
def mean_right(
    rows: tuple[Array, Array, Array], log_odds: Array, beta: Array, odds: Array, weight: Array
) -> Array:
    """Each labeler's chance of being right, over the difficulty and their own votes' covariates.

    ``log_odds`` and the result are on (draw, labeler, cell).
    """
    labeler, share, x = rows
    found = np.zeros(log_odds.shape)
    sums = np.empty((log_odds.shape[1], log_odds.shape[2], len(weight)))
    for s in range(len(odds)):
        sums[:] = 0
        against = np.exp(-log_odds[s])
        for r in range(len(labeler)):
            shift = 0.0
            for d in range(x.shape[1]):
                shift += x[r, d] * beta[s, d]
            by_row = math.exp(-shift)
            for c in range(log_odds.shape[2]):
                own = against[labeler[r], c] * by_row
                total = sums[labeler[r], c]
                for u in range(len(weight)):
                    total[u] += share[r] / (1 + own * odds[s, u])
        found[s] = (sums * weight).sum(axis=2)
    return found
