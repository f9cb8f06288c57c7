"""The compiled moves of BBMC's sampler that have the probit latents integrated out."""

import math

import numpy as np
from numpy.random import Generator

from crowdstan._compiled import compiled
from crowdstan._types import Array

_ROW_MOVES = 2  # Proposals per labeler and sweep, each as costly as the rest of its update.
_OWN_LENGTH = 2.0  # Of a proposed preference, in prior sds.
_OWN_SPREAD = 0.4
_PAIR_STEP = 0.15  # In prior sds: about the posterior sd of a preference that many hold.
_HOPELESS = 25  # Nats below a labeler's best pattern, at which another needn't be scored in full.


@compiled
def count_holders(z: Array, column: int) -> int:
    count = 0
    for j in range(len(z)):
        count += z[j, column]
    return count


@compiled
def _probit(rows: Array, held: Array, gamma: Array, beta: Array, floor: float) -> float:
    """One labeler's log-likelihood, or -inf as soon as it is sure to end below the floor."""
    for d in range(len(beta)):
        beta[d] = 0.0
        for b in range(len(held)):
            beta[d] += held[b] * gamma[b, d]
    total = 0.0
    product = 1.0
    for v in range(len(rows)):
        margin = 0.0
        for d in range(len(beta)):
            margin += rows[v, d] * beta[d]
        if margin > -8:
            product *= 0.5 * math.erfc(-margin / math.sqrt(2))
        else:  # The tail's series, where the product would underflow.
            total -= margin**2 / 2 + math.log(-margin * math.sqrt(2 * math.pi)) + margin**-2
        if v % 8 == 7:
            total = total + math.log(product)
            product = 1.0
            if total < floor:
                return -math.inf
    return total + math.log(product)


@compiled
def move_rows(
    signed_x: Array, first_vote: Array, weight: float, z: Array, gamma: Array, rng: Generator
) -> None:
    """Metropolis moves on a labeler's row, with the latents integrated out.

    Latents drawn under one row fit no other, so given them a busy labeler hardly ever moves.
    """
    labelers, size = z.shape
    holders = np.zeros(size)
    beta = np.zeros(gamma.shape[1])
    proposal = np.zeros(size, dtype=np.int8)
    for b in range(size):
        holders[b] = count_holders(z, b)
    for j in range(labelers):
        rows = signed_x[first_vote[j] : first_vote[j + 1]]
        shared = 0
        for b in range(size):
            holders[b] -= z[j, b]
            shared += holders[b] > 0
        current = _probit(rows, z[j], gamma, beta, -math.inf)
        for _ in range(_ROW_MOVES):
            floor = current - rng.standard_exponential()
            changed = False
            for b in range(size):
                chance = 1.5 / (shared + 1) if holders[b] else 0.3 / size
                step = (1 - 2 * z[j, b]) * (rng.random() < chance)
                proposal[b] = z[j, b] + step
                if step:
                    floor -= step * math.log((holders[b] + weight) / (labelers - holders[b]))
                    changed = True
            proposed = _probit(rows, proposal, gamma, beta, floor) if changed else -math.inf
            if proposed > floor:
                current = proposed
                for b in range(size):
                    z[j, b] = proposal[b]
        for b in range(size):
            holders[b] += z[j, b]


@compiled
def move_own_preferences(
    signed_x: Array,
    first_vote: Array,
    weight: float,
    sigma: float,
    z: Array,
    gamma: Array,
    rng: Generator,
) -> None:
    """Start or end a preference that one labeler holds alone, with the latents integrated out.

    It is proposed along the labeler's other weights. That is what a labeler needs who agrees
    with the crowd but is surer, as a gold labeler is, and the prior would rarely propose it.
    """
    labelers = len(z)
    size, width = gamma.shape
    beta = np.zeros(width)
    aim = np.zeros(width)
    for j in range(labelers):
        b = int(rng.random() * size)
        held = z[j, b]
        if count_holders(z, b) > held:
            continue
        rows = signed_x[first_vote[j] : first_vote[j + 1]]
        z[j, b] = 0
        without = _probit(rows, z[j], gamma, aim, -math.inf)
        length = 1e-12
        for d in range(width):
            length += aim[d] ** 2
        # The prior over the proposal, for the state that holds the preference.
        ratio = math.log(weight / labelers) + width * math.log(_OWN_SPREAD)
        for d in range(width):
            centre = _OWN_LENGTH * sigma * aim[d] / math.sqrt(length)
            if not held:
                gamma[b, d] = centre + _OWN_SPREAD * sigma * rng.standard_normal()
            ratio += (((gamma[b, d] - centre) / _OWN_SPREAD) ** 2 - gamma[b, d] ** 2) / sigma**2 / 2
        z[j, b] = 1
        floor = without - ratio + (2 * held - 1) * rng.standard_exponential()
        if _probit(rows, z[j], gamma, beta, floor) <= floor:
            z[j, b] = 0
            for d in range(width):
                gamma[b, d] = sigma * rng.standard_normal()


@compiled
def reallocate_pair(
    signed_x: Array,
    first_vote: Array,
    weight: float,
    sigma: float,
    z: Array,
    gamma: Array,
    rng: Generator,
) -> None:
    """Recombine two preferences, and deal out their holders afresh.

    This is a split-merge move by sequential allocation (Dahl and Newcomb, 2022). Labelers with
    few votes must all change together for a chain to pass to another split of the preferences.
    """
    used = np.flatnonzero(z.sum(axis=0))
    if len(used) < 2:
        return
    first = int(rng.random() * len(used))
    a = used[first]
    b = used[(first + 1 + int(rng.random() * (len(used) - 1))) % len(used)]
    proposal = gamma.copy()
    kind = rng.random()
    for d in range(gamma.shape[1]):  # Each proposal is as likely as its inverse.
        if kind < 0.3:
            proposal[a, d] += gamma[b, d]
            proposal[b, d] *= -1
        elif kind < 0.6:
            proposal[a, d] += gamma[b, d] * (1 if kind < 0.45 else -1)
        else:
            step = rng.standard_normal() * _PAIR_STEP * sigma
            proposal[a, d] += step
            proposal[b, d] -= step * (kind < 0.8)
    votes = (signed_x, first_vote)
    order = np.argsort(rng.random(len(z)))
    dealt = z.copy()
    gain = ((gamma**2).sum() - (proposal**2).sum()) / (2 * sigma**2)
    gain += _deal(votes, weight, dealt, proposal, (a, b), order, rng.random(len(z)))
    gain -= _deal(votes, weight, z, gamma, (a, b), order, np.empty(0))
    if count_holders(dealt, a) and count_holders(dealt, b) and gain > -rng.standard_exponential():
        z[:] = dealt
        gamma[:] = proposal


@compiled
def _deal(
    votes: tuple[Array, Array],
    weight: float,
    z: Array,
    gamma: Array,
    columns: tuple[int, int],
    order: Array,
    uniforms: Array,
) -> float:
    """The log weight of dealing two columns in this order. Without ``uniforms``, z is kept."""
    signed_x, first_vote = votes
    a, b = columns
    total = 0.0
    beta = np.zeros(gamma.shape[1])
    scores = np.zeros(4)
    held_a = weight
    held_b = weight
    seen = weight + 1
    for j in order:
        rows = signed_x[first_vote[j] : first_vote[j + 1]]
        own = z[j, a] + 2 * z[j, b]
        best = -math.inf
        for n in range(4):
            p = n ^ own
            z[j, a] = p % 2
            z[j, b] = p // 2
            ways = (held_a if p % 2 else seen - held_a) * (held_b if p // 2 else seen - held_b)
            prior = math.log(ways / seen**2)
            scores[p] = prior + _probit(rows, z[j], gamma, beta, best - _HOPELESS - prior)
            best = max(best, scores[p])
        chances = np.exp(scores - best).cumsum()
        total += best + math.log(chances[3])
        if len(uniforms):
            own = (chances < uniforms[j] * chances[3]).sum()
        z[j, a] = own % 2
        z[j, b] = own // 2
        held_a = held_a + z[j, a]
        held_b = held_b + z[j, b]
        seen = seen + 1
    return total
