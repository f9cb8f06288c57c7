"""Which of two labelers agrees more with the rest (after Calderon, Reichart and Dror, 2025)."""

import numpy as np
import pandas as pd
from scipy import sparse

from crowdstan._auditing.weights import totals
from crowdstan._reading.kinds.full import FULL
from crowdstan._reading.kinds.score import SCORE_KIND
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.scores import raw_scores, scale_of
from crowdstan._reading.votes import Votes
from crowdstan._support.types import Array


def agreement_gaps(votes: Votes, first: Array, second: Array) -> "pd.Series[float]":
    """By item, the mean over a labeler of each side and a third who answered the same question.

    Each such triple adds whether the first agrees with the third, less whether the second does.
    """
    item, labeler = votes.codes[:2]
    question, answer = _comparable(votes)
    asked = pd.factorize(item.astype(np.int64) * (question.max() + 2) + question + 1)[0]
    voter, keys = pd.factorize(asked.astype(np.int64) * len(votes.labelers) + labeler)
    of_voter, who = np.divmod(keys, len(votes.labelers))
    # A labeler who answered twice has a share of each answer.
    shares = sparse.csr_array((1 / np.bincount(voter)[voter], (voter, answer)))
    everybody = sparse.csr_array((1 / np.bincount(voter)[voter], (asked, answer)))
    agreeing = (shares * (everybody[of_voter] - shares)).sum(axis=1)

    # What the two agree on with each other is in both sums, and cancels.
    sides = np.column_stack([np.isin(who, first), np.isin(who, second)])
    sums = totals(sides * agreeing[:, None], of_voter)
    counts = totals(1.0 * sides, of_voter)
    others = np.bincount(of_voter) - 2
    used = counts.all(axis=1) & (others > 0)
    gaps = (sums[used] / counts[used]) @ [1, -1] / others[used]
    return pd.Series(gaps).groupby(item[np.unique(asked, return_index=True)[1]][used]).mean()


def _comparable(votes: Votes) -> tuple[Array, Array]:
    """A score is a yes above the middle of its scale. Of two classes, any answer names one."""
    question, answer = votes.codes.question.copy(), votes.codes.answer.copy()
    if len((scores := raw_scores(votes)).item):
        scored = SCORE_KIND.owns(question)
        question[scored], answer[scored] = scores.about, scores.score > np.mean(scale_of(votes))
    if len(votes.classes) == 2:
        yes_no = YES_NO_KIND.owns(question)
        answer[yes_no] = answer[yes_no] == question[yes_no]
        question[yes_no] = FULL
    return question, answer
