"""Questions and their answers, within the budget and each labeler's quota."""

import math
import sqlite3
import time
from collections.abc import Iterable
from typing import NamedTuple

from crowdstan._apps.serve.database import Database, Row
from crowdstan._apps.serve.plan import Plan
from crowdstan._apps.serve.refused import Refused

Question = tuple[str, str, str | None]  # An item, a labeler, and the asked class or None.

_QUEUE = """
select q.id, q.item, q.asked, q.swapped, i.text, i.image, i.digest, i.sides
from questions q join items i on i.id = q.item
where q.labeler = ? and q.state = 'open'
order by q.id
"""
_STILL_WANTED = """
select q.id, q.item, q.asked, q.swapped, i.text, i.image, i.digest, i.sides
from questions q join items i on i.id = q.item
where q.id = ? and q.labeler = ? and q.state in ('open', 'expired') and not (q.void or i.withdrawn)
and not exists (
  select 1 from questions o where o.labeler = q.labeler and o.item = q.item
  and (o.state = 'skipped' or (o.state = 'answered' and o.asked is q.asked))
)
"""
_WITHDRAWN = "select withdrawn from asked where id = ?"
_SHOWN = """
select q.swapped, i.text, i.image, i.digest, i.sides
from questions q join items i on i.id = q.item
where q.id = ? and q.labeler = ?
"""
_IDS = "select i.id, l.id from items i, labelers l where i.name = ? and l.name = ?"
_SAME = """
select id from questions where labeler = ? and item = ? and asked is ? and state = 'open'
"""
_ON_THE_ITEM = "select id from questions where labeler = ? and item = ? and state = ?"
_ISSUE = """
insert or ignore into questions (item, labeler, asked, issued, price, swapped)
values (?, ?, ?, ?, ?, random() & 1)
"""
_CLOSE = "update questions set state = ?, answer = ?, seconds = ?, closed = ? where id = ?"
_REOPEN = """
update questions set state = 'open', answer = null, seconds = null, closed = null, issued = ?
where id = ?
"""
_RENEW = "update questions set issued = ? where labeler = ? and state = 'open'"
_LATE = """
select id from questions indexed by still_open
where state = 'open' and (issued < ? or labeler in (select id from labelers where paused))
"""
_NEWEST_OPEN = """
select id, labeler from questions indexed by still_open
where state = 'open' and id != ?
order by labeler = ? desc, id desc
"""
_LAST = """
select q.id, q.closed, i.withdrawn
from questions q join items i on i.id = q.item
where labeler = ? and state = ?
order by closed desc limit 1
"""
_ANSWERED = "You have dealt with that question in another tab or window, and that was kept."


class Queue(NamedTuple):
    questions: list[Row]  # The open ones.
    answered: int
    last: int | None  # The question that can be undone.


class Store:
    """The methods that change questions return them as rows of ``asked``, for the planner."""

    def __init__(self, database: Database, plan: Plan) -> None:
        self.database = database
        self.plan = plan
        self.classes: list[str] = database.setting("classes")
        self._quota = plan.per_labeler or math.inf

    def queue(self, labeler: int, reading: int | None = None) -> Queue:
        """The question that they are ``reading`` stays first, for as long as it takes an answer."""
        database = self.database
        with database.transaction():
            questions = database.rows(_QUEUE, labeler)
            answered = self._count(labeler, "answered")
            if reading is not None and answered < self._quota:
                for own in database.rows(_STILL_WANTED, reading, labeler):
                    same = own["item"], own["asked"]
                    questions = [own, *(q for q in questions if (q["item"], q["asked"]) != same)]
            return Queue(questions, answered, self._last(labeler))

    def shown(self, labeler: int, question: int) -> Row | None:
        return next(iter(self.database.rows(_SHOWN, question, labeler)), None)

    def total(self, state: str) -> float:
        """The price of all questions in this state."""
        return float(
            self.database.value("select total(price) from questions where state = ?", state)
        )

    def left(self) -> float:
        """Of the budget, after the answers and the open questions."""
        if self.plan.budget is None:
            return math.inf
        return self.plan.limit - self.total("answered") - self.total("open")

    def issue(self, questions: Iterable[Question]) -> list[Question]:
        """Returns those that it declined, since answers that came meanwhile have left no room."""
        declined = []
        with self.database.transaction() as connection:
            left = self.left()
            for name, who, asked in questions:
                item, labeler = self.database.rows(_IDS, name, who)[0]
                price = self.plan.price(who, asked)
                skipped = self.database.rows(_ON_THE_ITEM, labeler, item, "skipped")
                room = not skipped and price <= left and self._load(labeler) < self._quota
                values = item, labeler, asked, time.time(), price
                if room and connection.execute(_ISSUE, values).rowcount:
                    left -= price
                else:
                    declined.append((name, who, asked))
        return declined

    def answer(
        self, labeler: int, question: int, answer: str | None, seconds: float | None
    ) -> list[Row]:
        """None stands for a skip. An answer counts once, however often or late it comes."""
        state = "skipped" if answer is None else "answered"
        with self.database.transaction() as connection:
            row = self._own(labeler, question)
            if answer not in (None, *(self.classes if row["asked"] is None else ("yes", "no"))):
                raise Refused(422, "That isn't an answer to this question.")
            if (row["state"], row["answer"]) == (state, answer):
                return []
            if row["state"] not in ("open", "expired"):
                raise Refused(409, _ANSWERED)
            late = row["state"] == "expired"
            changes = self._before_late_answer(row) if late else []
            self._change(_CLOSE, state, answer, seconds, time.time(), question)
            if answer is None:
                others = self.database.rows(_ON_THE_ITEM, labeler, row["item"], "open")
                changes += [self._recall(other["id"], void=True) for other in others]
            connection.execute(_RENEW, (time.time(), labeler))  # They are at work.
            changes.append(self._asked(question))
            return changes + (self._within_limits(labeler, question) if late else [])

    def undo(self, labeler: int, question: int) -> list[Row]:
        """Open the labeler's last question again."""
        with self.database.transaction():
            mine = "select state from questions where id = ? and labeler = ?"
            state = self.database.value(mine, question, labeler)
            if state == "open":
                return []
            if state and self.database.value(_WITHDRAWN, question):
                raise Refused(409, "That item has been withdrawn, so its answer no longer counts.")
            if question != self._last(labeler):
                raise Refused(409, "Only your last answer can be undone.")
            self._change(_REOPEN, time.time(), question)
            if state == "answered":
                return [self._asked(question)]
            changes = self._within_limits(labeler, question, own_only=True)
            if self.left() < 0 or self._load(labeler) > self._quota:
                raise Refused(409, "That skip can't be undone, since no more answers are needed.")
            return [*changes, self._asked(question)]

    def expire(self, before: float) -> list[Row]:
        """Free the open questions of labelers who are paused, or have been idle since then."""
        with self.database.transaction():
            return [self._recall(row["id"]) for row in self.database.rows(_LATE, before)]

    def trim(self) -> None:
        """Take back the open questions that a lower budget or quota leaves no room for."""
        with self.database.transaction():
            for row in self.database.rows(_NEWEST_OPEN, -1, -1):
                if self.left() < 0 or self._load(row["labeler"]) > self._quota:
                    self._recall(row["id"])

    def _change(self, statement: str, *values: object) -> None:
        """The store's own index allows a labeler one open or answered copy of a question."""
        try:
            self.database.rows(statement, *values)
        except sqlite3.IntegrityError:
            raise Refused(409, _ANSWERED) from None

    def _before_late_answer(self, row: Row) -> list[Row]:
        """The same question may have been put to the same person again."""
        again = self.database.rows(_SAME, row["labeler"], row["item"], row["asked"])
        if row["void"]:
            raise Refused(410, "That question was taken back, so here is another.")
        return [self._recall(other["id"], void=True) for other in again]

    def _within_limits(self, labeler: int, keep: int, *, own_only: bool = False) -> list[Row]:
        """The labeler's own questions go first, and for good: their page is being redrawn."""
        recalled = []
        for row in self.database.rows(_NEWEST_OPEN, keep, labeler):
            own = row["labeler"] == labeler
            if (own and self._load(labeler) > self._quota) or (
                (own or not own_only) and self.left() < 0
            ):
                recalled.append(self._recall(row["id"], void=own))
        return recalled

    def _recall(self, question: int, *, void: bool = False) -> Row:
        self.database.rows(
            "update questions set state = 'expired', void = ? where id = ?", void, question
        )
        return self._asked(question)

    def _own(self, labeler: int, question: int) -> Row:
        found = self.database.rows(
            "select * from questions where id = ? and labeler = ?", question, labeler
        )
        if not found:
            raise Refused(404, "You weren't asked that question.")
        return found[0]

    def _asked(self, question: int) -> Row:
        return self.database.rows("select * from asked where id = ?", question)[0]

    def _count(self, labeler: int, state: str) -> int:
        query = "select count(*) from questions where labeler = ? and state = ?"
        return int(self.database.value(query, labeler, state))

    def _load(self, labeler: int) -> int:
        return self._count(labeler, "answered") + self._count(labeler, "open")

    def _last(self, labeler: int) -> int | None:
        rows = [r for s in ("answered", "skipped") for r in self.database.rows(_LAST, labeler, s)]
        last = max(rows, key=lambda row: row["closed"], default=None)
        return last["id"] if last and not last["withdrawn"] else None
