"""Which questions to ask: some gold ones, and otherwise the most informative for their cost."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crowdstan._labels.fitting.state import FitState
from crowdstan._planning.batch import Batch, add_informative
from crowdstan._planning.expert import add_for_expert
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.questions import Candidates, read_questions, unpack
from crowdstan._planning.screening import GoldQuestions, fair_room
from crowdstan._planning.state import State
from crowdstan._reading.kinds.codes import NO_QUESTION
from crowdstan._reading.names import locate, names_in
from crowdstan._support.types import Array, Name, as_index

# The best labeler would otherwise get most of a batch, and the others wait.
_MOST_SHARES = 2
_FEWEST_SHARING = 5
_RANDOM_TRIES = 20  # Items to look at before looking at them all.


class Opening(NamedTuple):
    """What may be asked now."""

    state: State  # It knows any new names.
    ledger: Ledger
    of_crowd: Candidates
    of_expert: Candidates

    @staticmethod
    def of(
        state: State, ledger: Ledger, roster: Iterable[Name] | None = None, among: Any = None
    ) -> "Opening":
        listed = None if among is None else read_questions(among)
        if listed is not None:
            state = state.knowing(listed)
        named = names_in(roster, "labelers")
        state = state.with_names(as_index([]), named)
        votes = state.problem.votes
        there = np.arange(len(votes.labelers)) if roster is None else locate(votes.labelers, named)
        is_expert = there == ledger.expert
        closed = state.answered, ledger.pending, ledger.skipped
        crowd = Candidates.of(votes, there[~is_expert], ledger.costs, closed)
        expert = Candidates(crowd.items, there[is_expert], np.array([NO_QUESTION]), closed)
        if listed is not None:
            places = listed.positions(votes)
            crowd = crowd.within(*places)
            expert = expert.within(*places) if is_expert.any() else expert
        return Opening(state, ledger, crowd, expert)

    @property
    def labelers(self) -> Array:
        return np.append(self.of_crowd.labelers, self.of_expert.labelers)

    def batch(self, n: int, per_labeler: int) -> Batch:
        problem = self.state.problem
        room = np.full(problem.n_labelers, per_labeler)
        left = self.ledger.remaining(problem.votes)
        return Batch(n, room, left, self.ledger, self.ledger.cheapest(self.labelers))

    def of_items(self, *, gold: bool) -> Candidates:
        items = self.of_crowd.items
        return replace(self.of_crowd, items=items[(self.state.problem.gold[items] >= 0) == gold])

    def with_given_gold(self) -> Candidates:
        """The items without gold, and the known items that should represent them."""
        ledger = self.ledger
        picked = unpack(np.intersect1d(ledger.picked, ledger.consulted))[0]
        return replace(self.of_crowd, items=np.setdiff1d(self.of_crowd.items, picked))

    def rng(self, seed: int) -> np.random.Generator:
        """Every answer, skip and pending question changes the draws."""
        ledger = self.ledger
        counts = map(len, (ledger.pending, ledger.skipped, ledger.consulted))
        return np.random.default_rng([seed, len(self.state.problem.votes), *counts])


class Choice(NamedTuple):
    codes: Array  # In the order in which to ask them.
    gains: Array
    ledger: Ledger  # With them pending.


def choose(
    opening: Opening,
    fitted: Callable[[], FitState],
    *,
    n: int,
    per_labeler: int | None,
    min_gain: float,
    seed: int,
    items: Candidates,
) -> Choice:
    """``fitted`` gives the whole fit, which is slow, and is needed only for an expert.

    ``items`` holds those that are asked about for their doubt.
    """
    state, ledger, crowd, _ = opening
    problem = state.problem
    share = max(_MOST_SHARES * n / max(len(crowd.labelers), 1), n / _FEWEST_SHARING)
    # An even spread is no reason to pay more.
    priced = len(np.unique(ledger.price(crowd.labelers))) > 1
    cap = per_labeler or (n if priced else math.ceil(share))
    batch = opening.batch(n, cap)
    rng = opening.rng(seed)
    gold = GoldQuestions(batch, problem, opening.of_items(gold=True), rng)
    gold.for_the_unknown()

    gains = state.gain_table(list(ledger.costs), ledger.pending)
    if not len(problem.gold_items) and len(crowd.labelers):
        held_back = batch.room - fair_room(problem, ledger, crowd.labelers, n).clip(0, cap)
        batch.room -= held_back
        add_informative(batch, gains, items, ledger.pending, min_gain, rng)
        batch.room += held_back
    add_informative(batch, gains, items, ledger.pending, min_gain, rng)
    if per_labeler is None:
        batch.room += n
        add_informative(batch, gains, items, ledger.pending, min_gain, rng)
    sampled = add_for_expert(batch, problem, opening.of_expert, fitted, min_gain, rng)
    if (problem.gold[items.items] < 0).all():  # Or else the gold has had its share.
        gold.in_place_of_some()
    gold.for_the_unknown(batch.wanted)

    codes = np.array(batch.codes, dtype=np.int64)
    order = np.argsort(-batch.rates, kind="stable")
    hidden = (problem.gold[unpack(codes[order])[0]] >= 0) | np.isin(codes[order], sampled)
    places = rng.integers((~hidden).sum() + 1, size=hidden.sum())
    order = np.insert(order[~hidden], places, order[hidden])
    # A question that was once drawn, released and then chosen for its doubt is no random one.
    picked = np.setdiff1d(codes[unpack(codes)[1] == ledger.expert], sampled)
    ledger = replace(
        ledger,
        sampled=np.union1d(np.setdiff1d(ledger.sampled, picked), sampled),
        picked=np.union1d(np.setdiff1d(ledger.picked, sampled), picked),
    )
    return Choice(codes[order], np.array(batch.gains)[order], ledger.issued(codes))


def random_question(opening: Opening, rng: np.random.Generator) -> Array:
    """The code of one open question about a random item, or of none."""
    state, ledger, allowed, _ = opening
    left = ledger.remaining(state.problem.votes)
    for items in (rng.choice(allowed.items, min(_RANDOM_TRIES, len(allowed.items))), allowed.items):
        codes, is_open = allowed.open_for(items, allowed.labelers)
        if len(codes := codes[is_open & (ledger.cost(codes) <= left)]):
            return np.asarray(rng.choice(codes, 1))
    return np.empty(0, dtype=np.int64)
