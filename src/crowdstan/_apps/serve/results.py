"""All that needs a whole fit. The page, the labels and the report come from one, so they agree."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdstan._apps.report.previews import Previews
from crowdstan._apps.serve.advice import Outlook
from crowdstan._apps.serve.database import Snapshot
from crowdstan._apps.serve.learning import ITEMS, QUESTIONS, planner_of
from crowdstan._apps.serve.people import EVERYBODY
from crowdstan._apps.serve.plan import Plan
from crowdstan._labels.decisions.delivery import (
    USUAL_AUDIT,
    Delivery,
    delivery,
    labels_file,
    votes_for_the_unasked,
)
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.models.fit import Fit
from crowdstan._planning.planner import Planner, quietly_fitted
from crowdstan._support.files import csv_text

_FEW_LABELERS = 12
_QUALITY = ["accuracy", "accuracy_low", "accuracy_high", "flag"]


class Estimates(NamedTuple):
    figures: dict[str, Any]
    quality: dict[Any, Any]  # By labeler.
    outlook: Outlook | None


def estimates(store: Snapshot, plan: Plan) -> Estimates:
    fit, decided, outlook = _fitted(store, plan)
    figures = {
        "votes": len(fit.votes),
        "expected_errors": decided.verdict.expected_errors,
        "items": int((~fit.labels["is_gold"]).sum()) - decided.unasked,
        "unasked": decided.unasked,
        "verdict": decided.finding,
    }
    return Estimates(figures, fit.labelers.query("votes > 0")[_QUALITY].to_dict("index"), outlook)


def labels_text(store: Snapshot, plan: Plan, images: Path | None) -> str:
    fit, decided, _ = _fitted(store, plan)
    return csv_text(labels_file(state_of(fit), decided), mark=True)


def report_text(store: Snapshot, plan: Plan, images: Path | None) -> str:
    from crowdstan._apps.report.page import report_html  # It imports Matplotlib.

    fit, decided, _ = _fitted(store, plan)
    shown = store.table("select name as item, text, image from items")
    return report_html(state_of(fit), None, Previews(shown, fit.votes, images), decided)


def audit_sheet(store: Snapshot, plan: Plan) -> pd.DataFrame:
    """The same items however often it is fetched, so that nobody can pick among samples."""
    items = store.table(
        "select name as item, text, image from items where gold is null and not withdrawn"
    )
    sheet = items.sample(
        min(USUAL_AUDIT, len(items)), random_state=np.random.default_rng([plan.seed, len(items)])
    )
    return sheet.loc[:, (sheet != "").any() | (sheet.columns == "item")].assign(label="")


def _fitted(store: Snapshot, plan: Plan) -> tuple[Fit, Delivery, Outlook]:
    planner = planner_of(store, plan, store.table(ITEMS), store.table(QUESTIONS))
    labelers = store.table(EVERYBODY).to_dict("records")
    useful = _worth_asking(planner, labelers, plan.per_labeler)
    exhausted = not useful and not planner.status().best_gain
    fit = quietly_fitted(planner)
    decided = delivery(state_of(fit), more_votes=bool(useful))
    price = sum(row["spent"] for row in labelers) / max(sum(row["answers"] for row in labelers), 1)
    to_finish = price * votes_for_the_unasked(state_of(fit), decided.unasked)
    settled = decided.verdict.level != "poor" and not decided.unasked
    return fit, decided, Outlook(useful, exhausted, settled, decided.decision, to_finish)


def _worth_asking(planner: Planner, labelers: list[Any], quota: int | None) -> frozenset[str]:
    """Of many, it only tells apart those at work, those yet to start and those who can't answer."""
    groups: dict[tuple[Any, ...], list[str]] = {}
    for row in labelers:
        able = not row["paused"] and (quota is None or row["answers"] < quota)
        alone = len(labelers) <= _FEW_LABELERS and row["name"]
        groups.setdefault((able, row["answers"] > 0, alone), []).append(row["name"])
    worthwhile = (names for names in groups.values() if not planner.status(names).stop)
    return frozenset(name for names in worthwhile for name in names)
