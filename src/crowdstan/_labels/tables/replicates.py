"""Posterior predictive votes."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from crowdstan._inference.arviz_data import draws_dataset
from crowdstan._labels.annotation.posterior import cell_draws, item_draws, joint_draws
from crowdstan._labels.fitting.state import FitState
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import advice
from crowdstan._support.machine import check_draws_fit
from crowdstan._support.types import Array, Draws

if TYPE_CHECKING:
    import xarray as xr


FEWER_DRAWS = advice("Fit with fewer {draws}.")


class Replicates(NamedTuple):
    answers: Array  # (chain, draw, vote)
    log_likelihood: Array | None  # Of each real answer, given the class that was drawn with it.


def replicate_answers(state: FitState, rng: np.random.Generator, *, scored: bool) -> Replicates:
    """Every question asked again, about the same item."""
    spec = state.spec
    draws = state.posterior.draws
    problem = state.problem
    count = len(joint := joint_draws(spec, draws))
    given_true = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)
    apparent = np.empty((problem.n_items, count), dtype=np.int16)
    for block in item_draws(spec, draws, state.fitted, np.arange(problem.n_items)):
        weights = block.apparent
        gold = state.fitted.gold[block.items]
        # A gold item starts from its own class, not from the prevalence.
        start = np.moveaxis(given_true[:, gold[gold >= 0]], 0, -1)
        weights[gold >= 0] = (weights[gold >= 0] + 1e-300) * start
        apparent[block.items] = choose(weights.swapaxes(0, 1), rng)
    return _answers(state, draws, apparent, rng, scored=scored)


def fresh_answers(state: FitState, draws: Draws, rng: np.random.Generator) -> Array:
    """The same questions about new items, whose classes are drawn from the prevalence."""
    items = np.arange(state.problem.n_items)
    blocks = item_draws(state.spec, draws, state.fitted.with_codes(Codes.empty()), items)
    apparent = np.concatenate([choose(block.apparent.swapaxes(0, 1), rng) for block in blocks])
    return _answers(state, draws, apparent, rng, scored=False).answers


def votes_dataset(votes: Votes, replicates: Array | None = None) -> "xr.Dataset":
    """Replicated answers, or else the real ones, in the order of ``votes.to_frame()``."""
    import xarray as xr

    order = pd.RangeIndex(len(votes))
    codes = votes.codes
    if replicates is None:
        dataset = xr.Dataset({"answer": ("vote", codes.answer)}, {"vote": order.to_numpy()})
    else:
        dataset = draws_dataset({"answer": replicates}, {"answer": ["vote"]}, {"vote": order})
    return dataset.assign_coords(
        item=("vote", votes.items.to_numpy()[codes.item]),
        labeler=("vote", votes.labelers.to_numpy()[codes.labeler]),
    )


def choose(weights: Array, rng: np.random.Generator) -> Array:
    """An outcome of the first axis, in proportion to its weight."""
    cumulative = weights.cumsum(axis=0)
    chosen = (rng.random(weights.shape[1:]) * cumulative[-1] > cumulative).sum(axis=0)
    return np.asarray(chosen, dtype=np.int16)


def _answers(
    state: FitState, draws: Draws, apparent: Array, rng: np.random.Generator, *, scored: bool
) -> Replicates:
    problem = state.problem
    shape = (*draws["pi"].shape[:2], len(state.problem.votes))
    item, labeler, question, answer = problem.votes.codes
    check_draws_fit(len(item) // 8, count := apparent.shape[1], FEWER_DRAWS)
    answers = np.empty((count, len(item)), np.int16)
    chances = np.ones((count * scored, len(item)))
    for kind in problem.kinds:
        own = np.flatnonzero(problem.is_kind(kind))
        asked = kind.asked(question[own], problem.n_classes)
        for draw, cells in enumerate(cell_draws(draws, kind)):
            rows = cells[:, labeler[own], asked, apparent[item[own], draw]]
            answers[draw, own] = choose(rows, rng)
            if scored:
                chances[draw, own] = rows[answer[own], np.arange(len(own))]
    rule_class = (
        state.adjustments.rule_classes[labeler] >= 0
    )  # Given that they voted, it was for their class.
    answers[:, rule_class] = answer[rule_class]
    chances[:, rule_class] = 1
    logs = np.log(np.maximum(chances, 1e-300)).reshape(shape) if scored else None
    return Replicates(answers.reshape(shape), logs)
