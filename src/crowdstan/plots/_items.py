"""Plots of classes and items."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from crowdstan._base_fit import FitLike
from crowdstan._errors import InputError, check_count
from crowdstan._results.items import labels_of, look_alikes_table
from crowdstan._results.state import state_of
from crowdstan.plots._style import BLUE, heatmap, panels, side_for, text

_MOST_CLASSES = 60  # More bars would need scrolling.


def prevalence(fit: FitLike) -> Figure:
    """The share of each class, with 90% intervals; of many classes, the commonest 60."""
    state = state_of(fit)
    draws = state.posterior.prevalence_draws()
    order = np.argsort(-draws.mean(axis=0), kind="stable")[:_MOST_CLASSES]
    rows = np.arange(len(order))
    low, high = np.quantile(draws[:, order], [0.05, 0.95], axis=0)
    figure, (axes,) = panels(7, 1.1 + 0.24 * len(order))
    axes.barh(rows, draws.mean(axis=0)[order], color=BLUE, alpha=0.55)
    axes.hlines(rows, low, high, "black")
    axes.set_yticks(rows, list(map(text, state.problem.votes.classes[order])))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=None if high.max() < 0.05 else 0))
    axes.set(xlabel="share of items, with its 90% interval", ylim=(len(order) - 0.4, -0.6))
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
