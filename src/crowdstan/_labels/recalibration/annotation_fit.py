"""The annotation model of a fit, which is what the recalibration reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from crowdstan._labels.annotation.likelihood import ItemDraws, Likelihood
from crowdstan._labels.annotation.posterior import DrawsPosterior, Posterior
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.dependence.adjustments import Adjusted, Adjustments
from crowdstan._labels.recalibration.terms import log_likelihood
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array, Draws


@dataclass(frozen=True, eq=False)
class AnnotationFit:
    spec: LabelSpec
    problem: Problem  # The votes as they were given,
    adjustments: Adjustments
    adjusted: Adjusted  # and after any adjustments.
    posterior: Posterior
    newcomer: Cells
    known_apparent: Array | None = field(repr=False)

    @property
    def fitted(self) -> Problem:
        """What the engine had."""
        return self.adjusted.fitted

    @property
    def likelihood(self) -> Likelihood:
        return self.posterior.likelihood

    @cached_property
    def means(self) -> Cells:
        return self.posterior.means(self.fitted.kinds)

    @property
    def prevalence(self) -> Array:
        return np.asarray(self.posterior.joint().sum(axis=1))

    @cached_property
    def log_likelihood(self) -> Array:
        return log_likelihood(self.adjusted.fitted, self.means)

    @cached_property
    def apparent(self) -> Array:
        """The annotation model's probabilities, which a loaded fit works out again."""
        if self.known_apparent is not None:
            return self.known_apparent
        return self.posterior.classify_fitted(self.fitted, self.newcomer).apparent

    @cached_property
    def ignoring_gold(self) -> Array:
        """The same, with those of gold items from their votes alone, as draws always give them."""
        gold = self.fitted.gold_items
        if not len(gold) or isinstance(self.posterior, DrawsPosterior):
            return self.apparent
        found = self.apparent.copy()
        unknown = self.fitted.only(gold).without_gold()
        found[gold] = self.posterior.classify_fitted(unknown, self.newcomer).apparent
        return found

    @cached_property
    def edit(self) -> Array | None:
        """What an edited program adds to each item's log-likelihood under each class."""
        if self.likelihood.known:
            return None
        return np.asarray(np.log((self.apparent + 1e-300) / self.prevalence) - self.log_likelihood)

    def item_draws(self, draws: Draws) -> Iterator[ItemDraws]:
        return self.likelihood.item_draws(self.fitted, draws)
