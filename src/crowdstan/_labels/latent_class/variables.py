"""From the parameters of stan/latent_class.stan to the variables that users see."""

from collections.abc import Mapping

import numpy as np

from crowdstan._labels.annotation.protocols import Dims
from crowdstan._labels.latent_class.design import Design, distinct_rows
from crowdstan._labels.latent_class.likelihood import (
    DifficultyLikelihood,
    log_prevalence,
    parameters,
)
from crowdstan._labels.latent_class.quadrature import Nodes
from crowdstan._reading.problem import Problem
from crowdstan._support.machine import in_threads, usable_cores
from crowdstan._support.types import Array, Draws

DIMS: Dims = {
    "base_pi": ("true_class",),
    "accuracy_effect": ("accuracy_term",),
    "prevalence_effect": ("prevalence_term", "other_class"),
    "log_odds": ("labeler", "question", "true_class"),
    "crowd_log_odds": ("question", "true_class"),
    **dict.fromkeys(("difficulty_sd", "skill_sd", "labeler_sd"), ()),
}
PARAMETERS = ("base_pi", "gamma", "beta", "sigma", "crowd", "skill_sd", "labeler_sd", "log_odds")


def public_draws(
    model: DifficultyLikelihood, problem: Problem, design: Design, stan: Mapping[str, Array]
) -> Draws:
    shape = stan["sigma"].shape
    classes = problem.n_classes
    draws = {
        "log_odds": stan["log_odds"]
        .swapaxes(2, 3)
        .reshape(*shape, problem.n_labelers, -1, classes),
        "crowd_log_odds": stan["crowd"].reshape(*shape, -1, classes),
        "skill_sd": stan["skill_sd"],
        "labeler_sd": stan["labeler_sd"],
    }
    if model.has_difficulty:
        draws["difficulty_sd"] = stan["sigma"]
    if len(model.accuracy.names):
        draws["accuracy_effect"] = stan["beta"] / model.accuracy.sd
    prevalence = {"pi": stan["base_pi"]}
    if len(model.prevalence.names):
        against_first = stan["gamma"][..., 1:] - stan["gamma"][..., :1]
        draws["prevalence_effect"] = against_first / model.prevalence.sd[:, None]
        draws["base_pi"] = stan["base_pi"]
        prevalence = _prevalences(problem, design, draws)

    right = _marginal_right(model, problem, design, draws).reshape(draws["log_odds"].shape)
    answers = {}
    for kind in model.kinds:
        own, right = np.split(right, [len(kind.questions(classes))], axis=3)
        hits = kind.right(classes)
        wrong = 1 - hits
        if kind.answers_are_classes and classes > 2:
            matrix = np.zeros((*shape, problem.n_labelers, classes, classes))
            matrix[..., ~np.eye(classes, dtype=bool)] = stan["mistake"].reshape(
                *matrix.shape[:3], -1
            )
            wrong = kind.from_variable(matrix)
        cells = hits * own[:, :, None] + wrong * (1 - own[:, :, None])
        answers[kind.variable] = kind.to_variable(cells)
    return prevalence | answers | draws


def _prevalences(problem: Problem, design: Design, draws: Draws) -> Draws:
    """The mean over all items, and over those of each group."""
    group = problem.side.group if problem.side else np.zeros(problem.n_items, dtype=int)
    rows, of_item = distinct_rows(np.column_stack([group, design.w]))
    totals = np.zeros((group.max() + 1, problem.n_classes, draws["skill_sd"].size))
    for row, count in zip(rows, np.bincount(of_item), strict=True):
        totals[int(row[0])] += count * np.exp(log_prevalence(row[None, 1:], draws))[0]
    by_draw = np.moveaxis(totals, 2, 0).reshape(*draws["skill_sd"].shape, *totals.shape[:2])
    found = {"pi": by_draw.sum(axis=2) / problem.n_items}
    return found | ({"group_pi": by_draw / np.bincount(group)[:, None]} if problem.side else {})


def _marginal_right(
    model: DifficultyLikelihood, problem: Problem, design: Design, draws: Draws
) -> Array:
    from crowdstan._labels.latent_class.kernel import mean_right

    idle = np.setdiff1d(np.arange(problem.n_labelers), design.labeler)
    x = np.vstack([design.x, np.zeros((len(idle), design.x.shape[1]))])
    distinct, of_vote = distinct_rows(np.column_stack([np.append(design.labeler, idle), x]))
    labeler = distinct[:, 0].astype(int)
    counts = np.bincount(of_vote)
    rows = labeler, counts / np.bincount(labeler, counts)[labeler], distinct[:, 1:].copy()

    log_odds, beta, sigma = parameters(draws)
    nodes = Nodes.for_votes(1) if model.has_difficulty else model.nodes
    whole = log_odds.reshape(*log_odds.shape[:2], -1), beta, nodes.odds(sigma)
    parts = list(zip(*(np.array_split(values, usable_cores()) for values in whole), strict=True))
    found = in_threads(lambda own: mean_right(rows, own[0], own[1], own[2], nodes.weight), parts)
    return np.concatenate(list(found))
