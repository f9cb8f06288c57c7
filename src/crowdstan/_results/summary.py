"""A fit's items and classes as tables, and the lines that sum it up."""

import numpy as np
import pandas as pd

from crowdstan._checks.check import failures, notes
from crowdstan._errors import counted, listing
from crowdstan._results.checks import run_checks, warn_of_failures
from crowdstan._results.labelers import labelers_table
from crowdstan._results.remedies_table import remedies_summary, remedies_table
from crowdstan._results.state import FitState, per_fit
from crowdstan._results.tables import labels_table
from crowdstan._results.verdict import verdict_of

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


def description(state: FitState) -> list[str]:
    gold = len(state.problem.gold_items)
    verdict = verdict_of(state)
    lines = [*repr(state.problem.votes).splitlines()[:2]]
    summary = counted(gold, "gold item")
    if unknown := len(state.problem.votes.items) - gold:
        wrong = verdict.expected_errors
        summary += f"; of the other {unknown:,} labels, expect about {wrong:,.0f} wrong"
    lines.append(summary)
    lines += [
        f"{share:.0%} of {true!r} items pass for {apparent!r}"
        for true, apparent, share in main_look_alikes(state)
    ]
    labelers = labelers_table(state)
    if len(flagged := labelers.index[labelers["flag"] != ""]):
        lines.append(f"Uninformative or contrary labelers: {listing(flagged)}")
    lines += remedies_summary(state, remedies_table(state))
    lines.append(f"Verdict: {verdict}")
    lines += [f"Failed check: {check.advice}" for check in failures(run_checks(state))]
    return lines + [f"Note: {note}" for note in notes(run_checks(state))]


def warn_about(state: FitState) -> None:
    state.run.warn_if_unconverged()
    warn_of_failures(run_checks(state))
