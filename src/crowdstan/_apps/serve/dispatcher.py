"""The thread that chooses questions, so that no answer waits for it.

It keeps a few questions ready in the store for each labeler who is at work.
"""

import logging
import threading
import time
from collections.abc import Callable

from crowdstan._apps.serve.choosing import Chooser
from crowdstan._apps.serve.database import Row
from crowdstan._apps.serve.store import Store
from crowdstan._apps.serve.tasks import Task

AHEAD = 3  # The question on screen, the next, and one to bridge a round of the planner.
_IDLE_SECONDS = 0.25  # Between rounds that nobody is waiting for.
_RETRY_SECONDS = 1.0


class Dispatcher:
    def __init__(self, store: Store, task: Task) -> None:
        self.store = store
        self.task = task
        self.plan = store.plan
        self.finished: set[int] = set()  # Labelers for whom nothing was left.
        self.rounds = 0
        self.changes = 0  # By labelers.
        self.failure = ""  # Of the last round.
        # Held while the store changes, so that the planner hears of changes in their order.
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._stopping = False
        self._events: list[Row] = []
        self._waiting: dict[int, str] = {}
        store.trim()
        self._chooser = self._restored()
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

    def _restored(self) -> Chooser:
        with self._lock:
            self._events.clear()
            snapshot = self.store.database.snapshot()
        return self.task.chooser(self.store, snapshot)

    def _run(self) -> None:
        while not self._stopping:
            self._wake.wait(_IDLE_SECONDS)
            self._wake.clear()
            try:
                if self.failure:  # The store holds all that matters, so begin again from it.
                    self._chooser = self._restored()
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
        self._chooser.hear([row for row in events if not row["withdrawn"]])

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
        served = self._chooser.ask(list(needy.values()))
        self.finished.difference_update(needy)
        self.finished.update(labeler for labeler, name in needy.items() if name not in served)
