"""What an item of each class adds to its group's score."""

import numpy as np

from crowdstan._reading.names import as_numbers, class_key, locate
from crowdstan._reading.problem import Problem
from crowdstan._reading.scores import has_scores
from crowdstan._support.errors import InputError, Option, advice, listing
from crowdstan._support.types import Array, Index, Name, as_index


def class_values(problem: Problem, of: Name | None) -> Array:
    classes = problem.votes.classes
    if of is not None:
        return np.asarray(np.eye(len(classes))[_place(classes, "of", of)])
    if np.isfinite(own := _by_the_tool(problem, classes)).all():
        return own
    if problem.scale.positions is not None:
        return np.asarray(problem.scale.positions, dtype=float)
    if has_scores(problem.votes) and len(classes) == 2:
        return np.array([0.0, 1.0])
    raise InputError(
        f"The classes {listing(classes)} have no order, so name the one whose share counts, "
        "such as ",
        advice(
            "{of}. For mean ratings, fit with {ordered}.", of=classes.tolist()[-1], ordered=True
        ),
    )


def value_of_missing(problem: Problem, of: Name | None, missing: Name) -> float:
    """It may be a rating or one of the tool's grades that no vote has."""
    classes = problem.votes.classes
    name = as_index([missing])
    if locate(classes, name, classes=True)[0] < 0:
        value = _by_the_tool(problem, name)[0]
        value = value if problem.scale.positions is None else np.fmin(value, as_numbers(name)[0])
        if np.isfinite(value):
            return float(value) if of is None else 0.0
    return float(class_values(problem, of)[_place(classes, "missing", missing)])


def _by_the_tool(problem: Problem, names: Index) -> Array:
    if (values := problem.votes.values) is None:
        return np.full(len(names), np.nan)
    each = zip(names.tolist(), as_numbers(names), strict=True)
    return np.array([values.get(class_key(name), number) for name, number in each])


def _place(classes: Index, option: str, name: Name) -> int:
    (place,) = locate(classes, as_index([name]), classes=True)
    if place < 0:
        raise InputError(Option(option, name), f" isn't among the classes: {listing(classes)}.")
    return int(place)
