"""Checked votes, in the one form that every model takes."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from crowdstan._reading.covariates import Covariates
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.full import FULL
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.registry import KINDS, SHIPPED, by_kind
from crowdstan._reading.kinds.score import SCORE_KIND, SECOND_CLASS
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.names import index_of, locate
from crowdstan._support.errors import InputError, advice, counted, listing
from crowdstan._support.types import Array, Index, Name, Series, as_index


@dataclass(frozen=True, eq=False, repr=False)
class Votes:
    """Votes that have been read and checked. :func:`read_votes` makes them.

    Attributes
    ----------
    items, labelers, classes : pandas.Index
        The names, as the user gave them.
    gold : pandas.Series or None
        Gold labels that a platform's export marked. A fit uses them unless given others.
    dropped : dict
        How many rows were left out, by reason.
    codes : tuple of numpy.ndarray
        Each vote's ``item``, ``labeler``, ``question`` and ``answer``, as positions in the names.
    classes_listed : bool
        Whether the user listed the classes, so that gold may name no others.
    read_as : tuple of str
        For each source, the format and the columns that were taken.
    columns : dict of numpy.ndarray
        Further values with an entry per vote, by name, such as the ``time`` of each in UTC, or
        its ``score``.
    seconds : numpy.ndarray or None
        The time that each answer took, from a store or from ``columns={"seconds": ...}``.
    skipped : tuple
        The (item, labeler) of each row whose answer is "skip". A planner doesn't ask those again.
    scale : tuple or None
        The lowest and the highest possible score, where the user gave them.
    about : pandas.DataFrame or None
        By item, the ``system`` that made it and the ``prompt`` that it answers, where the source
        has them. A fit takes the prompts as its clusters, and ``by="system"`` compares systems.
    covariates : optional
        The source's other columns, which :class:`LatentClassModel`'s formulas may name. A fit
        keeps only those that it uses.
    other_columns : tuple of str
        The names of all of those.
    values : dict or None
        Where the source is an evaluation's log, the number that its tool gives each letter grade.
        Grades that are numbers then count as they are.
    """

    items: Index
    labelers: Index
    classes: Index
    codes: Codes
    gold: Series | None = None
    dropped: dict[str, int] = field(default_factory=dict)
    classes_listed: bool = False
    read_as: tuple[str, ...] = ()
    columns: dict[str, Array] = field(default_factory=dict)
    skipped: tuple[tuple[Name, Name], ...] = ()
    scale: tuple[float, float] | None = None
    about: pd.DataFrame | None = None
    covariates: Covariates | None = None
    other_columns: tuple[str, ...] = ()
    values: dict[str, float] | None = None

    @property
    def seconds(self) -> Array | None:
        return self.columns.get("seconds")

    def __len__(self) -> int:
        return len(self.codes.item)

    def to_frame(self) -> pd.DataFrame:
        """The long table: ``item, labeler``, then the columns of each kind of vote that it has."""
        item, labeler, question, answer = self.codes
        full = question == FULL
        table: dict[str, object] = {"item": self.items[item], "labeler": self.labelers[labeler]}
        if not (full | (question == SECOND_CLASS)).all():
            table["question"] = question_column(self.classes, question)
        if not (full | SCORE_KIND.owns(question)).all():
            table["answer"] = _answer_column(self.classes, self.codes)
        if full.any() or not len(self):
            table["label"] = class_column(self.classes, np.where(full, answer, -1))
        return pd.DataFrame(table | self.columns)

    def __repr__(self) -> str:
        counts = {kind: int(kind.owns(self.codes.question).sum()) for kind in KINDS}
        kinds = ", ".join(
            f"{count:,} {kind.wording}"
            for kind, count in counts.items()
            if count or not kind.graded
        )
        per_item = np.bincount(self.codes.item, minlength=max(len(self.items), 1))
        lines = [
            f"{counted(len(self), 'vote')} ({kinds}) on "
            f"{counted(len(self.items), 'item')} by {counted(len(self.labelers), 'labeler')}",
            _describe_classes(self),
            f"votes per item: {per_item.min()} to {per_item.max()}, median {np.median(per_item):g}",
        ]
        if self.gold is not None:
            lines.append(f"gold: {counted(len(self.gold), 'item')}")
        lines += [f"dropped: {counted(n, 'row')} ({why})" for why, n in self.dropped.items()]
        return "\n".join(lines)


def _describe_classes(votes: Votes) -> str:
    named = f"{counted(len(votes.classes), 'class')}: {listing(votes.classes)}"
    if not (votes.codes.question == SECOND_CLASS).any():
        return named
    if len(votes.classes) == 2:
        return f"{named}; a higher score favours {listing(votes.classes[1:])}"
    return "2 classes, which gold will name; a higher score favours the second"


def votes_where(votes: Votes, keep: Array) -> Votes:
    """Some of the votes, each with its further columns."""
    columns = {name: values[keep] for name, values in votes.columns.items()}
    covariates = votes.covariates and votes.covariates.where(keep)
    return replace(votes, codes=votes.codes.where(keep), columns=columns, covariates=covariates)


def labeler_position(votes: Votes, labeler: Name) -> int:
    found = locate(votes.labelers, index_of([labeler]))
    if not len(found) or found[0] < 0:
        raise InputError(
            f"Labeler {labeler!r} has no votes in this fit. Choose from "
            f"{listing(votes.labelers)}, or add that labeler's votes."
        )
    return int(found[0])


def class_column(classes: Index, codes: Array) -> Index:
    """Class names, with None for -1. Gaps must not turn integer classes into floats."""
    if (codes >= 0).all():
        return classes[codes]
    names = np.append(classes.to_numpy(dtype=object), np.array([None]))
    column: Index = pd.Index(names[codes], dtype=object)
    return column


def question_column(classes: Index, codes: Array) -> Index:
    """Each question's name, which for a yes/no question is its class, and for a full one None."""
    asked = np.select(
        [YES_NO_KIND.owns(codes), SCORE_KIND.owns(codes)], [codes, codes - SECOND_CLASS - 1], -1
    )
    further = _further_kinds(codes)
    if not further:
        return class_column(classes, asked)
    names = class_column(classes, asked).to_numpy(copy=True)
    for kind in further:
        own = kind.owns(codes)
        known = as_index(kind.question_names(classes.tolist()))
        names[own] = known[codes[own] - kind.first_code]
    column: Index = pd.Index(names, dtype=object)
    return column


def question_codes(classes: Index, names: Index) -> Array:
    """The inverse of :func:`question_column`, for questions that have a name."""
    codes = locate(classes, names, classes=True)
    for kind in KINDS[len(SHIPPED) :]:
        found = locate(as_index(kind.question_names(classes.tolist())), names)
        codes = np.where(found >= 0, found + kind.first_code, codes)
    if (codes < 0).any():
        raise InputError(
            f"The questions name {listing(names[codes < 0])}, but the classes are "
            f"{listing(classes)}. ",
            advice("List every class with {classes}."),
        )
    return codes


def _further_kinds(questions: Array) -> list[VoteKind]:
    """Those among these questions that were registered from outside."""
    return [kind for kind in KINDS[len(SHIPPED) :] if kind.owns(questions).any()]


def _answer_column(classes: Index, codes: Codes) -> object:
    said_yes = codes.answer == 1
    other = (codes.question == FULL) | SCORE_KIND.owns(codes.question)
    further = _further_kinds(codes.question)
    if not further:
        return pd.arrays.BooleanArray(said_yes, other) if other.any() else said_yes
    names = said_yes.astype(object)
    names[other] = None
    for kind in further:
        own = kind.owns(codes.question)
        names[own] = as_index(kind.answer_names(classes.tolist()))[codes.answer[own]]
    return names


def with_classes(votes: Votes, classes: Index) -> Votes:
    """The same votes, coded by classes that were settled earlier."""
    positions = locate(classes, votes.classes, classes=True)
    if (positions < 0).any():
        raise InputError(
            f"The votes name {listing(votes.classes[positions < 0])}, but the classes are "
            f"{listing(classes)}. ",
            advice("Correct the votes, or list every class with {classes} at first."),
        )
    question, answer = np.empty((2, len(votes)), dtype=np.int32)
    for kind, places, own in by_kind(votes.codes):
        question[places], answer[places] = kind.recoded(own, positions, len(classes))[2:]
    return replace(
        votes, classes=classes, codes=votes.codes._replace(question=question, answer=answer)
    )
