"""Labelers over time."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crowdstan._labels.decisions import monitor as periods
from crowdstan._labels.fitting.state import state_of
from crowdstan._support.errors import check_count
from crowdstan.plots._fits import FitLike
from crowdstan.plots._style import BLUE, RED, small_multiples, text

_MOST_TICKS = 3


def monitor(fit: FitLike, period: str = "W", n: int = 6) -> Figure:
    """Accuracy by period for ``n`` labelers: those who changed, and then the busiest."""
    check_count("n", n)
    return monitor_figure(periods.monitor(state_of(fit), period), n)


def monitor_figure(table: pd.DataFrame, n: int = 6) -> Figure:
    totals = table.groupby("labeler", sort=False).agg({"changed": "any", "votes": "sum"})
    names = totals.sort_values(["changed", "votes"], ascending=False, kind="stable").index[:n]
    every = table.index.unique("period").sort_values()
    figure, all_axes = small_multiples(len(names), 1.8)
    for axes, name in zip(all_axes, names, strict=True):
        own = table.xs(name, level="labeler")
        x = every.get_indexer(own.index)
        changed = own["changed"].to_numpy()
        axes.vlines(x, own["accuracy_low"], own["accuracy_high"], BLUE)
        axes.plot(x, own["accuracy"], ".-", c=BLUE, lw=0.8)
        axes.plot(x[changed], own["accuracy"][changed], "X", c=RED, ms=9)
        ticks = np.arange(0, len(every), -(-len(every) // _MOST_TICKS))
        axes.set_xticks(ticks, [str(p).partition("/")[0] for p in every[ticks]], size="x-small")
        axes.set(ylim=(0, 1.02), xlim=(-0.5, len(every) - 0.5))
        axes.set_title(text(name), size="medium", loc="left")
    figure.suptitle("Accuracy with its 90% interval. A cross marks a change.", size="medium")
    return figure
