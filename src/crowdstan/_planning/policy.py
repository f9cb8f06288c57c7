"""Which questions to ask: gold ones for unknown labelers, and otherwise the most informative."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from crowdstan._planning.batch import Batch, add_informative
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.questions import Candidates, read_questions, unpack
from crowdstan._planning.screening import GOLD_EVERY, add_gold, fair_room
from crowdstan._planning.state import State
from crowdstan._types import Name
from crowdstan._votes.names import as_index, locate, names_in

# The best labeler would otherwise get most of a batch, and the others wait.
_MOST_SHARES = 2
_FEWEST_SHARING = 5


def open_questions(
    state: State, ledger: Ledger, roster: Iterable[Name] | None = None, among: Any = None
) -> tuple[State, Candidates]:
    """What may be asked of these labelers, and the state once it knows any new names."""
    listed = None if among is None else read_questions(among)
    if listed is not None:
        state = state.knowing(listed)
    named = names_in(roster, "labelers")
    state = state.with_names(as_index([]), named)
    votes = state.problem.votes
    labelers = np.arange(len(votes.labelers)) if roster is None else locate(votes.labelers, named)
    closed = state.answered, ledger.pending, ledger.skipped
    allowed = Candidates.of(votes, labelers, ledger.costs, closed)
    return state, allowed if listed is None else allowed.within(*listed.positions(votes))


def choose(
    state: State,
    ledger: Ledger,
    candidates: Candidates,
    *,
    n: int,
    per_labeler: int | None,
    min_gain: float,
    seed: int,
) -> Batch:
    problem = state.problem
    pending = ledger.pending
    share = max(_MOST_SHARES * n / max(len(candidates.labelers), 1), n / _FEWEST_SHARING)
    soft = per_labeler is None
    per_labeler = per_labeler or math.ceil(share)
    room = np.full(problem.n_labelers, per_labeler)
    batch = Batch(n, room, ledger.remaining(problem.votes), ledger)
    is_gold = problem.gold[candidates.items] >= 0
    gold, unknown = (replace(candidates, items=candidates.items[p]) for p in (is_gold, ~is_gold))
    rng = np.random.default_rng([seed, len(problem.votes), len(pending)])

    # Counting what these labelers had so far keeps the mix right in batches of one.
    had = np.append(problem.votes.codes.labeler, unpack(pending)[1])
    load = np.bincount(had, minlength=problem.n_labelers)
    issued = int(load[candidates.labelers].sum())
    due = math.ceil((issued + n) / GOLD_EVERY) - math.ceil(issued / GOLD_EVERY)
    add_gold(batch, due, problem, gold, pending, rng)

    gains = state.gain_table(list(ledger.costs), pending)
    if not len(problem.gold_items):
        fair = fair_room(problem, load, candidates.labelers, n).clip(0, per_labeler)
        held_back = batch.room - fair
        batch.room -= held_back
        add_informative(batch, gains, unknown, pending, min_gain, rng)
        batch.room += held_back
    add_informative(batch, gains, unknown, pending, min_gain, rng)
    if soft and batch.wanted:
        batch.room += n
        add_informative(batch, gains, unknown, pending, min_gain, rng)
    add_gold(batch, batch.wanted, problem, gold, pending, rng)
    return batch
