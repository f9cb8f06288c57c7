"""Posterior predictive votes."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crowdstan._errors import advice
from crowdstan._machine import check_draws_fit
from crowdstan._results.arviz_data import draws_dataset
from crowdstan._results.posterior import cell_draws, item_draws, joint_draws
from crowdstan._results.state import FitState
from crowdstan._types import Array
from crowdstan._votes.votes import Votes

if TYPE_CHECKING:
    import xarray as xr


FEWER_DRAWS = advice("Fit with fewer {draws}.")


def replicate_answers(state: FitState, rng: np.random.Generator) -> Array:
    """(chain, draw, vote): every question asked again, about the same item."""
    spec, draws, problem = state.spec, state.posterior.draws, state.problem
    shape = draws["pi"].shape[:2]
    count, (item, labeler, question, _) = shape[0] * shape[1], problem.votes.codes
    check_draws_fit(len(item) // 8, count, FEWER_DRAWS)
    joint = joint_draws(spec, draws)
    given_true = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)

    apparent = np.empty((problem.n_items, count), dtype=np.int16)
    for block in item_draws(spec, draws, state.fitted, np.arange(problem.n_items)):
        weights, gold = block.apparent, problem.gold[block.items]
        # A gold item starts from its own class, not from the prevalence.
        start = np.moveaxis(given_true[:, gold[gold >= 0]], 0, -1)
        weights[gold >= 0] = (weights[gold >= 0] + 1e-300) * start
        apparent[block.items] = _choose(weights.swapaxes(0, 1), rng)

    answers = np.empty((count, len(item)), dtype=np.int16)
    for kind in problem.kinds:
        own = np.flatnonzero(problem.is_kind(kind))
        asked = question[own] - kind.questions(problem.n_classes)[0]
        for draw, cells in enumerate(cell_draws(draws, kind)):
            answers[draw, own] = _choose(
                cells[:, labeler[own], asked, apparent[item[own], draw]], rng
            )
    sided = state.remedies.one_sided[labeler] >= 0  # Given that they voted, it was for their class.
    answers[:, sided] = problem.votes.codes.answer[sided]
    return answers.reshape(*shape, -1)


def votes_dataset(votes: Votes, replicates: Array) -> tuple["xr.Dataset", "xr.Dataset"]:
    """Replicated and observed answers, in the order of ``votes.to_frame()``."""
    import xarray as xr

    order = pd.RangeIndex(len(votes))
    observed = xr.Dataset({"answer": ("vote", votes.codes.answer)}, {"vote": order.to_numpy()})
    return draws_dataset({"answer": replicates}, {"answer": ["vote"]}, {"vote": order}), observed


def _choose(weights: Array, rng: np.random.Generator) -> Array:
    """An outcome of the first axis, in proportion to its weight."""
    cumulative = weights.cumsum(axis=0)
    return np.asarray((rng.random(weights.shape[1:]) * cumulative[-1] > cumulative).sum(axis=0))
