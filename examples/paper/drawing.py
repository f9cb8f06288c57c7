"""What the experiments' plots share."""

from cycler import cycler
from matplotlib.figure import Figure

STYLES = cycler(color=["#0072B2", "#D55E00", "#009E73", "#CC79A7"], marker=list("os^D"))


def panels(count, height=3.2):
    figure = Figure(figsize=(min(4.2 * count + 1, 12), height), layout="constrained")
    axes = figure.subplots(1, count, squeeze=False)[0]
    for one in axes:
        one.set_prop_cycle(STYLES)
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def lines(axes, table, **labels):
    """A line per column, against the index."""
    for name, column in table.items():
        axes.plot(column.dropna(), ms=4, label=str(name))
    axes.legend(frameon=False, fontsize="small")
    axes.set(**labels)


def bars(axes, scores, highlight, **labels):
    colours = ["#D55E00" if name == highlight else "#0072B2" for name in scores.index]
    axes.bar_label(axes.barh(scores.index, scores, color=colours), fmt="%.3f", padding=3)
    axes.invert_yaxis()
    axes.set(xlim=(0, 1.15), xlabel="accuracy", **labels)
