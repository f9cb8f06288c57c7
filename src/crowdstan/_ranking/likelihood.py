"""The chance of each outcome of a comparison. stan/ranking.stan has the same functions."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from crowdstan._support.types import Array

_MOST_LOG_ODDS = 60  # Certainty, short of overflow.
_STEP = 1e-30  # Of a complex-step derivative, which has no cancellation.
_LEAST_SHARE = 1e-9


class Outcomes(NamedTuple):
    """Davidson's (1970) ties, placed so that logistic(lead) is the expected share of the win."""

    log_chances: Array  # On the axes (outcome, ...).
    by_lead: Array  # The derivatives of the natural parameter by the lead,
    by_tie: Array  # and by the log-odds of a tie.

    @staticmethod
    def of(lead: Array, tie: Array) -> "Outcomes":
        """``tie`` is the log-odds of a tie between equals."""
        half = np.clip(lead, -_MOST_LOG_ODDS, _MOST_LOG_ODDS) / 2
        tie = np.clip(tie, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        odds = np.exp(tie)
        pull = odds * np.sinh(half)
        natural = half + np.arcsinh(pull)
        total = np.log(2 * (np.cosh(natural) + odds))
        logs = np.stack([natural - total, np.log(2) + tie - total, -natural - total])
        length = np.sqrt(1 + pull**2)
        return Outcomes(logs, (1 + odds * np.cosh(half) / length) / 2, pull / length)

    def derivatives(self, counts: Array) -> tuple[Array, Array, Array, Array]:
        """The gradient and Fisher's information for the lead, and then those for the tie.

        The two parameters are orthogonal, so there is no information between them.
        """
        win, tie, loss = np.exp(self.log_chances)
        size = counts.sum(axis=0)
        surprise = counts[0] - counts[2] - size * (win - loss)
        variance = 4 * win * loss + tie * (win + loss)
        return (
            surprise * self.by_lead,
            size * variance * self.by_lead**2,
            counts[1] - size * tie + surprise * self.by_tie,
            size * 4 * win * loss * tie / variance,
        )


def lead_given_votes(lead: Array, expected: Array, observed: Array, coupling: Array) -> Array:
    """A gold vote's log-odds, once the share that its comparison's votes gave is known.

    The two kinds of vote have the odds ratio exp(coupling), as in Plackett (1965). The result is
    linear in the observed share, so over all comparisons the expected win stays logistic(lead).
    """
    share = 1 / (1 + np.exp(-_within(lead, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)))
    expected = _within(expected, _LEAST_SHARE, 1 - _LEAST_SHARE)
    ratio = np.exp(_within(coupling, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))
    middle = 1 + (ratio - 1) * (share + expected)
    apart = share * (1 - expected) + expected * (1 - share)
    root = np.sqrt(1 + 2 * (ratio - 1) * apart + ((ratio - 1) * (share - expected)) ** 2)
    both = 2 * ratio * share * expected / (middle + root)
    slope = (both - share * expected) / (expected * (1 - expected))
    given = _within(share + slope * (observed - expected), _LEAST_SHARE, 1 - _LEAST_SHARE)
    return np.asarray(np.log(given / (1 - given)))


def derivatives_given_votes(
    lead: Array, expected: Array, observed: Array, coupling: Array
) -> list[Array]:
    """The derivatives of :func:`lead_given_votes` by the lead, the expected share and coupling."""
    nudge = 1j * _STEP
    nudged = (
        lead_given_votes(lead + nudge, expected, observed, coupling),
        lead_given_votes(lead, expected + nudge, observed, coupling),
        lead_given_votes(lead, expected, observed, coupling + nudge),
    )
    return [values.imag / _STEP for values in nudged]


def share_slope(lead: Array) -> Array:
    return np.asarray(expit(lead) * expit(-lead))


def _within(values: Array, low: float, high: float) -> Array:
    """np.clip, for complex values too."""
    return np.where(values.real < low, low, np.where(values.real > high, high, values))
