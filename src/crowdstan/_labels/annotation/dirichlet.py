"""Dirichlet distributions whose outcomes run along the first axis. A Beta has two."""

import numpy as np
from scipy.special import digamma, gammaln

from crowdstan._support.machine import in_threads
from crowdstan._support.types import Array

JEFFREYS = 0.5  # The count of every outcome under Jeffreys' prior.
NEGLIGIBLE_COUNT = 1e-4  # Dropping such an expected count costs the ELBO only its square.
_THREADED = 200_000  # With fewer values, starting threads takes longer than it saves.


def mean(concentration: Array) -> Array:
    return np.asarray(concentration / concentration.sum(axis=0))


def expected_log(concentration: Array) -> Array:
    totals = digamma(concentration.sum(axis=0))
    if concentration.size < _THREADED:
        return np.asarray(digamma(concentration) - totals)
    logs = np.empty(concentration.shape)

    def fill(outcome: int) -> None:
        np.subtract(digamma(concentration[outcome]), totals, out=logs[outcome])

    list(in_threads(fill, range(len(logs))))
    return logs


def log_beta(concentration: Array) -> Array:
    """The log of each distribution's normaliser."""
    if concentration.ndim == 4 and not concentration.strides[1]:  # Shared by all labelers.
        concentration = concentration[:, :1]
    return np.asarray(gammaln(concentration).sum(axis=0) - gammaln(concentration.sum(axis=0)))


def log_evidence(prior: Array, counts: Array) -> float:
    """The log-probability of a sequence with these counts, the Dirichlet integrated out."""
    return float((log_beta(prior + counts) - log_beta(prior)).sum())


def divergence(concentration: Array, prior: Array) -> float:
    """KL(Dirichlet(concentration) || Dirichlet(prior)), summed over the distributions."""
    counts = concentration - prior
    return float((counts * expected_log(concentration)).sum()) - log_evidence(prior, counts)


def sample(concentration: Array, rng: np.random.Generator) -> Array:
    return np.asarray(np.exp(sample_log(concentration, rng)))


def sample_log(concentration: Array, rng: np.random.Generator) -> Array:
    """The log of one draw."""
    if concentration.min() >= 0.1:
        log_gamma = np.log(rng.standard_gamma(concentration))
    else:  # Gamma(a) = Gamma(a + 1) U^(1/a), which doesn't underflow on the log scale.
        log_gamma = np.log(rng.standard_gamma(concentration + 1))
        log_gamma -= rng.standard_exponential(concentration.shape) / concentration
        log_gamma -= log_gamma.max(axis=0)
    return np.asarray(log_gamma - np.log(np.exp(log_gamma).sum(axis=0)))


def log_density(p: Array, concentration: Array) -> Array:
    """Here the outcomes run along the last axis of both, and draws along the first ones of p."""
    normaliser = gammaln(concentration.sum(axis=-1)) - gammaln(concentration).sum(axis=-1)
    return np.asarray(((concentration - 1) * np.log(np.maximum(p, 1e-300))).sum(-1) + normaliser)
