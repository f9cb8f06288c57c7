"""The thread that chooses questions, so that no answer waits for it.

It keeps a few questions ready in the store for each labeler who is at work.
"""

import itertools
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._planning.ledger import Ledger
from crowdstan._planning.planner import at_random, change
from crowdstan._planning.state import State
from crowdstan._serve.database import Row
from crowdstan._serve.learning import ASKED, Learner
from crowdstan._serve.store import Store

AHEAD = 3  # The question on screen, the next, and one to bridge a round of the planner.
_IDLE_SECONDS = 0.25  # Between rounds that nobody is waiting for.
_RETRY_SECONDS = 1.0


class Dispatcher:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.plan = store.plan
        self.finished: set[int] = set()  # Labelers for whom nothing was left.
        self.rounds = 0
        self.changes = 0  # By labelers.
        self.failure = ""  # Of the last round.
        self._rng = np.random.default_rng(self.plan.seed)
        # Held while the store changes, so that the planner hears of changes in their order.
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._stopping = False
        self._events: list[Row] = []
        self._waiting: dict[int, str] = {}
        store.trim()
        self._learner = self._restored()
        self._thread = threading.Thread(target=self._run, name="planner", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join()

    def apply(self, step: Callable[[], list[Row]]) -> None:
        """Change the store's questions, and tell the planner of it."""
        with self._lock:
            events = step()
            self._events += events
            self.changes += len(events)

    def top_up(self, labeler: Row, ready: int) -> None:
        """Those who have more than the question on screen can wait, and share the next round."""
        with self._lock:
            self._waiting[labeler["id"]] = labeler["name"]
        if ready < 2:
            self._wake.set()

    def _restored(self) -> Learner:
        with self._lock:
            self._events.clear()
            snapshot = self.store.database.snapshot()
        return Learner(snapshot, self.plan)

    def _run(self) -> None:
        while not self._stopping:
            self._wake.wait(_IDLE_SECONDS)
            self._wake.clear()
            try:
                if self.failure:  # The store holds all that matters, so begin again from it.
                    self._learner = self._restored()
                self._round()
                self.failure = ""
                self.rounds += 1
            except Exception as error:
                logging.getLogger("crowdstan").exception("The planner failed, and starts again.")
                self.failure = repr(error)
                time.sleep(_RETRY_SECONDS)

    def _round(self) -> None:
        with self._lock:
            events = self._events + self.store.expire(time.time() - self.plan.expiry)
            waiting = self._waiting
            self._events = []
            self._waiting = {}
        if any(row["state"] != "answered" for row in events):  # That frees budget, or a question.
            self.finished.clear()
        known = (row for row in events if not row["withdrawn"])
        for state, rows in itertools.groupby(known, lambda row: row["state"]):
            self._learner.tell(state, pd.DataFrame(map(dict, rows), dtype=object))
        self._learner.advance()

        needs = {labeler: self._need(labeler) for labeler in waiting}
        # Those who have nothing to do come first.
        for least in sorted({need for need in needs.values() if need > 0}, reverse=True):
            self._serve({labeler: waiting[labeler] for labeler in needs if needs[labeler] >= least})

    def _need(self, labeler: int) -> int:
        queue, answered, _ = self.store.queue(labeler)
        room = (self.plan.per_labeler or answered + AHEAD) - answered
        return min(AHEAD, room) - len(queue)

    def _serve(self, needy: dict[int, str]) -> None:
        """A question for each, as far as any is left."""
        planner = self._learner.planner
        names = list(needy.values())
        if self.plan.budget is not None:
            change(planner, self._with_budget)
        if self.plan.random:
            asked = pd.concat(at_random(planner, name, self._rng) for name in names)
        else:
            asked = planner.next(len(names), labelers=names, max_per_labeler=1)
        rows = asked[ASKED].itertuples(index=False)
        declined = self.store.issue((i, who, None if pd.isna(q) else q) for i, who, q in rows)
        if declined:
            planner.release(declined)
        self._learner.note_asked(asked["item"])
        served = set(asked["labeler"])
        self.finished.difference_update(needy)
        self.finished.update(labeler for labeler, name in needy.items() if name not in served)

    def _with_budget(self, state: State, ledger: Ledger) -> tuple[State, Ledger]:
        """The store knows what earlier answers really cost."""
        return state, replace(ledger, budget=ledger.spent(state.problem.votes) + self.store.left())
