"""The table of labels."""

import numpy as np
import pandas as pd

from crowdstan._auditing.audited import Audited, per_fit
from crowdstan._reading.kinds.scale import Scale
from crowdstan._reading.names import as_numbers
from crowdstan._reading.problem import Problem
from crowdstan._reading.votes import Votes
from crowdstan._support.types import Array, Index

INTERVAL = (0.05, 0.95)


def labels_table(votes: Votes, probabilities: Array, gold: Array, scale: Scale) -> pd.DataFrame:
    best = scale.labels(probabilities)
    return pd.DataFrame(
        {
            "label": votes.classes[best],
            "confidence": probabilities[np.arange(len(best)), best],
            "votes": np.bincount(votes.codes.item, minlength=len(votes.items)),
            "is_gold": gold >= 0,
            **scale.columns(probabilities, INTERVAL),
        },
        index=votes.items.rename("item"),
    )


@per_fit
def labels_of(state: Audited) -> pd.DataFrame:
    problem = state.problem
    table = labels_table(problem.votes, state.probabilities, problem.gold, problem.scale)
    if problem.gold_ratings is None:
        return table
    between = np.flatnonzero(np.isfinite(problem.gold_ratings))
    table = table.astype({"label": float})
    rows = table.index[between]
    for column in ("label", "score_low", "score_high"):
        table.loc[rows, column] = problem.gold_ratings[between]
    table.loc[rows, "confidence"] = 1.0
    return table


def gold_labels(problem: Problem, items: Array) -> Index:
    """As the user gave them."""
    labels = problem.votes.classes[problem.gold[items]]
    if problem.gold_ratings is None:
        return labels
    ratings = problem.gold_ratings[items]
    return pd.Index(np.where(np.isfinite(ratings), ratings, as_numbers(labels)))
