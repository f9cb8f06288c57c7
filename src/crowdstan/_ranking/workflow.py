"""The draws of a ranking model under their public names, and its groups for ArviZ."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from crowdstan._inference.arviz_data import draws_dataset
from crowdstan._labels.tables.replicates import FEWER_DRAWS, choose
from crowdstan._ranking.likelihood import Outcomes
from crowdstan._ranking.priors import PRIORS, Normal, Pooled, Values, is_scalar
from crowdstan._ranking.problem import (
    RankingProblem,
    gold_leads,
    list_utilities,
    vote_leads,
    vote_ties,
)
from crowdstan._reading.pairs.pairs import LEFT, RIGHT
from crowdstan._support.machine import check_draws_fit
from crowdstan._support.types import Array, Draws, Index

if TYPE_CHECKING:
    import xarray as xr

_AXES = {
    **{name: ["system"] for name in ("score", "judged", "bias")},
    **{name: ["labeler"] for name in ("discrimination", "position_bias", "tie_rate")},
    **{name: ["control"] for name in ("effect", "gold_effect")},
    "labeler_effect": ["labeler", "control"],
    "group_score": ["group", "system"],
}


def group_scores(problem: RankingProblem, values: Values) -> Array:
    """Centred, on the last axes (group, system). With gold, they are its voters'."""
    judged = values["judged"][..., None, :]
    if "local" in values:
        judged = judged + values["local"].reshape(*judged.shape[:-2], -1, judged.shape[-1])
    if problem.gold:
        judged = values["stretch"][..., None] * judged + values["bias"][..., None, :]
    elif "scale" in values:
        judged = values["scale"][..., None] * judged
    return _centred(judged)


def overall_scores(problem: RankingProblem, values: Values) -> Array:
    """Each group counts by its share of the votes."""
    shares = np.bincount(problem.context.group) / len(problem.votes)
    return np.asarray(shares @ group_scores(problem, values))


def effect_draws(problem: RankingProblem, values: Values) -> Values:
    """Per unit of each control, which is on the last axis."""
    if "effect_mean" not in values:
        return {}
    mean = values["effect_mean"]
    found = {"effect": mean}
    if "effect" in values:
        own = values["effect"].reshape(*mean.shape[:-1], -1, mean.shape[-1])
        found["labeler_effect"] = mean[..., None, :] + own
    if problem.gold:
        found["gold_effect"] = mean + values["gold_effect"]
    return {name: x / problem.context.units for name, x in found.items()}


def public_draws(problem: RankingProblem, draws: Draws) -> tuple[Draws, dict[str, list[Index]]]:
    """The posterior's variables, and the names along the axes of each."""
    public = {
        "score": overall_scores(problem, draws),
        "discrimination": draws["discrimination"],
        "position_bias": draws["position_mean"] + draws["position"],
        "tie_rate": expit(draws["tie_mean"] + draws["tie"]),
    }
    public |= {name: _centred(draws[name]) for name in ("judged", "bias") if problem.gold}
    public |= {"group_score": group_scores(problem, draws)} if "local" in draws else {}
    public |= effect_draws(problem, draws)
    public |= {n: x[..., 0] for n, x in draws.items() if is_scalar(n)}
    names = _names(problem)
    return public, {name: [names[axis] for axis in _AXES.get(name, [])] for name in public}


def labelled(problem: RankingProblem, draws: Draws) -> "xr.Dataset":
    return draws_dataset(public_draws(problem, draws)[0], _AXES, _names(problem))


def _names(problem: RankingProblem) -> dict[str, Index]:
    names = {"system": problem.votes.systems, "labeler": problem.votes.labelers}
    return names | {"control": problem.context.controls, "group": problem.context.groups}


def log_likelihood(problem: RankingProblem, draws: Draws) -> "xr.Dataset":
    """Of each vote and then of each gold vote, without their weights. A list is one vote."""
    outcome = _observed(problem)
    lists = problem.lists
    kept = np.append(problem.votes.codes.listed < 0, np.ones(len(problem.gold), dtype=bool))
    kept[lists.vote] = True
    rows = []
    for values in _each_draw(problem, draws):
        row = _log_chances(problem, values)[outcome, np.arange(len(outcome))]
        row[lists.vote] = lists.copies * lists.evaluate(list_utilities(values, problem))[0]
        rows.append(row[kept])
    return _by_vote(rows, draws, pd.Index(np.flatnonzero(kept)))


def log_prior(problem: RankingProblem, draws: Draws) -> "xr.Dataset":
    """Of the top-level parameters, up to constants. A sensitivity analysis scales these."""
    found = {"judged": -np.square(_centred(draws["judged"]) / problem.score_sd).sum(axis=2) / 2}
    for name, prior in PRIORS.items():
        if isinstance(prior, Normal) and name in draws and name != "judged":
            found[name] = -np.square((draws[name] - prior.mean) / prior.sd).sum(axis=2) / 2
        elif isinstance(prior, Pooled) and f"{name}_sd" in draws:
            logs = np.log(draws[f"{name}_sd"][..., 0] / prior.median_sd)
            found[f"{name}_sd"] = -np.square(logs / prior.sd_of_log) / 2 - logs
    return draws_dataset(found, {}, {})


def replicates(problem: RankingProblem, draws: Draws, seed: int) -> dict[str, "xr.Dataset"]:
    import xarray as xr

    rng = np.random.default_rng(seed)
    outcome = _observed(problem)
    implied = np.flatnonzero(problem.votes.codes.listed >= 0)
    rows = []
    for values in _each_draw(problem, draws):
        rows.append(choose(np.exp(_log_chances(problem, values)), rng))
        left, right = rng.gumbel(list_utilities(values, problem))[problem.lists.sides]
        rows[-1][implied] = np.where(left > right, LEFT, RIGHT)
    observed = xr.Dataset({"outcome": ("vote", outcome)}, {"vote": np.arange(len(outcome))})
    return {
        "posterior_predictive": _by_vote(rows, draws, pd.RangeIndex(len(outcome))),
        "observed_data": observed,
    }


def _centred(scores: Array) -> Array:
    return np.asarray(scores - scores.mean(axis=-1, keepdims=True))


def _observed(problem: RankingProblem) -> Array:
    return np.append(problem.votes.codes.outcome, problem.gold.codes.outcome)


def _each_draw(problem: RankingProblem, draws: Draws) -> Iterator[Values]:
    chains, length = draws["judged"].shape[:2]
    check_draws_fit(len(problem.votes) + len(problem.gold), chains * length, FEWER_DRAWS)
    return ({name: x[draw] for name, x in draws.items()} for draw in np.ndindex(chains, length))


def _log_chances(problem: RankingProblem, values: Values) -> Array:
    """On (outcome, vote)."""
    leads = vote_leads(values, problem)
    parts = [Outcomes.of(leads, vote_ties(values, problem.cells)).log_chances[:, problem.cell]]
    if problem.gold:
        parts += [Outcomes.of(gold_leads(values, problem, leads), values["gold_tie"]).log_chances]
    return np.hstack(parts)


def _by_vote(rows: list[Array], draws: Draws, votes: Index) -> "xr.Dataset":
    values = np.reshape(rows, (*draws["judged"].shape[:2], -1))
    return draws_dataset({"outcome": values}, {"outcome": ["vote"]}, {"vote": votes})
