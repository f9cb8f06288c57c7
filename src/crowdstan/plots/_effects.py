"""The coefficients of a model's formulas."""

import numpy as np
from matplotlib.figure import Figure

from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.tables.effects import effects_table
from crowdstan._support.errors import InputError
from crowdstan.plots._fits import FitLike
from crowdstan.plots._style import BLUE, GREY, NotebookFigure, text

_MOST_TERMS = 40


def effects(fit: FitLike) -> Figure:
    """The effects of :class:`~crowdstan.LatentClassModel`'s terms, with their 90% intervals.

    Each formula has a panel, with its first 40 terms.
    """
    table = effects_table(state_of(fit))
    if table.empty:
        raise InputError(
            "This fit has no effects. Give LatentClassModel a formula for accuracy or prevalence."
        )
    parts = {str(of): own.head(_MOST_TERMS) for of, own in table.groupby("of")}
    heights = [0.5 + 0.28 * len(own) for own in parts.values()]
    figure = NotebookFigure(figsize=(6.4, sum(heights) + 0.7 * len(parts)), layout="constrained")
    all_axes = figure.subplots(len(parts), squeeze=False, height_ratios=heights).ravel()
    for axes, (of, own) in zip(all_axes, parts.items(), strict=True):
        rows = np.arange(len(own))
        axes.axvline(0, color=GREY, ls="--", lw=0.8)
        axes.hlines(rows, own["low"], own["high"], BLUE)
        axes.plot(own["effect"], rows, "o", color=BLUE, ms=5)
        axes.set_yticks(rows, [text(term, 32) for term in own.index])
        axes.set_ylim(len(own) - 0.4, -0.6)
        axes.set_xlabel(f"effect of one unit on the {of}, in log-odds")
        axes.spines[["top", "right"]].set_visible(False)
    return figure
