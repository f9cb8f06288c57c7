"""Match known labels to the votes' items and classes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdstan._reading.design import Design
from crowdstan._reading.gold import GoldLike, read_known
from crowdstan._reading.grades import check_gold_is_graded, class_positions
from crowdstan._reading.names import as_numbers, encode, extend, locate
from crowdstan._reading.scores import with_score_classes
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, advice, counted, listing, warn
from crowdstan._support.types import Array, Index, Series, as_index


class MatchedGold(NamedTuple):
    votes: Votes  # They know the gold's items and classes too.
    codes: Array  # Each item's gold class, or -1.
    design: Design = Design()
    ratings: Array | None = None  # As Problem.gold_ratings.


def match_gold(
    votes: Votes, gold: GoldLike | None, audit: GoldLike | None = None, *, on_scale: bool = False
) -> MatchedGold:
    table = read_known(votes.gold if gold is None else gold, audit, votes.classes, votes)
    if table is None or not len(table):
        votes = with_score_classes(votes, as_index([]))
        return MatchedGold(votes, np.full(len(votes.items), -1, dtype=np.int32))

    labels = table["label"]
    votes = with_score_classes(votes, encode(labels, classes=True).names)
    check_gold_is_graded(votes, labels)
    between = np.full(len(labels), np.nan)
    if on_scale and len(votes.classes):
        votes, labels, between = _on_the_scale(votes, labels)
    label_codes, names = pd.factorize(labels, sort=False)
    _check_classes(votes, names, label_codes)
    classes, class_codes = extend(votes.classes, names, classes=True)
    items, item_codes = extend(votes.items, table.index)
    if len(votes) and (item_codes >= len(votes.items)).all():
        warn(
            f"No gold item has a vote, so gold says nothing about the labelers. Check the ids: "
            f"gold has {listing(table.index, 3)}, the votes {listing(votes.items, 3)}."
        )
    codes = np.full(len(items), -1, dtype=np.int32)
    codes[item_codes] = class_codes[label_codes]
    ratings = np.full(len(items), np.nan)
    ratings[item_codes] = between

    audited = table.set_axis(item_codes).sort_index().query("weight > 0")
    weights = audited["weight"].to_numpy(dtype=float)
    design = Design(audited.index.to_numpy(), weights, pd.factorize(audited["cluster"])[0])
    votes = replace(votes, items=items, classes=classes)
    return MatchedGold(votes, codes, design, ratings if np.isfinite(between).any() else None)


def _on_the_scale(votes: Votes, labels: Series) -> tuple[Votes, Series, Array]:
    """A whole grade that nobody voted joins the classes. Any other rating keeps its value.

    The last result has those values, or NaN. Such a rating's label becomes the nearest grade.
    """
    values = as_numbers(labels)
    grades = as_numbers(votes.classes)
    numeric = len(grades) > 1 and np.isfinite(np.append(values, grades)).all()
    if not numeric or not np.array_equal(class_positions(votes), grades):
        return votes, labels, np.full(len(values), np.nan)
    inside = (grades.min() <= values) & (values <= grades.max())
    steps = (values - grades.min()) / np.diff(np.sort(grades)).min()
    skipped = (
        inside & np.isclose(steps, steps.round()) & ~np.isclose(values[:, None], grades).any(1)
    )
    if skipped.any() and not votes.classes_listed:
        more = as_index(labels[skipped].drop_duplicates())
        votes = replace(votes, classes=extend(votes.classes, more, classes=True)[0])
        grades = as_numbers(votes.classes)
    nearest = np.abs(values[:, None] - grades).argmin(axis=1)
    named = np.where(inside, votes.classes[nearest].astype(object), labels.astype(object))
    between = inside & ~np.isclose(values, grades[nearest])
    return votes, pd.Series(named, labels.index), np.where(between, values, np.nan)


def _check_classes(votes: Votes, names: Index, codes: Array) -> None:
    strange = locate(votes.classes, names, classes=True) < 0
    if not strange.any() or not len(votes.classes):
        return
    rows = int(strange[codes].sum())
    finding = (
        f"{rows:,} of {counted(len(codes), 'gold row')} name {listing(names[strange])}, "
        f"but the classes are {listing(votes.classes)}."
    )
    if votes.classes_listed or 2 * rows > len(codes):
        raise InputError(
            f"{finding} Spell them as the votes do. ",
            advice("If they really are further classes, list every class with {classes}."),
        )
    warn(f"{finding} No vote mentions them; they count as further classes.")
