"""The model for inference about labelers and prevalence, where votes depend on each other."""

from functools import partial
from math import exp
from typing import Any

from crowdstan._labels.annotation.parts.fixed import FixedLabelers, default_prior
from crowdstan._labels.annotation.parts.groups import GroupPrevalence
from crowdstan._labels.annotation.parts.prevalence import Prevalence
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.latent_class import prior
from crowdstan._labels.latent_class.formula import Formula
from crowdstan._labels.latent_class.model import LatentClass
from crowdstan._labels.models.base import LabelModel
from crowdstan._labels.models.rate_priors import RatePriors
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.yes_no import YES_NO_KIND
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError
from crowdstan._support.types import Array


class LatentClassModel(LabelModel, family="latent-class"):
    """A latent class model with item difficulty and covariates, for full and yes/no votes.

    A vote by labeler j on an item i of class k is right with the chance
    ``logistic(a[j, k] + x . beta - sigma * u[i])``, where ``u[i] ~ normal(0, 1)`` is the item's
    difficulty, and the ``a`` are pooled. It is fitted by NUTS or by Stan's approximations.
    It is a model for inference, and :class:`CrowdModel` is the safer one for labels.

    Parameters
    ----------
    accuracy : str, optional
        A formula over the votes' columns for ``x``, such as ``"expert + log(seconds)"``.
    prevalence : str, optional
        A formula for the log-odds of each class, such as ``"site"``. Its columns must be the
        same for all votes on an item.
    difficulty : bool
        Without it, votes are independent given the class and the covariates.
    sensitivity, specificity : (a, b) or mapping, optional
        For two classes, of which the second is positive: a Beta prior on every labeler's
        marginal rate, or a mapping from some labelers to theirs. It takes the place of pooling.

    Examples
    --------
    >>> fit = LatentClassModel("expert", "site").fit("votes.csv", seed=1)  # doctest: +SKIP
    >>> fit.effects  # doctest: +SKIP
    """

    def __init__(
        self,
        accuracy: str | None = None,
        prevalence: str | None = None,
        *,
        difficulty: bool = True,
        sensitivity: Any = None,
        specificity: Any = None,
    ) -> None:
        self.accuracy = accuracy
        self.prevalence = prevalence
        self.difficulty = difficulty
        self.sensitivity = sensitivity
        self.specificity = specificity
        if not isinstance(difficulty, bool):
            raise InputError(f"difficulty must be True or False, not {difficulty!r}.")
        self._compose()

    def __repr__(self) -> str:
        terms = " + x . beta" * bool(self.accuracy) + " - sigma * u" * self.difficulty
        lines = [type(self).__name__, f"logit P(right) = a{terms}"]
        if self.accuracy:
            lines.append(f"x: {self.accuracy}; beta ~ Normal(0, {prior.BETA_SD:g}) per sd")
        if self.difficulty:
            lines.append(f"u ~ Normal(0, 1); sigma ~ HalfNormal({prior.SIGMA_SD:g})")
        lines += RatePriors.of(self.sensitivity, self.specificity).described()
        lines += [
            "pooled: marginal log-odds ~ Normal(chance + advantage + contrast + skill, labeler_sd)",
            "advantage ~ Gamma({:g}, {:g}); ".format(*prior.ADVANTAGE)
            + f"contrast ~ Normal(0, {prior.CONTRAST_SD:g}); skill ~ Normal(0, skill_sd)",
            "; ".join(
                f"{name} ~ LogNormal(log {exp(location):g}, {scale:g})"
                for name, (location, scale) in (
                    ("skill_sd", prior.SKILL_SD),
                    ("labeler_sd", prior.LABELER_SD),
                )
            ),
            "pi ~ Dirichlet(1)",
        ]
        if self.prevalence:
            lines[-1] += f"; effects of {self.prevalence} ~ Normal(0, {prior.GAMMA_SD:g}) per sd"
        return "\n  ".join(lines)

    def _compose(self) -> LabelSpec:
        rates = RatePriors.of(self.sensitivity, self.specificity)
        settings = {name: getattr(self, name) for name in ("accuracy", "prevalence", "difficulty")}
        formulas = Formula.of("accuracy", self.accuracy), Formula.of("prevalence", self.prevalence)
        return LabelSpec(
            type(self).__name__,
            self._family,
            settings | rates.settings,
            (YES_NO_KIND, FULL_KIND),
            Prevalence(),
            FixedLabelers(partial(_pilot_prior, rates)),
            item_priors=(Prevalence(), GroupPrevalence(Prevalence().prior)),
            whole=LatentClass(*formulas, self.difficulty, rates.by_labeler),
        )


def _pilot_prior(rates: RatePriors, problem: Problem, kind: VoteKind) -> Array:
    return rates.in_place_of(default_prior(problem, kind), problem, kind)
