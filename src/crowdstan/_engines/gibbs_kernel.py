"""The compiled sweep over items, with labelers' answer probabilities integrated out.

Tables have a row per column of the vote matrix and a column per class. A column's ``question``
numbers its (labeler, question), and ``totals`` sums ``table`` over each one's answers.
"""

import math

import numpy as np
from numpy.random import Generator

from crowdstan._compiled import compiled
from crowdstan._types import Array

_RESCALE_EVERY = 8  # Votes. So many counts can neither overflow nor underflow.


@compiled
def earlier_votes(first_vote: Array, keys: Array) -> Array:
    """For each vote, how many before it on the same item have the same key."""
    seen = np.zeros(keys.max() + 1)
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
    weights: Array,
    row_of_item: Array,
    prior: Array,
    counts: Array,
    classes: Array,
    rng: Generator,
) -> None:
    """Draw each item's class given all the others', and keep ``counts`` in step.

    A labeler's repeated votes on an item follow Pólya's urn, so each counts the earlier ones.
    """
    first_vote, column, question, same_answer, same_question = votes
    size = prior.shape[1]
    table = prior + counts
    totals = np.zeros((question.max() + 1, size))
    for c in range(len(table)):
        for k in range(size):
            totals[question[c], k] += table[c, k]
    above = np.empty(size)
    below = np.empty(size)
    for item in range(len(classes)):
        old = classes[item]
        if old < 0:
            continue
        for k in range(size):
            above[k] = weights[row_of_item[item], k]
            below[k] = 1.0
        for v in range(first_vote[item], first_vote[item + 1]):
            c = column[v]
            counts[c, old] -= 1
            table[c, old] = prior[c, old] + max(counts[c, old], 0)
            totals[question[c], old] -= 1
        for v in range(first_vote[item], first_vote[item + 1]):
            c = column[v]
            q = question[c]
            answered = same_answer[v]
            asked = same_question[v]
            for k in range(size):
                above[k] *= table[c, k] + answered
                below[k] *= totals[q, k] + asked
            if (v - first_vote[item] + 1) % _RESCALE_EVERY == 0:
                _divide(above, below)
        _divide(above, below)
        new = _choose(above, rng.random())
        classes[item] = new
        for v in range(first_vote[item], first_vote[item + 1]):
            c = column[v]
            counts[c, new] += 1
            table[c, new] += 1
            totals[question[c], new] += 1


@compiled
def _choose(chances: Array, uniform: float) -> int:
    for k in range(len(chances)):
        uniform -= chances[k]
        if uniform < 0:
            return k
    return int(chances.argmax())  # Only by rounding.


@compiled
def _divide(above: Array, below: Array) -> None:
    total = 0.0
    for k in range(len(above)):
        above[k] /= below[k]
        below[k] = 1.0
        total += above[k]
    for k in range(len(above)):
        above[k] /= total


@compiled
def draw_answers(prior: Array, counts: Array, drawn: Array, rng: Generator) -> float:
    """Fill ``drawn``, on (answer, row), from each row's Dirichlet. Returns the log-likelihood."""
    totals = np.zeros(drawn.shape[1])
    log_likelihood = 0.0
    for a in range(len(drawn)):
        for row in range(len(totals)):
            drawn[a, row] = rng.standard_gamma(prior[a, row] + max(counts[a, row], 0)) + 1e-300
            totals[row] += drawn[a, row]
    for a in range(len(drawn)):
        for row in range(len(totals)):
            drawn[a, row] /= totals[row]
            if counts[a, row] > 0:
                log_likelihood += counts[a, row] * math.log(drawn[a, row])
    return log_likelihood
