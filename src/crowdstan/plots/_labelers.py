"""Plots of labelers."""

import numpy as np
from matplotlib.figure import Figure

from crowdstan._bbmc.result import PreferenceResult
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.tables.labelers import labelers_table
from crowdstan._labels.tables.look_alikes import look_alikes_table
from crowdstan._reading.votes import labeler_position
from crowdstan._support.errors import check_type
from crowdstan._support.types import Name
from crowdstan.plots._fits import FitLike
from crowdstan.plots._style import BLUE, COLOURS, RED, heatmap, panels, side_for, text

_MOST_DRAWN = 600  # About one to a row of pixels. Of more, evenly spaced ranks are drawn.
_MOST_NAMED = 40  # More names would overlap.
_FLAGS = {"": (BLUE, "o"), "uninformative": (COLOURS[4], "s"), "contrary": (RED, "X")}


def labeler(fit: FitLike, labeler: Name) -> Figure:
    """One labeler's credibility or confusion matrix, beside its posterior sd."""
    state = state_of(fit)
    position = labeler_position(state.problem.votes, labeler)
    classes = state.problem.votes.classes
    asked = state.problem.votes.codes.question[state.problem.votes.codes.labeler == position]
    kinds = [k for k in state.problem.kinds if k.owns(asked).any() or not len(asked)]
    side = side_for(len(classes))
    figure, axes = panels(2.3 * side, side * len(kinds) + 0.3, 2, len(kinds))
    for kind, left, right in zip(kinds, axes[::2], axes[1::2], strict=True):
        mean, variance = (kind.naming(m)[position] for m in state.posterior.cells(kind))
        heatmap(left, mean, classes, classes, title=kind.title)
        heatmap(
            right, np.sqrt(variance), classes, classes, title="Its sd", top=0.4, colours="Oranges"
        )
        left.set_ylabel(
            "true class" if look_alikes_table(state) is None else "class it appears to be"
        )
        for one in (left, right):
            one.set_xlabel(getattr(kind, "named_axis", "named class").replace("_", " "))
    figure.suptitle(f"Labeler {text(labeler, 60)}")
    return figure


def labelers(fit: FitLike) -> Figure:
    """Labelers ranked by accuracy, with 90% intervals. Beyond 40, ranks replace names."""
    state = state_of(fit)
    table = labelers_table(state).sort_values("accuracy", ascending=False, kind="stable")
    table = table[table["votes"] > 0] if table["votes"].any() else table
    count = len(table)
    named = count <= _MOST_NAMED
    # Of a large crowd, the best and the worst are all drawn, and the middle is thinned.
    ends = _MOST_DRAWN // 4
    middle = np.linspace(1, count, _MOST_DRAWN - 2 * ends).round().astype(int)
    rank = np.arange(1, count + 1)
    rank = rank[
        (rank <= ends) | (rank > count - ends) | np.isin(rank, middle) | (count <= _MOST_DRAWN)
    ]
    table = table.iloc[rank - 1]
    figure, (axes,) = panels(7, 1.3 + 0.22 * len(table) if named else 5.5)
    for flag, (colour, marker) in _FLAGS.items():
        if (rows := (table["flag"] == flag).to_numpy()).any():
            low = table["accuracy_low"][rows]
            high = table["accuracy_high"][rows]
            axes.hlines(rank[rows], low, high, colour, lw=2 if named else 0.8, alpha=0.45)
            size = 6 if named else 2.5
            label = flag or "no flag"
            axes.plot(table["accuracy"][rows], rank[rows], marker, c=colour, ms=size, label=label)
    if named:
        axes.set_yticks(rank, list(map(text, table.index)))
    if (table["flag"] != "").any():
        figure.legend(loc="outside upper right", ncols=3, frameon=False, markerscale=2 - named)
    axes.set(xlabel="accuracy, with its 90% interval", ylabel="labeler" if named else "rank")
    if len(rank) < count:
        axes.set_title(
            f"{len(rank):,} of {count:,}: the best and the worst {ends}, and some between",
            size="medium",
        )
    axes.set_ylim(count * 1.01 + 0.7, 0.3 - count * 0.01)
    axes.grid(axis="x", alpha=0.3)
    return figure


def shared_preferences(fit: PreferenceResult) -> Figure:
    """How many preferences each pair of labelers shares, with similar labelers side by side."""
    check_type(fit, PreferenceResult, "the fit of a PreferenceModel")
    from scipy.cluster import hierarchy

    table = fit.shared_preferences
    if len(table) > 2:
        order = hierarchy.leaves_list(hierarchy.linkage(table.to_numpy(), "average"))
        table = table.iloc[order, order]
    side = side_for(len(table))
    values = table.to_numpy()
    figure, (axes,) = panels(side + 1, side)
    title = "Expected number of shared preferences"
    heatmap(axes, values, table.index, table.columns, title=title, top=max(values.max(), 1))
    axes.set(xlabel="labeler", ylabel="labeler")
    return figure
