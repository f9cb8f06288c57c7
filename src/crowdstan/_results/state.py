"""All that a fit of a label model knows."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from crowdstan._checks.shared_error import shared_error
from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._kinds.kind import Cells
from crowdstan._results.base import Run
from crowdstan._results.posterior import Posterior
from crowdstan._side.encoder import SideEncoder
from crowdstan._truth.remedies import Remedied, Remedies
from crowdstan._truth.stage import TruthStage
from crowdstan._truth.wariness import Wariness
from crowdstan._types import Array

EDITED = (
    "The Stan program was edited. Labels, the log-likelihood and replicates follow from its "
    "parameters under the shipped likelihood, so they ignore any change to that likelihood."
)


@dataclass(frozen=True, eq=False)
class FitState:
    """``state_of(fit)`` opens it to the package, and not to users."""

    run: Run
    spec: LabelSpec
    problem: Problem  # The votes as they were given,
    remedied: Remedied  # and after any remedies.
    posterior: Posterior
    probabilities: Array
    newcomer: Cells
    truth: TruthStage | None
    encoder: SideEncoder
    known_apparent: Array | None = field(default=None, repr=False)

    @property
    def fitted(self) -> Problem:
        """What the engine had."""
        return self.remedied.fitted

    @property
    def edited(self) -> bool:
        return EDITED in self.run.notes

    @cached_property
    def remedies(self) -> Remedies:
        return self.truth.remedies if self.truth else Remedies.none(self.problem)

    @cached_property
    def means(self) -> Cells:
        return {kind: self.posterior.cells(kind).mean for kind in self.fitted.kinds}

    @cached_property
    def wariness(self) -> Wariness:
        """A fit without a truth stage has it only to be judged by."""
        if self.truth:
            return self.truth.wariness
        bare = replace(self.problem, side=None)
        return Wariness.of(bare, self.apparent, shared_error(bare, self.apparent, self.means))

    @cached_property
    def apparent(self) -> Array:
        """The crowd stage's probabilities, which a loaded fit works out again."""
        if self.known_apparent is not None:
            return self.known_apparent
        everybody = np.arange(self.problem.n_labelers)
        return self.posterior.classify(self.remedied.read, everybody, self.newcomer).apparent

    @cached_property
    def ignoring_gold(self) -> Array:
        """The crowd stage's probabilities, with those of gold items from their votes alone."""
        found, gold = self.apparent.copy(), self.problem.gold_items
        unknown = replace(self.remedied.read.only(gold), gold=np.full(len(gold), -1))
        everybody = np.arange(self.problem.n_labelers)
        found[gold] = self.posterior.classify(unknown, everybody, self.newcomer).apparent
        return found

    def predict(self, problem: Problem, labelers: Array) -> Array:
        """``labelers`` holds the fitted position of each of the problem's, or -1."""
        if self.truth is None:
            return self.posterior.classify(problem, labelers, self.newcomer).true
        counted, read, _ = self.remedies.apply(problem, labelers)
        apparent = self.posterior.classify(read, labelers, self.newcomer).apparent
        return self.truth.apply(counted, apparent, labelers)

    @property
    def expected_errors(self) -> float:
        labels = self.problem.scale.labels(self.probabilities)
        return float(
            self.problem.scale.chance_wrong(labels, self.probabilities)[self.problem.gold < 0].sum()
        )
