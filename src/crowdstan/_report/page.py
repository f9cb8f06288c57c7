"""The one-page report of a fit."""

import base64
import hashlib
import io
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from crowdstan import plots
from crowdstan._checks.check import notes
from crowdstan._decisions.agreement import Agreement, agreement_of
from crowdstan._decisions.fit import DecidingFit
from crowdstan._decisions.triage import Triage
from crowdstan._errors import CrowdstanWarning, InputError
from crowdstan._html import render
from crowdstan._report.previews import Preview, Previews
from crowdstan._results.fit import checks_of, main_look_alikes, state_of, verdict_of
from crowdstan._results.remedies_table import remedies_summary
from crowdstan._version import __version__
from crowdstan._votes.gold import GoldLike
from crowdstan._votes.names import locate

_MOST_ROWS = 1000  # Keeps the page small.
_TO_REVIEW = 100  # As many as one sitting takes.
# Matplotlib's settings are global, and two threads would each restore the other's.
_SETTINGS = threading.Lock()


def report_writer(
    fit: DecidingFit, truth: GoldLike | None, items: Any = None, precision: float = 0.95
) -> Callable[[Path], object]:
    previews = None if items is None else Previews(items, fit.votes.items)
    return lambda path: path.write_text(
        report_html(fit, truth, previews, precision), encoding="utf-8"
    )


def report_html(
    fit: DecidingFit, truth: GoldLike | None, previews: Previews | None, precision: float = 0.95
) -> str:
    labels, labelers = fit.labels, fit.labelers
    unknown = labels[~labels["is_gold"]]
    # Flagged labelers come first where the table is cut short, since they need a decision.
    ranked = labelers.sort_values("accuracy", ascending=False, kind="stable")
    listed = ranked["flag"].eq("").to_numpy().argsort(kind="stable")[:_MOST_ROWS]

    figures = {
        "labelers": plots.labelers(fit),
        "rhat": plots.rhat(fit),
    }
    if fit.look_alikes is not None:
        figures["look_alikes"] = plots.look_alikes(fit)
    if truth is not None:
        figures["calibration"] = plots.calibration(fit, truth)
    score = None if truth is None else fit.evaluate(truth)
    split, script = fit.triage(precision), Path(__file__).with_name("tables.js").read_text("utf-8")
    with warnings.catch_warnings(action="ignore", category=CrowdstanWarning):  # The page says it.
        shares = fit.prevalence()
    return render(
        "crowdstan._report",
        "report.html",
        version=__version__,
        run=state_of(fit).run,
        votes=fit.votes,
        n_unknown=len(unknown),
        n_gold=len(labels) - len(unknown),
        verdict=verdict_of(fit, 1 - score.accuracy if score else 0),
        notes=notes(checks_of(fit)) + remedies_summary(state_of(fit), fit.remedies),
        score=score,
        look_alikes=main_look_alikes(fit),
        labels=list(labels.head(_MOST_ROWS).itertuples()),
        review=_to_review(fit, split, previews),
        triage=split,
        precision=precision,
        shares=shares,
        agreement=_agreement(fit),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        labelers=list(ranked.iloc[np.sort(listed)].itertuples()),
        n_flagged=int((labelers["flag"] != "").sum()),
        images={name: _data_url(figure) for name, figure in figures.items()},
    )


def _to_review(fit: DecidingFit, split: Triage, previews: Previews | None) -> list[dict[str, Any]]:
    """Where everything is accepted, the least confident labels still deserve a look."""
    shown = (
        split.review[:_TO_REVIEW] if len(split.review) else split.accepted[::-1][: _TO_REVIEW // 4]
    )
    contents = previews.of(shown.index) if previews else [Preview()] * len(shown)
    chances, rows = state_of(fit).probabilities[locate(fit.votes.items, shown.index)], []
    for row, preview, probabilities in zip(shown.itertuples(), contents, chances, strict=True):
        best = np.argsort(-probabilities, kind="stable")[:2]
        choices = list(zip(fit.votes.classes[best], probabilities[best], strict=True))
        rows.append({"item": row.Index, "votes": row.votes, "choices": choices, "preview": preview})
    return rows


def _agreement(fit: DecidingFit) -> Agreement | None:
    ordered, tally = state_of(fit).problem.kinds[0].on_scale, state_of(fit).problem.tally
    try:
        return agreement_of(fit.votes, tally, ordered=ordered)
    except InputError:  # No two labelers answered one question.
        return None


def _data_url(figure: Figure) -> str:
    """SVG whose text the browser draws, since it has fonts for every script."""
    image = io.BytesIO()
    with _SETTINGS, mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
