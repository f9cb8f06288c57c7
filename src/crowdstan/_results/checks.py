"""Run every check on a fit, and reach one verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from crowdstan._checks import classes, dependence, design, drift
from crowdstan._checks.check import Check, failures
from crowdstan._core.ascent import ascend
from crowdstan._errors import CheckWarning, Message, warn
from crowdstan._results.record import Record
from crowdstan._results.state import FitState
from crowdstan._truth.crowd_stage import repeat_correlation, without_repeats
from crowdstan._truth.held_out import held_out
from crowdstan._types import Array

# Shares of wrong labels. Few uses can bear the second, and the first calls for a review.
_MANY_ERRORS, _TOO_MANY_ERRORS = 0.1, 0.25
_SUSPECT = 0.9  # The chance of misfit from which a model is taken not to hold.
_GOLD_TO_VOUCH = 20  # With fewer items, even a clean record allows an error rate over a tenth.


@dataclass(frozen=True, eq=False)
class Verdict(Record):
    """Whether to trust a fit's labels.

    Attributes
    ----------
    level : {"good", "doubtful", "poor"}
    headline : str
        The answer in a sentence or two.
    reasons : tuple of str
        Problems of convergence, then the advice of each failed check.
    expected_errors : float
        How many labels of the items without gold are expected to be wrong.
    error_rate : float
        Their share of those items.
    """

    level: str
    headline: str
    reasons: tuple[str, ...]
    expected_errors: float
    error_rate: float

    def __str__(self) -> str:
        return self.headline


def run_checks(state: FitState, found: dependence.Dependence | None = None) -> list[Check]:
    """``found`` spares the check for dependence, where the crowd stage has made it."""
    problem, remedies, robust = state.problem, state.remedies, state.truth is not None
    thinned, probabilities = state.remedied.counted, state.probabilities
    if found is None:
        found = dependence.dependence(state.fitted, state.apparent, state.means)
    distance = state.wariness.distance
    # Votes alone can't fault a model that passes its test for leaving the majority.
    holds = state.wariness.weight < _SUSPECT and design.is_identified(state.fitted)
    selection = design.gold_selection(problem)

    def drifts(backed: bool) -> list[Check]:
        return [
            drift.check_unanimous(thinned, probabilities, backed_by_gold=backed),
            drift.check_distance(problem, distance, leaning=robust, excused=backed or holds),
            drift.check_swallowing(thinned, probabilities, backed_by_gold=backed),
        ]

    drifted = drifts(False)
    if failures(drifted) and problem.has_gold_votes:
        drifted = drifts(_backed_by_gold(state))
    sided, groups = remedies.one_sided, remedies.copies
    if not robust:
        once = without_repeats(problem)
        sided = design.one_sided(once)
        groups = dependence.copies(once, sided, found, drifted=bool(failures(drifted)))
    by_class = robust or bool(state.spec.settings.get("gold_by_class"))
    treatment = "experts" if remedies.experts else "thinned" if robust else "plain"
    return [
        *drifted,
        dependence.check_dependence(problem, found, groups, treatment),
        dependence.check_repeats(problem, _repeats(state), allowed_for=robust),
        design.check_silence(problem, sided, allowed_for=robust),
        design.check_overlap(state.fitted),
        design.check_identified(state.fitted),
        design.check_gold(selection, allowed_for=by_class),
        classes.check_unordered(problem),
        classes.check_single_tag(problem),
    ]


def checks_table(checks: Sequence[Check]) -> pd.DataFrame:
    rows = [(check.value, not check.advice, str(check.advice)) for check in checks]
    names = pd.Index([check.name for check in checks], name="check")
    return pd.DataFrame(rows, names, ["value", "passed", "advice"])


def warn_of_failures(checks: Sequence[Check]) -> None:
    if failed := failures(checks):
        lines = (Message(f"\n- {check.name}: ", check.advice) for check in failed)
        warn("These checks of the fit failed; see fit.checks.", *lines, category=CheckWarning)


def reach_verdict(state: FitState, checks: Sequence[Check], measured: float = 0.0) -> Verdict:
    """``measured`` is the share of wrong labels against a truth, where there is one."""
    problem, failed, errors = state.problem, failures(checks), state.expected_errors
    rate = errors / max(problem.n_items - len(problem.gold_items), 1)
    gold = problem.gold_items[problem.votes_per_item[problem.gold_items] > 0]
    vouched = state.truth is not None and len(gold) >= _GOLD_TO_VOUCH
    wrong = f"About {rate:.0%}" if rate >= 0.01 else "Under 1%"
    wrong += " of the labels are expected to be wrong"
    if measured > max(rate, _MANY_ERRORS):
        wrong = f"Against the truth, {measured:.0%} of the labels are wrong"

    if not state.run.diagnostics.converged:
        level, why = "poor", "The fit did not converge"
    elif max(rate, measured) > _TOO_MANY_ERRORS:
        level, why = "poor", wrong
    elif any(check.grave for check in failed):
        level, why = "poor", "They are at odds with the votes"
    elif failed:
        level, why = "doubtful", f"{wrong}, and there may be more, since a check failed"
    elif max(rate, measured) > _MANY_ERRORS:
        level, why = "doubtful", wrong
    elif not vouched:
        level, why = "doubtful", f"{wrong}, if the labelers share no mistakes, which is unchecked"
    else:
        level, why = "good", f"{wrong}, and every check passed"
    opening = {
        "good": "The labels can be trusted.",
        "doubtful": "Use the labels with care.",
        "poor": "Don't rely on these labels.",
    }[level]
    reasons = (*state.run.diagnostics.problems, *(check.advice for check in failed))
    return Verdict(level, f"{opening} {why}.", tuple(map(str, reasons)), errors, rate)


def _repeats(state: FitState) -> Array:
    if state.truth:
        return state.remedies.repeats
    return repeat_correlation(state.spec, state.problem, ascend)


def _backed_by_gold(state: FitState) -> bool:
    """Whether gold shows the model to be right where it differs from the majority."""
    problem = state.problem
    if state.truth is None:
        predicted = held_out(state.spec, problem, ascend(state.spec, problem))
    else:
        predicted = state.truth.gold_probabilities
    return drift.better_on_gold(problem, predicted, problem.tally.shares[problem.gold_items])
