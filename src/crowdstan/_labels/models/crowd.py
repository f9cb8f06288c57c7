"""The recommended model: every kind of vote, pooled labelers and look-alike items."""

import math
from functools import partial
from typing import Any

from crowdstan._labels.annotation.parts.fixed import FixedLabelers
from crowdstan._labels.annotation.parts.look_alikes import LookAlikes
from crowdstan._labels.annotation.parts.ordered import OrderedLabelers
from crowdstan._labels.annotation.parts.pooled import PooledLabelers
from crowdstan._labels.annotation.parts.pooled_prior import Hyperprior
from crowdstan._labels.annotation.parts.prevalence import Prevalence
from crowdstan._labels.annotation.parts.side_prior import SidePrior
from crowdstan._labels.annotation.protocols import LabelerModel, LabelSpec
from crowdstan._labels.checks.design import share_with_labelers
from crowdstan._labels.models.base import LabelModel
from crowdstan._labels.models.priors import Prior
from crowdstan._reading.kinds.kind import VoteKind
from crowdstan._reading.kinds.rating import RATING_KIND
from crowdstan._reading.kinds.registry import KINDS
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError, advice, check_positive
from crowdstan._support.types import Array

_SWITCHES = ("pooling", "look_alikes", "gold_by_class", "robust", "ordered")
_SCALES = ("skill_sd", "concentration", "look_alike_strength")
_NO_AUDIT = "Without an audit, mistakes that all labelers share can't be seen."


class CrowdModel(LabelModel, family="crowd"):
    """The recommended model, for yes/no votes, full votes and scores, alone or together.

    Parameters
    ----------
    pooling : bool
        Learn a prior from the whole crowd, so that a labeler with few votes is judged sensibly.
    look_alikes : bool
        Learn from gold items how often one class passes for another with every labeler.
    gold_by_class : bool
        The gold is a random sample within each class, such as 50 passes and 50 failures. It
        then teaches everything but the classes' shares, and checks the labelers' error rates.
    robust : bool
        Guard against crowds that break the model, and turn its evidence into probabilities
        that hold on real crowds. Without it, the probabilities are the plain posterior.
    ordered : bool
        The classes are ratings on a scale, so mistakes fall near the truth, and a labeler can be
        harsh, lenient or narrow. The classes must be numbers, an ordered Categorical, or listed
        in order with ``read_votes(classes=...)``.
    class_prior : float, array, Series or mapping
        The Dirichlet prior on ``pi``.
    prior : optional
        A fixed prior for the labelers, in place of pooling: that of :class:`DawidSkeneModel`
        for full votes, or of :class:`YesNoModel` for yes/no votes.
    skill_sd : float
        The prior sd of labelers' skills, in log-odds.
    concentration : float
        The prior median of the Dirichlet's concentration, which is in votes per labeler and class.
    look_alike_strength : float
        Without ``robust``, an item appears as its true class at prior odds of about this to 1.
    """

    def __init__(
        self,
        *,
        pooling: bool = True,
        look_alikes: bool = True,
        gold_by_class: bool = False,
        robust: bool = True,
        ordered: bool = False,
        class_prior: Any = 1.0,
        prior: Any = None,
        skill_sd: float = 1.0,
        concentration: float = 10.0,
        look_alike_strength: float = 8.0,
    ) -> None:
        self.pooling = pooling
        self.look_alikes = look_alikes
        self.gold_by_class = gold_by_class
        self.robust = robust
        self.ordered = ordered
        self.class_prior = Prior.of("class_prior", class_prior).given
        self.prior = None if prior is None else Prior.of("prior", prior).given
        self.skill_sd = skill_sd
        self.concentration = concentration
        self.look_alike_strength = look_alike_strength
        for name in _SWITCHES:
            if not isinstance(value := getattr(self, name), bool):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        for name in _SCALES:
            check_positive(name, getattr(self, name))
        if ordered and (prior is not None or not pooling):
            raise InputError(
                advice("{ordered} is a pooled prior, so leave pooling on.", ordered=True)
            )

    def __repr__(self) -> str:
        lines = [type(self).__name__]
        if self.prior is not None:
            lines.append(f"answers ~ Dirichlet({Prior.of('prior', self.prior)})")
        elif self.ordered:
            lines += [
                "votes ~ Dirichlet(0.4 / K + concentration * softmax(crowd - skill * distance",
                "                  + leniency * x - narrowness * x ** 2)), for grades at x",
                "crowd ~ Normal(-1.5 * distance, 1)",
            ]
        elif self.pooling:
            lines += [
                "answers ~ Dirichlet(0.4 / A + concentration * softmax(crowd + skill * right))",
                "crowd ~ Normal((1 + log(A - 1)) * right, 1), for A possible answers",
                f"skill ~ Normal(0, {self.skill_sd:g}); "
                f"concentration ~ LogNormal(log {self.concentration:g}, 1)",
            ]
        else:
            lines.append("answers ~ Dirichlet(0.5 + right * (A + 1) / 2), for A possible answers")
        if self._has_look_alikes:
            lines.append(
                f"look_alike ~ Dirichlet({self.look_alike_strength:g} on the diagonal + 1 / K), "
                "where there is gold"
            )
        prevalence = f"pi ~ Dirichlet({Prior.of('class_prior', self.class_prior)})"
        lines.append(prevalence + ("; gold doesn't count" if self.gold_by_class else ""))
        if self.robust:
            lines.append("then a recalibration: the evidence is discounted, and regressed on gold")
        return "\n  ".join(lines)

    @property
    def _has_look_alikes(self) -> bool:
        """Only gold shows them, and a robust fit's annotation model sees no gold."""
        return self.look_alikes and not self.ordered and not self.robust

    def _compose(self) -> LabelSpec:
        classes = Prior.of("class_prior", self.class_prior)
        prior = None if self.prior is None else Prior.of("prior", self.prior)
        settings = {name: getattr(self, name) for name in (*_SWITCHES, *_SCALES)}
        settings |= {"class_prior": classes.setting, "prior": prior and prior.setting}
        items = Prevalence(classes.of_classes, self.gold_by_class)
        if self._has_look_alikes:
            items = LookAlikes(classes.of_classes, self.gold_by_class, self.look_alike_strength)
        return LabelSpec(
            type(self).__name__,
            self._family,
            settings,
            (RATING_KIND,) if self.ordered else tuple(KINDS),
            items,
            self._labelers(prior),
            ends_at_mean=True,
            item_priors=(items, SidePrior(self.gold_by_class)),
            takes_features=True,
            gold_by_class=self.gold_by_class,
            robust=self.robust,
            notes=self._notes,
        )

    def _labelers(self, prior: Prior | None) -> LabelerModel:
        if prior:
            return FixedLabelers(partial(_for_one_kind, prior))
        hyper = Hyperprior(math.log(self.concentration), self.skill_sd)
        if self.ordered:
            return OrderedLabelers(hyper)
        return PooledLabelers(hyper) if self.pooling else FixedLabelers()

    def _notes(self, problem: Problem) -> list[str]:
        if self.robust:
            declared = problem.design.by_class or len(problem.design.audit)
            return [] if declared or not share_with_labelers(problem, 2) else [_NO_AUDIT]
        if self.look_alikes and problem.has_gold_votes:
            return []
        if not self.look_alikes:
            return ["Look-alikes are off, so confidence is optimistic if items fool everybody."]
        return [
            "Confidence is optimistic: without gold labels, items that fool every labeler can't "
            "be seen. About 10 gold items per class, picked at random, correct most of that."
        ]


def _for_one_kind(prior: Prior, problem: Problem, kind: VoteKind) -> Array:
    if kind.graded:
        raise InputError("prior describes yes/no or full votes, and not scores. Leave it out.")
    if len(problem.kinds) > 1:
        raise InputError(
            "prior describes one kind of vote, but this fit has both yes/no and full votes, or "
            "abstaining rules, which count as yes/no. Leave it out, or pass robust=False."
        )
    return prior.of_answers(problem, kind)
