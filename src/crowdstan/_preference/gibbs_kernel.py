"""The compiled sweep of BBMC's sampler. Importing this module imports Numba.

Given the probit latents the model is linear and normal, and a labeler's votes enter only
through ``gram`` (X'X) and ``moment`` (X' latents).
"""

import math

import numpy as np
from numpy.random import Generator

from crowdstan._compiled import compiled
from crowdstan._types import Array

_COLUMN_MOVES = 20  # Proposals per column and sweep; most are empty and cost nothing.
_ROW_MOVES = 2  # Proposals per labeler and sweep, each as costly as the rest of its update.
_OWN_LENGTH, _OWN_SPREAD = 2.0, 0.4  # Of a proposed preference, in prior sds.


@compiled
def run_sweeps(
    signed_x: Array,
    first_vote: Array,
    gram: Array,
    weight: float,
    sigma: float,
    z: Array,
    gamma: Array,
    z_draws: Array,
    gamma_draws: Array,
    rng: Generator,
) -> None:
    """Advance ``z`` and ``gamma`` in place, a sweep per slot of draws. ``weight`` is alpha/K."""
    moment = np.zeros((len(z), gamma.shape[1]))
    for sweep in range(len(z_draws)):
        _move_rows(signed_x, first_vote, weight, z, gamma, rng)
        _move_own_preferences(signed_x, first_vote, weight, sigma, z, gamma, rng)
        squares = _draw_latents(signed_x, first_vote, z, gamma, moment, rng)
        _flip_entries(gram, moment, weight, z, gamma, rng)
        _move_columns(gram, moment, weight, sigma, z, rng)
        _draw_gamma(gram, moment, squares, len(signed_x), sigma, z, gamma, rng)
        for b in range(len(gamma)):
            for j in range(len(z)):
                z_draws[sweep, j, b] = z[j, b]
            for d in range(gamma.shape[1]):
                gamma_draws[sweep, b, d] = gamma[b, d]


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
    beta, squares = np.zeros(width), 0.0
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
def _holders(z: Array, column: int) -> int:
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
    total, product = 0.0, 1.0
    for v in range(len(rows)):
        margin = 0.0
        for d in range(len(beta)):
            margin += rows[v, d] * beta[d]
        if margin > -8:
            product *= 0.5 * math.erfc(-margin / math.sqrt(2))
        else:  # The tail's series, where the product would underflow.
            total -= margin**2 / 2 + math.log(-margin * math.sqrt(2 * math.pi)) + margin**-2
        if v % 8 == 7:
            total, product = total + math.log(product), 1.0
            if total < floor:
                return -math.inf
    return total + math.log(product)


@compiled
def _move_rows(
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
        holders[b] = _holders(z, b)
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
def _move_own_preferences(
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
    labelers, (size, width) = len(z), gamma.shape
    beta = np.zeros(width)
    aim = np.zeros(width)
    for j in range(labelers):
        b = int(rng.random() * size)
        held = z[j, b]
        if _holders(z, b) > held:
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
def _flip_entries(
    gram: Array, moment: Array, weight: float, z: Array, gamma: Array, rng: Generator
) -> None:
    """Update each entry of z, then each pair of a row's entries, with the shares summed out."""
    labelers, (size, width) = len(z), gamma.shape
    holders = np.zeros(size)
    for b in range(size):
        holders[b] = _holders(z, b)
    overlap, pull, row = np.zeros((size, size)), np.zeros(size), np.zeros(width)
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
        for a in range(size):  # From here on, pull is the density's slope at the current row.
            for b in range(size):
                pull[a] -= overlap[a, b] * z[j, b]

        for a in range(size):
            for b in range(a + 1):
                step_a, step_b = 1 - 2 * z[j, a], (1 - 2 * z[j, b]) * (a != b)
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
    width, count = moment.shape[1], 0
    used = np.zeros(z.shape[1], dtype=np.int64)
    for b in range(z.shape[1]):
        if _holders(z, b):
            used[count] = b
            count += 1
    lower, solved = np.zeros((count * width, count * width)), np.zeros(count * width)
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
    holders = _holders(z, column)
    return math.lgamma(holders + weight) + math.lgamma(len(z) - holders + 1)


@compiled
def _move_columns(
    gram: Array, moment: Array, weight: float, sigma: float, z: Array, rng: Generator
) -> None:
    """Metropolis moves on whole columns, with gamma integrated out.

    Many Z give the same betas, and single flips can't pass between them. XOR with another
    column, or with the overlap of two, can; each is its own inverse. A fresh draw from the
    prior starts a preference or ends a needless one.
    """
    labelers, size = z.shape
    current, before = _log_evidence(gram, moment, sigma, z), np.zeros(labelers, dtype=np.int8)
    # With many features, a proposal is costly and rarely taken.
    for _ in range(int(size * max(_COLUMN_MOVES * min(8 / moment.shape[1], 1) ** 2, 1))):
        a, b, c = int(rng.random() * size), int(rng.random() * size), int(rng.random() * size)
        kind = rng.random()
        from_prior = kind < 0.05
        if kind < 0.3:
            c = b
        if not from_prior and (a in (b, c) or not _holders(z, b) or not _holders(z, c)):
            continue
        share = rng.random() ** (1 / weight) if from_prior else 0.0
        prior_before, changed = _log_column_prior(z, a, weight), False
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
