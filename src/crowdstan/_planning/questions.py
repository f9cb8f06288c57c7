"""Sets of questions, each coded as one integer."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdstan._reading.files.sources import open_table
from crowdstan._reading.headers import ITEM, LABELER, QUESTION, RoleFinder
from crowdstan._reading.kinds.codes import CODES_PER_KIND, MOST_KINDS, NO_QUESTION
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.registry import KINDS
from crowdstan._reading.names import Coded, locate, recode
from crowdstan._reading.scores import has_scores, score_questions, scorers_among
from crowdstan._reading.votes import Votes, question_codes, question_column
from crowdstan._support.errors import InputError
from crowdstan._support.types import Array, Series

# Item, labeler, then 1 + the question's code. A code stays valid as items and labelers join.
_QUESTION_BITS = (MOST_KINDS * CODES_PER_KIND).bit_length()
_LABELER_BITS = 25  # More labelers than the limit on answer probabilities allows.


def pack(item: Any, labeler: Any, question: Any) -> Array:
    pair = np.asarray(item, dtype=np.int64) << _LABELER_BITS | labeler
    return np.asarray(pair << _QUESTION_BITS | np.asarray(question) + 1)


def unpack(codes: Array) -> tuple[Array, Array, Array]:
    pair = codes >> _QUESTION_BITS
    question = (codes & (1 << _QUESTION_BITS) - 1) - 1
    return pair >> _LABELER_BITS, pair & (1 << _LABELER_BITS) - 1, question


def among(codes: Array, ordered: Array) -> Array:
    """``np.isin`` for a set that is sorted already."""
    if not len(ordered):
        return np.zeros(codes.shape, dtype=bool)
    return np.asarray(ordered[np.searchsorted(ordered, codes).clip(max=len(ordered) - 1)] == codes)


def answered(votes: Votes) -> Array:
    return np.sort(pack(*votes.codes[:3]))


def question_table(votes: Votes, codes: Array, **more: Array) -> pd.DataFrame:
    """``item, labeler, question``, with no question for a full one.

    A score is asked for in the words of a yes/no question, so a column ``kind`` tells them apart.
    """
    item, labeler, question = unpack(codes)
    names = {"item": votes.items[item], "labeler": votes.labelers[labeler]}
    graded = _is_graded(question)
    named = np.where(graded & (len(votes.classes) == 2), 1, question)
    table = pd.DataFrame({**names, "question": question_column(votes.classes, named)})
    if graded.any():
        table["kind"] = np.select([k.owns(question) for k in KINDS], [k.key for k in KINDS], "")
    return table.assign(**more)


def reply_columns(questions: pd.DataFrame) -> dict[str, Series]:
    """The columns that take the replies to these questions, each with its rows."""
    scored = questions.get("kind", pd.Series("", questions.index)) == "score"
    full = questions["question"].isna() & ~scored
    replies = {"answer": ~full & ~scored, "label": full, "score": scored}
    return {name: rows for name, rows in replies.items() if rows.any()}


def _is_graded(question: Array) -> Array:
    return np.asarray(np.any([kind.owns(question) for kind in KINDS if kind.graded], axis=0))


class Listed(NamedTuple):
    """Questions that a user listed. Without a column, any value will do."""

    item: Coded
    labeler: Coded | None = None
    question: Coded | None = None
    graded: Array | None = None  # Whether each asks for a score.

    def positions(self, votes: Votes) -> tuple[Array, Array | None, Array | None]:
        """Each row's item, labeler and question. An unknown item or labeler is -1."""
        item = recode(self.item.codes, locate(votes.items, self.item.names))
        labeler = question = None
        if self.labeler is not None:
            labeler = recode(self.labeler.codes, locate(votes.labelers, self.labeler.names))
        if self.question is not None:
            question = recode(
                self.question.codes, question_codes(votes.classes, self.question.names)
            )
            question = self._with_scores(votes, labeler, question)
        return item, labeler, question

    def codes(self, votes: Votes) -> Array:
        item, labeler, question = self.positions(votes)
        if labeler is None:
            raise InputError("The questions need the columns item, labeler and question.")
        if question is None:
            question = self._with_scores(votes, labeler, np.full(len(item), NO_QUESTION))
        return pack(item, labeler, question)[(item >= 0) & (labeler >= 0)]

    def pairs(self, votes: Votes) -> Array:
        """Their codes with no question."""
        return self._replace(question=None, graded=np.array(False)).codes(votes)

    def _with_scores(self, votes: Votes, labeler: Array | None, question: Array) -> Array:
        """Where no kind is listed, those who have only given scores are asked for a score."""
        graded = self.graded
        if graded is None:
            if not has_scores(votes):
                return question
            scores, others = scorers_among(votes)
            graded = np.array(not others.any())
            if labeler is not None:
                graded = graded | (scores & ~others)[labeler]
        return np.where(graded, score_questions(question, len(votes.classes)), question)


def read_questions(source: Any) -> Listed:
    """From a table with item and perhaps labeler and question, or a list of items or rows."""
    if not isinstance(source, pd.DataFrame | str) and np.iterable(source):
        rows = [row if isinstance(row, tuple | list) else (row,) for row in source]
        columns = ["item", "labeler", "question"][: len(rows[0]) if rows else 1]
        source = pd.DataFrame(rows, columns=columns, dtype=object)
    table = open_table(source, "questions")
    finder = RoleFinder(table.headers, table.origin, {})
    item = table.coded(finder.require("item", ITEM))
    labeler = finder.find("labeler", LABELER)
    question = finder.find("question", QUESTION)
    filled = item.codes >= 0
    listed = Listed(item.where(filled))
    if labeler is not None:
        who = table.coded(labeler)
        table.reject(filled & (who.codes < 0), "the labeler is empty", "Fill it in or remove it.")
        listed = listed._replace(labeler=who.where(filled))
    if question is not None:
        listed = listed._replace(question=table.coded(question).where(filled))
    if "kind" in table.headers:
        kind = table.coded("kind").where(filled)
        graded = {k.key: k.graded for k in KINDS}
        if set(kind.names) <= graded.keys():  # Or else it is some column of the user's own.
            listed = listed._replace(graded=recode(kind.codes, [graded[k] for k in kind.names]) > 0)
    return listed


@dataclass(frozen=True)
class Candidates:
    """The questions that may be asked now."""

    items: Array
    labelers: Array
    questions: Array  # Their codes.
    closed: tuple[Array, ...]  # Sorted sets: answered, pending.
    pairs: Array | None = None  # Sorted, with no question: only these go together.
    allowed: Array | None = None  # Sorted: only these questions.
    any_labeler: bool = False  # ``allowed`` leaves the labeler at 0.
    able: Array | None = None  # Labelers by questions.

    @staticmethod
    def of(
        votes: Votes, labelers: Array, kinds: Iterable[VoteKind], closed: tuple[Array, ...]
    ) -> "Candidates":
        """Scorers are asked for scores and others for answers, unless that leaves nobody."""
        questions = np.concatenate([kind.questions(len(votes.classes)) for kind in kinds])
        every = Candidates(np.arange(len(votes.items)), labelers, questions, closed)
        graded = _is_graded(questions)
        if not graded.any() and not has_scores(votes):
            return every
        scores, others = (column[:, None] for column in scorers_among(votes))
        able = np.where(graded, scores | ~others, others | ~scores)
        willing = labelers[able[labelers].any(axis=1)]
        return replace(every, labelers=willing, able=able) if len(willing) else every

    def within(self, item: Array, labeler: Array | None, question: Array | None) -> "Candidates":
        """Only the listed questions. See :meth:`Listed.positions`."""
        who = 0 if labeler is None else labeler
        return replace(
            self,
            items=np.flatnonzero(np.bincount(item)),
            pairs=None if labeler is None else pd.unique(np.sort(pack(item, who, NO_QUESTION))),
            allowed=None if question is None else np.sort(pack(item, who, question)),
            any_labeler=labeler is None,
        )

    def open_for(self, items: Array, labelers: Array) -> tuple[Array, Array]:
        """Codes as (pair, question), for the pairs with an open question, and which are open."""
        if self.pairs is None:
            pairs = pack(items[:, None], labelers, NO_QUESTION).ravel()
        else:
            item, labeler, _ = unpack(self.pairs)
            pairs = self.pairs[np.isin(item, items) & np.isin(labeler, labelers)]
        codes = pairs[:, None] + (self.questions + 1)
        is_open = np.ones(codes.shape, dtype=bool)
        if self.allowed is not None:
            item, _, question = unpack(codes)
            is_open = among(pack(item, 0, question) if self.any_labeler else codes, self.allowed)
        if self.able is not None:
            is_open &= self.able[unpack(pairs)[1]]
        for closed in self.closed:
            is_open &= ~among(codes, closed)
        some = is_open.any(axis=1)
        return codes[some], is_open[some]
