"""BBMC (Wauthier and Jordan): labelers whose weights are sums of shared preferences.

P(vote is +1) = Phi(x . beta[l]), beta[l] = sum_b z[l, b] gamma[b], gamma ~ normal(0, sigma),
z[l, b] ~ bernoulli(share[b]) and share[b] ~ beta(alpha / K, 1).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from crowdstan._errors import InputError, check_count, check_positive, listing
from crowdstan._models.belief import Draws, StanJob
from crowdstan._types import Array, Index
from crowdstan._votes.names import class_key, locate, recode, sort_keys
from crowdstan._votes.votes import FULL, Votes, with_classes

MOST_STAN_PREFERENCES = 4
_MOST_PRIOR_MARGIN = 1e7  # Its square is the condition number of gamma's precision.


@dataclass(frozen=True, eq=False)
class PreferenceProblem:
    """Two-class votes whose items are the rows of ``x``. The second class is +1."""

    votes: Votes
    x: Array

    @cached_property
    def _by_labeler(self) -> Array:
        codes = self.votes._codes
        return np.lexsort((codes.answer, codes.item, codes.labeler))

    @cached_property
    def signed_x(self) -> Array:
        """A row per vote, ordered by labeler: the item's features times the vote."""
        codes = self.votes._codes.where(self._by_labeler)
        return np.asarray(self.x[codes.item] * (2.0 * codes.answer - 1)[:, None])

    @cached_property
    def first_vote(self) -> Array:
        counts = np.bincount(self.votes._codes.labeler, minlength=len(self.votes.labelers))
        return np.append(0, counts.cumsum())

    @property
    def rows_by_labeler(self) -> list[Array]:
        return np.split(self.signed_x, self.first_vote[1:-1])

    @cached_property
    def gram(self) -> Array:
        """X'X of each labeler's items."""
        return np.stack([rows.T @ rows for rows in self.rows_by_labeler])


class PreferenceSpec:
    def __init__(
        self, max_preferences: int, alpha: float, sigma: float, intercept: bool, standardize: bool
    ) -> None:
        check_count("max_preferences", max_preferences)
        check_positive("alpha", alpha)
        check_positive("sigma", sigma)
        self.max_preferences, self.alpha, self.sigma = int(max_preferences), alpha, sigma
        self.intercept, self.standardize = bool(intercept), bool(standardize)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}\n"
            f"  beta = z @ gamma, with {self.max_preferences} preferences at most\n"
            f"  gamma ~ Normal(0, {self.sigma:g})"
            f"{', on standardised features' if self.standardize else ''}\n"
            f"  z ~ Bernoulli(share); share ~ Beta({self.alpha:g} / {self.max_preferences}, 1)"
        )

    def _settings(self) -> dict[str, Any]:
        names = ("max_preferences", "alpha", "sigma", "intercept", "standardize")
        return {name: getattr(self, name) for name in names}

    def _check_scale(self, problem: PreferenceProblem) -> None:
        if self.sigma * np.linalg.norm(problem.signed_x) > _MOST_PRIOR_MARGIN:
            raise InputError(
                f"With features up to {np.abs(problem.x).max():.2g} and sigma={self.sigma:g}, the "
                "prior is lost to rounding. Keep standardize=True, or lower sigma."
            )

    def _stan_job(
        self, problem: PreferenceProblem, z: Array, gamma: Array, rng: np.random.Generator
    ) -> StanJob:
        """``z`` and ``gamma`` are one state of a short Gibbs run."""
        covariance = np.linalg.inv(gamma_precision(problem.gram, z[None], self.sigma)[0])
        variance = np.diag(covariance).reshape(gamma.shape)
        data = {
            "K": self.max_preferences,
            "J": len(z),
            "D": gamma.shape[1],
            "V": len(problem.votes),
            "first_vote": problem.first_vote + 1,
            "signed_x": problem.signed_x,
            "alpha": self.alpha,
            "sigma": self.sigma,
            "gamma_centre": gamma.T,
            "gamma_spread": np.sqrt(variance).T,
        }
        share = (z.sum(axis=0) + 0.5) / (len(z) + 1)
        starts = {"gamma": (gamma.T, np.sqrt(variance).T), "share": (share, 0 * share)}

        def decode(variables: Mapping[str, Array]) -> Draws:
            gammas = variables["gamma"].swapaxes(2, 3)
            return {"gamma": gammas, "z": _draw_z(problem, gammas, variables["share"], rng)}

        return StanJob("preference", data, starts, decode)


def all_patterns(size: int) -> Array:
    """Every row that Z can have."""
    return np.asarray((np.arange(2**size)[:, None] >> np.arange(size)) & 1)


def gamma_precision(gram: Array, z: Array, sigma: float) -> Array:
    """Of the flattened gamma, given the probit latents and each z in (draw, labeler, K)."""
    (draws, labelers, size), width = z.shape, gram.shape[1]
    together = (z[:, :, :, None] * z[:, :, None, :]).reshape(draws, labelers, -1).astype(float)
    blocks = together.swapaxes(1, 2) @ gram.reshape(labelers, -1)
    precision = blocks.reshape(draws, size, size, width, width).swapaxes(2, 3)
    return np.asarray(precision.reshape(draws, size * width, -1) + np.eye(size * width) / sigma**2)


def two_classes(votes: Votes, classes: Index | None = None) -> Votes:
    """Full votes between two classes. Answers to one yes/no question count as False and True."""
    codes = votes._codes
    if (codes.question != FULL).any():
        if len(np.unique(codes.question)) > 1:
            raise InputError(
                "PreferenceModel reads one question at a time, but these votes answer several. "
                "Keep the rows of one question."
            )
        codes = codes._replace(question=np.full_like(codes.question, FULL))
        votes = replace(votes, classes=pd.Index([False, True]), _codes=codes)
    if classes is None:
        if len(votes.classes) != 2:
            raise InputError(
                f"PreferenceModel needs exactly two classes, but there are {len(votes.classes)}: "
                f"{listing(votes.classes)}. Merge classes into two, or list both with classes=."
            )
        keys = list(map(class_key, votes.classes))
        classes = votes.classes[[keys.index(key) for key in sort_keys(keys)]]
    return with_classes(votes, classes)


def on_items(votes: Votes, items: Index) -> Votes:
    """The same votes, with items coded by the features' rows."""
    positions = locate(items, votes.items)
    if (positions < 0).any():
        raise InputError(
            f"Items with votes have no features: {listing(votes.items[positions < 0], 5)}. Index "
            f"the features by item (they have {listing(items, 3)}), or drop those votes."
        )
    codes = votes._codes._replace(item=recode(votes._codes.item, positions))
    return replace(votes, items=items, _codes=codes)


def _draw_z(
    problem: PreferenceProblem, gammas: Array, shares: Array, rng: np.random.Generator
) -> Array:
    """Z given each of Stan's draws, in which it was summed out."""
    size = gammas.shape[2]
    patterns = all_patterns(size)
    z = np.empty((*gammas.shape[:2], len(problem.gram), size), dtype=np.int8)
    for draw in np.ndindex(*gammas.shape[:2]):
        share = np.clip(shares[draw], 1e-300, 1 - 1e-16)
        by_vote = log_ndtr(problem.signed_x @ (patterns @ gammas[draw]).T)
        scores = np.add.reduceat(by_vote, problem.first_vote[:-1], axis=0)
        scores += patterns @ np.log(share) + (1 - patterns) @ np.log1p(-share)
        z[draw] = patterns[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    return z
