"""What the platform modules share: collecting votes and choosing among questions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from crowdstan._reading.cells import is_empty
from crowdstan._reading.names import class_key
from crowdstan._reading.reading import Reading
from crowdstan._reading.table import Table
from crowdstan._support.budgets import FEW_ROWS
from crowdstan._support.errors import InputError, advice, listing


def choose_question(
    questions: Collection[str],
    wanted: str | None,
    origin: str,
    unlikely: Callable[[str], int] = len,
) -> str:
    if not questions:
        raise InputError(f"{origin} holds no votes: no task has an answer that names a class.")
    if wanted is None:
        matches = list(questions)
    else:
        parts = [q for q in questions if f": {wanted}: " in f": {q}: "]
        matches = [wanted] if wanted in questions else parts
    if len(matches) == 1:
        return matches[0]
    problem = "several questions" if matches else f"no question {wanted!r}; it has"
    raise InputError(
        f"{origin} holds {problem}: {listing(matches or questions, 20)}. ",
        advice("Pick one, as with {question}.", question=min(matches or questions, key=unlikely)),
    )


def prefixed(table: Table, prefix: str) -> list[str]:
    """The rest of each header that starts with the prefix."""
    return [str(h)[len(prefix) :] for h in table.headers if str(h).startswith(prefix)]


def numbered_rows(table: Table) -> Iterator[tuple[Any, dict[Hashable, Any]]]:
    """The rows that hold anything, each without its empty cells."""
    headers = table.headers
    for number, *cells in table.frame.itertuples(name=None):
        row = {
            header: cell for header, cell in zip(headers, cells, strict=True) if not is_empty(cell)
        }
        if row:
            yield number, row


def in_lower_case(table: Table, known: Collection[str]) -> Table:
    """With the platform's own headers as it spells them, whatever their case."""
    headers = [str(h).lower() if str(h).lower() in known else h for h in table.headers]
    return replace(table, frame=table.frame.set_axis(pd.Index(headers, dtype=object), axis=1))


def answer_column(table: Table, item: Hashable, columns: list[Hashable], how: Reading) -> Hashable:
    """Of answers and the item's own data, only answers differ within an item."""
    names = {str(header): header for header in columns}
    if (wanted := how.question or how.columns.get("label")) is not None:
        return names[choose_question(names, str(wanted), table.origin)]
    rows = table.profile
    rows = rows.where(rows[item].filled & ~rows[item].among({class_key(item)}))
    found = [header for header in columns if rows.varies(header, item)]
    # Where nobody differs, an answer is at least not different for every item.
    found = found or [h for h in columns if 1 < rows.distinct(h) < rows[item].size] or columns
    return names[choose_question(list(map(str, found)), None, table.origin)]


class Export:
    """Votes gathered from an export, by question. The ``roles`` say which fields were taken."""

    def __init__(self, table: Table, how: Reading, **roles: Hashable) -> None:
        self.table = table
        self.how = how
        self.roles = roles
        self.votes: defaultdict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.gold: defaultdict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.dropped: Counter[str] = Counter()
        self.unlisted: set[str] = set()  # Questions that are read only when they are named.
        self.forms: list[tuple[Any, ...]] = []
        self.time: Any = None  # Of the votes that are added next.

    def add_label(
        self, question: str, row: Any, item: Any, labeler: Any, label: Any, *, gold: bool = False
    ) -> None:
        if gold and not (label is None or (label == [] and not self.how.tags)):
            self.gold[question].append((row, item, label))
        else:
            self.votes[question].append((row, item, labeler, self.time, None, None, label))

    def add_answer(
        self, question: str, row: Any, item: Any, labeler: Any, asked: Any, answer: Any
    ) -> None:
        self.votes[question].append((row, item, labeler, self.time, asked, answer, None))

    def add_form(self, row: Any, item: Any, labeler: Any) -> None:
        """One that was handed in. For tags, it counts even where nothing on it was ticked."""
        self.forms.append((row, item, labeler, self.time, None, None, []))

    def choose(self, wanted: str | None) -> str:
        listed = [name for name in self.votes if wanted is not None or name not in self.unlisted]
        return choose_question(
            listed or self.votes, wanted, self.table.origin, self._unlike_classes
        )

    def _unlike_classes(self, question: str) -> int:
        """Comments seldom recur, and are often left empty."""
        answers = [vote[-1] for vote in self.votes[question][:FEW_ROWS]]
        return len(set(map(str, answers))) + sum(map(is_empty, answers))

    def finish(self, question: str, *, from_text: bool = False) -> Table:
        rows = self.votes[question] + self.forms * self.how.tags
        votes = _frame(rows, ["item", "labeler", "time", "question", "answer", "label"])
        asked = votes["question"].notna().any() or votes["answer"].notna().any()
        sources = {role: f"field {name!r}" for role, name in self.roles.items()}
        return Table(
            votes.drop(columns=[] if asked else ["question", "answer"]),
            self.table.origin,
            from_text,
            gold=_frame(self.gold[question], ["item", "label"]),
            dropped=dict(self.dropped),
            sources=sources | {"label": f"question {question!r}"},
            settled={"question": question} if len(self.votes) > 1 else {},
        )


def _frame(rows: list[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["row", *columns], dtype=object).set_index("row")
