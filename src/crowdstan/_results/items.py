"""A fit's items and classes as tables."""

import numpy as np
import pandas as pd

from crowdstan._core.problem import Problem
from crowdstan._results.state import FitState, per_fit
from crowdstan._results.tables import labels_table
from crowdstan._types import Array, Index
from crowdstan._votes.names import as_numbers

_NOTABLE_SHARE = 0.05  # A rarer mix-up isn't worth a line of the summary.


@per_fit
def labels_of(state: FitState) -> pd.DataFrame:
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


@per_fit
def look_alikes_table(state: FitState) -> pd.DataFrame | None:
    joint = state.posterior.joint()
    if not (joint - np.diag(joint.diagonal())).any():
        settings = state.spec.settings
        wanted = state.truth.corrects and settings.get("look_alikes") and not settings["ordered"]
        if not wanted or not state.problem.has_gold_votes:
            return None
        joint = _regressed(state.apparent, state.probabilities)
    classes = state.problem.votes.classes
    shares = joint / joint.sum(axis=1, keepdims=True)
    return pd.DataFrame(shares, classes.rename("true_class"), classes.rename("apparent_class"))


def _regressed(apparent: Array, true: Array) -> Array:
    """Items by true and apparent class, from a ridge regression of the one on the other."""
    same = np.eye(apparent.shape[1])
    given_apparent = np.linalg.solve(apparent.T @ apparent + same, apparent.T @ true + same)
    return np.asarray(np.maximum(given_apparent, 1e-9).T * (apparent.sum(axis=0) + 1e-9))


def main_look_alikes(state: FitState) -> list[tuple[str, str, float]]:
    """The commonest mix-ups, among those at least twice what the prior alone expects."""
    table = look_alikes_table(state)
    design = state.problem.design
    if table is None or not (len(design.audit) or design.by_class):
        return []
    classes = list(map(str, state.problem.votes.classes))
    shares = table.to_numpy() * (1 - np.eye(len(classes)))
    pairs = np.argwhere(shares > max(_NOTABLE_SHARE, 0.2 / len(classes)))
    found = [(classes[k], classes[y], float(shares[k, y])) for k, y in pairs]
    return sorted(found, key=lambda row: -row[2])[:3]
