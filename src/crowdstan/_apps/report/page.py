"""The one-page report of a fit."""

import base64
import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdstan import plots
from crowdstan._apps.report.layout import MOST_ROWS, page_html
from crowdstan._apps.report.previews import Preview, Previews
from crowdstan._auditing.agreement import Agreement, agreement_of
from crowdstan._auditing.label_table import labels_of
from crowdstan._labels.checks.check import notes
from crowdstan._labels.decisions.checks import run_checks
from crowdstan._labels.decisions.delivery import Delivery, labels_file
from crowdstan._labels.decisions.monitor import has_times, monitor
from crowdstan._labels.decisions.suspect_gold import suspects
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.adjustments import adjustments_summary
from crowdstan._labels.tables.effects import effects_table
from crowdstan._labels.tables.evaluation import evaluate
from crowdstan._labels.tables.labelers import labelers_table
from crowdstan._labels.tables.look_alikes import look_alikes_table, main_look_alikes
from crowdstan._labels.tables.prevalence import shares_table
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.names import locate
from crowdstan._support.errors import InputError
from crowdstan._support.files import csv_text
from crowdstan.plots._periods import monitor_figure

_PERIODS = {"M": 120, "W": 14, "D": 2}  # The days that the votes must span for each.
_MOST_EMBEDDED = 100_000  # Items times classes.
_TO_REVIEW = 100  # As many as one sitting takes.


def report_writer(
    state: FitState, truth: GoldLike | None, items: Any, plan: Delivery
) -> Callable[[Path], object]:
    previews = None if items is None else Previews(items, state.problem.votes)
    return lambda path: path.write_text(report_html(state, truth, previews, plan), encoding="utf-8")


def report_html(
    state: FitState, truth: GoldLike | None, previews: Previews | None, plan: Delivery
) -> str:
    labels = labels_of(state)
    unknown = labels[~labels["is_gold"]]
    first = np.lexsort((labels["confidence"].to_numpy(), ~plan.review))[:MOST_ROWS]
    everybody = labelers_table(state)
    labelers = everybody[everybody["votes"] > 0]
    ranked = labelers.iloc[np.lexsort((labelers["accuracy"], labelers["flag"] == ""))]

    figures = {"labelers": plots.labelers(state)}
    if plan.action == "accept":
        figures["acceptance"] = plots.acceptance(state, plan.confidence)
    if state.run.diagnostics.rhat is not None:
        figures["rhat"] = plots.rhat(state)
    if look_alikes_table(state) is not None:
        figures["look_alikes"] = plots.look_alikes(state)
    if len(effects := effects_table(state)):
        figures["effects"] = plots.effects(state)
    if "auc" in labelers:
        figures["scorers"] = plots.scorers(state)
    if truth is not None:
        figures["calibration"] = plots.calibration(state, truth)
    by_period = _by_period(state)
    if by_period is not None:
        figures["monitor"] = monitor_figure(by_period)
    score = None if truth is None else evaluate(state.problem, state.probabilities, truth)
    return page_html(
        "report.html",
        figures,
        run=state.run,
        votes=state.problem.votes,
        n_unknown=len(unknown),
        n_gold=len(labels) - len(unknown),
        verdict=plan.verdict,
        notes=notes(run_checks(state)),
        adjustments=adjustments_summary(state),
        score=score,
        look_alikes=main_look_alikes(state),
        labels=list(
            labels.assign(review=plan.review, unasked=~state.problem.has_evidence)
            .iloc[first]
            .itertuples()
        ),
        labels_file=_as_link(state, plan),
        review=_to_review(state, labels[plan.review & state.problem.has_evidence], previews),
        suspects=list(suspects(state).likely.head(_TO_REVIEW).itertuples()),
        changes=[] if by_period is None else list(by_period.query("changed").itertuples()),
        plan=plan,
        shares=shares_table(state),
        shares_source="the crowd's view" if state.recalibration.recalibrates else "the posterior's",
        agreement=_agreement(state),
        effects=list(effects.head(MOST_ROWS).itertuples()),
        labelers=list(ranked.head(MOST_ROWS).itertuples()),
        n_voters=len(ranked),
        n_flagged=int((labelers["flag"] != "").sum()),
    )


def _to_review(
    state: FitState, unknown: pd.DataFrame, previews: Previews | None
) -> list[dict[str, Any]]:
    shown = unknown.nsmallest(_TO_REVIEW, "confidence")
    contents = previews.of(shown.index) if previews else [Preview()] * len(shown)
    chances = state.probabilities[locate(state.problem.votes.items, shown.index)]
    rows = []
    for row, preview, probabilities in zip(shown.itertuples(), contents, chances, strict=True):
        best = np.argsort(-probabilities, kind="stable")[:2]
        choices = list(zip(state.problem.votes.classes[best], probabilities[best], strict=True))
        rows.append({"item": row.Index, "votes": row.votes, "choices": choices, "preview": preview})
    return rows


def _as_link(state: FitState, plan: Delivery) -> str:
    """labels.csv within the page, so that it can't be parted from it. A large one is left out."""
    if state.probabilities.size > _MOST_EMBEDDED:
        return ""
    text = csv_text(labels_file(state, plan).round(4), mark=True)
    content = base64.b64encode(text.encode()).decode()
    return f"data:text/csv;base64,{content}"


def _by_period(state: FitState) -> pd.DataFrame | None:
    """In the longest periods of which the votes span several."""
    if not has_times(state.problem.votes):
        return None
    times = pd.DatetimeIndex(state.problem.votes.columns["time"])
    days = (times.max() - times.min()) / pd.Timedelta(days=1)
    period = next((name for name, least in _PERIODS.items() if days >= least), None)
    with contextlib.suppress(InputError):  # There are too many rows.
        return monitor(state, period) if period else None
    return None


def _agreement(state: FitState) -> Agreement | None:
    ordered = state.problem.kinds[0].on_scale
    tally = state.problem.tally
    try:
        return agreement_of(state.problem.votes, tally, ordered=ordered)
    except InputError:  # No two labelers answered one question.
        return None
