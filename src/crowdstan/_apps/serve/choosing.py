"""What chooses the questions: the planner for labels, and chance for comparisons."""

import itertools
from collections import defaultdict
from dataclasses import replace
from typing import Protocol

import numpy as np
import pandas as pd

from crowdstan._apps.serve.database import Row, Snapshot
from crowdstan._apps.serve.learning import ASKED, ITEMS, QUESTIONS, Learner
from crowdstan._apps.serve.store import Question, Store
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.planner import at_random, change
from crowdstan._planning.state import State


class Chooser(Protocol):
    def hear(self, changes: list[Row]) -> None:
        """Of the questions that have changed their state since the last round, in order."""

    def ask(self, labelers: list[str]) -> set[str]:
        """Put a question for each into the store. The result is those for whom one was left."""


class ByPlanner:
    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self.store = store
        self._learner = Learner(snapshot, store.plan)
        self._rng = np.random.default_rng(store.plan.seed)

    def hear(self, changes: list[Row]) -> None:
        for state, rows in itertools.groupby(changes, lambda row: row["state"]):
            self._learner.tell(state, pd.DataFrame(map(dict, rows), dtype=object))
        self._learner.advance()

    def ask(self, labelers: list[str]) -> set[str]:
        planner = self._learner.planner
        if self.store.plan.budget is not None:
            change(planner, self._with_budget)
        if self.store.plan.random:
            asked = pd.concat(at_random(planner, name, self._rng) for name in labelers)
        else:
            asked = planner.next(len(labelers), labelers=labelers, max_per_labeler=1)
        rows = asked[ASKED].itertuples(index=False)
        declined = self.store.issue((i, who, None if pd.isna(q) else q) for i, who, q in rows)
        if declined:
            planner.release(declined)
        self._learner.note_asked(asked["item"])
        return set(asked["labeler"])

    def _with_budget(self, state: State, ledger: Ledger) -> tuple[State, Ledger]:
        """The store knows what earlier answers really cost."""
        return state, replace(ledger, budget=ledger.spent(state.problem.votes) + self.store.left())


class AtRandom:
    """One of the items that have been asked least. No answer plays a part, so the draw is fair."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self.store = store
        self._rng = np.random.default_rng(store.plan.seed)
        self._items = snapshot.table(ITEMS)["name"].tolist()
        self._places = {name: place for place, name in enumerate(self._items)}
        self._times = np.zeros(len(self._items))
        self._had: defaultdict[str, set[int]] = defaultdict(set)
        for item, labeler, _ in snapshot.table(QUESTIONS)[ASKED].itertuples(index=False):
            self._note(item, labeler, had=True)

    def hear(self, changes: list[Row]) -> None:
        for row in changes:
            self._note(row["item"], row["labeler"], had=row["state"] != "expired")

    def ask(self, labelers: list[str]) -> set[str]:
        served = set()
        for labeler in labelers:
            lots = self._times + self._rng.random(len(self._times))
            lots[list(self._had[labeler])] = np.inf
            question: Question = self._items[lots.argmin()], labeler, None
            if np.isfinite(lots.min()) and not self.store.issue([question]):
                self._note(question[0], labeler, had=True)
                served.add(labeler)
        return served

    def _note(self, item: str, labeler: str, *, had: bool) -> None:
        place = self._places[item]
        own = self._had[labeler]
        self._times[place] += had - (place in own)
        (own.add if had else own.discard)(place)
