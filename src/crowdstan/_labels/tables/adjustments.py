"""A robust fit's adjustments for dependence, as a table and in the summary."""

import numpy as np
import pandas as pd

from crowdstan._auditing.audited import per_fit
from crowdstan._labels.checks.design import share_with_labelers
from crowdstan._labels.fitting.state import FitState
from crowdstan._support.errors import counted, listing

_COLUMNS = ["labeler", "remedy", "weight", "description"]


@per_fit
def adjustments_table(state: FitState) -> pd.DataFrame:
    problem = state.problem
    adjustments = state.adjustments
    names = problem.votes.labelers
    classes = problem.votes.classes
    labeler = problem.votes.codes.labeler
    given = np.bincount(labeler, minlength=len(names))
    used = state.adjusted.counted
    weight = np.bincount(used.votes.codes.labeler, used.weights, len(names)) / np.maximum(given, 1)

    found = []
    for j in np.unique(labeler[problem.repeats.votes]):
        if adjustments.repeats[j] > 0:
            correlation = adjustments.repeats[j]
            what = f"Its repeats have a correlation of {correlation:.2f}, and count less."
            found.append((j, "repeats", what))
    for j in np.flatnonzero((adjustments.near_duplicates >= 0) & (not adjustments.experts)):
        group = listing(names[adjustments.near_duplicates == adjustments.near_duplicates[j]], 20)
        found.append((j, "copies", f"The labelers {group} share the weight of one."))
    for j in np.flatnonzero(adjustments.rule_classes >= 0):
        label = listing(classes[[adjustments.rule_classes[j]]])
        found.append((j, "one_sided", f"Its silence counts as a 'no' for {label}."))
    rows = [(names[j], remedy, weight[j], what) for j, remedy, what in found]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"weight": float})


def adjustments_summary(state: FitState) -> list[str]:
    """The checks speak of near-duplicate labelers and of rules, so these lines don't."""
    if not state.recalibration.recalibrates:
        return []
    problem = state.problem
    differ = problem.scale.labels(state.probabilities) != problem.scale.labels(state.apparent)
    changed = counted(int(differ[problem.gold < 0].sum()), "label")
    lines = []
    if share_with_labelers(problem, 2):
        lines.append(f"The recalibration changed {changed} from the posterior's.")
    if len(repeaters := adjustments_table(state).query("remedy == 'repeats'")["labeler"]):
        lines.append(
            f"Correlated repeats of {listing(repeaters)} are weighted by their effective number."
        )
    return lines
