"""Whether labelers agree more than independent errors allow."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtr

from crowdstan._labels.checks.check import Z_LIMIT, Check, Criterion
from crowdstan._labels.dependence.sampling import of_some_items, uncrowded
from crowdstan._reading.kinds.codes import question_keys
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import listing
from crowdstan._support.types import Array

# Hard items make every real crowd a little dependent, so a failure must also be large: a pair
# lacks this share of the disagreements that it should have, or unanimity is this much too common.
_MOST_EXCESS = 0.4
_MOST_UNANIMITY = 0.5
# Duplicates disagree under this share as often as either does with the others. Experts in a poor
# crowd can too, so the looser rate is used only where independence has failed.
_DUPLICATE_RATE = 0.2
_EXACT_DUPLICATE_RATE = 0.03
_MOST_REDUNDANT = 0.1  # Of all votes. Fewer can hardly sway a fit.
_UNSEEN = 10  # Prior agreements, which shrink the disagreement rate of a labeler with few votes.
_FALSE_ALARMS = 0.01  # Of calling a pair near-duplicates, over all pairs.
_CELLS = 2_000_000  # Budgets. Beyond them, items are sampled.
_PAIRS = 500_000
_PAIRS_FOR_A_RATE = 50_000
_LEAST_VOTES = 4  # Fewer can't show a labeler to be a near-duplicate.
_MOST_PER_ITEM = 700  # Labelers, whose pairs then take half of the budget.
_CLOSER_LOOK = 40  # Times as many pairs, where independence has failed.
_TREATMENTS = {
    "thinned": "Each such group shares the weight of one labeler. ",
    "experts": "The others are too weak to judge them, so they were taken for experts. If they "
    "copy each other, remove all but one. ",
    "plain": "This model counts their votes as independent, which CrowdModel() would not. ",
}

_INDEPENDENCE = Criterion(
    "independence",
    "The worst pair's share of missing disagreements, or the excess of unanimous items; 1 for"
    " near-duplicate labelers",
    f"It is over {_MOST_EXCESS} for a pair or {_MOST_UNANIMITY} for unanimity. A robust fit "
    "fails only for duplicates.",
)
_REPEATS = Criterion(
    "repeats",
    "The share of all votes that correlated repeats make redundant",
    f"It is over {_MOST_REDUNDANT}, and the fit counts each repeat in full.",
)


class Dependence(NamedTuple):
    excess: float  # The worst pair's, among those beyond chance.
    labelers: Array  # Those in pairs beyond the limit, worst first.
    clique: Array  # Per labeler, whether they are in a clique that has taken over the labels.
    unanimous: tuple[float, float]  # Items seen and expected, for the class with most excess.

    @property
    def unanimity(self) -> float:
        return max(self.unanimous[0] / max(self.unanimous[1], 1) - 1, 0)

    @property
    def found(self) -> bool:
        return self.excess > _MOST_EXCESS or self.unanimity > _MOST_UNANIMITY


def dependence(problem: Problem, apparent: Array, means: Cells) -> Dependence:
    """A posterior predictive check, with labelers at their ``means``."""
    keys = []
    agreed = []
    expected = []
    _, labeler, question, answer = problem.votes.codes
    for kind in problem.kinds:
        cells = means[kind].transpose(1, 2, 3, 0)
        own = np.flatnonzero(problem.is_kind(kind))
        one, other = _pairs(problem, own, _CELLS // math.prod(cells.shape[2:]))
        asked = kind.asked(question[one], problem.n_classes)
        same = np.einsum("pka,pka->pk", cells[labeler[one], asked], cells[labeler[other], asked])
        expected.append(np.einsum("pk,pk->p", same, apparent[problem.votes.codes.item[one]]))
        agreed.append(answer[one] == answer[other])
        keys.append(labeler[one] * np.int64(problem.n_labelers) + labeler[other])
    by_pair = _by_pair(problem, *map(np.concatenate, (keys, agreed, expected)))
    return Dependence(
        *by_pair, _clique(problem, apparent, means), _unanimous(problem, apparent, means)
    )


def beyond_replicates(problem: Problem, replicates: Array) -> Dependence:
    """The same check for any likelihood, by replicated answers on (draw, vote)."""
    _, labeler, _, answer = problem.votes.codes
    one, other = _pairs(problem, np.arange(len(answer)), _PAIRS)
    expected = sum(1.0 * (again[one] == again[other]) for again in replicates) / len(replicates)
    keys = labeler[one] * np.int64(problem.n_labelers) + labeler[other]
    by_pair = _by_pair(problem, keys, answer[one] == answer[other], np.asarray(expected))
    return Dependence(*by_pair, np.zeros(problem.n_labelers, dtype=bool), (0.0, 0.0))


def _by_pair(problem: Problem, keys: Array, agreed: Array, chance: Array) -> tuple[float, Array]:
    """The first two fields of Dependence. ``keys`` numbers each pair of votes by its labelers."""
    pairs, pair = np.unique(keys, return_inverse=True)
    surplus, room, variance = (
        np.bincount(pair, values, len(pairs))
        for values in (agreed - chance, 1 - chance, chance * (1 - chance))
    )
    excess = np.where(surplus > Z_LIMIT * np.sqrt(variance + 1), surplus / (room + 1e-9), 0)
    worst = np.argsort(-excess, kind="stable")[: (excess > _MOST_EXCESS).sum()]
    named = np.stack(np.divmod(pairs[worst], problem.n_labelers), axis=1).ravel()
    return float(excess.max(initial=0)), np.array(list(dict.fromkeys(named)), dtype=int)


def near_duplicates(
    problem: Problem, rule_classes: Array, found: Dependence, *, departs: bool
) -> Array:
    """Per labeler, the number of a group whose members nearly always vote alike, or -1."""
    if departs or found.found:
        group = _alike(problem, rule_classes, _DUPLICATE_RATE, _CLOSER_LOOK * _PAIRS)
    else:
        group = _alike(problem, rule_classes, _EXACT_DUPLICATE_RATE, _PAIRS)
    group[np.isin(group, group[found.clique])] = group.max(initial=0) + 1
    return _of_several(group)


def exact_duplicates(problem: Problem, rule_classes: Array) -> Array:
    return _of_several(_alike(problem, rule_classes, _EXACT_DUPLICATE_RATE, _PAIRS))


def _of_several(group: Array) -> Array:
    return np.where(np.bincount(group)[group] > 1, group, -1)


def _alike(problem: Problem, rule_classes: Array, rate: float, most: int) -> Array:
    """A group for every labeler. Those who differ under ``rate`` times the usual share one."""
    item, labeler, question, answer = problem.votes.codes
    busy = np.bincount(labeler, minlength=problem.n_labelers) >= _LEAST_VOTES
    kept = np.flatnonzero(
        (busy & (rule_classes < 0))[labeler]
    )  # Two rules for a class can't differ.
    kept = uncrowded(problem, kept, _MOST_PER_ITEM)
    kept = of_some_items(problem, kept, (np.bincount(item[kept]) ** 2).sum(), most)
    size = int(answer.max(initial=0)) + 1
    asked = question_keys(item[kept], question[kept])
    voting, answering = (
        _presence(problem, kept, rows) for rows in (asked, asked * size + answer[kept])
    )
    met = (voting.T @ voting).tocoo()
    level = 2 * _FALSE_ALARMS / max(met.nnz - np.count_nonzero(met.diagonal()), 1)
    meetings, agreements = (
        present.T @ present.sum(axis=1) - present.power(2).sum(axis=0)
        for present in (voting, answering)
    )
    again = (met.data > 1.5) & (met.row < met.col)  # One shared item is no evidence.
    one = met.row[again]
    other = met.col[again]
    count = met.data[again]
    all_meetings = meetings[one] + meetings[other] - 2 * count
    disagreements = (meetings - agreements)[one] + (meetings - agreements)[other]
    # Most pairs of a large crowd meet too seldom for even perfect agreement to stand out.
    can_show = (1 - disagreements / (all_meetings + _UNSEEN)).clip(0) ** np.rint(count) < level
    if not can_show.any():
        return np.arange(problem.n_labelers)
    one, other, count = one[can_show], other[can_show], count[can_show]
    suspects, place = np.unique([one, other], return_inverse=True)
    theirs = answering[:, suspects]
    differ = np.maximum(count - (theirs.T @ theirs).tocsr()[*place.reshape(2, -1)], 0)
    usual = (disagreements[can_show] - 2 * differ).clip(0) / (all_meetings[can_show] + _UNSEEN)
    habits = sparse.csr_array(
        (np.ones(len(kept)), (labeler[kept], answer[kept])), (problem.n_labelers, size)
    ).toarray()
    habits /= np.maximum(habits.sum(axis=1, keepdims=True), 1)
    # Two who give the same answer to everything agree, but neither copies the other.
    usual = np.minimum(usual, 1 - np.einsum("pa,pa->p", habits[one], habits[other]).clip(0, 1))
    chance = bdtr(np.rint(differ), np.rint(count).astype(int), usual)
    alike = (differ < rate * usual * count) & (chance < level)
    links = sparse.coo_array((np.ones(alike.sum()), (one[alike], other[alike])), shape=met.shape)
    return np.asarray(connected_components(links, directed=False)[1])


def check_dependence(problem: Problem, found: Dependence, groups: Array, treatment: str) -> Check:
    names = problem.votes.labelers
    findings = []
    if alike := [listing(names[groups == g], 20) for g in np.unique(groups[groups >= 0])[:5]]:
        others = "".join(f", and so do {group}" for group in alike[1:])
        findings += [
            f"The labelers {alike[0]} nearly always agree{others}. ",
            _TREATMENTS[treatment],
        ]
    if (groups[found.labelers] < 0).any():
        findings.append(
            f"The labelers {listing(names[found.labelers])} agree with each other more than the "
            "model predicts. "
        )
    elif found.found and not alike:
        seen, expected = found.unanimous
        findings.append(
            f"All votes agree on one class for {seen:,.0f} items, where the model "
            f"predicts {expected:,.0f}. "
        )
    return _INDEPENDENCE.result(
        1.0 if (groups >= 0).any() else max(found.excess, min(found.unanimity, 1)),
        findings,
        *findings,
        "So the model's intervals are too narrow, and its confidence too high."
        if treatment == "plain"
        else "The probabilities allow for shared errors.",
    )


def check_repeats(problem: Problem, correlation: Array, *, allowed_for: bool) -> Check:
    labeler = problem.votes.codes.labeler
    redundant = np.bincount(
        labeler, 1 - problem.repeats.weights(problem.votes, correlation), problem.n_labelers
    )
    share = redundant.sum() / max(len(labeler), 1)
    names = problem.votes.labelers[np.argsort(-redundant, kind="stable")[: (redundant > 0).sum()]]
    effective = 1 - redundant.sum() / max(len(problem.repeats.votes), 1)
    return _REPEATS.result(
        share,
        share > _MOST_REDUNDANT and not allowed_for,
        f"The repeated votes of {listing(names)} are correlated, and their effective number is "
        f"{effective:.0%} of their count. This model counts each in full. CrowdModel() doesn't.",
    )


def _pairs(problem: Problem, votes: Array, most: int) -> tuple[Array, Array]:
    """Pairs of these votes by two sources on one question, the earlier labeler first."""
    item, labeler, question, _ = problem.votes.codes
    votes = uncrowded(problem, votes, math.isqrt(most) // 2)
    votes = of_some_items(problem, votes, (np.bincount(item[votes]) ** 2).sum(), 2 * most + 1)
    asked = question_keys(item[votes], question[votes])
    order = np.argsort(asked * problem.n_labelers + labeler[votes], kind="stable")
    votes = votes[order]
    asked = asked[order]
    later = np.searchsorted(asked, asked, side="right") - np.arange(len(asked)) - 1
    later[later.cumsum() > 2 * most] = 0  # The chosen items may be the most crowded ones.
    one = np.repeat(np.arange(len(asked)), later)
    other = one + 1 + np.arange(len(one)) - np.repeat(later.cumsum() - later, later)
    source = labeler[votes] if problem.sources is None else problem.sources[labeler[votes]]
    apart = source[one] != source[other]
    return votes[one[apart]], votes[other[apart]]


def _clique(problem: Problem, apparent: Array, means: Cells) -> Array:
    """A clique in a large crowd, whose pairs meet too seldom to be judged one by one.

    Its members seem the best labelers and hardly ever differ, as experts would. But the others
    agree with each other more than its labels explain.
    """
    nobody = np.zeros(problem.n_labelers, dtype=bool)
    if not problem.allows("clique") or not len(problem.votes):
        return nobody
    item, labeler, _, answer = problem.votes.codes
    label = apparent.argmax(axis=1)[item]
    wrong = answer != label
    votes, errors = (np.bincount(labeler, w, problem.n_labelers) for w in (None, wrong))
    best = errors + 1 < wrong.mean() * votes / 2
    one, other = _pairs(problem, np.flatnonzero(best[labeler]), _PAIRS_FOR_A_RATE)
    if not (answer[one] != answer[other]).sum() < _DUPLICATE_RATE * wrong.mean() * len(one):
        return nobody

    one, other = _pairs(problem, np.flatnonzero(~best[labeler]), _CELLS // problem.n_classes)
    (cells,) = means.values()
    rows = [cells[:, labeler[votes], 0, label[votes]] for votes in (one, other)]
    chance = np.einsum("ap,ap->p", *rows)
    surplus = (answer[one] == answer[other]).sum() - chance.sum()
    return best if surplus > Z_LIMIT * np.sqrt(chance @ (1 - chance) + 1) else nobody


def _unanimous(problem: Problem, apparent: Array, means: Cells) -> tuple[float, float]:
    """Errors that all labelers share a little show here, where no one pair stands out."""
    if not problem.allows("unanimity") or not len(problem.votes):
        return 0.0, 0.0
    size = problem.n_classes
    items = problem.some_items(len(problem.votes) * size**2 // _CELLS + 1)
    items = items[problem.votes_per_item[items] >= 3]
    (kind,) = problem.kinds
    log_votes = np.log(np.maximum(kind.naming(means[kind]), 1e-300))
    rows = problem.matrix[items]
    voters = sparse.csr_array(
        (rows.data, rows.indices % problem.n_labelers, rows.indptr),
        (len(items), problem.n_labelers),
    )
    chances = np.exp(voters @ log_votes.reshape(problem.n_labelers, -1)).reshape(-1, size, size)
    expected = np.einsum("ik,ikc->c", apparent[items], chances)
    seen = np.bincount(problem.tally.unanimous[items] + 1, minlength=size + 1)[1:]
    ratio = np.where(seen - expected > Z_LIMIT * np.sqrt(expected + 1), seen / (expected + 1), 0)
    worst = ratio.argmax()
    return (float(seen[worst]), float(expected[worst])) if ratio[worst] else (0.0, 0.0)


def _presence(problem: Problem, votes: Array, keys: Array) -> sparse.csr_array:
    """A row for each key and a column for each labeler, with the weight of their votes there."""
    rows, distinct = pd.factorize(keys)
    places = rows, problem.votes.codes.labeler[votes]
    shape = max(len(distinct), 1), problem.n_labelers
    return sparse.csr_array((problem.vote_weights[votes], places), shape=shape).minimum(1)
