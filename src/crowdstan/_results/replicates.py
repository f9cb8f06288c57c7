"""Posterior predictive votes."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crowdstan._engines.budget import check_draws_fit
from crowdstan._models.belief import Draws
from crowdstan._models.kinds import Kind
from crowdstan._models.problem import Problem
from crowdstan._results.arviz_data import draws_dataset
from crowdstan._results.posterior import cell_draws, item_draws
from crowdstan._types import Array
from crowdstan._votes.votes import Votes

if TYPE_CHECKING:
    import xarray as xr


def replicate_answers(draws: Draws, problem: Problem, rng: np.random.Generator) -> Array:
    """(chain, draw, vote): every question asked again, about the same item."""
    shape = draws["pi"].shape[:2]
    count, (item, labeler, question, _) = shape[0] * shape[1], problem.votes._codes
    check_draws_fit(len(item) // 8, count, "Fit with fewer draws=.")
    look_alike = draws.get("look_alike", np.eye(problem.n_classes))
    look_alike = look_alike.reshape(-1, problem.n_classes, problem.n_classes)
    prevalence = draws["pi"].reshape(count, 1, -1) @ look_alike

    apparent = np.empty((problem.n_items, count), dtype=np.int16)
    for block in item_draws(draws, problem, np.arange(problem.n_items)):
        weights, gold = block.apparent, problem.gold[block.items]
        # A gold item starts from its own class's look-alikes, not from the prevalence.
        start = np.moveaxis(look_alike[:, gold[gold >= 0]] / prevalence, 0, -1)
        weights[gold >= 0] = (weights[gold >= 0] + 1e-300) * start
        apparent[block.items] = _choose(weights.swapaxes(0, 1), rng)

    answers = np.empty((count, len(item)), dtype=np.int16)
    for kind in problem.kinds:
        own = np.flatnonzero(problem.is_kind(kind))
        asked = question[own] if kind is Kind.YES_NO else 0
        for draw, cells in enumerate(cell_draws(draws, kind)):
            answers[draw, own] = _choose(
                cells[:, labeler[own], asked, apparent[item[own], draw]], rng
            )
    return answers.reshape(*shape, -1)


def votes_dataset(votes: Votes, replicates: Array) -> tuple["xr.Dataset", "xr.Dataset"]:
    """Replicated and observed answers, in the order of ``votes.to_frame()``."""
    import xarray as xr

    order = pd.RangeIndex(len(votes))
    observed = xr.Dataset({"answer": ("vote", votes._codes.answer)}, {"vote": order.to_numpy()})
    return draws_dataset({"answer": replicates}, {"answer": ["vote"]}, {"vote": order}), observed


def _choose(weights: Array, rng: np.random.Generator) -> Array:
    """An outcome of the first axis, in proportion to its weight."""
    cumulative = weights.cumsum(axis=0)
    return np.asarray((rng.random(weights.shape[1:]) * cumulative[-1] > cumulative).sum(axis=0))
