"""Getting to know labelers: by gold questions or, without gold, by spreading the work."""

import numpy as np

from crowdstan._planning.batch import Batch
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.questions import Candidates, among, pack, unpack
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

_GOLD_WHILE_UNKNOWN = 1 / 3  # The chance that a question is gold,
_GOLD_LATER = 1 / 20  # and the same once its labeler is known.
_GOLD_VOTES_PER_CLASS = 4  # Make a labeler known.
_OTHER_VOTES_PER_GOLD = 4  # Teach about as much as one gold vote.
_KNOWN_TO_NARROW = 8  # Without gold, the work is shared equally until so many are known,
_FEWEST_ASKED = 4  # and from then on among at least this many.


def fair_room(problem: Problem, ledger: Ledger, labelers: Array, n: int) -> Array:
    """How many of ``n`` more questions each labeler may take, where there is no gold.

    Only agreement then shows who is good. Ask the seemingly best labeler everything, and the
    labels become that labeler's opinions, which confirms the choice however wrong it was.
    """
    had = np.append(problem.votes.codes.labeler, unpack(ledger.pending)[1])
    load = np.bincount(had, minlength=problem.n_labelers)
    enough = _GOLD_VOTES_PER_CLASS * _OTHER_VOTES_PER_GOLD * problem.n_classes
    narrowed = (load >= enough).sum() >= min(len(labelers), _KNOWN_TO_NARROW)
    ways = min(len(labelers), _FEWEST_ASKED) if narrowed else len(labelers)
    # The shares are of the spending, so a dear labeler's holds fewer questions.
    prices = ledger.price(np.arange(problem.n_labelers))
    per_share = 1 / np.maximum(prices, prices.min(where=prices > 0, initial=prices.max() or 1))
    shares = per_share / max(np.sort(per_share[labelers])[::-1][:ways].sum(), 1e-300)
    return np.asarray(np.ceil((load[labelers].sum() + n) * shares - 1e-9) - load).astype(int)


class GoldQuestions:
    """Adds questions about gold items to a batch, each for its labeler's least seen case."""

    def __init__(
        self, batch: Batch, problem: Problem, candidates: Candidates, rng: np.random.Generator
    ) -> None:
        self.batch = batch
        self.problem = problem
        self.candidates = candidates
        self.rng = rng
        self.barred = np.zeros(problem.n_labelers, dtype=bool)
        self.need = np.full(problem.n_labelers, -np.inf)  # Gold votes, to be known.
        if not len(candidates.items):
            return
        coming = unpack(batch.ledger.pending)
        item, labeler, question = map(np.append, problem.votes.codes[:3], coming)
        is_gold = problem.gold[item] >= 0
        seen = np.bincount(labeler, np.where(is_gold, 1, 1 / _OTHER_VOTES_PER_GOLD), len(self.need))
        # Only answers earn gold, or skipping would bring all of it to light.
        about, who, _ = unpack(np.unique(pack(*unpack(batch.ledger.skipped)[:2], 0)))
        skipped = np.bincount(who, problem.gold[about] >= 0, len(self.need))
        answers = np.bincount(problem.votes.codes.labeler, minlength=len(self.need))
        self.barred = skipped > _GOLD_WHILE_UNKNOWN * answers
        missing = _GOLD_VOTES_PER_CLASS * problem.n_classes - seen[candidates.labelers]
        self.need[candidates.labelers] = missing - 1e-6 * rng.random(len(missing))
        self.seen_by = labeler[is_gold]
        self.seen_case = self._case(item[is_gold], question[is_gold])

    def for_the_unknown(self, count: int | None = None) -> None:
        """Up to ``count`` questions, or else a random share of the batch, for the least known."""
        left = self.rng.binomial(self.batch.size, _GOLD_WHILE_UNKNOWN) if count is None else count
        while left and self.batch.wanted and self.need.max(initial=0) > 0:
            who = int(self.need.argmax())
            if self._add(who):
                left -= 1
            else:
                self.need[who] = -np.inf

    def in_place_of_some(self) -> None:
        """A labeler who knew that the checks were over could stop taking care."""
        batch = self.batch
        if not len(self.candidates.items):
            return
        for place in np.flatnonzero(self.rng.random(len(batch.codes)) < _GOLD_LATER)[::-1]:
            code = batch.codes[place]
            gain = batch.gains[place]
            item, who, question = unpack(np.array(code))
            if self.problem.gold[item] >= 0 or who == batch.ledger.expert:
                continue
            batch.remove(place)
            (kind,) = (kind for kind in batch.ledger.costs if kind.owns(question))
            if not self._add(int(who), kind):
                batch.add(code, int(who), float(batch.ledger.cost(np.array(code))), gain)

    def _add(self, who: int, only: VoteKind | None = None) -> bool:
        batch = self.batch
        problem = self.problem
        codes, is_open = self.candidates.open_for(self.candidates.items, np.array([who]))
        is_open &= only.owns(self.candidates.questions) if only else True
        codes = codes[is_open & (batch.ledger.cost(codes) <= batch.budget)]
        codes = codes[~among(codes, np.sort(batch.codes))]
        if not len(codes) or batch.room[who] < 1 or self.barred[who]:
            return False
        about, _, asked = unpack(codes)
        case = self._case(about, asked)
        times = np.bincount(self.seen_case[self.seen_by == who], minlength=case.max() + 1)[case]
        # Half of the questions about one class should be about the item's own.
        share = np.ones(len(codes))
        for kind in problem.kinds:
            own_class = kind.owns(asked) & kind.bears_on(asked, problem.gold[about])
            share[own_class] = problem.n_classes - 1
        pick = int(((times + self.rng.random(len(codes))) / share).argmin())
        batch.add(int(codes[pick]), who, float(batch.ledger.cost(codes)[pick]), 0.0)
        self.seen_by = np.append(self.seen_by, who)
        self.seen_case = np.append(self.seen_case, case[pick])
        self.need[who] -= 1
        return True

    def _case(self, item: Array, question: Array) -> Array:
        """Numbers each (true class, question)."""
        return np.asarray((question + 1) * self.problem.n_classes + self.problem.gold[item])
