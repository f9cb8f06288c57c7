"""One question, answered by one labeler more than once."""

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.full import FULL
from crowdstan._support.types import Array

REPEATS = ("auto", "unique", "all", "first", "last", "error")
_LEAST_CHANGES = 0.01  # People who rate again change their minds more often than this.
_LEAST_JOINED = 10  # So many votes don't recur in order by chance.


def repeated_votes(codes: Codes, scores: Array | None, repeats: str) -> Array:
    """The votes that the rule for repeats leaves out. Scores count by their raw values."""
    repeated = np.zeros(len(codes.item), dtype=bool)
    if repeats == "all" or not len(repeated):
        return repeated
    asked = codes.labeler
    per_labeler = int(codes.question.max()) + 2
    width = (int(asked.max()) + 1) * per_labeler
    if per_labeler > 1:
        asked = np.multiply(asked, per_labeler, dtype=np.int32 if width < 2**31 else np.int64)
        asked += codes.question
        asked -= FULL
    # A sparse matrix merges repeats far quicker than hashing finds them, and most items have none.
    merged = sparse.csr_array((repeated, (codes.item, asked)))
    if merged.nnz == len(asked):
        return repeated
    rows = np.flatnonzero((np.diff(merged.indptr) < np.bincount(codes.item))[codes.item])
    questions = pd.factorize(codes.item[rows].astype(np.int64) * width + asked[rows])[0]
    answer = codes.answer[rows]
    if scores is not None:
        answer = pd.factorize(np.where(np.isnan(scores[rows]), answer, scores[rows]))[0]
    votes = questions * (np.int64(answer.max()) + 1) + answer
    if repeats == "auto":
        repeated[rows] = _copies(questions, votes, everywhere=len(rows) == len(asked))
    else:
        keys = pd.Index(votes if repeats == "unique" else questions)
        repeated[rows] = keys.duplicated("last" if repeats == "last" else "first")
    return repeated


def are_copies(same_answer: Array, same_question: Array) -> bool:
    """Whether repeats hardly ever differ, as a whole. No single vote is judged by its value."""
    return bool(same_answer.sum() > (1 - _LEAST_CHANGES) * same_question.sum())


def _copies(questions: Array, votes: Array, *, everywhere: bool) -> Array:
    """Those that come of joining an export twice, and not of rating an item again."""
    identical = pd.Index(votes).duplicated()
    if are_copies(identical, pd.Index(questions).duplicated()):
        return np.asarray(identical)
    groups = pd.Series(votes).groupby(votes)
    if everywhere and (times := np.gcd.reduce(groups.size().to_numpy())) > 1:  # In any order.
        return np.asarray(groups.cumcount().to_numpy() % times > 0)
    for start in np.flatnonzero(votes == votes[0]):  # An export, and then a later, longer one.
        if start >= _LEAST_JOINED and np.array_equal(votes[:start], votes[start : 2 * start]):
            return np.arange(len(votes)) < start
    return np.zeros_like(identical)
