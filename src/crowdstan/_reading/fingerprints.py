"""A pseudo-random number for each item, which follows from its votes and from no name.

Samples and folds go by these numbers, so renaming items, labelers or classes changes no result.
This is colour refinement (Weisfeiler and Leman, 1968) on the graph of items and answers.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._support.types import Array

_ROUNDS = 2
_STEPS = 16  # To which the votes' weights are rounded.


def fingerprints(matrix: Any, labeler: Array, traits: Array) -> Array:
    """``matrix`` holds items by answers, and ``labeler`` the labeler of each answer.

    ``traits`` has a number for what else is known of each item. Two items share a fingerprint
    where nothing tells them apart.
    """
    whole = np.rint(_STEPS * matrix.data)
    links = sparse.csr_array((whole, matrix.indices, matrix.indptr), matrix.shape)
    keys = scrambled(traits)
    for _ in range(_ROUNDS):
        by_answer = scrambled(links.T @ keys)
        by_answer = scrambled(by_answer + 2 * np.bincount(labeler, by_answer)[labeler])
        keys = scrambled(keys + links @ by_answer)
    return keys


def scrambled(values: Array) -> Array:
    """Whole numbers of 26 bits, whose sums are exact in any order."""
    return (pd.util.hash_array(values + 1.0) >> np.uint64(38)).astype(float)


def uniform(values: Array) -> Array:
    """Pseudo-random numbers between 0 and 1."""
    return (scrambled(values) + 0.5) / 2**26
