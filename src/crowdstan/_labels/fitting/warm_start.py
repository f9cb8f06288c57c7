"""Start CAVI from an earlier fit."""

import numpy as np

from crowdstan._labels.annotation.engines.cavi import WarmStart
from crowdstan._labels.annotation.posterior import MeanFieldPosterior
from crowdstan._labels.annotation.protocols import Factors
from crowdstan._labels.annotation.sweep import first_sweep
from crowdstan._labels.fitting.state import is_fit, state_of
from crowdstan._reading.names import locate
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError


def warm_start(earlier: object, problem: Problem) -> WarmStart:
    """An earlier fit's items and crowd-level prior, matched by name."""
    if not is_fit(earlier):
        raise InputError(f"warm_start must be an earlier Fit, not {type(earlier).__name__}.")
    state = state_of(earlier)
    classes = locate(state.problem.votes.classes, problem.votes.classes, classes=True)
    if len(state.problem.votes.classes) != problem.n_classes or (classes < 0).any():
        raise InputError("warm_start has other classes than these votes. Fit without it.")

    apparent = np.maximum(state.apparent[:, classes], 1e-300)
    start = first_sweep(problem).probabilities
    items = locate(state.problem.votes.items, problem.votes.items)
    kept = (items >= 0) & (problem.gold < 0)
    start[kept] = (apparent / apparent.sum(axis=1, keepdims=True))[items[kept]]

    if isinstance(state.posterior, MeanFieldPosterior) and (np.diff(classes) > 0).all():
        known = state.posterior.factors
        positions = locate(state.problem.votes.labelers, problem.votes.labelers)
        if labelers := known.labelers.for_labelers(positions):
            return WarmStart(start, Factors(known.items, labelers))
    return WarmStart(start)
