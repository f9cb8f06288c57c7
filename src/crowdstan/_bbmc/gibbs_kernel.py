"""The compiled sweep of BBMC's sampler. Importing this module imports Numba.

Given the probit latents the model is linear and normal, and a labeler's votes enter only
through ``gram`` (X'X) and ``moment`` (X' latents).
"""

import math

import numpy as np
from numpy.random import Generator

from crowdstan._bbmc.gibbs_pairs import recombine_pairs
from crowdstan._bbmc.gibbs_rows import count_holders, move_own_preferences, move_rows
from crowdstan._support.compiled import compiled
from crowdstan._support.types import Array

_COLUMN_MOVES = 20  # Proposals per column and sweep; most are empty and cost nothing.
# Votes times features. A smaller study leaves Z in doubt, and can afford more passes to a draw.
_SMALL = 20_000


@compiled
def sweep(
    signed_x: Array,
    first_vote: Array,
    gram: Array,
    weight: float,
    sigma: float,
    z: Array,
    gamma: Array,
    rng: Generator,
) -> None:
    """Advance ``z`` and ``gamma`` in place. ``weight`` is alpha/K."""
    moment = np.zeros((len(z), gamma.shape[1]))
    passes, proposals = (2, _COLUMN_MOVES / 5) if signed_x.size < _SMALL else (1, _COLUMN_MOVES / 1)
    recombine_pairs(signed_x, first_vote, weight, sigma, z, gamma, rng)
    for _ in range(passes):
        move_rows(signed_x, first_vote, weight, z, gamma, rng)
        move_own_preferences(signed_x, first_vote, weight, sigma, z, gamma, rng)
        squares = _draw_latents(signed_x, first_vote, z, gamma, moment, rng)
        _flip_entries(gram, moment, weight, z, gamma, rng)
        _move_columns(gram, moment, weight, sigma, z, proposals, rng)
        _draw_gamma(gram, moment, squares, len(signed_x), sigma, z, gamma, rng)


@compiled
def positive_normal(mean: float, rng: Generator) -> float:
    """normal(mean, 1) above zero. Far tails use Robert's (1995) exponential proposal."""
    if mean > -0.3:
        while True:
            value = mean + rng.standard_normal()
            if value > 0:
                return value
    rate = (math.hypot(mean, 2) - mean) / 2
    while True:
        value = rng.standard_exponential() / rate
        if 2 * rng.standard_exponential() > (value - mean - rate) ** 2 or math.isnan(value):
            return value


@compiled
def _draw_latents(
    signed_x: Array, first_vote: Array, z: Array, gamma: Array, moment: Array, rng: Generator
) -> float:
    """Fill ``moment``, and return the latents' sum of squares."""
    size, width = gamma.shape
    beta = np.zeros(width)
    squares = 0.0
    for j in range(len(z)):
        for d in range(width):
            moment[j, d] = beta[d] = 0.0
            for b in range(size):
                beta[d] += z[j, b] * gamma[b, d]
        for v in range(first_vote[j], first_vote[j + 1]):
            margin = 0.0
            for d in range(width):
                margin += signed_x[v, d] * beta[d]
            latent = positive_normal(margin, rng)
            squares += latent * latent
            for d in range(width):
                moment[j, d] += latent * signed_x[v, d]
    return squares


@compiled
def _flip_entries(
    gram: Array, moment: Array, weight: float, z: Array, gamma: Array, rng: Generator
) -> None:
    """Update each entry of z, then each pair of a row's entries, with the shares summed out."""
    labelers = len(z)
    size, width = gamma.shape
    holders = np.zeros(size)
    for b in range(size):
        holders[b] = count_holders(z, b)
    overlap = np.zeros((size, size))
    pull = np.zeros(size)
    row = np.zeros(width)
    for j in range(labelers):
        # The log-density of this row is z . pull - z' overlap z / 2.
        for a in range(size):
            holders[a] -= z[j, a]
            pull[a] = math.log((holders[a] + weight) / (labelers - holders[a]))
            for d in range(width):
                pull[a] += gamma[a, d] * moment[j, d]
                row[d] = 0.0
                for e in range(width):
                    row[d] += gram[j, d, e] * gamma[a, e]
            for b in range(a + 1):
                total = 0.0
                for d in range(width):
                    total += row[d] * gamma[b, d]
                overlap[a, b] = overlap[b, a] = total
        for a in range(size):  # From here on, pull is the density's gradient at the current row.
            for b in range(size):
                pull[a] -= overlap[a, b] * z[j, b]

        for a in range(size):
            for b in range(a + 1):
                step_a = 1 - 2 * z[j, a]
                step_b = (1 - 2 * z[j, b]) * (a != b)
                change = step_a * pull[a] - overlap[a, a] / 2
                if step_b:
                    change += step_b * (pull[b] - step_a * overlap[a, b]) - overlap[b, b] / 2
                # Barker's rule, which for a single entry is its Gibbs update.
                if change > -40 and rng.random() * (1 + math.exp(-change)) < 1:
                    z[j, a] += step_a
                    z[j, b] += step_b
                    for c in range(size):
                        pull[c] -= step_a * overlap[c, a] + step_b * overlap[c, b]
        for a in range(size):
            holders[a] += z[j, a]


@compiled
def _factor(gram: Array, moment: Array, sigma: float, z: Array) -> tuple[Array, Array, Array]:
    """The columns in use, the Cholesky factor L of their gamma's precision, and L^-1 X't."""
    width = moment.shape[1]
    count = 0
    used = np.zeros(z.shape[1], dtype=np.int64)
    for b in range(z.shape[1]):
        if count_holders(z, b):
            used[count] = b
            count += 1
    lower = np.zeros((count * width, count * width))
    solved = np.zeros(count * width)
    for j in range(len(z)):
        for a in range(count):
            if not z[j, used[a]]:
                continue
            for d in range(width):
                solved[a * width + d] += moment[j, d]
            for b in range(a + 1):
                if z[j, used[b]]:
                    for d in range(width):
                        for e in range(width):
                            lower[a * width + d, b * width + e] += gram[j, d, e]
    for r in range(len(solved)):
        for c in range(r + 1):
            value = lower[r, c] + (r == c) / sigma**2
            for k in range(c):
                value -= lower[r, k] * lower[c, k]
            # In exact arithmetic, no pivot lies below the prior's precision.
            lower[r, c] = math.sqrt(max(value, sigma**-2)) if r == c else value / lower[c, c]
        for k in range(r):
            solved[r] -= lower[r, k] * solved[k]
        solved[r] /= lower[r, r]
    return used[:count], lower, solved


@compiled
def _log_evidence(gram: Array, moment: Array, sigma: float, z: Array) -> float:
    """log p(latents | z) up to a constant, with gamma integrated out."""
    _, lower, solved = _factor(gram, moment, sigma, z)
    total = 0.0
    for r in range(len(solved)):
        total += solved[r] ** 2 / 2 - math.log(sigma * lower[r, r])
    return total


@compiled
def _log_column_prior(z: Array, column: int, weight: float) -> float:
    holders = count_holders(z, column)
    return math.lgamma(holders + weight) + math.lgamma(len(z) - holders + 1)


@compiled
def _move_columns(
    gram: Array,
    moment: Array,
    weight: float,
    sigma: float,
    z: Array,
    proposals: float,
    rng: Generator,
) -> None:
    """Metropolis moves on whole columns, with gamma integrated out.

    Many Z give the same betas, and single flips can't pass between them. XOR with another
    column, or with the overlap of two, can; each is its own inverse. A fresh draw from the
    prior starts a preference or ends a needless one.
    """
    labelers, size = z.shape
    current = _log_evidence(gram, moment, sigma, z)
    before = np.zeros(labelers, dtype=np.int8)
    # With many features, a proposal is costly and rarely taken.
    for _ in range(int(size * max(proposals * min(8 / moment.shape[1], 1) ** 2, 1))):
        a = int(rng.random() * size)
        b = int(rng.random() * size)
        c = int(rng.random() * size)
        kind = rng.random()
        from_prior = kind < 0.05
        if kind < 0.3:
            c = b
        if not from_prior and (a in (b, c) or not count_holders(z, b) or not count_holders(z, c)):
            continue
        share = rng.random() ** (1 / weight) if from_prior else 0.0
        prior_before = _log_column_prior(z, a, weight)
        changed = False
        for j in range(labelers):
            before[j] = z[j, a]
            z[j, a] = int(rng.random() < share) if from_prior else z[j, a] ^ (z[j, b] & z[j, c])
            changed |= z[j, a] != before[j]
        if not changed:
            continue
        proposed = _log_evidence(gram, moment, sigma, z)
        prior_ratio = 0.0 if from_prior else _log_column_prior(z, a, weight) - prior_before
        if -rng.standard_exponential() < proposed - current + prior_ratio:
            current = proposed
        else:
            for j in range(labelers):
                z[j, a] = before[j]


@compiled
def _draw_gamma(
    gram: Array,
    moment: Array,
    squares: float,
    votes: int,
    sigma: float,
    z: Array,
    gamma: Array,
    rng: Generator,
) -> None:
    """All of gamma at once, after rescaling the latents (Liu and Wu's parameter expansion).

    Without the rescaling, the length of a large beta changes very slowly.
    """
    used, lower, solved = _factor(gram, moment, sigma, z)
    for r in range(len(solved)):
        squares -= solved[r] ** 2
    scale = math.sqrt(2 * rng.standard_gamma(votes / 2) / squares)
    width = gamma.shape[1]
    for b in range(len(gamma)):
        for d in range(width):
            gamma[b, d] = sigma * rng.standard_normal()
    for r in range(len(solved) - 1, -1, -1):
        solved[r] = scale * solved[r] + rng.standard_normal()
        for k in range(r + 1, len(solved)):
            solved[r] -= lower[k, r] * solved[k]
        solved[r] /= lower[r, r]
        gamma[used[r // width], r % width] = solved[r]
