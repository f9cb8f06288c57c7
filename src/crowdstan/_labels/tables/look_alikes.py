"""Which classes pass for which."""

import numpy as np
import pandas as pd

from crowdstan._auditing.audited import per_fit
from crowdstan._labels.fitting.state import FitState
from crowdstan._support.types import Array

_NOTABLE_SHARE = 0.05  # A rarer mix-up isn't worth a line of the summary.


@per_fit
def look_alikes_table(state: FitState) -> pd.DataFrame | None:
    joint = state.posterior.joint()
    if not (joint - np.diag(joint.diagonal())).any():
        settings = state.spec.settings
        wanted = (
            state.recalibration.recalibrates
            and settings.get("look_alikes")
            and not settings["ordered"]
        )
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
