"""Posterior predictive votes."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from crowdstan._inference.arviz_data import draws_dataset
from crowdstan._labels.annotation.likelihood import item_blocks, joint_draws
from crowdstan._labels.fitting.state import FitState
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


def replicate_answers(
    state: FitState, draws: Draws, rng: np.random.Generator, *, scored: bool = False
) -> Replicates:
    """Every question asked again, about an item whose class is drawn from its posterior."""
    problem = state.problem
    count = len(joint := joint_draws(state.spec, draws))
    given_true = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)
    apparent = np.empty((problem.n_items, count), dtype=np.int16)
    for block in state.item_draws(draws):
        weights = block.apparent
        gold = state.fitted.gold[block.items]
        # A gold item starts from its own class, not from the prevalence.
        start = np.moveaxis(given_true[:, gold[gold >= 0]], 0, -1)
        weights[gold >= 0] = (weights[gold >= 0] + 1e-300) * start
        apparent[block.items] = choose(weights.swapaxes(0, 1), rng)
    return _answers(state, draws, apparent, rng, scored=scored)


def fresh_answers(state: FitState, draws: Draws, rng: np.random.Generator) -> Array:
    """The same questions about new items, whose classes are drawn from the prevalence."""
    blocks = item_blocks(state.fitted, draws)
    priors = (state.likelihood.class_priors(state.fitted, draws, items) for items in blocks)
    apparent = np.concatenate([choose(chances.swapaxes(0, 1), rng) for chances in priors])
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
    item, labeler, _, answer = problem.votes.codes
    check_draws_fit(len(item) // 8, count := apparent.shape[1], FEWER_DRAWS)
    answers = np.empty((count, len(item)), np.int16)
    chances = np.ones((count * scored, len(item)))
    places = {kind: np.flatnonzero(problem.is_kind(kind)) for kind in problem.kinds}
    for draw, by_kind in enumerate(state.likelihood.vote_chances(problem, draws, apparent, rng)):
        for kind, own in places.items():
            answers[draw, own] = choose(by_kind[kind], rng)
            if scored:
                chances[draw, own] = by_kind[kind][answer[own], np.arange(len(own))]
    # Given that a rule voted, it was for its class.
    rule_class = state.adjustments.rule_classes[labeler] >= 0
    answers[:, rule_class] = answer[rule_class]
    chances[:, rule_class] = 1
    logs = np.log(np.maximum(chances, 1e-300)).reshape(shape) if scored else None
    return Replicates(answers.reshape(shape), logs)
