"""What the platform modules share: collecting votes and choosing among questions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import Any

import pandas as pd

from crowdstan._errors import InputError, advice, listing
from crowdstan._votes.table import Table


def choose_question(questions: Collection[str], wanted: str | None, origin: str) -> str:
    if not questions:
        raise InputError(f"{origin} holds no votes: no task has an answer that names a class.")
    if wanted is None:
        matches = list(questions)
    else:
        matches = [q for q in questions if wanted in (q, *q.split(": "))]
    if len(matches) == 1:
        return matches[0]
    problem = "several questions" if matches else f"no question {wanted!r}; it has"
    raise InputError(
        f"{origin} holds {problem}: {listing(matches or questions, 20)}. ",
        advice("Pick one with {question}."),
    )


def prefixed(table: Table, prefix: str) -> list[str]:
    """The rest of each header that starts with the prefix."""
    return [str(h)[len(prefix) :] for h in table.headers if str(h).startswith(prefix)]


def numbered_rows(table: Table) -> Iterator[tuple[Any, dict[Hashable, Any]]]:
    """The rows that hold anything, each without its empty cells."""
    for number, *cells in table.frame.itertuples(name=None):
        row = {
            header: cell
            for header, cell in zip(table.headers, cells, strict=True)
            if not (pd.api.types.is_scalar(cell) and (pd.isna(cell) or cell == ""))
        }
        if row:
            yield number, row


class Export:
    """Votes gathered from an export, by question."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.votes: defaultdict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.gold: defaultdict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.dropped: Counter[str] = Counter()

    def add_label(
        self, question: str, row: Any, item: Any, labeler: Any, label: Any, *, gold: bool = False
    ) -> None:
        if isinstance(label, list) and len(label) < 2:
            label = label[0] if label else None
        if gold and label is not None:
            self.gold[question].append((row, item, label))
        else:
            self.votes[question].append((row, item, labeler, None, None, label))

    def add_answer(
        self, question: str, row: Any, item: Any, labeler: Any, asked: Any, answer: Any
    ) -> None:
        self.votes[question].append((row, item, labeler, asked, answer, None))

    def finish(self, wanted: str | None, *, from_text: bool = False) -> Table:
        question = choose_question(self.votes, wanted, self.table.origin)
        return Table(
            _frame(self.votes[question], ["item", "labeler", "question", "answer", "label"]),
            self.table.origin,
            from_text,
            gold=_frame(self.gold[question], ["item", "label"]),
            dropped=dict(self.dropped),
        )


def _frame(rows: list[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["row", *columns], dtype=object).set_index("row")
