"""What an answer, a skip or an undo does to a planner's state and ledger."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._planning.ledger import Ledger
from crowdstan._planning.questions import pack, read_questions, unpack
from crowdstan._planning.state import State
from crowdstan._reading.kinds.codes import NO_QUESTION
from crowdstan._reading.names import index_of, locate
from crowdstan._reading.votes import Votes, votes_where
from crowdstan._support.errors import InputError, listing
from crowdstan._support.types import Name, Series


def with_answers(state: State, ledger: Ledger, new: Votes) -> tuple[State, Ledger]:
    expert = None if ledger.expert < 0 else state.problem.votes.labelers[ledger.expert]
    votes, by_expert = apart_from_expert(new, expert)
    if len(votes):
        state = state.with_votes(votes)
    if new.gold is not None:
        state = state.with_gold(new.gold)
    if len(by_expert):
        known = state.problem.gold_items
        state = state.with_gold(by_expert)
        items = locate(state.problem.votes.items, by_expert.index.unique())
        fresh = pack(np.setdiff1d(items, known), ledger.expert, NO_QUESTION)
        ledger = ledger.cleared(np.sort(pack(items, ledger.expert, NO_QUESTION)))
        ledger = replace(ledger, consulted=np.union1d(ledger.consulted, fresh))
    ledger = ledger.cleared(state.answered)
    return with_skips(state, ledger, list(new.skipped)) if new.skipped else (state, ledger)


def apart_from_expert(votes: Votes, expert: Name | None) -> tuple[Votes, Series]:
    """The others' votes, and the expert's labels by item."""
    own = np.isin(votes.codes.labeler, locate(votes.labelers, index_of([expert])))
    item, _, question, answer = votes.codes.where(own)
    if (question != NO_QUESTION).any():
        raise InputError(
            f"The expert {listing([expert])} must name each item's class, in a column 'label'."
        )
    by_expert = pd.Series(votes.classes[answer], votes.items[item])
    return votes_where(votes, ~own) if own.any() else votes, by_expert


def with_skips(state: State, ledger: Ledger, questions: Any) -> tuple[State, Ledger]:
    listed = read_questions(questions)
    state = state.knowing(listed)
    problem = state.problem
    asked = [kind.questions(problem.n_classes) for kind in state.spec.kinds]
    every = np.union1d(np.concatenate(asked), [NO_QUESTION])
    codes = (listed.pairs(problem.votes)[:, None] + (every - NO_QUESTION)).ravel()
    ledger = ledger.cleared(np.sort(codes))
    return state, replace(ledger, skipped=np.union1d(ledger.skipped, codes))


def taken_back(state: State, ledger: Ledger, questions: Any) -> tuple[State, Ledger]:
    """Forget the answers to these questions, or that they were skipped. They are pending again."""
    codes = read_questions(questions).codes(state.problem.votes)
    again = np.isin(pack(*unpack(ledger.skipped)[:2], 0), pack(*unpack(codes)[:2], 0))
    return state.without_votes(codes), replace(ledger, skipped=ledger.skipped[~again]).issued(codes)
