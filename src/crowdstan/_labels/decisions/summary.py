"""The lines that sum up a fit."""

from crowdstan._labels.checks.check import failures, notes
from crowdstan._labels.decisions.checks import run_checks, warn_of_failures
from crowdstan._labels.decisions.verdict import verdict_of
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.labelers import labelers_table
from crowdstan._labels.tables.look_alikes import main_look_alikes
from crowdstan._labels.tables.remedies_table import remedies_summary, remedies_table
from crowdstan._support.errors import counted, listing


def description(state: FitState) -> list[str]:
    gold = len(state.problem.gold_items)
    verdict = verdict_of(state)
    lines = [*repr(state.problem.votes).splitlines()[:2]]
    summary = counted(gold, "gold item")
    if unknown := len(state.problem.votes.items) - gold:
        wrong = verdict.expected_errors
        summary += f"; of the other {unknown:,} labels, expect about {wrong:,.0f} wrong"
    lines.append(summary)
    if unasked := int(((state.problem.gold < 0) & ~state.problem.has_evidence).sum()):
        lines.append(f"Without any vote, and so never accepted: {counted(unasked, 'item')}")
    lines += [
        f"{share:.0%} of {true!r} items pass for {apparent!r}"
        for true, apparent, share in main_look_alikes(state)
    ]
    labelers = labelers_table(state)
    if len(flagged := labelers.index[labelers["flag"] != ""]):
        lines.append(f"Uninformative or contrary labelers: {listing(flagged)}")
    lines += remedies_summary(state, remedies_table(state))
    lines.append(f"Verdict: {verdict}")
    failed = (check.advice for check in failures(run_checks(state)))
    lines += [f"Failed check: {advice}" for advice in failed if advice not in verdict.headline]
    return lines + [f"Note: {note}" for note in notes(run_checks(state))]


def warn_about(state: FitState) -> None:
    state.run.warn_if_unconverged()
    warn_of_failures(run_checks(state))
