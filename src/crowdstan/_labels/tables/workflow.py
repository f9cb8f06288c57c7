"""ArviZ's groups for a label model, beyond the posterior."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from crowdstan._inference.arviz_data import draws_dataset, without_ties
from crowdstan._labels.annotation.generated import LOG_JOINT, unavailable
from crowdstan._labels.annotation.infer import coordinates
from crowdstan._labels.annotation.protocols import OpenPrior
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.recalibration.terms import TERMS
from crowdstan._labels.tables.label_draws import class_codes
from crowdstan._labels.tables.replicates import (
    FEWER_DRAWS,
    fresh_answers,
    replicate_answers,
    votes_dataset,
)
from crowdstan._support.errors import InputError
from crowdstan._support.limits import AUTOMATIC_VALUES
from crowdstan._support.machine import check_draws_fit
from crowdstan._support.types import Draws

if TYPE_CHECKING:
    import xarray as xr

_PRIOR_DRAWS = 500  # As PyMC draws.


def labelled(state: FitState, draws: Draws) -> "xr.Dataset":
    parameters = {name: values for name, values in draws.items() if name != LOG_JOINT}
    return draws_dataset(parameters, state.spec.dims, coordinates(state.spec, state.fitted))


def posterior_dataset(state: FitState, draws: Draws) -> "xr.Dataset":
    """No sampler drew the recalibration, so its coefficients and effects are coordinates."""
    dataset = labelled(state, draws)
    if not state.recalibration.recalibrates:
        return dataset
    calibration = state.calibration
    settings = {
        "trust": calibration.pool_weight,
        "bound": calibration.bound,
        "discount": calibration.discount,
    }
    coefficients = np.tile(calibration.coefficients, (*draws["pi"].shape[:2], 1))
    dataset.coords["calibration"] = ("chain", "draw", "term"), coefficients, settings
    dataset.coords["calibration_sd"] = "term", np.sqrt(calibration.covariance.diagonal())
    dataset.coords["term"] = list(TERMS)
    if effects := calibration.effects:
        usual = {"usual_votes": effects.usual_votes}
        dataset.coords["share_effect"] = ("share", "true_class"), effects.by_share, usual
        for kind, cells in effects.by_answer.items():
            dims = "labeler", "true_class", f"{kind.variable}_question", f"{kind.variable}_answer"
            dataset.coords[f"{kind.variable}_effect"] = dims, cells.transpose(1, 3, 2, 0)
    return dataset


def has_log_likelihood(state: FitState) -> bool:
    """An edited program's is of the adjusted votes, which no other fit would share."""
    adjusted = state.fitted.weights is not None or (state.adjustments.rule_classes >= 0).any()
    return state.likelihood.known or not adjusted


def log_likelihood(state: FitState) -> "xr.Dataset":
    """The log-likelihood of each item's votes together, with its gold label where it has one.

    Every vote counts in full, so that any two fits of the same votes can be compared.
    """
    if not has_log_likelihood(state):
        raise unavailable("score each vote in full", "Fit with robust=False, which weights none.")
    draws = state.posterior.draws
    gold = state.problem.gold
    by_class = state.spec.gold_by_class
    prevalence = draws["pi"].reshape(-1, state.problem.n_classes).T
    values = np.empty((len(gold), prevalence.shape[1]))
    unweighted = replace(state.fitted, weights=None)
    for block in state.likelihood.item_draws(unweighted, draws):
        known = np.flatnonzero(gold[block.items] >= 0)
        label = gold[block.items[known]]
        # Gold that was picked by class is given, and isn't predicted.
        chances = block.true[known, label] / (prevalence[label] if by_class else 1)
        values[block.items] = block.log_likelihood
        values[block.items[known]] += np.log(np.maximum(chances, 1e-300))
    # The other models take it as given which items a rule voted on, so this one does too.
    codes = unweighted.votes.codes
    if (of_rules := state.adjustments.rule_classes[codes.labeler] >= 0).any():
        rules = unweighted.with_codes(codes.where(of_rules))
        for block in state.likelihood.item_draws(rules, draws):
            values[block.items] -= block.log_likelihood
    by_draw = {"votes": values.T.reshape(*draws["pi"].shape[:2], -1)}
    return draws_dataset(by_draw, {"votes": ["item"]}, {"item": state.problem.votes.items})


def add_replicates(state: FitState, groups: dict[str, "xr.Dataset"]) -> None:
    votes = state.problem.votes
    sizes = groups["posterior"].sizes
    small = len(votes) * sizes["chain"] * sizes["draw"] <= 2 * AUTOMATIC_VALUES
    rng = np.random.default_rng(state.run.seed)
    scored = small and "log_likelihood" in groups and state.likelihood.independent
    answers, logs = replicate_answers(state, state.posterior.draws, rng, scored=scored)
    groups["posterior_predictive"] = votes_dataset(votes, answers)
    groups["observed_data"] = votes_dataset(votes)
    if logs is not None:
        # az.loo_pit looks for this name. As a coordinate, it leaves az.loo one variable to choose.
        by_vote = without_ties(votes_dataset(votes, logs).reset_coords(drop=True))
        groups["log_likelihood"] = groups["log_likelihood"].assign_coords(answer=by_vote["answer"])


def prior_groups(state: FitState, wanted: bool | None) -> dict[str, "xr.Dataset"]:
    problem = state.fitted
    votes = state.problem.votes
    rng = np.random.default_rng(state.run.seed)
    spec = state.spec
    every = [spec.whole] if spec.whole else [spec.items, spec.labelers]
    parts = [part for part in every if isinstance(part, OpenPrior)]
    known = len(parts) == len(every) and not state.run.edited
    if wanted and not known:
        raise InputError(
            "An edited program has no prior draws, nor has CrowdModel with side information."
        )
    if wanted is None:
        wanted = known and _PRIOR_DRAWS * (len(votes) + 8 * problem.n_cells) <= AUTOMATIC_VALUES
    if not wanted:
        return {}
    check_draws_fit(problem.n_cells, _PRIOR_DRAWS, "Pass prior=False.")
    each = [
        {name: x for part in parts for name, x in part.prior_draw(problem, rng).items()}
        for _ in range(_PRIOR_DRAWS)
    ]
    draws = {name: np.stack([draw[name] for draw in each])[None] for name in each[0]}
    densities = (part.log_prior(problem, state.posterior.draws) for part in parts)
    return {
        "prior": labelled(state, draws),
        "prior_predictive": votes_dataset(votes, fresh_answers(state, draws, rng)),
        "observed_data": votes_dataset(votes),
        "log_prior": draws_dataset({n: x for part in densities for n, x in part.items()}, {}, {}),
    }


def class_draws(state: FitState, wanted: bool | None) -> dict[str, "xr.Dataset"]:
    """Positions among the classes, with one draw for each of the posterior's."""
    problem = state.problem
    draws = state.posterior.draws
    shape = draws["pi"].shape[:2]
    count = shape[0] * shape[1]
    if not (count * problem.n_items <= AUTOMATIC_VALUES if wanted is None else wanted):
        return {}
    check_draws_fit(problem.n_items // 8, count, FEWER_DRAWS)
    z = class_codes(state, draws, np.arange(count), np.random.default_rng(state.run.seed))
    dataset = draws_dataset(
        {"z": z.T.reshape(*shape, -1)}, {"z": ["item"]}, {"item": problem.votes.items}
    )
    dataset["z"].attrs["classes"] = list(map(str, problem.votes.classes))
    return {"predictions": dataset}
