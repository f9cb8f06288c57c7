"""Plots that judge a fit, a method or a way of asking."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crowdstan._inference.base_fit import BaseFit
from crowdstan._labels.fitting.state import FitState, state_of
from crowdstan._labels.tables.evaluation import evaluate
from crowdstan._labels.tables.intervals import binomial_interval
from crowdstan._reading.gold import GoldLike
from crowdstan._support.errors import InputError, check_choice, check_type
from crowdstan.plots._fits import FitLike
from crowdstan.plots._style import BLUE, COLOURS, GREY, MARKERS, RED, panels, text


def rhat(fit: FitLike) -> Figure:
    """R-hat over parameters and items. A variational fit has none, and shows its ELBO."""
    if not isinstance(fit, FitState):
        check_type(fit, BaseFit, "the result of model.fit")
    run = fit.run if isinstance(fit, FitState) else fit
    found = run.diagnostics
    figure, (axes,) = panels(7, 3.2)
    if found.rhat is None and found.elbo is None:
        axes.text(0.5, 0.5, f"{run.method} has no R-hat and no ELBO.\n{found}", ha="center")
        axes.set_axis_off()
        return figure
    if found.rhat is None or found.max_rhat is None:
        elbo = np.asarray(found.elbo)
        axes.plot(np.arange(1, len(elbo) + 1), elbo, ".-", color=BLUE)
        axes.set(xlabel="step", ylabel="ELBO")
        axes.set_title("An approximation has no R-hat; its ELBO should level off", size="medium")
        axes.locator_params(axis="x", integer=True)
        axes.ticklabel_format(useOffset=False)
        return figure
    edges = np.linspace(min(found.rhat.min(), 0.998), max(found.max_rhat, 1.012), 50).tolist()
    axes.hist(found.rhat, edges, color=BLUE, alpha=0.6, label="parameters")
    if found.item_rhat is not None and len(found.item_rhat):
        axes.hist(found.item_rhat, edges, color=RED, histtype="step", lw=1.5, label="items")
    axes.axvline(1.01, color=GREY, ls="--", label="1.01")
    axes.set(xlabel="R-hat", ylabel="count")
    axes.legend(frameon=False, loc="upper center")
    return figure


def calibration(fit: FitLike, truth: GoldLike) -> Figure:
    """How often labels of each confidence are right. Under the diagonal is overconfident."""
    state = state_of(fit)
    table = evaluate(state.problem, state.probabilities, truth).calibration
    figure, (axes,) = panels(4.8, 4.4)
    axes.plot([0, 1], [0, 1], "--", color=GREY)
    confidence, accuracy, items = (table[c].to_numpy() for c in ("confidence", "accuracy", "items"))
    axes.vlines(confidence, *binomial_interval(accuracy * items, items), BLUE, alpha=0.5)
    axes.scatter(
        confidence, accuracy, 15 + 250 * items / items.sum(), BLUE, zorder=3, clip_on=False
    )
    axes.set(xlabel="stated confidence", ylabel="share right, with its 90% interval")
    axes.set(xlim=(max(confidence.min() - 0.1, 0), 1.02), ylim=(0, 1.02))
    axes.set_title("Calibration; a larger dot is more items", size="medium")
    return figure


def accuracy_by_cost(
    curves: pd.DataFrame | Iterable[pd.DataFrame], *, x: str = "cost_per_item"
) -> Figure:
    """Tables from :func:`replay` or :func:`compare_costs`: a line per strategy, runs averaged."""
    several = isinstance(curves, Iterable) and not isinstance(curves, pd.DataFrame)
    tables: list[Any] = list(curves) if several else [curves]
    check_choice("x", x, ("cost_per_item", "cost", "questions_per_item", "questions"))
    needed = {"strategy", "questions", "accuracy", x}
    if not tables or not all(isinstance(t, pd.DataFrame) and needed <= set(t) for t in tables):
        raise InputError("accuracy_by_cost takes the tables that replay and compare_costs return.")
    table = pd.concat(tables)
    figure, (axes,) = panels(7, 4)
    styles = itertools.cycle(zip(COLOURS, MARKERS, strict=True))
    for (_, rows), (colour, marker) in zip(
        table.groupby("strategy", sort=False), styles, strict=False
    ):
        curve = rows.groupby("questions")[[x, "accuracy"]].mean()
        every = max(len(curve) // 15, 1)
        axes.plot(curve[x], curve["accuracy"], c=colour, marker=marker, ms=5, markevery=every)
    names = list(map(text, table["strategy"].unique()))
    axes.legend(axes.lines, names, frameon=False, loc="lower right")
    axes.set(xlabel=x.replace("_", " "), ylabel="accuracy")
    axes.grid(alpha=0.3)
    return figure


def methods(comparison: pd.DataFrame) -> Figure:
    """The table from :func:`compare_methods`, a panel per measure."""
    titles = {
        "seconds": "seconds",
        "accuracy": "accuracy",
        "log_loss": "log loss",
        "agreement": "labels as NUTS",
        "mean_error": "error of means",
        "sd_ratio": "sd over NUTS's",
        "pi_error": "error of prevalence",
        "pi_sd_ratio": "its sd over NUTS's",
        "pareto_k": "Pareto k",
    }
    shown = [column for column in titles if column in getattr(comparison, "columns", ())]
    if not shown:
        raise InputError("methods takes the table that compare_methods returns.")
    columns = min(len(shown), 3)
    rows = -(-len(shown) // columns)
    figure, all_axes = panels(
        0.6 + 2.6 * columns, (0.8 + 0.32 * len(comparison)) * rows, columns, rows
    )
    for spare in all_axes[len(shown) :]:
        spare.remove()
    for axes, column in zip(all_axes, shown, strict=False):
        known = np.isfinite(comparison[column])
        values = comparison[column].where(known, 0)
        spread = comparison.get(f"{column}_sd")
        error = None if spread is None else np.nan_to_num(spread, posinf=0)
        bars = axes.barh(list(map(text, comparison.index)), values, xerr=error, color=BLUE)
        labels = ["" if np.isnan(value) else f"{value:.3g}" for value in comparison[column]]
        axes.bar_label(bars, labels, padding=3)
        axes.set_title(titles[column], size="medium", loc="left")
        axes.set(xticks=[], xlim=(0, 1.5 * values.max() or 1))
        axes.spines["bottom"].set_visible(False)
        axes.invert_yaxis()
    return figure
