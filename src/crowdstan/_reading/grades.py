"""Classes that are the grades of a scale."""

from dataclasses import replace

import numpy as np

from crowdstan._reading.kinds.full import FULL
from crowdstan._reading.names import as_numbers, class_key, locate
from crowdstan._reading.votes import Votes, votes_where
from crowdstan._support.errors import InputError, advice, counted, listing, warn
from crowdstan._support.types import Array, Series

_LEAST_GRADES = 3  # With fewer, the span of the usual grades says nothing of the scale.
_VOTES_PER_GRADE = 3  # With fewer, wide gaps occur by chance.
_MOST_STRAYS = 0.2  # Of the votes.
_MOST_UNORDERED = 21  # Grades, as from 0 to 20, that a confusion matrix can still learn.
_LEAST_KAPPA = 0.1  # Classes with less agreement than this say next to nothing.
_CLOSE = 0.5  # The gap between two votes on one item, over that between two on different items.
_TWO_SIDES = ({"0", "1"}, {"false", "true"}, {"no", "yes"})


def class_positions(votes: Votes) -> Array:
    """Where each class lies on its scale: its own value, or else its place in the user's list."""
    values = as_numbers(votes.classes)
    monotone = np.abs(np.sign(np.diff(values)).sum()) == len(values) - 1
    if np.isfinite(values).all() and (monotone or not votes.classes_listed):
        return values
    if not votes.classes_listed and np.isfinite(values[votes.codes.answer]).mean() > 0.5:
        words = votes.classes[~np.isfinite(values)].tolist()
        raise InputError(
            f"Most ratings are numbers, but some say {listing(words)}. ",
            advice("If that means no vote, read the votes with {missing}.", missing=words[:3]),
        )
    if not votes.classes_listed:
        raise InputError(
            f"The classes {listing(votes.classes)} have no order. Use numbers or an ordered "
            "Categorical, or list them from lowest to highest with ",
            advice("{classes} when reading the votes."),
        )
    return np.arange(len(values), dtype=float)


def refuse_slider(votes: Votes) -> None:
    """Many numbers, on which labelers seldom agree exactly, are points on a slider."""
    values = as_numbers(votes.classes)
    if votes.classes_listed or len(values) <= _MOST_UNORDERED or not np.isfinite(values).all():
        return
    item, _, _, answer = votes.codes.where(votes.codes.question == FULL)
    order = np.argsort(item, kind="stable")
    together = np.flatnonzero(np.diff(item[order]) == 0)
    first = values[answer[order[together]]]
    second = values[answer[order[together + 1]]]
    differ = first != second
    if 2 * differ.sum() <= len(differ) or differ.sum() < len(values):
        return
    unrelated = np.roll(second, len(second) // 2)
    kappa = 1 - differ.mean() / (first != unrelated).mean()
    close = np.abs(first - second)[differ].mean() < _CLOSE * np.abs(first - unrelated).mean()
    if kappa < _LEAST_KAPPA or close:
        scale = float(values.min()), float(values.max())
        raise InputError(
            f"The votes are {len(values)} numbers from {scale[0]:g} to {scale[1]:g}, on which "
            "labelers seldom agree exactly, but this model takes them for unrelated classes. ",
            advice("For ratings, fit CrowdModel with {ordered}. ", ordered=True),
            advice("For scores of one class, read them with {scale}. ", scale=scale),
            advice("If they are unrelated, list them with {classes}."),
        )


def without_strays(votes: Votes) -> Votes:
    """Ratings such as 99 on a scale of 1 to 5 are left out, unless the user listed the classes."""
    values = as_numbers(votes.classes)
    sparse = len(votes) <= _VOTES_PER_GRADE * len(values)
    if votes.classes_listed or sparse or not np.isfinite(values).all():
        return votes
    item, _, _, answer = votes.codes
    far = _far_from_the_rest(values, np.bincount(answer, minlength=len(values)))
    stray = far[answer]
    backing, others = (np.bincount(item, rows)[item[stray]] - 1 for rows in (stray, None))
    if not stray.any() or 2 * backing.sum() > others.sum():  # Where labelers agree, it is a grade.
        return votes
    names = votes.classes[far].tolist()
    first = votes.codes.where(stray)
    warn(
        f"Left out {counted(int(stray.sum()), 'vote')} of {listing(names)}, far outside the other "
        f"ratings, which run from {values[~far].min():g} to {values[~far].max():g}. "
        f"The first is by {listing(votes.labelers[first.labeler[:1]])} on item "
        f"{listing(votes.items[first.item[:1]])}. ",
        advice("If that means no vote, read the votes with {missing}. ", missing=names[:3]),
        advice("If it is a grade, list every grade with {classes}."),
    )
    kept = votes_where(votes, ~stray)
    codes = kept.codes._replace(answer=(np.cumsum(~far, dtype=np.int32) - 1)[kept.codes.answer])
    dropped = votes.dropped | {"far outside the scale": int(stray.sum())}
    return replace(kept, classes=votes.classes[~far], codes=codes, dropped=dropped)


def _far_from_the_rest(values: Array, votes: Array) -> Array:
    """Outward from the bulk of the votes, the grades beyond a gap that is wider than the scale."""
    order = np.argsort(values)
    grades = values[order]
    bulk = votes.sum() * np.array([_MOST_STRAYS, 1 - _MOST_STRAYS])
    low, high = np.searchsorted(votes[order].cumsum(), bulk)
    while high - low + 1 < len(grades):
        below, above = np.diff(grades, prepend=-np.inf, append=np.inf)[[low, high + 1]]
        if min(below, above) > grades[high] - grades[low] and high - low + 1 >= _LEAST_GRADES:
            break
        low -= below <= above
        high += below > above
    return np.asarray((values < grades[low]) | (values > grades[high]))


def check_gold_is_graded(votes: Votes, gold: Series) -> None:
    """Gold of 0 and 1 beside ratings that mostly lie elsewhere marks a class, and is no rating."""
    grades = as_numbers(votes.classes)
    if votes.classes_listed or len(grades) <= _LEAST_GRADES or not np.isfinite(grades).all():
        return
    marks = {class_key(label) for label in gold.unique()}
    if marks not in _TWO_SIDES:
        return
    item, _, question, answer = votes.codes
    judged = np.isin(item, locate(votes.items, gold.index)) & (question == FULL)
    if 2 * np.isin(grades[answer[judged]], (0, 1)).sum() < judged.sum():
        scale = float(grades.min()), float(grades.max())
        raise InputError(
            f"The gold has only {listing(sorted(gold.unique(), key=str))}, but the votes on "
            f"its items run from {scale[0]:g} to {scale[1]:g}. ",
            advice(
                "If they are scores for one of two classes, read them with {scale}. ", scale=scale
            ),
            advice("If the gold is on their scale, list every grade with {classes}."),
        )
