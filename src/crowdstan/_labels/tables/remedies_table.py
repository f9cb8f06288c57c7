"""What a robust fit changed, as a table and in the summary."""

import numpy as np
import pandas as pd

from crowdstan._auditing.audited import per_fit
from crowdstan._labels.checks.design import share_with_labelers
from crowdstan._labels.fitting.state import FitState
from crowdstan._support.errors import counted, listing

_COLUMNS = ["labeler", "remedy", "weight", "description"]
_SUMMARIES = {
    "repeats": "The repeats of {} count for what they add.",
    "copies": "The labelers {} are counted as copies.",
    "one_sided": "The silence of {} counts as a 'no'.",
}


@per_fit
def remedies_table(state: FitState) -> pd.DataFrame:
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


def remedies_summary(state: FitState, table: pd.DataFrame) -> list[str]:
    if not state.recalibration.recalibrates:
        return []
    problem = state.problem
    differ = problem.scale.labels(state.probabilities) != problem.scale.labels(state.apparent)
    changed = counted(int(differ[problem.gold < 0].sum()), "label")
    lines = []
    if share_with_labelers(problem, 2):
        lines.append(f"The recalibration changed {changed} from the posterior's.")
    for remedy, rows in table.groupby("remedy", sort=False):
        lines.append(_SUMMARIES[str(remedy)].format(listing(pd.Index(rows["labeler"]))))
    return lines
