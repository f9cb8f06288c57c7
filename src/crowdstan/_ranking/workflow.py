"""The draws of a ranking model under their public names, and its groups for ArviZ."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from crowdstan._machine import check_draws_fit
from crowdstan._ranking.likelihood import Outcomes
from crowdstan._ranking.priors import Values
from crowdstan._ranking.problem import (
    RankingProblem,
    gold_leads,
    people_scores,
    vote_leads,
    vote_ties,
)
from crowdstan._results.arviz_data import draws_dataset
from crowdstan._results.replicates import FEWER_DRAWS, choose
from crowdstan._types import Array, Draws, Index

if TYPE_CHECKING:
    import xarray as xr

_AXES = {
    **dict.fromkeys(["score", "judged", "bias"], "system"),
    **dict.fromkeys(["discrimination", "position_bias", "tie_rate"], "labeler"),
}


def centred_scores(values: Values) -> Array:
    return _centred(people_scores(values))


def public_draws(problem: RankingProblem, draws: Draws) -> tuple[Draws, dict[str, list[Index]]]:
    """The posterior's variables, and the names along the axes of each."""
    public = {
        "score": centred_scores(draws),
        "discrimination": draws["discrimination"],
        "position_bias": draws["position_mean"] + draws["position"],
        "tie_rate": expit(draws["tie_mean"] + draws["tie"]),
    }
    public |= {name: _centred(draws[name]) for name in ("judged", "bias") if problem.gold}
    vectors = (*_AXES, "position", "tie")
    public |= {name: x[..., 0] for name, x in draws.items() if name not in vectors}
    names = {"system": problem.votes.systems, "labeler": problem.votes.labelers}
    return public, {name: [names[_AXES[name]]] if name in _AXES else [] for name in public}


def labelled(problem: RankingProblem, draws: Draws) -> "xr.Dataset":
    names = {"system": problem.votes.systems, "labeler": problem.votes.labelers}
    dims = {name: [axis] for name, axis in _AXES.items()}
    return draws_dataset(public_draws(problem, draws)[0], dims, names)


def log_likelihood(problem: RankingProblem, draws: Draws) -> "xr.Dataset":
    """Of each vote and then of each gold vote, without their weights."""
    outcome = _observed(problem)
    rows = [logs[outcome, np.arange(len(outcome))] for logs in _log_chances(problem, draws)]
    return _by_vote(rows, draws)


def replicates(problem: RankingProblem, draws: Draws, seed: int) -> dict[str, "xr.Dataset"]:
    import xarray as xr

    rng = np.random.default_rng(seed)
    rows = [choose(np.exp(logs), rng) for logs in _log_chances(problem, draws)]
    outcome = _observed(problem)
    observed = xr.Dataset({"outcome": ("vote", outcome)}, {"vote": np.arange(len(outcome))})
    return {"posterior_predictive": _by_vote(rows, draws), "observed_data": observed}


def _centred(scores: Array) -> Array:
    return np.asarray(scores - scores.mean(axis=-1, keepdims=True))


def _observed(problem: RankingProblem) -> Array:
    return np.append(problem.votes.codes.outcome, problem.gold.codes.outcome)


def _log_chances(problem: RankingProblem, draws: Draws) -> Iterator[Array]:
    """Draw by draw, as (outcome, vote)."""
    chains, length = draws["judged"].shape[:2]
    check_draws_fit(len(problem.votes) + len(problem.gold), chains * length, FEWER_DRAWS)
    for draw in np.ndindex(chains, length):
        values = {name: x[draw] for name, x in draws.items()}
        leads = vote_leads(values, problem.cells)
        parts = [Outcomes.of(leads, vote_ties(values, problem.cells)).log_chances[:, problem.cell]]
        if problem.gold:
            parts += [
                Outcomes.of(gold_leads(values, problem, leads), values["gold_tie"]).log_chances
            ]
        yield np.hstack(parts)


def _by_vote(rows: list[Array], draws: Draws) -> "xr.Dataset":
    values = np.reshape(rows, (*draws["judged"].shape[:2], -1))
    order = {"vote": pd.RangeIndex(values.shape[2])}
    return draws_dataset({"outcome": values}, {"outcome": ["vote"]}, order)
