"""The baseline that needs no model."""

import numpy as np
import pandas as pd

from crowdstan._auditing.label_table import labels_table
from crowdstan._reading.kinds.registry import kinds_in
from crowdstan._reading.kinds.scale import Scale
from crowdstan._reading.kinds.tally import Tally
from crowdstan._reading.read import VotesLike, read_votes
from crowdstan._reading.scores import binned
from crowdstan._support.errors import InputError
from crowdstan._support.limits import MAX_ITEM_CELLS


def majority_vote(votes: VotesLike) -> pd.DataFrame:
    """Label each item by counting its votes, in a table like ``fit.labels``.

    With full votes alone, the class with the most wins, and ``confidence`` is its share.
    Otherwise the highest smoothed share of "yes" wins, (yes + 1/K) / (asked + 1), where a
    full vote is a "yes" for its class and a "no" for the others, and a score says the side of the
    midpoint that it is on. A tie goes to the first class.
    """
    read = binned(read_votes(votes))
    shape = len(read.items), len(read.classes)
    if shape[0] * shape[1] > MAX_ITEM_CELLS:
        raise InputError(
            f"{shape[0]:,} items with {shape[1]:,} classes exceed the limit of "
            f"{MAX_ITEM_CELLS:,} pairs. Check that no id column was read as the label."
        )
    tally = Tally.of(read.codes, shape)
    plain_count = all(kind.answers_are_classes for kind in kinds_in(read.codes))
    scores = tally.named if plain_count else tally.shares
    scores[~scores.any(axis=1)] = 1
    return labels_table(
        read, scores / scores.sum(axis=1, keepdims=True), np.full(shape[0], -1), Scale()
    )
