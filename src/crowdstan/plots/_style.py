"""What the plots share."""

import io
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crowdstan._support.types import Array

# Okabe and Ito's palette. Markers differ too, so that colour is never the only cue.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
BLUE, RED, GREY = COLOURS[0], COLOURS[1], "#777777"
_MOST_TICKS = 40  # Beyond these, text overlaps.
_MOST_ANNOTATED = 8


class NotebookFigure(Figure):
    """Shows itself in a notebook, where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def panels(
    width: float, height: float, columns: int = 1, rows: int = 1
) -> tuple[Figure, list[Axes]]:
    figure = NotebookFigure(figsize=(width, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).ravel())
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def small_multiples(count: int, height: float) -> tuple[Figure, list[Axes]]:
    """So many panels, in rows of three."""
    columns = min(count, 3)
    rows = -(-count // columns)
    figure, axes = panels(max(2.5 * columns, 4), 0.7 + height * rows, columns, rows)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def text(name: object, longest: int = 24) -> str:
    """A user's name as a label: shortened, and never read as maths."""
    plain = "".join(c if c.isprintable() else " " for c in str(name))
    if len(plain) > longest:  # Ids tend to differ at their ends.
        plain = f"{plain[: longest // 2]}…{plain[-(longest // 2 - 1) :]}"
    return plain.replace("$", r"\$")


def heatmap(
    axes: Axes,
    values: Array,
    rows: Iterable[object],
    columns: Iterable[object],
    *,
    title: str,
    top: float = 1.0,
    colours: str = "Blues",
) -> None:
    image = axes.imshow(values, cmap=colours, vmin=0, vmax=top, aspect="auto", interpolation="none")
    axes.set_title(title, fontsize="medium")
    for axis, names in ((axes.yaxis, list(rows)), (axes.xaxis, list(columns))):
        shown = range(0, len(names), -(-len(names) // _MOST_TICKS))
        size = "medium" if len(names) <= 12 else "x-small"
        axis.set_ticks(shown, [text(names[i], 16) for i in shown], fontsize=size)
    widths = [len(label.get_text()) for label in axes.get_xticklabels()]
    if max(widths) * len(widths) > 32:
        axes.tick_params(axis="x", labelrotation=90)
    if values.shape[1] > _MOST_ANNOTATED or len(values) > 30:
        axes.figure.colorbar(image, ax=axes)
        return
    for (row, column), value in np.ndenumerate(values):
        ink = "white" if value > 0.6 * top else "black"
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink, size="small")


def side_for(classes: int) -> float:
    """Inches for a class-by-class panel."""
    return float(np.clip(2.6 + 0.13 * classes, 3.4, 7))
