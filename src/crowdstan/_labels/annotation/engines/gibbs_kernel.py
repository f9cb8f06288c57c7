"""The compiled sweep over items, with labelers' answer probabilities integrated out.

Tables have a row per column of the vote matrix and a column per class. A column's ``question``
numbers its (labeler, question), and ``totals`` sums ``table`` over each one's answers.
"""

import math

import numpy as np
from numpy.random import Generator

from crowdstan._support.compiled import compiled, inlined
from crowdstan._support.types import Array

_AT_A_TIME = np.uint32(16)  # Votes. So many counts can neither overflow nor underflow.
# Just short of a half turn, which would make an even choice alternate for ever.
_TURN = 0.45


@compiled
def earlier_votes(first_vote: Array, keys: Array) -> Array:
    """For each vote, how many before it on the same item have the same key."""
    seen = np.zeros(keys.max() + 1 if len(keys) else 0)
    earlier = np.zeros(len(keys))
    for item in range(len(first_vote) - 1):
        for v in range(first_vote[item], first_vote[item + 1]):
            earlier[v] = seen[keys[v]]
            seen[keys[v]] += 1
        for v in range(first_vote[item], first_vote[item + 1]):
            seen[keys[v]] = 0
    return earlier


@compiled
def sweep_items(
    votes: tuple[Array, Array, Array, Array, Array],
    chances: tuple[Array, Array, Array],
    prior: Array,
    counts: Array,
    classes: Array,
    visits: Array,
    uniforms: Array,
) -> None:
    """Move each visited item's class given all the others', and keep ``counts`` in step.

    A labeler's repeated votes on an item follow Pólya's urn, so each counts the earlier ones.
    """
    first_vote, column, question, same_answer, same_question = votes
    weights, row_of_item, urn = chances
    size = prior.shape[1]
    totals = np.zeros((question.max() + 1, size))
    for c in range(len(prior)):
        for k in range(size):
            totals[question[c], k] += prior[c, k] + counts[c, k]
    found = np.empty(size)
    for visit in range(len(visits)):
        item = visits[visit]
        old = classes[item]
        for k in range(size):
            found[k] = weights[row_of_item[item], k]
            if len(urn):
                found[k] *= max(urn[k] - (k == old), 1e-300)
        end = first_vote[item + 1]
        start = first_vote[item]
        while True:
            stop = min(start + _AT_A_TIME, end)
            whole = 0.0
            for k in range(size):
                # The counts of the item's own class hold its votes already, and run backward.
                own = 1.0 if k == old else 0.0
                sign = 1 - 2 * own
                above = found[k]
                below = 1.0
                for v in range(np.uint32(start), np.uint32(stop)):
                    c = column[v]
                    above *= prior[c, k] + (counts[c, k] + sign * same_answer[v] - own)
                    below *= totals[question[c], k] + (sign * same_question[v] - own)
                found[k] = above / below
                whole += found[k]
            for k in range(size):
                found[k] *= 1 / whole
            start = stop
            if start == end:
                break
        new = turn(found, old, uniforms[visit])
        if new == old:
            continue
        classes[item] = new
        if len(urn):
            urn[old] -= 1
            urn[new] += 1
        for v in range(first_vote[item], first_vote[item + 1]):
            c = column[v]
            counts[c, old] -= 1
            counts[c, new] += 1
            totals[question[c], old] -= 1
            totals[question[c], new] += 1


@inlined
def turn(chances: Array, old: int, uniform: float) -> int:
    """Lay the chances round a circle, and turn a point in the old class's arc nearly half round.

    Like a fresh draw this keeps the distribution, but it stays put far less often (Suwa and
    Todo, 2010; Neal, 2024).
    """
    point = uniform * chances[old] + _TURN
    new = old
    for _ in range(len(chances)):
        point -= chances[new]
        if point < 0:
            return new
        new = new + 1 if new + 1 < len(chances) else 0
    return old


@compiled
def draw_answers(
    prior: Array, counts: Array, question: Array, drawn: Array, rng: Generator
) -> float:
    """Fill the table ``drawn`` from each question's Dirichlet. Returns the log-likelihood."""
    size = prior.shape[1]
    totals = np.zeros((question.max() + 1, size))
    for c in range(len(prior)):
        for k in range(size):
            shape = prior[c, k] + counts[c, k]
            if shape < 1:  # Gamma(a) = Gamma(a + 1) U^(1/a), which is quicker than NumPy's way.
                value = rng.standard_gamma(shape + 1) * math.exp(
                    -rng.standard_exponential() / shape
                )
            else:
                value = rng.standard_gamma(shape)
            drawn[c, k] = value + 1e-300
            totals[question[c], k] += drawn[c, k]
    log_likelihood = 0.0
    for c in range(len(prior)):
        for k in range(size):
            drawn[c, k] /= totals[question[c], k]
            if counts[c, k] > 0:
                log_likelihood += counts[c, k] * math.log(drawn[c, k])
    return log_likelihood
