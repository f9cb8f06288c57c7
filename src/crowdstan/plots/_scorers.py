"""What each labeler's scores mean."""

from collections.abc import Iterable

import numpy as np
from matplotlib.figure import Figure

from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.tables.intervals import binomial_interval
from crowdstan._labels.tables.labelers import labelers_table
from crowdstan._labels.tables.scorers import calibration_of
from crowdstan._reading.names import names_in
from crowdstan._reading.scores import raw_scores, scale_of
from crowdstan._reading.votes import labeler_position
from crowdstan._support.errors import InputError, listing
from crowdstan._support.types import Name
from crowdstan.plots._fits import FitLike
from crowdstan.plots._style import BLUE, GREY, small_multiples, text

_BUSIEST = 6


def scorers(fit: FitLike, labelers: Iterable[Name] | None = None) -> Figure:
    """The calibration of these labelers' scores, by default of the six who gave most.

    The truth is the fit's estimate, which is exact only for gold items.
    """
    state = state_of(fit)
    votes = state.problem.votes
    counts = np.bincount(raw_scores(votes).labeler, minlength=len(votes.labelers))
    if not counts.any():
        raise InputError("This fit has no scores. plots.labeler shows other votes.")
    chosen = [labeler_position(votes, name) for name in names_in(labelers, "labelers")]
    if without := [position for position in chosen if not counts[position]]:
        raise InputError(f"The labelers {listing(votes.labelers[without])} gave no scores.")
    chosen = (
        chosen or np.argsort(-counts, kind="stable")[: min(_BUSIEST, (counts > 0).sum())].tolist()
    )

    figure, all_axes = small_multiples(len(chosen), 2.1)
    for axes, position in zip(all_axes, chosen, strict=True):
        score, true, size = calibration_of(state, position).to_numpy().T
        axes.plot(scale_of(votes), [0, 1], "--", color=GREY, lw=0.8)
        axes.vlines(score, *binomial_interval(true * size, size), BLUE, alpha=0.5)
        axes.plot(score, true, "o-", c=BLUE, ms=4, lw=0.8)
        area = labelers_table(state)["auc"].iloc[position]
        axes.set_title(text(votes.labelers[position], 22), size="medium", loc="left")
        axes.text(0.04, 0.96, f"AUC {area:.2f}", transform=axes.transAxes, va="top")
        axes.set(ylim=(-0.02, 1.02))
    favoured = text(votes.classes[1]) if len(votes.classes) == 2 else "the class"
    figure.supxlabel("score; a calibrated labeler follows the dashes", size="medium")
    figure.supylabel(f"share that is {favoured}", size="medium")
    return figure
