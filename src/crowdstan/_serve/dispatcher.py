"""The one thread that runs the planner, so that no answer waits for it.

It keeps a few questions ready in the store for each labeler who is at work.
"""

import copy
import itertools
import logging
import threading
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._models.crowd import CrowdModel
from crowdstan._planning.planner import Planner, at_random, change
from crowdstan._planning.recording import taken_back
from crowdstan._serve.store import Row, Store
from crowdstan._types import Name
from crowdstan._votes.read import read_batch, reading

AHEAD = 3  # The question on screen, the next, and one to bridge a round of the planner.
_IDLE_SECONDS = 1.0  # Between looks for expired questions.
_ASKED = ["item", "labeler", "question"]


@dataclass(frozen=True)
class Plan:
    costs: dict[str, float]
    random: bool = False
    budget: float | None = None
    per_labeler: int | None = None
    expiry: float = 600.0
    seed: int = 0
    prices: dict[Name, float] = field(default_factory=dict)


class Dispatcher:
    def __init__(self, store: Store, plan: Plan) -> None:
        self.store = store
        self.plan = plan
        self._rng = np.random.default_rng(plan.seed)
        self.finished: set[int] = set()  # Labelers for whom nothing was left.
        self.rounds = 0
        # Held while the store changes, so that the planner hears of changes in their order.
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._stopping = False
        self._events: list[Row] = []
        self._waiting: dict[int, str] = {}
        self._planner = self._restored()
        self._thread = threading.Thread(target=self._run, name="planner", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join()

    def snapshot(self) -> Planner:
        """A copy, whose slow fits hold nobody up."""
        return copy.copy(self._planner)

    def answer(
        self, labeler: Row, question: int, answer: str | None, seconds: float | None
    ) -> None:
        with self._lock:
            self._note(self.store.answer(labeler["id"], question, answer, seconds))

    def undo(self, labeler: Row, question: int) -> None:
        with self._lock:
            self._note(self.store.undo(labeler["id"], question))

    def top_up(self, labeler: Row) -> None:
        with self._lock:
            self._waiting[labeler["id"]] = labeler["name"]
        self._wake.set()

    def _note(self, change: Row | None) -> None:
        if change is not None:
            self._events.append(change)
            if change["state"] != "answered":  # It frees some of the budget, or a question.
                self.finished.clear()
            self._wake.set()

    def _restored(self) -> Planner:
        with self._lock:
            self._events.clear()
            asked = self.store.table("select * from asked where state != 'expired'")
        items = self.store.table("select name, gold from items")
        plan = self.plan
        gold = items.set_index("name")["gold"].dropna()
        options: dict[str, Any] = {"costs": plan.costs, "budget": plan.budget, "seed": plan.seed}
        options["prices"] = plan.prices
        planner = Planner(
            CrowdModel(), None, gold, items=items["name"], classes=self.store.classes, **options
        )
        for state, rows in asked.groupby("state"):
            if state == "open":
                planner.add(pending=rows[_ASKED])
            else:
                self._tell(planner, str(state), rows)
        return planner

    def _run(self) -> None:
        while not self._stopping:
            self._wake.wait(_IDLE_SECONDS)
            self._wake.clear()
            try:
                self._round()
                self.rounds += 1
            except Exception:  # The store holds all that matters, so begin again from it.
                logging.getLogger("crowdstan").exception("The planner failed, and starts again.")
                time.sleep(_IDLE_SECONDS)
                self._planner = self._restored()

    def _round(self) -> None:
        with self._lock:
            for row in self.store.expire(time.time() - self.plan.expiry):
                self._note(row)
            events = self._events
            waiting = self._waiting
            self._events = []
            self._waiting = {}
        for state, rows in itertools.groupby(events, lambda row: row["state"]):
            self._tell(self._planner, state, pd.DataFrame(map(dict, rows), dtype=object))

        needs = {}
        for labeler in waiting:
            queue, answered, _ = self.store.queue(labeler)
            room = (self.plan.per_labeler or answered + AHEAD) - answered
            needs[labeler] = min(AHEAD, room) - len(queue)
        # Those who have nothing to do come first.
        for least in sorted({need for need in needs.values() if need > 0}, reverse=True):
            needy = [labeler for labeler, need in needs.items() if need >= least]
            asked = self._choose([waiting[labeler] for labeler in needy])
            self.store.issue(
                (item, who, None if pd.isna(q) else q)
                for item, who, q in asked[_ASKED].itertuples(index=False)
            )
            served = set(asked["labeler"])
            for labeler in needy:
                if waiting[labeler] in served:
                    self.finished.discard(labeler)
                else:
                    self.finished.add(labeler)

    def _choose(self, names: list[str]) -> pd.DataFrame:
        """A question for each, as far as any is left."""
        if self.plan.random:
            return pd.concat(at_random(self._planner, name, self._rng) for name in names)
        return self._planner.next(len(names), labelers=names, max_per_labeler=1)

    def _tell(self, planner: Planner, state: str, rows: pd.DataFrame) -> None:
        if state == "answered":
            full = rows["question"].isna()
            votes = rows[_ASKED].assign(
                answer=rows["answer"].mask(full), label=rows["answer"].where(full)
            )
            planner.record(read_batch(votes, reading(classes=self.store.classes, repeats="all")))
        elif state == "skipped":
            planner.skip(rows[_ASKED])
        elif state == "expired":
            planner.release(rows[_ASKED])
        else:
            change(planner, lambda state, ledger: taken_back(state, ledger, rows[_ASKED]))
