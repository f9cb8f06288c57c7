"""The one thing to do with a fit's labels. All that the report and the website say follows it."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr

from crowdstan._auditing.label_table import labels_of
from crowdstan._auditing.triage import Doubts, Triage, acceptable, split_labels
from crowdstan._labels.decisions.suspect_gold import suspects
from crowdstan._labels.decisions.verdict import Verdict, verdict_of
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.evaluation import evaluate
from crowdstan._reading.gold import GoldLike, read_gold
from crowdstan._reading.names import locate
from crowdstan._support.errors import counted
from crowdstan._support.types import Array, Index

Action = Literal["nothing", "refit", "accept", "improve", "audit", "look"]
_CONFIDENCE = 0.9
_USUAL = 0.95
_LOWER = (0.9, 0.85, 0.8)  # To fall back on, where the gold can't back the usual precision.
_WORTHWHILE = 0.25  # Of the labels. Accepting fewer saves little work.
USUAL_AUDIT = 200


class Delivery(NamedTuple):
    action: Action
    precision: float
    confidence: float  # Of each test.
    review: Array  # Per item, whether it is neither gold nor accepted.
    accepted: int  # How many labels the audit backs.
    decision: str
    finding: str  # The sentence on how many labels are wrong.
    unasked: int  # Items without a known label or any evidence. They are marked for review.
    verdict: Verdict  # On the other labels.

    @property
    def rest(self) -> str:
        """What the labels that aren't accepted are called."""
        return "unchecked" if self.action in ("audit", "look") else "to review"


def triage(
    state: FitState, precision: float, confidence: float = 0.9, *, per_class: bool = False
) -> Triage:
    found = suspects(state)
    doubts = Doubts(len(found.likely), found.found)
    return split_labels(state, doubts, precision, confidence, per_class=per_class)


def delivery(
    state: FitState,
    precision: float | None = None,
    truth: GoldLike | None = None,
    *,
    more_votes: bool = True,
) -> Delivery:
    """``more_votes`` is whether those could help. A ``truth`` can overrule the gold."""
    unknown = state.problem.gold < 0
    answered = unknown & state.problem.has_evidence
    total = int(answered.sum())
    unasked = int(unknown.sum()) - total
    checked = state.audit.checks
    confidence = _CONFIDENCE
    if precision is None:
        levels = (_USUAL, *_LOWER) if checked else ()
        # The best of several is kept, so they share the chance of failing (Bonferroni).
        confidence = 1 - (1 - _CONFIDENCE) / max(len(levels), 1)
        enough = acceptable(state, levels, confidence) >= max(_WORTHWHILE * total, 1)
        precision = levels[int(enough.argmax())] if enough.any() else _USUAL
    split = triage(state, precision, confidence)
    score = None if truth is None else evaluate(state.problem, state.probabilities, truth)
    verdict = verdict_of(
        state, 1 - score.accuracy if score else 0, among=answered if total else None
    )
    kept = split.accepted.index[: None if checked and state.run.diagnostics.converged else 0]
    action, decision = _decided(state, precision, split, verdict, len(kept), total, more_votes)
    if truth is not None and _refuted(state, truth, kept, precision):
        kept = kept[:0]
        action = "improve"
        decision = "Don't rely on these labels. The truth refutes the audit, so check them both."
    if unasked and action != "refit":
        decision = _with_unasked(state, unasked, decision if total else "")
        action = action if total else "improve"
    review = unknown & (kept.get_indexer(state.problem.votes.items) < 0)  # isin is far slower.
    finding = verdict.headline.partition(". ")[2]  # Its first sentence is a decision of its own.
    if 0 < len(kept) < total:
        whole = "all items with a vote" if unasked else "all labels"
        finding = f"This is for {whole}, those to review included. {finding}"
    return Delivery(
        action, precision, confidence, review, len(kept), decision, finding, unasked, verdict
    )


def votes_for_the_unasked(state: FitState, unasked: int) -> int:
    """As many for each as the items with votes have."""
    counts = np.bincount(state.problem.votes.codes.item, minlength=state.problem.n_items)
    usual = counts[(counts > 0) & (state.problem.gold < 0)]
    return round(unasked * (usual.mean() if len(usual) else 1))


def _with_unasked(state: FitState, unasked: int, decision: str) -> str:
    votes = counted(votes_for_the_unasked(state, unasked), "more vote")
    first = f"There is no vote yet on {counted(unasked, 'item')}, which would take about {votes}."
    return f"{first} As for the items with votes: {decision}" if decision else first


def labels_file(state: FitState, plan: Delivery) -> pd.DataFrame:
    labels = labels_of(state).assign(**state.item_columns(state.problem))
    names = state.problem.votes.classes.map("p({})".format)
    probabilities = pd.DataFrame(state.probabilities, labels.index, names, copy=False)
    return pd.concat([labels, probabilities], axis=1).assign(review=plan.review).reset_index()


def _refuted(state: FitState, truth: GoldLike, accepted: Index, precision: float) -> bool:
    """Whether the truth shows that the accepted labels fall short of the precision."""
    known = read_gold(truth, "truth", state.problem.votes.classes, state.problem.votes)
    known = known[locate(accepted, known.index) >= 0]
    if known.empty:
        return False
    score = evaluate(state.problem, state.probabilities, known)
    right = round(score.accuracy * score.n_items)
    return bool(bdtr(right, score.n_items, precision) < 1 - _CONFIDENCE)


def _decided(
    state: FitState,
    precision: float,
    split: Triage,
    verdict: Verdict,
    accepted: int,
    total: int,
    more_votes: bool,
) -> tuple[Action, str]:
    aim = f"{100 * precision:.4g}%"
    if not total:
        return "nothing", "Every item is gold, so there is nothing to decide."
    if not state.run.diagnostics.converged:
        return "refit", "Fit again before you use any label, since this fit did not converge."
    if accepted:
        rest = f" and review the other {total - accepted:,}" if accepted < total else ""
        labels = counted(accepted, "label") if rest else f"all {total:,} labels"
        promise = f"The audit shows that at least {aim} of the accepted are right."
        return "accept", f"Accept {labels}{rest}. {promise}"
    if verdict.level == "poor":
        step = "Collect more votes, or have an expert" if more_votes else "Have an expert"
        return "improve", f"{step} review these labels. Too many are doubtful to accept any."
    sample = split.gold_needed if split.checked else USUAL_AUDIT
    if 0 < 2 * sample <= total:
        return "audit", (
            f"Have an expert label {sample:,} more random items, and give them as an audit. "
            f"Until then, nothing shows that any labels reach {aim} precision."
        )
    if split.checked and more_votes and not split.gold_needed and total >= 2 * USUAL_AUDIT:
        return "improve", f"Collect more votes. Too few labels are sure enough to reach {aim}."
    return "look", (
        f"Expect about {verdict.expected_errors:,.0f} of the {counted(total, 'label')} to be "
        "wrong. If that is too many, check the least confident first. To prove "
        f"{aim} precision would take about as much work as checking them all."
    )
