"""Plots of classes and items."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from crowdstan._auditing.label_table import labels_of
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.tables.look_alikes import look_alikes_table
from crowdstan._labels.tables.prevalence import shares_table
from crowdstan._support.errors import InputError, check_count
from crowdstan.plots._fits import FitLike
from crowdstan.plots._style import BLUE, heatmap, panels, side_for, text

_MOST_CLASSES = 60  # More bars would need scrolling.


def prevalence(fit: FitLike) -> Figure:
    """``fit.prevalence()``, with its 90% intervals; of many classes, the commonest 60."""
    state = state_of(fit)
    table = shares_table(state)
    shown = table.nlargest(_MOST_CLASSES, "share")
    share, low, high = shown.to_numpy().T
    rows = np.arange(len(shown))
    figure, (axes,) = panels(7, 1.3 + 0.24 * len(rows))
    axes.barh(rows, share, color=BLUE, alpha=0.55)
    axes.hlines(rows, low, high, "black")
    axes.set_yticks(rows, list(map(text, shown.index)))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=None if high.max() < 0.05 else 0))
    axes.set(xlabel="share of items, with its 90% interval", ylim=(len(rows) - 0.4, -0.6))
    unchecked = "The crowd's view" if state.recalibration.recalibrates else "The posterior"
    checked = table.attrs["checked"]
    title = "Corrected by the audit" if checked else f"{unchecked}, which no audit has checked"
    axes.set_title(title, size="medium")
    return figure


def uncertain_items(fit: FitLike, n: int = 20) -> Figure:
    """The class probabilities of the ``n`` least certain items."""
    state = state_of(fit)
    check_count("n", n)
    least = np.argsort(labels_of(state)["confidence"].to_numpy(), kind="stable")[:n]
    votes = state.problem.votes
    table = pd.DataFrame(state.probabilities[least], votes.items[least], votes.classes)
    figure, (axes,) = panels(
        max(side_for(table.shape[1]) + 1.5, 6), min(1.6 + 0.24 * len(table), 12)
    )
    heatmap(axes, table.to_numpy(), table.index, table.columns, title="Probability of each class")
    axes.set_ylabel("item, least certain first")
    return figure


def look_alikes(fit: FitLike) -> Figure:
    """The share of each true class that passes for each class with every labeler."""
    state = state_of(fit)
    table = look_alikes_table(state)
    if table is None:
        raise InputError("This fit has no look-alikes. Fit CrowdModel with gold labels.")
    side = side_for(len(table))
    figure, (axes,) = panels(side + 1, side)
    heatmap(axes, table.to_numpy(), table.index, table.columns, title="Share of the true class")
    axes.set(xlabel="passes for", ylabel="true class")
    return figure
