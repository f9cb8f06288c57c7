"""The recommended model: both kinds of vote, pooled labelers and look-alike items."""

from crowdstan._core.parts import LabelSpec
from crowdstan._core.problem import Problem
from crowdstan._core.questions import KINDS
from crowdstan._errors import InputError
from crowdstan._items.look_alikes import LookAlikes
from crowdstan._items.prevalence import Prevalence
from crowdstan._labelers.fixed import FixedLabelers
from crowdstan._labelers.pooled import PooledLabelers
from crowdstan._models.base import LabelModel


class CrowdModel(LabelModel, family="crowd"):
    """The recommended model, for yes/no votes, full votes or both.

    Parameters
    ----------
    pooling : bool
        Learn a prior from the whole crowd, so that a labeler with few votes is judged sensibly.
    look_alikes : bool
        Learn from gold items how often one class passes for another with every labeler.
    gold_by_class : bool
        Gold items were picked by class, and so say nothing about prevalence. A robust fit
        also notices this by itself, where the votes show it.
    robust : bool
        Guard against crowds that break the model, and turn its evidence into probabilities
        that hold on real crowds. Without it, the probabilities are the plain posterior.
    """

    def __init__(
        self,
        *,
        pooling: bool = True,
        look_alikes: bool = True,
        gold_by_class: bool = False,
        robust: bool = True,
    ) -> None:
        self.pooling, self.look_alikes, self.gold_by_class = pooling, look_alikes, gold_by_class
        self.robust = robust
        for name, value in self._settings().items():
            if not isinstance(value, bool):
                raise InputError(f"{name} must be True or False, not {value!r}.")

    def __repr__(self) -> str:
        lines = [type(self).__name__]
        if self.pooling:
            lines += [
                "answers ~ Dirichlet(0.4 / A + concentration * softmax(crowd + skill * right))",
                "crowd ~ Normal((1 + log(A - 1)) * right, 1), for A possible answers",
                "skill ~ Normal(0, 1); concentration ~ LogNormal(log 10, 1)",
            ]
        else:
            lines.append("answers ~ Dirichlet(0.5 + right * (A + 1) / 2), for A possible answers")
        if self.look_alikes:
            lines.append("look_alike ~ Dirichlet(8 on the diagonal + 1 / K), where there is gold")
        lines.append("pi ~ Dirichlet(1)" + ("; gold doesn't count" if self.gold_by_class else ""))
        if self.robust:
            lines.append("then a truth stage: the evidence is discounted, and regressed on gold")
        return "\n  ".join(lines)

    def _settings(self) -> dict[str, bool]:
        return {
            name: getattr(self, name)
            for name in ("pooling", "look_alikes", "gold_by_class", "robust")
        }

    def _compose(self) -> LabelSpec:
        return LabelSpec(
            type(self).__name__,
            self._family,
            self._settings(),
            KINDS,
            (LookAlikes if self.look_alikes else Prevalence)(gold_by_class=self.gold_by_class),
            PooledLabelers() if self.pooling else FixedLabelers(),
            ends_at_mean=True,
            robust=self.robust,
            notes=self._notes,
        )

    def _notes(self, problem: Problem) -> list[str]:
        if self.robust and problem.has_gold_votes:
            return []
        if self.robust:
            return [
                "Without gold labels, confidence rests on what is usual in other crowds, and "
                "mistakes that all labelers share can't be seen. Gold for a random sample of "
                "items corrects both."
            ]
        if self.look_alikes and problem.has_gold_votes:
            return []
        if not self.look_alikes:
            return ["Look-alikes are off, so confidence is optimistic if items fool everybody."]
        return [
            "Confidence is optimistic: without gold labels, items that fool every labeler can't "
            "be seen. About 10 gold items per class, picked at random, correct most of that."
        ]
