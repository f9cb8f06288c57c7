"""Classes that are the grades of a scale."""

import numpy as np

from crowdstan._errors import InputError, advice, listing
from crowdstan._types import Array
from crowdstan._votes.names import as_numbers
from crowdstan._votes.votes import Votes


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
