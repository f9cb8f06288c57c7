"""Run every check on a fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdstan._auditing.audit import AUDIT_TO_CHECK
from crowdstan._auditing.audited import per_fit
from crowdstan._labels.annotation.ascent import coordinate_ascent
from crowdstan._labels.checks import classes, departure, design
from crowdstan._labels.checks.check import Check, failures
from crowdstan._labels.checks.direction import check_direction
from crowdstan._labels.decisions.suspect_gold import check_suspects
from crowdstan._labels.dependence import dependence
from crowdstan._labels.dependence.repeats import repeat_correlation, without_repeats
from crowdstan._labels.dependence.silence import rule_classes
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.replicates import replicate_answers
from crowdstan._support.budgets import SOME_DRAWS
from crowdstan._support.errors import CheckWarning, Message, warn


@per_fit
def run_checks(state: FitState) -> list[Check]:
    """They are never saved, so that an older file gets every check too."""
    found = state.known_dependence or _dependence(state)
    problem = state.problem
    adjustments = state.adjustments
    recalibrates = state.recalibration.recalibrates
    counted = replace(state.adjusted.counted, gold=problem.gold)
    probabilities = state.probabilities
    # A model that fits the votes, and that they identify, may differ from the majority.
    holds = state.calibration.goodness_of_fit > 0.5 and design.is_identified(state.fitted)

    def departures(excused: bool) -> list[Check]:
        return [
            departure.check_unanimous(counted, probabilities, excused=excused),
            departure.check_distance(counted, state.apparent, pooled=recalibrates, excused=excused),
            departure.check_swallowing(counted, probabilities, excused=excused),
        ]

    # Without a second labeler, a recalibration keeps the votes, whatever the model makes of them.
    departs = departures(
        holds or (recalibrates and not design.share_with_labelers(state.fitted, 2))
    )
    if failures(departs) and problem.has_gold_votes:
        departs = departures(departure.better_on_gold(problem, state.held_out))
    rule_class = adjustments.rule_classes
    groups = adjustments.near_duplicates
    repeats = adjustments.repeats
    if not recalibrates:  # Find the adjustments that the fit lacks.
        repeats = repeat_correlation(state.spec, problem, coordinate_ascent)
        once = without_repeats(problem)
        rule_class = rule_classes(once)
        groups = dependence.near_duplicates(
            once, rule_class, found, departs=bool(failures(departs))
        )
    needed = state.spec.whole.labelers_to_identify if state.spec.whole else 0
    backed = recalibrates and state.audit.checks and len(state.audit.items) >= AUDIT_TO_CHECK
    treatment = "experts" if adjustments.experts else "thinned" if recalibrates else "plain"
    return [
        *departs,
        dependence.check_dependence(problem, found, groups, treatment).settled(
            backed or (recalibrates and not _surely_duplicates(state))
        ),
        dependence.check_repeats(problem, repeats, allowed_for=recalibrates),
        design.check_silence(problem, rule_class, allowed_for=recalibrates).settled(backed),
        design.check_overlap(state.fitted).excused(backed),
        design.check_identified(state.fitted, needed).excused(backed),
        design.check_balance(state.imbalance, state.audit),
        check_suspects(state),
        classes.check_unordered(problem),
        classes.check_single_tag(problem),
        check_direction(problem),
        *design.check_anonymous(problem),
    ]


def checks_table(checks: Sequence[Check]) -> pd.DataFrame:
    rows = [(c.value, not c.advice, str(c.advice), *c.criterion[1:]) for c in checks]
    names = pd.Index([check.criterion.name for check in checks], name="check")
    return pd.DataFrame(rows, names, ["value", "passed", "advice", "measures", "fails_when"])


def warn_of_failures(checks: Sequence[Check]) -> None:
    if failed := failures(checks):
        lines = (Message(f"\n- {check.criterion.name}: ", check.advice) for check in failed)
        warn("These checks of the fit failed; see fit.checks.", *lines, category=CheckWarning)


def _dependence(state: FitState) -> dependence.Dependence:
    if state.likelihood.independent:
        return dependence.dependence(state.fitted, state.apparent, state.means)
    # Nothing can replicate an edited program's votes, so they stand in for their own replicates.
    replicates = state.problem.votes.codes.answer[None]
    if state.likelihood.known:
        draws = state.posterior.some_draws(SOME_DRAWS)
        replicates = replicate_answers(state, draws, np.random.default_rng(state.seed)).answers[0]
    return dependence.beyond_replicates(state.problem, replicates)


def _surely_duplicates(state: FitState) -> bool:
    """Whether some labelers are surely duplicates. Two who often agree may just be accurate."""
    groups = state.adjustments.near_duplicates[state.adjustments.near_duplicates >= 0]
    if not len(groups):
        return False
    if np.bincount(groups).max() > 2:
        return True
    exact = dependence.exact_duplicates(
        without_repeats(state.problem), state.adjustments.rule_classes
    )
    return bool((exact >= 0).any())
