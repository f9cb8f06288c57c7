"""BBMC's compiled move on a pair of preferences, with the probit latents integrated out.

Labelers who hold a, or a + b, can as well be read as holding a + b and -b, or a + b. To pass from
one reading to another, many labelers must change at once, which no move on one of them does. So
this recombines two preferences and deals out their holders afresh, by sequential allocation (Dahl
and Newcomb, 2022). Few recombinations fit, so it tries many, and gives up early on the hopeless.
"""

import math

import numpy as np
from numpy.random import Generator

from crowdstan._bbmc.gibbs_rows import log_phi
from crowdstan._support.compiled import compiled, inlined
from crowdstan._support.types import Array

_STEP = 0.15  # In prior sds: about the posterior sd of a preference that many hold.
_HOPELESS = 10  # Nats between two allocations. It holds both ways, to keep the move reversible.
_BUDGET = 300_000  # Votes times features times proposals, in a sweep.
_PROPOSALS_PER_PAIR = 2


@compiled
def recombine_pairs(
    signed_x: Array,
    first_vote: Array,
    weight: float,
    sigma: float,
    z: Array,
    gamma: Array,
    rng: Generator,
) -> None:
    used = np.flatnonzero(z.sum(axis=0))
    pairs = len(used) * (len(used) - 1)
    order = np.argsort(first_vote[:-1] - first_vote[1:])  # The busiest tell most, and go first.
    dealt = np.zeros(len(z), dtype=np.int8)
    for _ in range(min(_PROPOSALS_PER_PAIR * pairs, _BUDGET // signed_x.size + 1)):
        first = int(rng.random() * len(used))
        a = used[first]
        b = used[(first + 1 + int(rng.random() * (len(used) - 1))) % len(used)]
        proposal = _recombined(gamma, a, b, sigma, rng)
        gain = ((gamma**2).sum() - (proposal**2).sum()) / (2 * sigma**2)
        votes = signed_x, first_vote, order
        gain += _deal(votes, weight, z, gamma, proposal, (a, b), dealt, rng)
        if gain > -rng.standard_exponential():
            gamma[:] = proposal
            for j in range(len(z)):
                z[j, a] = dealt[j] % 2
                z[j, b] = dealt[j] // 2


@compiled
def _recombined(gamma: Array, a: int, b: int, sigma: float, rng: Generator) -> Array:
    """Each proposal is as likely as its inverse."""
    proposal = gamma.copy()
    kind = rng.random()
    for d in range(gamma.shape[1]):
        if kind < 0.3:
            proposal[a, d] += gamma[b, d]
            proposal[b, d] *= -1
        elif kind < 0.8:
            proposal[a, d] += gamma[b, d] * (1 if kind < 0.55 else -1)
        else:
            step = rng.standard_normal() * _STEP * sigma
            proposal[a, d] += step
            proposal[b, d] -= step * (kind < 0.9)
    return proposal


@compiled
def _deal(
    votes: tuple[Array, Array, Array],
    weight: float,
    z: Array,
    gamma: Array,
    proposal: Array,
    columns: tuple[int, int],
    dealt: Array,
    rng: Generator,
) -> float:
    """Deal each labeler one of four patterns under the proposal, and weigh that against z's deal.

    The first axis of ``scores`` and ``held`` runs over the present state and the proposed one.
    """
    signed_x, first_vote, order = votes
    a, b = columns
    rest = np.zeros(gamma.shape[1])
    scores = np.zeros((2, 4))
    held = np.zeros((2, 2))
    gain = 0.0
    for seen in range(len(order)):
        j = order[seen]
        rest[:] = 0.0
        for c in range(len(gamma)):
            if z[j, c] and c != a and c != b:
                for d in range(len(rest)):
                    rest[d] += gamma[c, d]
        scores[:] = 0.0
        for v in range(first_vote[j], first_vote[j + 1]):
            neither = old_a = old_b = new_a = new_b = 0.0
            for d in range(len(rest)):
                neither += signed_x[v, d] * rest[d]
                old_a += signed_x[v, d] * gamma[a, d]
                old_b += signed_x[v, d] * gamma[b, d]
                new_a += signed_x[v, d] * proposal[a, d]
                new_b += signed_x[v, d] * proposal[b, d]
            scores[0, 0] += log_phi(neither)
            _add_vote(scores, 0, neither, old_a, old_b)
            _add_vote(scores, 1, neither, new_a, new_b)
        scores[1, 0] = scores[0, 0]
        gain += _weigh(scores, held, 1, weight, seen) - _weigh(scores, held, 0, weight, seen)
        if not abs(gain) < _HOPELESS:
            return -math.inf
        lot = rng.random()
        dealt[j] = (lot > scores[1, 0]) + (lot > scores[1, 1]) + (lot > scores[1, 2])
        held[0, 0] += z[j, a]
        held[0, 1] += z[j, b]
        held[1, 0] += dealt[j] % 2
        held[1, 1] += dealt[j] // 2
    return gain if held[1, 0] and held[1, 1] else -math.inf


@inlined
def _add_vote(scores: Array, state: int, neither: float, by_a: float, by_b: float) -> None:
    scores[state, 1] += log_phi(neither + by_a)
    scores[state, 2] += log_phi(neither + by_b)
    scores[state, 3] += log_phi(neither + by_a + by_b)


@inlined
def _weigh(scores: Array, held: Array, state: int, weight: float, seen: int) -> float:
    """Turn log-likelihoods into cumulative chances, and return the log of their total weight."""
    best = max(scores[state, 0], scores[state, 1], scores[state, 2], scores[state, 3])
    total = 0.0
    for pattern in range(4):
        by_a = held[state, 0] + weight if pattern % 2 else seen + 1 - held[state, 0]
        by_b = held[state, 1] + weight if pattern // 2 else seen + 1 - held[state, 1]
        total += by_a * by_b * math.exp(scores[state, pattern] - best)
        scores[state, pattern] = total
    for pattern in range(4):
        scores[state, pattern] /= total
    return float(best + math.log(total))
