"""Run every check on a fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crowdstan._checks import classes, departure, dependence, design
from crowdstan._checks.check import Check, failures
from crowdstan._checks.direction import check_direction
from crowdstan._core.ascent import ascend
from crowdstan._errors import CheckWarning, Message, warn
from crowdstan._results.state import FitState, per_fit
from crowdstan._results.suspect_gold import check_suspects
from crowdstan._truth.held_out import held_out
from crowdstan._truth.repeats import repeat_correlation, without_repeats
from crowdstan._types import Array

_GOLD_TO_CORRECT = 20  # Items, from which the regression on gold has a say.


@per_fit
def run_checks(state: FitState) -> list[Check]:
    """They are never saved, so that an older file gets every check too."""
    found = state.known_dependence
    problem = state.problem
    remedies = state.remedies
    robust = state.truth is not None
    thinned = state.remedied.counted
    probabilities = state.probabilities
    if found is None:
        found = dependence.dependence(state.fitted, state.apparent, state.means)
    # Votes alone can't fault a model for leaving the majority, where they give cause to trust it.
    holds = state.calibration.trust > 0.5 and design.is_identified(state.fitted)
    selection = design.gold_selection(problem)

    def drifts(excused: bool) -> list[Check]:
        return [
            departure.check_unanimous(thinned, probabilities, excused=excused),
            departure.check_distance(thinned, state.apparent, leaning=robust, excused=excused),
            departure.check_swallowing(thinned, probabilities, excused=excused),
        ]

    drifted = drifts(holds)
    if failures(drifted) and problem.has_gold_votes:
        drifted = drifts(_backed_by_gold(state))
    sided = remedies.one_sided
    groups = remedies.copies
    if not robust:
        once = without_repeats(problem)
        sided = design.one_sided(once)
        groups = dependence.copies(once, sided, found, drifted=bool(failures(drifted)))
    by_class = robust or bool(state.spec.settings.get("gold_by_class"))
    backed = selection.is_random and problem.gold_items.size >= _GOLD_TO_CORRECT
    treatment = "experts" if remedies.experts else "thinned" if robust else "plain"
    return [
        *drifted,
        dependence.check_dependence(problem, found, groups, treatment).settled(
            robust and (backed or not _worth_removing(state))
        ),
        dependence.check_repeats(problem, _repeats(state), allowed_for=robust),
        design.check_silence(problem, sided, allowed_for=robust).settled(robust and backed),
        design.check_overlap(state.fitted),
        design.check_identified(state.fitted),
        design.check_gold(selection, allowed_for=by_class),
        check_suspects(state),
        classes.check_unordered(problem),
        classes.check_single_tag(problem),
        check_direction(problem),
        *design.check_anonymous(problem),
    ]


def checks_table(checks: Sequence[Check]) -> pd.DataFrame:
    rows = [(check.value, not check.advice, str(check.advice)) for check in checks]
    names = pd.Index([check.name for check in checks], name="check")
    return pd.DataFrame(rows, names, ["value", "passed", "advice"])


def warn_of_failures(checks: Sequence[Check]) -> None:
    if failed := failures(checks):
        lines = (Message(f"\n- {check.name}: ", check.advice) for check in failed)
        warn("These checks of the fit failed; see fit.checks.", *lines, category=CheckWarning)


def _worth_removing(state: FitState) -> bool:
    """Whether there are plainly copies. Two who merely agree often may both be excellent."""
    groups = state.remedies.copies[state.remedies.copies >= 0]
    if not len(groups):
        return False
    if np.bincount(groups).max() > 2:
        return True
    exact = dependence.exact_copies(without_repeats(state.problem), state.remedies.one_sided)
    return bool((exact >= 0).any())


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
    return departure.better_on_gold(problem, predicted, problem.tally.shares[problem.gold_items])
