"""The priors of the latent class model. Stan gets them as data, so they stand here alone."""

import math

import numpy as np
from scipy.special import expit

from crowdstan._labels.latent_class.quadrature import Nodes
from crowdstan._support.types import Array

ADVANTAGE = 3.0, 1.5  # The shape and rate of a gamma, for the crowd's log-odds above chance.
SKILL_SD = math.log(0.4), 0.7  # The location and scale of a lognormal,
LABELER_SD = math.log(0.6), 0.7  # as are these.
CONTRAST_SD = 1.5
SIGMA_SD = 1.5
BETA_SD = 1.0  # These two are per sd of a covariate.
GAMMA_SD = 2.5
_HALVINGS = 50


def prior_data() -> dict[str, object]:
    return {
        "advantage_prior": np.array(ADVANTAGE),
        "skill_sd_prior": np.array(SKILL_SD),
        "labeler_sd_prior": np.array(LABELER_SD),
        "contrast_sd": CONTRAST_SD,
        "sigma_sd": SIGMA_SD,
        "beta_sd": BETA_SD,
        "gamma_sd": GAMMA_SD,
    }


def attenuation(sd: Array | float) -> Array:
    """About how far averaging over a normal with this sd shrinks log-odds."""
    return np.asarray((1 + 0.346 * np.square(sd)) ** -0.5)


def marginal_chance(log_odds: Array, sigma: Array | float, nodes: Nodes) -> Array:
    hardness = np.multiply.outer(sigma, nodes.node)
    return np.asarray(expit(log_odds[..., None] - hardness) @ nodes.weight)


def log_odds_for(chance: Array, sigma: float, nodes: Nodes) -> Array:
    """The inverse of :func:`marginal_chance`, by bisection."""
    log_odds = np.zeros(chance.shape)
    for halving in range(_HALVINGS):
        log_odds += np.sign(chance - marginal_chance(log_odds, sigma, nodes)) * 32 / 2**halving
    return log_odds


def centred_normal(sd: float, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Given a sum of zero along the last axis."""
    values = rng.normal(0, sd, shape)
    return np.asarray(values - values.mean(axis=-1, keepdims=True))


def log_normal_density(values: Array, location: float, scale: float) -> Array:
    return np.asarray(-np.square((np.log(values) - location) / scale) / 2 - np.log(values))
