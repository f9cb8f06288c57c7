"""The two models of Saldias, Protopapas and Pichara (2019), which share their two stages."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from crowdstan._errors import InputError
from crowdstan._models import dirichlet
from crowdstan._models.belief import Belief, ClassBelief, Draws, LabelSpec, StanJob
from crowdstan._models.kinds import Kind
from crowdstan._models.problem import Problem, Tally
from crowdstan._models.stan_data import (
    Rows,
    by_vote_count,
    counts_data,
    from_log_odds,
    raw_starts,
    votes_data,
)
from crowdstan._types import Array

_PUBLISHED_PRIOR = 0.5


class PaperSpec(LabelSpec):
    """Independent labelers under a fixed prior. Gold items update it exactly."""

    _methods = ("nuts", "advi", "cavi", "bbvi")
    _program: ClassVar[str]

    def __init__(self, prior: ArrayLike | None, class_prior: ArrayLike) -> None:
        self.prior = None if prior is None else _positive("prior", prior)
        self.class_prior = _positive("class_prior", class_prior)

    def __repr__(self) -> str:
        variable = self._kinds[0].value
        family = "Beta" if self._kinds[0] is Kind.YES_NO else "Dirichlet"
        default = "0.5 throughout; without gold, favouring right answers"
        return (
            f"{type(self).__name__}\n"
            f"  {variable} ~ {family}({default if self.prior is None else _brief(self.prior)})\n"
            f"  pi ~ Dirichlet({_brief(self.class_prior)})"
        )

    def _settings(self) -> dict[str, Any]:
        prior = None if self.prior is None else self.prior.tolist()
        return {"prior": prior, "class_prior": self.class_prior.tolist()}

    @abstractmethod
    def _chosen_prior(self, prior: Array, labelers: int, classes: int) -> Array:
        """The user's prior on the usual axes."""

    @abstractmethod
    def _credibility_job(self, problem: Problem) -> StanJob: ...

    def _priors(self, problem: Problem) -> tuple[Array, Array]:
        """For the answers and for pi, before any vote."""
        kind, labelers, classes = self._kinds[0], problem.n_labelers, problem.n_classes
        rho = _fitted("class_prior", self.class_prior, (classes,))
        if self.prior is not None:
            return self._chosen_prior(self.prior, labelers, classes), rho
        if problem.has_gold_votes:
            return np.broadcast_to(_PUBLISHED_PRIOR, problem.shape(kind)), rho
        return kind.default_prior(labelers, classes), rho

    def _credibility(self, problem: Problem) -> Belief:
        """The exact result of the credibility stage, which is the labeling stage's prior."""
        return self._update(problem, problem.gold_tally, None)

    def _update(self, problem: Problem, tally: Tally, previous: Belief | None) -> Belief:
        prior, rho = self._priors(problem)
        classes = ClassBelief.conjugate(rho, tally.classes.sum(axis=0))
        return Belief({self._kinds[0]: prior}, tally.answers, classes)

    def _newcomer(self, problem: Problem, belief: Belief) -> dict[Kind, Array]:
        return {
            kind: dirichlet.mean(prior.mean(axis=1, keepdims=True))
            for kind, prior in belief.prior.items()
        }

    def _notes(self, problem: Problem) -> list[str]:
        return [
            "This model takes labelers to err independently, so its confidence is optimistic "
            "where some items fool everybody. CrowdModel with gold labels corrects for that."
        ]

    @abstractmethod
    def _layout(self, problem: Problem) -> Rows: ...

    @abstractmethod
    def _labeling_data(self, prior: Array, layout: Rows) -> dict[str, Any]: ...

    def _stan_job(self, problem: Problem, rough: Belief) -> StanJob:
        kind, layout, gold = self._kinds[0], self._layout(problem), self._credibility(problem)
        counts = {
            kind.value: layout.rows(rough.concentration(kind)),
            "pi": rough.classes.apparent[None],
        }
        data = votes_data(problem, by_vote_count(problem, np.flatnonzero(problem.gold < 0)))
        data |= self._labeling_data(layout.rows(gold.concentration(kind)), layout)
        data |= {"rho": gold.classes.apparent} | counts_data(counts)

        def decode(variables: Mapping[str, Array]) -> Draws:
            cells = layout.cells(from_log_odds(variables[f"{kind.value}_log_odds"]))
            pi = from_log_odds(variables["pi_log_odds"][:, :, 0])
            return {"pi": pi, kind.value: kind.to_matrices(cells)}

        return StanJob(self._program, data, raw_starts(counts), decode)

    def _gold_data(self, problem: Problem) -> dict[str, Any]:
        return {
            "K": problem.n_classes,
            "J": problem.n_labelers,
            "gold": problem.gold_tally.classes.sum(axis=0).astype(int),
            "rho": self._priors(problem)[1],
        }


class YesNoSpec(PaperSpec):
    _kinds = (Kind.YES_NO,)
    _program = "yes_no"

    def _chosen_prior(self, prior: Array, labelers: int, classes: int) -> Array:
        if prior.ndim and len(prior) != 2:
            raise InputError("prior must be a pair (alpha, beta) of numbers or of matrices.")
        alpha, beta = prior if prior.ndim else (prior, prior)
        shape = labelers, classes, classes
        return np.stack([_fitted("prior", p, shape).swapaxes(1, 2) for p in (beta, alpha)])

    def _credibility_job(self, problem: Problem) -> StanJob:
        beta, alpha = self._priors(problem)[0].swapaxes(2, 3)
        no, yes = problem.gold_tally.answers[Kind.YES_NO].swapaxes(2, 3).astype(int)
        data = {"asked": no + yes, "said_yes": yes, "alpha": alpha, "beta": beta}
        return StanJob("yes_no_credibility", self._gold_data(problem) | data, {}, dict)

    def _layout(self, problem: Problem) -> Rows:
        return Rows(Kind.YES_NO, problem.n_labelers, problem.n_classes, right_first=False)

    def _labeling_data(self, prior: Array, layout: Rows) -> dict[str, Any]:
        return {"beta": prior[:, 0], "alpha": prior[:, 1]}


class DawidSkeneSpec(PaperSpec):
    _kinds = (Kind.FULL,)
    _program = "dawid_skene"

    def _chosen_prior(self, prior: Array, labelers: int, classes: int) -> Array:
        return Kind.FULL.from_matrices(_fitted("prior", prior, (labelers, classes, classes)))

    def _credibility_job(self, problem: Problem) -> StanJob:
        data = {
            "voted": Kind.FULL.to_matrices(problem.gold_tally.answers[Kind.FULL]).astype(int),
            "alpha": Kind.FULL.to_matrices(self._priors(problem)[0]),
        }
        return StanJob("dawid_skene_credibility", self._gold_data(problem) | data, {}, dict)

    def _layout(self, problem: Problem) -> Rows:
        return Rows(Kind.FULL, problem.n_labelers, problem.n_classes)

    def _labeling_data(self, prior: Array, layout: Rows) -> dict[str, Any]:
        return {"alpha": prior, "table_order": layout.table_order()}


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
