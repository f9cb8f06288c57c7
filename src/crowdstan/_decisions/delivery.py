"""The one thing to do with a fit's labels, as the report and the website both put it."""

from typing import NamedTuple

import pandas as pd

from crowdstan._decisions.triage import Triage, acceptable, triage
from crowdstan._decisions.verdict import verdict_of
from crowdstan._errors import counted
from crowdstan._results.items import labels_of
from crowdstan._results.state import FitState
from crowdstan._types import Array

_CONFIDENCE = 0.9
_USUAL = 0.95
_LOWER = (0.9, 0.85, 0.8)  # To fall back on, where the gold can't back the usual precision.
_WORTHWHILE = 0.25  # Of the labels. Accepting fewer saves little work.
_AUDIT = 200


class Delivery(NamedTuple):
    precision: float
    confidence: float  # Of each test.
    split: Triage
    review: Array  # Per item. Gold never needs it.
    accepted: int
    decision: str


def delivery(
    state: FitState, precision: float | None = None, *, more_votes: bool = True, wrong: float = 0
) -> Delivery:
    """``more_votes`` is whether those could help, and ``wrong`` any measured share of errors."""
    unknown = state.problem.gold < 0
    total = int(unknown.sum())
    checked = not state.gold.unfit
    confidence = _CONFIDENCE
    if precision is None:
        levels = (_USUAL, *_LOWER) if checked else ()
        # The best of several is kept, so they share the chance of failing (Bonferroni).
        confidence = 1 - (1 - _CONFIDENCE) / max(len(levels), 1)
        enough = acceptable(state, levels, confidence) >= max(_WORTHWHILE * total, 1)
        precision = levels[int(enough.argmax())] if enough.any() else _USUAL
    split = triage(state, precision, confidence)
    poor = verdict_of(state, wrong).level == "poor"
    # A model that isn't to be relied on can't vouch for its own labels.
    usable = state.run.diagnostics.converged and (checked or not poor)
    kept = split.accepted.index if usable else split.accepted.index[:0]
    review = unknown & (kept.get_indexer(state.problem.votes.items) < 0)  # isin is far slower.
    decision = _decision(state, precision, split, len(kept), total, poor, more_votes)
    return Delivery(precision, confidence, split, review, len(kept), decision)


def labels_file(state: FitState, plan: Delivery) -> pd.DataFrame:
    labels = labels_of(state)
    names = state.problem.votes.classes.map("p({})".format)
    probabilities = pd.DataFrame(state.probabilities, labels.index, names, copy=False)
    return pd.concat([labels, probabilities], axis=1).assign(review=plan.review).reset_index()


def _decision(
    state: FitState,
    precision: float,
    split: Triage,
    accepted: int,
    total: int,
    poor: bool,
    more_votes: bool,
) -> str:
    if not total:
        return "Every item is gold, so there is nothing to decide."
    if not state.run.diagnostics.converged:
        return "Fit again before you use any label, since this fit did not converge."
    aim = f"{100 * precision:.4g}%"
    if split.checked and accepted:
        rest = f" and review the other {total - accepted:,}" if accepted < total else ""
        labels = counted(accepted, "label") if rest else f"all {total:,} labels"
        return (
            f"Accept {labels}{rest}. The gold shows that at least {aim} of the accepted are right."
        )
    if poor:
        step = "Collect more votes, or have an expert" if more_votes else "Have an expert"
        return f"{step} review these labels. Too many are doubtful to accept any."
    sample = split.gold_needed if split.checked else _AUDIT
    if 0 < 2 * sample <= total:
        return (
            f"Have an expert label {sample:,} more random items, and add them as gold. "
            f"Until then, nothing shows that any labels reach {aim} precision."
        )
    if split.checked and more_votes and not split.gold_needed and total >= 2 * _AUDIT:
        return f"Collect more votes. Too few labels are sure enough to reach {aim} precision."
    if accepted == total:
        return "The model expects these labels to be right, but no gold checks that. Look at some."
    return (
        f"Review the {counted(total - accepted, 'label')} marked for it, least confident first. "
        f"More gold would take about as much work, and none shows {aim} precision yet."
    )
