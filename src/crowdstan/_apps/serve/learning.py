"""A planner that takes in answers in the background, so that choosing never waits for a refit."""

import copy
import time
import warnings
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import pandas as pd

from crowdstan._apps.serve.database import Snapshot
from crowdstan._apps.serve.plan import Plan
from crowdstan._labels.models.crowd import CrowdModel
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.planner import Planner, change, state_in
from crowdstan._planning.recording import taken_back
from crowdstan._planning.state import State
from crowdstan._reading.read import read_batch, reading
from crowdstan._reading.votes import Votes

ASKED = ["item", "labeler", "question"]
ITEMS = "select name, gold from items where not withdrawn"
QUESTIONS = "select * from asked where state != 'expired' and not withdrawn"
_REST = 5  # Times as long as learning took. It shares the processor with every request.
_LARGE_BACKLOG = 0.05  # Answers per item.
_FRESH = 400  # Items without questions are all alike, so the planner needs only so many at a time.


def planner_of(store: Snapshot, plan: Plan, items: pd.DataFrame, asked: pd.DataFrame) -> Planner:
    """With the answers and skips among these rows of the store, and no budget."""
    answered = asked[asked["state"] == "answered"]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No price was given")
        planner = Planner(
            CrowdModel(),
            _votes(answered, store.classes) if len(answered) else None,
            store.known_labels,
            items=items["name"],
            labelers=store.table("select name from labelers")["name"],
            classes=store.classes,
            costs=plan.costs,
            prices=plan.prices,
            seed=plan.seed,
        )
    planner.skip(asked.loc[asked["state"] == "skipped", ASKED])
    return planner


class Learner:
    """An answered question stays pending in ``planner`` until a copy has learned from it."""

    def __init__(self, store: Snapshot, plan: Plan) -> None:
        asked = store.table(QUESTIONS)
        items = store.table(ITEMS).sample(frac=1, random_state=plan.seed % 2**32)
        fresh = items["gold"].isna() & ~items["name"].isin(asked["item"]) & (not plan.random)
        self._reserve = items["name"][fresh].tolist()
        self._fresh: set[str] = set()
        self.planner = planner_of(store, plan, items[~fresh], asked)
        self.note_asked([])
        self.planner.add(pending=asked.loc[asked["state"] == "open", ASKED])
        self._classes = store.classes
        self._backlog: list[pd.DataFrame] = []
        self._pool = ThreadPoolExecutor(1, "learner")
        self._rested = 0.0
        self._learning: Future[State] | None = None

    def note_asked(self, items: Iterable[str]) -> None:
        """Fresh items are brought in from the reserve as others get their first question."""
        self._fresh.difference_update(items)
        if self._reserve and len(self._fresh) < _FRESH / 2:
            self.planner.add(items=self._reserve[:_FRESH])
            self._fresh.update(self._reserve[:_FRESH])
            del self._reserve[:_FRESH]

    def tell(self, state: str, rows: pd.DataFrame) -> None:
        """That these questions of the store have come into this state."""
        asked = rows[ASKED]
        if state == "answered":
            self.planner.add(pending=asked)  # A late answer's question had been released.
            self._backlog.append(rows)
        elif state == "skipped":
            self.planner.skip(asked)
        elif state == "expired":
            self.planner.release(asked)
        else:
            while self._learning or self._backlog:  # The answer must be in, to be taken out.
                self.advance(wait=True)
            change(self.planner, lambda state, ledger: taken_back(state, ledger, asked))

    def advance(self, *, wait: bool = False) -> None:
        """Adopt what has been learned, and start on the answers that have come since."""
        if self._learning and (wait or self._learning.done()):
            learned = self._learning.result()
            self._learning = None
            change(self.planner, lambda state, ledger: _adopted(learned, state, ledger))
        if self._backlog and not self._learning and (wait or self._is_due()):
            rows = pd.concat(self._backlog, ignore_index=True)
            self._backlog = []
            self._learning = self._pool.submit(self._learned, copy.copy(self.planner), rows)

    def _is_due(self) -> bool:
        """A backlog that is large beside the items would leave the choices blind."""
        many = _LARGE_BACKLOG * state_in(self.planner).problem.n_items
        return time.monotonic() > self._rested or sum(map(len, self._backlog)) > many

    def _learned(self, planner: Planner, rows: pd.DataFrame) -> State:
        began = time.monotonic()
        planner.record(_votes(rows, self._classes))
        self._rested = time.monotonic() + _REST * (time.monotonic() - began)
        return state_in(planner)


def _adopted(learned: State, state: State, ledger: Ledger) -> tuple[State, Ledger]:
    """Items and labelers may have joined meanwhile."""
    votes = state.problem.votes
    return learned.with_names(votes.items, votes.labelers), ledger.cleared(learned.answered)


def _votes(rows: pd.DataFrame, classes: list[str]) -> Votes:
    full = rows["question"].isna()
    table = rows[ASKED].assign(answer=rows["answer"].mask(full), label=rows["answer"].where(full))
    return read_batch(table, reading(classes=classes, repeats="all"))
