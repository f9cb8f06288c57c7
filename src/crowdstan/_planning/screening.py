"""Getting to know labelers: by gold questions or, without gold, by spreading the work."""

import numpy as np

from crowdstan._core.problem import Problem
from crowdstan._planning.batch import Batch
from crowdstan._planning.questions import Candidates, among, unpack
from crowdstan._types import Array

GOLD_EVERY = 3  # One question in this many is gold, while anybody is unknown.
_GOLD_VOTES_PER_CLASS = 4  # Make a labeler known.
_OTHER_VOTES_PER_GOLD = 4  # Teach about as much as one gold vote.
_KNOWN_TO_NARROW = 8  # Without gold, the work is shared equally until so many are known,
_FEWEST_ASKED = 4  # and from then on among at least this many.


def fair_room(problem: Problem, load: Array, labelers: Array, n: int) -> Array:
    """How many of ``n`` more questions each labeler may take, where there is no gold.

    Only agreement then shows who is good. Ask the seemingly best labeler everything, and the
    labels become that labeler's opinions, which confirms the choice however wrong it was.
    """
    enough = _GOLD_VOTES_PER_CLASS * _OTHER_VOTES_PER_GOLD * problem.n_classes
    narrowed = (load >= enough).sum() >= min(len(labelers), _KNOWN_TO_NARROW)
    ways = min(len(labelers), _FEWEST_ASKED) if narrowed else len(labelers)
    return np.asarray(np.ceil((load[labelers].sum() + n) / max(ways, 1)) - load).astype(int)


def add_gold(
    batch: Batch,
    count: int,
    problem: Problem,
    candidates: Candidates,
    pending: Array,
    rng: np.random.Generator,
) -> None:
    """Add up to ``count`` questions, each for the least known labeler's least seen case."""
    if not count or not len(candidates.items):
        return
    votes = problem.votes.codes
    size = problem.n_classes
    coming = unpack(np.append(pending, batch.codes).astype(np.int64))
    item, labeler, question = (np.append(a, b) for a, b in zip(votes[:3], coming, strict=True))
    is_gold = problem.gold[item] >= 0
    weight = np.where(is_gold, 1, 1 / _OTHER_VOTES_PER_GOLD)
    missing = _GOLD_VOTES_PER_CLASS * size - np.bincount(labeler, weight, problem.n_labelers)
    need = np.full(problem.n_labelers, -np.inf)
    need[candidates.labelers] = missing[candidates.labelers] + 1e-6 * (
        rng.random(len(candidates.labelers)) - 1
    )
    seen_by = labeler[is_gold]
    seen_case = _case(problem, item[is_gold], question[is_gold])

    while count and batch.wanted and need.max() > 0:
        who = int(need.argmax())
        codes, is_open = candidates.open_for(candidates.items, np.array([who]))
        codes = codes[is_open & (batch.ledger.cost(candidates.questions) <= batch.budget)]
        codes = codes[~among(codes, np.sort(batch.codes))]
        if not len(codes) or batch.room[who] < 1:
            need[who] = -np.inf
            continue
        about, _, asked = unpack(codes)
        case = _case(problem, about, asked)
        times = np.bincount(seen_case[seen_by == who], minlength=case.max() + 1)[case]
        # Half of the questions about one class should be about the item's own.
        share = np.ones(len(codes))
        for kind in problem.kinds:
            share[kind.owns(asked) & kind.bears_on(asked, problem.gold[about])] = size - 1
        pick = int(((times + rng.random(len(codes))) / share).argmin())
        batch.add(int(codes[pick]), who, float(batch.ledger.cost(asked[pick])), 0.0)
        seen_by = np.append(seen_by, who)
        seen_case = np.append(seen_case, case[pick])
        need[who] -= 1
        count -= 1


def _case(problem: Problem, item: Array, question: Array) -> Array:
    """Numbers each (true class, question)."""
    return np.asarray((question + 1) * problem.n_classes + problem.gold[item])
