"""The data and the starts of stan/latent_class.stan."""

from typing import Any

import numpy as np

from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.protocols import Factors
from crowdstan._labels.latent_class import prior
from crowdstan._labels.latent_class.design import Design, Patterns, distinct_rows
from crowdstan._labels.latent_class.likelihood import DifficultyLikelihood
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

# The pilot run takes classes as known and votes as independent, so it is about this overconfident.
_PILOT_DESIGN_EFFECT = 2.0
_START_SD = 0.3


def chance(problem: Problem) -> Array:
    """The log-odds that a guess is right, on (question, class)."""
    size = problem.n_classes
    parts = (np.full(k.shape(1, size)[2:], -np.log(k.answers(size) - 1)) for k in problem.kinds)
    return np.concatenate(list(parts))


def stan_data(
    model: DifficultyLikelihood,
    problem: Problem,
    design: Design,
    patterns: Patterns,
    beta_priors: Array,
    pilot: Factors,
) -> dict[str, Any]:
    """``beta_priors`` is on (2, labeler, question, class)."""
    votes = patterns.votes
    w, population = distinct_rows(np.pad(design.w / model.prevalence.sd, ((0, 0), (0, 1))))
    right, wrong = _pilot_counts(problem, pilot) / _PILOT_DESIGN_EFFECT + beta_priors + 0.25

    def by_cell(values: Array) -> Array:
        return values.reshape(problem.n_labelers, -1).T

    return prior.prior_data() | {
        "K": problem.n_classes,
        "J": problem.n_labelers,
        "Q": right.shape[1],
        "N": len(patterns.item),
        "count": np.bincount(patterns.of_item),
        "gold": problem.gold[patterns.item] + 1,
        "V": len(votes),
        "item": patterns.of_item[problem.votes.codes.item[votes]] + 1,
        "labeler": design.labeler[votes] + 1,
        "question": design.question[votes] + 1,
        "label": design.label[votes] + 1,
        "right": design.right[votes].T,
        "D": design.x.shape[1],
        "x": design.x[votes] / model.accuracy.sd,
        "labeler_x": design.labeler_means(problem.n_labelers) / model.accuracy.sd,
        "E": design.w.shape[1],
        "G": len(w),
        "w": w[:, :-1],
        "population": population[patterns.item] + 1,
        "U": len(model.nodes.node),
        "node": model.nodes.node,
        "weight": model.nodes.weight,
        "chance": chance(problem).ravel(),
        "prior_right": by_cell(beta_priors[0]),
        "prior_wrong": by_cell(beta_priors[1]),
        "pilot_estimate": by_cell(np.log(right / wrong)),
        "pilot_precision": by_cell(right * wrong / (right + wrong)),
    }


def start(
    data: dict[str, Any], pilot: Factors, rng: np.random.Generator | None
) -> dict[str, Array]:
    """Near the pilot run, whose classes have the right names."""

    def noise(*shape: int) -> Array:
        return np.zeros(shape) if rng is None else rng.normal(0, _START_SD, shape)

    def simplex(shares: Array) -> Array:
        moved = (shares + 0.01) * np.exp(noise(*shares.shape))
        return np.asarray(moved / moved.sum(axis=-1, keepdims=True))

    size, labelers = data["K"], data["J"]
    above = np.average(data["pilot_estimate"], 1, data["pilot_precision"]) - data["chance"]
    values = {
        "base_pi": simplex(dirichlet.mean(pilot.items.concentration)),
        "gamma": np.zeros((data["E"], size)),
        "beta": noise(data["D"]),
        "difficulty_sd": np.exp(noise(int(data["U"] > 1))),
        "advantage": max(above.mean(), _START_SD) * np.exp(noise()),
        "contrast": above - above.mean(),
        "skill_sd": np.exp(prior.SKILL_SD[0] + noise()),
        "labeler_sd": np.exp(prior.LABELER_SD[0] + noise()),
        "skill_raw": noise(labelers) / _START_SD,
        "marginal_raw": noise(len(above) * labelers) / _START_SD,
        "mistake": simplex(
            np.ones((labelers * (size > 2 and data["label"].any()), size, size - 1))
        ),
    }
    return {name: value for name, value in values.items() if np.size(value)}


def _pilot_counts(problem: Problem, pilot: Factors) -> Array:
    """Of right and wrong votes, on (2, labeler, question, class)."""
    parts = []
    for kind, counts in pilot.labelers.counts.items():
        right = (counts * kind.right(problem.n_classes)).sum(axis=0)
        parts.append(np.stack([right, counts.sum(axis=0) - right]))
    return np.concatenate(parts, axis=2)
