"""Whether to trust a fit's labels: a range for their errors, and one of three levels."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from crowdstan._auditing.error_rate import audited_error_rate
from crowdstan._auditing.label_table import INTERVAL
from crowdstan._labels.checks.check import failures
from crowdstan._labels.checks.design import ONE_LABELER, is_identified, share_with_labelers
from crowdstan._labels.decisions.checks import run_checks
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.recalibration.prior import shipped_prior
from crowdstan._labels.tables.posterior_shares import error_interval
from crowdstan._support.errors import counted, listing
from crowdstan._support.record import Record
from crowdstan._support.types import Array, Index

_FEW_ERRORS = 0.15  # Labels are good where gold rules out a greater share than this,
_TOO_MANY_ERRORS = 0.25  # and poor where the middle of the range is above this.
_FULL_AUDIT = 10  # Fewer items say less about the errors than the votes do.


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
        How many labels of the items without gold are expected to be wrong. For a model without
        a recalibration, this goes by the audit where there is one, and not by its confidences.
    error_rate : float
        Their share of those items.
    error_low, error_high : float
        A range for that share. With an audit of 10 or more items, it is their 90% interval.
        Otherwise a plain fit gives its posterior's. A robust fit's runs from the errors of
        labelers who err independently, to those of real crowds with such votes.
    gold_drawn : str
        How the audit is taken to have been drawn, or why nothing checks this and what would.
    """

    level: str
    headline: str
    reasons: tuple[str, ...]
    expected_errors: float
    error_rate: float
    error_low: float
    error_high: float
    gold_drawn: str = ""

    def __str__(self) -> str:
        return self.headline


class _Range(NamedTuple):
    low: float
    high: float
    gold: int = 0  # The items that it rests on.
    posterior: bool = False  # Whether it is a plain fit's own interval.

    def beside(self, rate: float, inferred: int) -> str:
        low = math.floor(100 * self.low)
        high = math.ceil(100 * self.high)
        count = (
            f"Of {counted(inferred, 'inferred label')}, expect about {rate * inferred:,.0f} wrong"
        )
        if self.gold:
            return f"{count}. Going by {self.gold:,} known labels, {low}% to {high}% are wrong"
        if self.posterior:
            return f"{count}. If the model holds, {low}% to {high}% are wrong, with 90% probability"
        return (
            f"{count}. The share may be {low}% if the labelers err independently, or {high}% if "
            "they share mistakes as real crowds can"
        )


def verdict_of(state: FitState, measured: float = 0.0, *, among: Array | None = None) -> Verdict:
    """``measured`` is the share of wrong labels against a truth, where there is one.

    ``among`` marks the items to judge, which are otherwise all those without a known label.
    """
    problem = state.problem
    gold = state.audit_of_labels
    judged = problem.gold < 0 if among is None else among
    unknown = int(judged.sum())
    errors = problem.scale.chance_wrong(
        problem.scale.labels(state.probabilities), state.probabilities
    )
    rate = float(errors[judged].sum()) / max(unknown, 1)
    found = _from_votes(state, rate, judged) if unknown else _Range(0, 0, problem.n_items)
    if unknown and gold.checks and len(gold.items):
        share, audited = audited_error_rate(state, gold, judged)
        # A small audit's range is blended with the votes', so that nothing jumps at a size.
        credence = min(gold.size / _FULL_AUDIT + 1e-6, 1)
        low, high = (
            credence * new + (1 - credence) * old
            for new, old in zip(audited, found[:2], strict=True)
        )
        size = len(gold.items) * (credence == 1)
        found = found._replace(low=float(low), high=float(high), gold=size)
        rate = (
            rate if state.recalibration.recalibrates else credence * share + (1 - credence) * rate
        )
    found = found._replace(low=min(found.low, rate), high=max(found.high, rate))

    failed = failures(run_checks(state))
    wrong = found.beside(rate, unknown)
    likely = (found.low + found.high) / 2
    if measured > max(likely, _FEW_ERRORS):
        wrong = f"Against the truth, {measured:.0%} of the labels are wrong"
        likely = measured
    if not state.run.diagnostics.converged:
        level = "poor"
        why = "The fit did not converge"
    elif not found.gold and not measured and not share_with_labelers(state.fitted, 2):
        level = "doubtful"
        why = ONE_LABELER.removesuffix(".")
    elif likely > _TOO_MANY_ERRORS:
        level = "poor"
        why = wrong
    elif any(check.grave for check in failed):
        level = "poor"
        why = "They are at odds with the votes"
    elif failed:
        level = "doubtful"
        why = f"{wrong}. A check failed"
    elif max(found.high, likely) > _FEW_ERRORS or not found.gold:
        level = "doubtful"
        why = wrong
    elif not state.recalibration.recalibrates:
        level = "doubtful"
        why = f"{wrong}, but this model's confidences are too high"
    elif len(unseen := _unaudited_classes(state)):
        level = "doubtful"
        why = f"{wrong}, but the audit has no item of {listing(unseen)}"
    else:
        level = "good"
        why = f"{wrong}, and every check passed"
    opening = {
        "good": f"The audit shows that over {1 - _FEW_ERRORS:.0%} of the labels are right.",
        "doubtful": "Use the labels with care.",
        "poor": "Don't rely on these labels.",
    }[level]
    reasons = tuple(map(str, (*state.run.diagnostics.problems, *(c.advice for c in failed))))
    headline = f"{opening} {why}."
    if unknown and (found.gold or (len(problem.gold_items) and not gold.checks)):
        headline += f" {gold.note}"
    expected = rate * unknown
    return Verdict(level, headline, reasons, expected, rate, found.low, found.high, gold.note)


def _unaudited_classes(state: FitState) -> Index:
    """Those that inferred labels name. Few errors overall say nothing of a rare class."""
    problem = state.problem
    named = np.unique(problem.scale.labels(state.probabilities[problem.gold < 0]))
    return problem.votes.classes.take(named[state.audit.truth[:, named].sum(axis=0) == 0])


def _from_votes(state: FitState, rate: float, judged: Array) -> _Range:
    if not state.recalibration.recalibrates:
        # The posterior's interval is for all items, and keeps its place about their rate.
        overall = state.expected_errors / (state.problem.gold < 0).sum()
        low, high = np.clip(error_interval(state) + rate - overall, 0, 1).tolist()
        return _Range(low, high, posterior=True)
    problem = state.problem
    apparent = state.apparent[judged]
    plain = problem.scale.chance_wrong(problem.scale.labels(apparent), apparent)
    # The labelers' accuracies are uncertain too, which about doubles the variance of the count.
    chance = ndtri(INTERVAL[1]) * np.sqrt(2 * np.abs(plain @ (1 - plain))) / len(plain)
    # On this scale, the excess is about the same for good crowds and poor ones.
    angle = math.asin(math.sqrt(min(max(rate, 0), 1))) + shipped_prior().excess
    high = math.sin(min(angle, math.pi / 2)) ** 2
    low = float(max(min(plain.mean(), rate) - chance, 0))
    if is_identified(state.fitted):
        return _Range(low, high)
    # The labelers could then be perfect, and only the ties among their answers would be left.
    support = (problem.matrix @ problem.right_table())[judged]
    tied = np.isclose(support, support.max(axis=1, keepdims=True)).sum(axis=1)
    return _Range(min(low, float(np.mean(1 - 1 / tied))), high)
