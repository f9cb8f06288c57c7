"""A plain fit's own posterior of the classes' shares, and of the share of wrong labels."""

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from crowdstan._auditing.label_table import INTERVAL
from crowdstan._labels.annotation.likelihood import item_blocks
from crowdstan._labels.annotation.posterior import MeanFieldPosterior
from crowdstan._labels.fitting.state import FitState
from crowdstan._labels.tables.label_draws import class_codes
from crowdstan._support.budgets import SOME_DRAWS
from crowdstan._support.types import Array


def is_modelled(state: FitState, group: Array) -> bool:
    """Whether the model lets each of these groups have a prevalence of its own."""
    covariates = state.likelihood.prior_covariates(state.fitted)
    design = np.column_stack([np.ones(len(group)), covariates])
    if group.max() >= design.shape[1]:
        return False
    members = np.eye(group.max() + 1)[group]
    return np.allclose(design @ np.linalg.lstsq(design, members)[0], members, atol=1e-6)


def share_draws(state: FitState, group: Array) -> Array:
    """On (group, class, draw): the prevalence, or else the shares of each group's own items."""
    if not group.any():
        return state.posterior.prevalence_draws().T[None]
    weights = 1 / np.bincount(group)[group]
    means = sparse.csc_array((weights, (group, np.arange(len(group)))))
    if not is_modelled(state, group):
        classes = _class_draws(state)
        return np.stack([means @ (classes == k) for k in range(state.problem.n_classes)], axis=1)
    draws = state.posterior.draws
    total = 0
    for items in item_blocks(state.fitted, draws):
        priors = state.likelihood.class_priors(state.fitted, draws, items)
        total += means[:, items] @ priors.reshape(len(items), -1)
    return np.reshape(total, (group.max() + 1, state.problem.n_classes, -1))


def error_interval(state: FitState) -> Array:
    """Of the share of wrong labels, among the items without gold."""
    scale = state.problem.scale
    unknown = state.problem.gold < 0
    labels = scale.labels(state.probabilities[unknown])
    if isinstance(state.posterior, MeanFieldPosterior):  # Under it, the items are independent.
        wrong = scale.chance_wrong(labels, state.probabilities[unknown])
        ends = wrong.sum() + ndtri(INTERVAL) * np.sqrt(np.abs(wrong @ (1 - wrong)))
        return np.asarray(np.clip(ends / len(wrong), 0, 1))
    classes = np.eye(state.problem.n_classes)
    shares = [scale.chance_wrong(labels, classes[z]).mean() for z in _class_draws(state)[unknown].T]
    return np.asarray(np.quantile(shares, INTERVAL))


def _class_draws(state: FitState) -> Array:
    """On (item, draw). Each draw of the parameters serves several of the classes."""
    draws = state.posterior.some_draws(SOME_DRAWS)
    chosen = np.arange(draws["pi"].shape[1]).repeat(2)
    return class_codes(state, draws, chosen, np.random.default_rng(state.seed))
