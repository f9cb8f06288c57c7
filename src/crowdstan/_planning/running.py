"""Put a planner's questions to the user's functions, and lose no answer that was paid for."""

import math
import queue
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crowdstan._planning.calling import Caller, Function
from crowdstan._planning.journal import Call, Journal
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.loops import OwnLoop
from crowdstan._planning.pacing import Pace
from crowdstan._planning.policy import Choice
from crowdstan._planning.questions import among, question_table, unpack
from crowdstan._planning.recording import with_skips
from crowdstan._planning.settling import settled
from crowdstan._planning.state import State
from crowdstan._planning.status import PlannerStatus
from crowdstan._reading.names import index_of, locate
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, counted, listing, warn
from crowdstan._support.types import Name

Functions = Mapping[Name, Function]
_GLANCE = 0.2  # Seconds. Some systems deliver Ctrl-C only between waits.


class Desk(NamedTuple):
    """What a run needs of its planner."""

    status: Callable[[Iterable[Name]], PlannerStatus]
    ask: Callable[[list[Name]], Choice]  # The next questions for a roster.
    change: Callable[[Callable[[State, Ledger], tuple[State, Ledger]]], None]
    votes: Callable[[], Votes]
    save: Callable[[], None]


class Run:
    def __init__(
        self,
        desk: Desk,
        functions: Functions,
        journal: Journal,
        workers: int | None,
        timeout: float | None,
    ) -> None:
        if not isinstance(functions, Mapping) or not functions:
            raise InputError(
                "run needs a mapping from labelers to functions, such as {'a': ask_a}."
            )
        if odd := [name for name, function in functions.items() if not callable(function)]:
            raise InputError(f"The function of {listing(odd)} can't be called.")
        self.desk = desk
        self.given = functions
        self.journal = journal
        self.workers = workers or len(functions)
        self.timeout = timeout or math.inf
        # These go by the labeler's position.
        self.functions: dict[int, Function] = {}
        self.paces: defaultdict[int, Pace] = defaultdict(Pace)

    def to_the_end(self, bar: Any, loop: OwnLoop) -> PlannerStatus:
        labelers = self.desk.votes().labelers
        for name, function in self.given.items():
            self.functions[int(locate(labelers, index_of([name]))[0])] = function
        try:
            self.desk.change(self._released)  # An earlier run may have been killed.
            while self.functions:
                roster = labelers[list(self.functions)].tolist()
                status = self.desk.status(roster)
                bar.set_postfix_str(f"{status.expected_errors:,.0f} expected wrong", refresh=False)
                bar.update(status.spent - bar.n)
                if status.stop or not len((choice := self.desk.ask(roster)).codes):
                    break
                self._round(choice, loop)
        finally:
            self.desk.change(self._released)
            self.desk.save()
        for who in self.functions:
            name = listing(labelers[[who]])
            pace = self.paces[who]
            if pace.fault:
                warn(f"Some questions for {name} got no answer, and were charged. {pace.fault}")
            if pace.given_up:
                questions = counted(pace.given_up, "question")
                warn(f"Gave up on {questions} that {name} never sent, at no cost. {pace.refusal}")
        status = self.desk.status(labelers[list(self.functions)])
        if self.functions:
            return status
        return PlannerStatus(**{**status, "stop": True, "reason": "Every function has failed."})

    def _round(self, choice: Choice, loop: OwnLoop) -> None:
        self.desk.save()  # A path that can't be written must fail before anything is paid.
        self.journal.begin_round()
        done: queue.SimpleQueue[Caller] = queue.SimpleQueue()
        waiting = self._callers(choice, loop, done.put)
        begun: list[Caller] = []
        deadlines: dict[Caller, float] = {}
        try:
            while waiting or deadlines:
                rested = [
                    own for own in waiting if self._pace_of(own.call).ready_at <= time.monotonic()
                ]
                for caller in rested[: self.workers - len(deadlines)]:
                    waiting.remove(caller)
                    begun.append(caller)
                    self.journal.begin(caller.call)
                    deadlines[caller] = time.monotonic() + self.timeout
                    caller.start()
                left = min(deadlines.values(), default=math.inf) - time.monotonic()
                if finished := loop.wait(done, min(max(left, 0), _GLANCE)):
                    deadlines.pop(finished, None)
                for late in [own for own, end in deadlines.items() if end <= time.monotonic()]:
                    late.call.fault = f"It took over {self.timeout:g} seconds."
                    late.abandon()
                    del deadlines[late]
                if any(caller.fatal for caller in begun):
                    waiting.clear()
        finally:
            for caller in begun:
                caller.abandon()
            for caller in begun:
                self.desk.change(partial(self._settled, call=caller.call))
            self.desk.change(self._released)
        for caller in begun:
            if caller.fatal:
                raise caller.fatal
        self._set_aside()

    def _callers(
        self, choice: Choice, loop: OwnLoop, done: Callable[[Caller], None]
    ) -> list[Caller]:
        votes = self.desk.votes()
        item, labeler, _ = unpack(choice.codes)
        callers = []
        for who in dict.fromkeys(labeler.tolist()):
            rows = np.flatnonzero(labeler == who)
            rows = rows[self.paces[who].chosen(choice.codes[rows])]
            # Items named 0 to n - 1 go in that order, so that an index of those has one meaning.
            if set(votes.items[item[rows]]) == set(range(len(rows))):
                rows = rows[np.argsort(votes.items[item[rows]].to_numpy(int))]
            codes = choice.codes[rows]
            questions = question_table(votes, codes, gain=choice.gains[rows])
            callers.append(
                Caller(self.functions[who], questions, Call(codes), self.journal, loop, done)
            )
        return callers

    def _settled(self, state: State, ledger: Ledger, call: Call) -> tuple[State, Ledger]:
        state, ledger, faults = settled(state, ledger, call)
        done = state.answered, ledger.consulted, ledger.skipped
        got = np.any([among(call.codes, codes) for codes in done], axis=0)
        hopeless = self._pace_of(call).hopeless_after(call, got, faults)
        if not len(hopeless):
            return state, ledger
        return with_skips(
            state, ledger, question_table(state.problem.votes, hopeless)[["item", "labeler"]]
        )

    def _pace_of(self, call: Call) -> Pace:
        return self.paces[int(unpack(call.codes)[1][0])]

    def _set_aside(self) -> None:
        for who in list(self.functions):
            if reason := self.paces[who].reason_to_stop:
                del self.functions[who]
                warn(f"Set {listing(self.desk.votes().labelers[[who]])} aside after {reason}")

    def _released(self, state: State, ledger: Ledger) -> tuple[State, Ledger]:
        """Without our functions' pending questions, which none of them was given."""
        ours = locate(state.problem.votes.labelers, index_of(self.given))
        return state, ledger.cleared(ledger.pending[np.isin(unpack(ledger.pending)[1], ours)])
