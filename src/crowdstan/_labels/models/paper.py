"""The two models of Saldias, Protopapas and Pichara (2019), which share their two stages."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from crowdstan._labels.annotation.dirichlet import JEFFREYS
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.annotation.parts.fixed import FixedLabelers, default_prior
from crowdstan._labels.annotation.parts.groups import GroupPrevalence
from crowdstan._labels.annotation.parts.prevalence import Prevalence
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.fitting.posing import read_task
from crowdstan._labels.models import paper_stan
from crowdstan._labels.models.base import LabelModel, fit_task
from crowdstan._labels.models.fit import Fit
from crowdstan._labels.models.priors import Prior
from crowdstan._labels.models.rate_priors import RatePriors
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.problem import Problem
from crowdstan._reading.read import VotesLike
from crowdstan._support.errors import InputError
from crowdstan._support.types import Array, Seed


class PaperModel(LabelModel):
    """Independent labelers under a fixed prior. Gold items update it exactly."""

    _kind: ClassVar[VoteKind]
    _distribution: ClassVar[str]

    def __init__(
        self,
        prior: Any = None,
        *,
        class_prior: Any = 1.0,
        sensitivity: Any = None,
        specificity: Any = None,
    ) -> None:
        self.prior = None if prior is None else Prior.of("prior", prior).given
        self.class_prior = Prior.of("class_prior", class_prior).given
        self.sensitivity = sensitivity
        self.specificity = specificity
        if RatePriors.of(sensitivity, specificity) and prior is not None:
            raise InputError("Give either prior, or sensitivity and specificity, but not both.")

    def __repr__(self) -> str:
        default = "0.5 throughout; without gold, favouring right answers"
        prior, class_prior = self._priors()
        rates = RatePriors.of(self.sensitivity, self.specificity).described()
        answers = f"{self._kind.variable} ~ {self._distribution}({prior or default})"
        lines = *rates, f"{'otherwise, ' * bool(rates)}{answers}", f"pi ~ Dirichlet({class_prior})"
        return "\n  ".join([type(self).__name__, *lines])

    def credibility(
        self,
        votes: VotesLike,
        gold: GoldLike,
        method: str = "nuts",
        *,
        seed: Seed = None,
        **options: Any,
    ) -> Fit:
        """The credibility stage alone: a fit to the votes on gold items.

        It takes the arguments of :meth:`fit`. ``method="cavi"`` is exact here.
        """
        spec = replace(self._compose(), program=paper_stan.credibility_job)
        problem = read_task(spec, votes, gold).problem
        if not problem.has_gold_votes:
            raise InputError("The credibility stage needs gold labels for items that have votes.")
        return fit_task(LabelTask(spec, problem.only(problem.gold_items)), method, seed, options)

    def _compose(self) -> LabelSpec:
        prior, class_prior = self._priors()
        rates = RatePriors.of(self.sensitivity, self.specificity)
        items = Prevalence(class_prior.of_classes)
        return LabelSpec(
            type(self).__name__,
            self._family,
            {"prior": prior and prior.setting, "class_prior": class_prior.setting} | rates.settings,
            (self._kind,),
            items,
            FixedLabelers(prior.of_answers if prior else partial(_papers_prior, rates)),
            fixed_priors=True,
            item_priors=(items, GroupPrevalence(class_prior.of_classes)),
            program=paper_stan.labeling_job,
            notes=_notes,
        )

    def _priors(self) -> tuple[Prior | None, Prior]:
        prior = None if self.prior is None else Prior.of("prior", self.prior)
        return prior, Prior.of("class_prior", self.class_prior)


class YesNoModel(PaperModel, family="yes-no"):
    """The yes/no model of Saldias, Protopapas and Pichara (2019), as published.

    Asked whether an item of class k is of class q, labeler j says yes with probability
    ``theta[j, k, q] ~ Beta(alpha, beta)``. Classes are drawn from ``pi ~ Dirichlet``.

    Parameters
    ----------
    prior : (alpha, beta), optional
        Two numbers, or two arrays of (true class, asked class), with a leading labeler axis
        if wanted. The default is the authors' (0.5, 0.5). Without gold it is (2, 0.5) on
        the diagonal and (0.5, 2) off it, since nothing else would name the classes.
        A DataFrame, a DataArray or a mapping from labeler to pair is matched by name.
    class_prior : float, array, Series or mapping
        The Dirichlet prior on ``pi`` or, with ``groups``, on each population's prevalence.
    sensitivity, specificity : (a, b) or mapping, optional
        For two classes, of which the second is positive: a Beta prior for every labeler, or
        a mapping from some labelers to theirs.
    """

    _kind = YES_NO_KIND
    _distribution = "Beta"


class DawidSkeneModel(PaperModel, family="dawid-skene"):
    """Bayesian Dawid-Skene with a gold stage: the yes/no paper's ABCD baseline.

    Shown an item of class k, labeler j votes from ``confusion[j, k] ~ Dirichlet(prior)``.

    Parameters
    ----------
    prior : float or array, optional
        A number, or an array of (true class, voted class), with a leading labeler axis if
        wanted. The default is 0.5. Without gold, its diagonal is 1 + K / 2 for K classes.
        A DataFrame, a DataArray or a mapping from labeler to matrix is matched by name.
    class_prior : float, array, Series or mapping
        The Dirichlet prior on ``pi`` or, with ``groups``, on each population's prevalence.
    sensitivity, specificity : (a, b) or mapping, optional
        For two classes, of which the second is positive: a Beta prior for every labeler, or
        a mapping from some labelers to theirs.
    """

    _kind = FULL_KIND
    _distribution = "Dirichlet"


def _papers_prior(rates: RatePriors, problem: Problem, kind: VoteKind) -> Array:
    default = default_prior(problem, kind)
    if problem.has_gold_votes:
        default = np.broadcast_to(JEFFREYS, problem.shape(kind))
    return rates.in_place_of(default, problem, kind) if rates else default


def _notes(problem: Problem) -> list[str]:
    return [
        "This model takes labelers to err independently, so its confidence is optimistic "
        "where some items fool everybody. CrowdModel with an audit corrects for that."
    ]
