"""The lines that sum up a fit."""

from crowdstan._labels.checks.check import failures, notes
from crowdstan._labels.decisions.checks import run_checks, warn_of_failures
from crowdstan._labels.decisions.verdict import verdict_of
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.adjustments import adjustments_summary
from crowdstan._labels.tables.effects import effects_table
from crowdstan._labels.tables.labelers import labelers_table
from crowdstan._labels.tables.look_alikes import main_look_alikes
from crowdstan._support.errors import counted, listing


def what_to_do(state: FitState) -> list[str]:
    verdict = verdict_of(state)
    failed = (check.advice for check in failures(run_checks(state)))
    return [str(verdict), *(f"Failed check: {x}" for x in failed if x not in verdict.headline)]


def description(state: FitState) -> list[str]:
    sizes, classes = repr(state.problem.votes).splitlines()[:2]
    if known := len(state.problem.gold_items):
        sizes += f", with {counted(known, 'known label')}"
    lines = [sizes, classes]
    if unasked := int(((state.problem.gold < 0) & ~state.problem.has_evidence).sum()):
        lines.append(f"Without any vote, and so never accepted: {counted(unasked, 'item')}")
    lines += [
        f"{share:.0%} of {true!r} items pass for {apparent!r}"
        for true, apparent, share in main_look_alikes(state)
    ]
    lines += [
        f"Effect of {term} on the {of}: {effect:+.2f} ({low:+.2f} to {high:+.2f}) in log-odds"
        for term, effect, low, high, of in effects_table(state).head(8).itertuples()
    ]
    if state.audit.checks and not state.recalibration.recalibrates:
        lines.append("The audit corrects the posterior's shares, labelers' rates and errors.")
    labelers = labelers_table(state)
    if len(flagged := labelers.index[labelers["flag"] != ""]):
        lines.append(f"Uninformative or contrary labelers: {listing(flagged)}")
    return lines + adjustments_summary(state) + [f"Note: {n}" for n in notes(run_checks(state))]


def warn_about(state: FitState) -> None:
    state.run.warn_if_unconverged()
    warn_of_failures(run_checks(state))
