"""The two models of Saldias, Protopapas and Pichara (2019), which share their two stages."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._core.questions import FULL_KIND, YES_NO_KIND, QuestionKind
from crowdstan._engines.label_task import LabelTask
from crowdstan._errors import InputError
from crowdstan._items.prevalence import Prevalence
from crowdstan._labelers.fixed import JEFFREYS, FixedLabelers, default_prior
from crowdstan._models import paper_stan
from crowdstan._models.base import LabelModel, fit_task, read_task
from crowdstan._models.fit import Fit
from crowdstan._types import Array, Seed
from crowdstan._votes.gold import GoldLike
from crowdstan._votes.read import VotesLike


class PaperModel(LabelModel):
    """Independent labelers under a fixed prior. Gold items update it exactly."""

    _kind: ClassVar[QuestionKind]
    _distribution: ClassVar[str]

    def __init__(self, prior: ArrayLike | None = None, *, class_prior: ArrayLike = 1.0) -> None:
        self.prior = None if prior is None else _positive("prior", prior)
        self.class_prior = _positive("class_prior", class_prior)

    def __repr__(self) -> str:
        default = "0.5 throughout; without gold, favouring right answers"
        prior = default if self.prior is None else _brief(self.prior)
        return (
            f"{type(self).__name__}\n"
            f"  {self._kind.variable} ~ {self._distribution}({prior})\n"
            f"  pi ~ Dirichlet({_brief(self.class_prior)})"
        )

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
        prior = None if self.prior is None else self.prior.tolist()
        return LabelSpec(
            type(self).__name__,
            self._family,
            {"prior": prior, "class_prior": self.class_prior.tolist()},
            (self._kind,),
            Prevalence(self._class_prior),
            FixedLabelers(self._answer_prior),
            fixed_priors=True,
            program=paper_stan.labeling_job,
            notes=_notes,
        )

    def _class_prior(self, problem: Problem) -> Array:
        return _fitted("class_prior", self.class_prior, (problem.n_classes,))

    def _answer_prior(self, problem: Problem, kind: QuestionKind) -> Array:
        if self.prior is not None:
            return self._chosen_prior(self.prior, problem.n_labelers, problem.n_classes)
        if problem.has_gold_votes:
            return np.broadcast_to(JEFFREYS, problem.shape(kind))
        return default_prior(problem, kind)

    @abstractmethod
    def _chosen_prior(self, prior: Array, labelers: int, classes: int) -> Array:
        """The user's prior on the usual axes."""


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
    class_prior : float or array
        The Dirichlet prior on ``pi``.
    """

    _kind, _distribution = YES_NO_KIND, "Beta"

    def _chosen_prior(self, prior: Array, labelers: int, classes: int) -> Array:
        if prior.ndim and len(prior) != 2:
            raise InputError("prior must be a pair (alpha, beta) of numbers or of matrices.")
        alpha, beta = prior if prior.ndim else (prior, prior)
        shape = labelers, classes, classes
        return np.stack([_fitted("prior", p, shape).swapaxes(1, 2) for p in (beta, alpha)])


class DawidSkeneModel(PaperModel, family="dawid-skene"):
    """Bayesian Dawid-Skene with a gold stage: the yes/no paper's ABCD baseline.

    Shown an item of class k, labeler j votes from ``confusion[j, k] ~ Dirichlet(prior)``.

    Parameters
    ----------
    prior : float or array, optional
        A number, or an array of (true class, voted class), with a leading labeler axis if
        wanted. The default is 0.5. Without gold, its diagonal is 1 + K / 2 for K classes.
    class_prior : float or array
        The Dirichlet prior on ``pi``.
    """

    _kind, _distribution = FULL_KIND, "Dirichlet"

    def _chosen_prior(self, prior: Array, labelers: int, classes: int) -> Array:
        return FULL_KIND.from_matrices(_fitted("prior", prior, (labelers, classes, classes)))


def _notes(problem: Problem) -> list[str]:
    return [
        "This model takes labelers to err independently, so its confidence is optimistic "
        "where some items fool everybody. CrowdModel with gold labels corrects for that."
    ]


def _positive(name: str, value: ArrayLike) -> Array:
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        array = np.array([])
    if not array.size or not (np.isfinite(array) & (array > 0)).all():
        raise InputError(f"{name} must hold positive numbers in a regular shape, not {value!r}.")
    return array


def _fitted(name: str, value: Array, shape: tuple[int, ...]) -> Array:
    if value.shape != shape[len(shape) - value.ndim :] or (value.ndim == 1 < len(shape)):
        wanted = " or ".join(str(s) for s in dict.fromkeys([shape[-2:], shape]))
        raise InputError(
            f"{name} has the shape {value.shape}, but these votes need a number or {wanted}."
        )
    return np.broadcast_to(value, shape)


def _brief(prior: Array) -> str:
    if prior.size > 8:
        return f"array of shape {prior.shape}"
    return ", ".join(f"{value:g}" for value in prior.ravel())
