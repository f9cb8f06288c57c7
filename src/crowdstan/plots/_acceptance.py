"""How many labels can be accepted."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from crowdstan._auditing.triage import acceptable
from crowdstan._labels.fitting.state import state_of
from crowdstan._support.errors import check_share
from crowdstan.plots._fits import FitLike
from crowdstan.plots._style import BLUE, GREY, panels

_PRECISIONS = (0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)


def acceptance(fit: FitLike, confidence: float = 0.9) -> Figure:
    """The number of labels that ``fit.triage`` accepts at each precision."""
    check_share("confidence", confidence)
    state = state_of(fit)
    counts = acceptable(state, _PRECISIONS, confidence)
    total = max(int((state.problem.gold < 0).sum()), 1)
    checked = state.audit.checks
    places = np.arange(len(counts))
    figure, (axes,) = panels(5.5, 2.8)
    bars = axes.bar(
        places,
        counts,
        color=BLUE if checked else "white",
        edgecolor=BLUE,
        hatch="" if checked else "//",
    )
    axes.bar_label(bars, [f"{count:,}" for count in counts], padding=2)
    axes.axhline(total, color=GREY, ls=":")
    axes.set_xticks(places, [f"{precision:.0%}" for precision in _PRECISIONS])
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(xlabel="precision", ylabel=f"labels accepted, of {total:,}", ylim=(0, 1.15 * total))
    title = (
        "Backed by the audit" if checked else "The model's own estimate, which no audit has checked"
    )
    axes.set_title(title, size="medium")
    return figure
