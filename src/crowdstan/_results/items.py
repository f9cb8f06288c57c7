"""A fit's items and classes as tables."""

import numpy as np
import pandas as pd

from crowdstan._results.state import FitState, per_fit
from crowdstan._results.tables import labels_table

_NOTABLE_SHARE = 0.05  # A rarer mix-up isn't worth a line of the summary.


@per_fit
def labels_of(state: FitState) -> pd.DataFrame:
    problem = state.problem
    return labels_table(problem.votes, state.probabilities, problem.gold, problem.scale)


@per_fit
def look_alikes_table(state: FitState) -> pd.DataFrame | None:
    joint = state.posterior.joint()
    if not (joint - np.diag(joint.diagonal())).any():
        return None
    classes = state.problem.votes.classes
    shares = joint / joint.sum(axis=1, keepdims=True)
    return pd.DataFrame(shares, classes.rename("true_class"), classes.rename("apparent_class"))


def main_look_alikes(state: FitState) -> list[tuple[str, str, float]]:
    """The commonest mix-ups, among those at least twice what the prior alone expects."""
    table = look_alikes_table(state)
    if table is None:
        return []
    classes = list(map(str, state.problem.votes.classes))
    shares = table.to_numpy() * (1 - np.eye(len(classes)))
    pairs = np.argwhere(shares > max(_NOTABLE_SHARE, 0.2 / len(classes)))
    found = [(classes[k], classes[y], float(shares[k, y])) for k, y in pairs]
    return sorted(found, key=lambda row: -row[2])[:3]
