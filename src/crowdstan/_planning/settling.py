"""A finished call's answers are recorded, and what it sent is charged."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._planning.journal import Call
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.questions import among, question_table, reply_columns
from crowdstan._planning.recording import with_answers
from crowdstan._planning.starting import as_votes
from crowdstan._planning.state import State
from crowdstan._reading.converting.rows import cannot_be
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import CrowdstanWarning, InputError
from crowdstan._support.types import Series


def settled(state: State, ledger: Ledger, call: Call) -> tuple[State, Ledger, list[str]]:
    """The last says what was wrong with any answers."""
    votes = state.problem.votes
    rows = sorted(call.answers)
    questions = question_table(votes, call.codes[rows])
    cells = pd.Series([call.answers[row] for row in rows], dtype=object)
    faults: list[str] = []
    with warnings.catch_warnings(action="ignore", category=CrowdstanWarning):
        junk = np.zeros(len(rows), dtype=bool)
        for role, own in reply_columns(questions).items():
            junk |= cannot_be(role, cells.where(own), votes)
        faults += [f"It returned {cell!r:.80}, which isn't an answer." for cell in cells[junk][:1]]
        state, ledger = _recorded(state, ledger, questions[~junk], cells, faults)
    answered = among(call.codes, state.answered) | among(call.codes, ledger.consulted)
    unrecorded = ledger.unrecorded + float(ledger.cost(call.codes[call.sent & ~answered]).sum())
    return state, replace(ledger.cleared(np.sort(call.codes)), unrecorded=unrecorded), faults


def _recorded(
    state: State, ledger: Ledger, questions: pd.DataFrame, cells: Series, faults: list[str]
) -> tuple[State, Ledger]:
    """One error spoils a whole table, so halve it until the faults stand alone."""
    if not len(questions):
        return state, ledger
    try:
        state.check(new := _read(questions, cells, state))
        return with_answers(state, ledger, new)
    except InputError as error:
        if len(questions) == 1:
            answer = cells[questions.index[0]]
            faults.append(f"It returned {answer!r:.80}, which isn't an answer: {error}")
            return state, ledger
    for half in questions[: len(questions) // 2], questions[len(questions) // 2 :]:
        state, ledger = _recorded(state, ledger, half, cells, faults)
    return state, ledger


def _read(questions: pd.DataFrame, cells: Series, state: State) -> Votes:
    replies = {
        name: cells[rows.index].where(rows) for name, rows in reply_columns(questions).items()
    }
    asked = ["item", "labeler", *["question"] * bool(questions["question"].notna().any())]
    return as_votes(questions[asked].assign(**replies), state.problem.votes.classes)
