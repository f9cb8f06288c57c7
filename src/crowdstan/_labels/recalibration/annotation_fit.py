"""The annotation model of a fit, which is what the recalibration reads."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from crowdstan._labels.annotation.posterior import Posterior
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.dependence.adjustments import Adjusted, Adjustments
from crowdstan._labels.recalibration.terms import log_likelihood
from crowdstan._reading.kinds.kind import Cells
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array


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
        return self._classified(self.adjusted.fitted)

    @cached_property
    def ignoring_gold(self) -> Array:
        """The same, with those of gold items from their votes alone."""
        gold = self.fitted.gold_items
        if not len(gold):
            return self.apparent
        found = self.apparent.copy()
        unknown = self.fitted.only(gold).without_gold()
        found[gold] = self._classified(unknown)
        return found

    def _classified(self, read: Problem) -> Array:
        everybody = np.arange(self.problem.n_labelers)
        return self.posterior.classify(read, everybody, self.newcomer).apparent
