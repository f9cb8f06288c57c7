"""The one-page report of a fit."""

import base64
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
from crowdstan._html import render
from crowdstan._results.checks import reach_verdict
from crowdstan._results.fit import LabelResult, checks_of, main_look_alikes, state_of
from crowdstan._version import __version__
from crowdstan._votes.gold import GoldLike

_MOST_ROWS = 1000  # Keeps the page small.
_TO_REVIEW = 25  # About one screen.
# Matplotlib's settings are global, and two threads would each restore the other's.
_SETTINGS = threading.Lock()


def report_writer(fit: LabelResult, truth: GoldLike | None) -> Callable[[Path], object]:
    return lambda path: path.write_text(report_html(fit, truth), encoding="utf-8")


def report_html(fit: LabelResult, truth: GoldLike | None) -> str:
    labels, labelers = fit.labels, fit.labelers
    unknown = labels[~labels["is_gold"]]
    # Flagged labelers come first where the table is cut short, since they need a decision.
    ranked = labelers.sort_values("accuracy", ascending=False, kind="stable")
    listed = ranked["flag"].eq("").to_numpy().argsort(kind="stable")[:_MOST_ROWS]

    figures = {
        "prevalence": plots.prevalence(fit),
        "labelers": plots.labelers(fit),
        "rhat": plots.rhat(fit),
    }
    if fit.look_alikes is not None:
        figures["look_alikes"] = plots.look_alikes(fit)
    if truth is not None:
        figures["calibration"] = plots.calibration(fit, truth)
    score = None if truth is None else fit.evaluate(truth)
    return render(
        "crowdstan._report",
        "report.html",
        version=__version__,
        run=state_of(fit).run,
        votes=fit.votes,
        n_unknown=len(unknown),
        n_gold=len(labels) - len(unknown),
        n_doubtful=int((unknown["confidence"] < 0.9).sum()),
        verdict=reach_verdict(state_of(fit), checks_of(fit), 1 - score.accuracy if score else 0),
        score=score,
        look_alikes=main_look_alikes(fit),
        labels=list(labels.head(_MOST_ROWS).itertuples()),
        review=_to_review(fit),
        labelers=list(ranked.iloc[np.sort(listed)].itertuples()),
        n_flagged=int((labelers["flag"] != "").sum()),
        images={name: _data_url(figure) for name, figure in figures.items()},
    )


def _to_review(fit: LabelResult) -> list[dict[str, Any]]:
    labels, rows = fit.labels, []
    unknown = np.flatnonzero(~labels["is_gold"])
    order = labels["confidence"].to_numpy()[unknown].argsort(kind="stable")
    for item in unknown[order[:_TO_REVIEW]]:
        probabilities = state_of(fit).probabilities[item]
        best = np.argsort(-probabilities, kind="stable")[:2]
        rows.append(
            {
                "item": labels.index[item],
                "votes": labels["votes"].iloc[item],
                "choices": list(zip(fit.votes.classes[best], probabilities[best], strict=True)),
            }
        )
    return rows


def _data_url(figure: Figure) -> str:
    """SVG whose text the browser draws, since it has fonts for every script."""
    image = io.BytesIO()
    with _SETTINGS, mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
