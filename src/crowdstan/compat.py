"""crowd-kit's interface, so that a pipeline switches to crowdstan by changing one import."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd

from crowdstan._core.sweep import expected_counts
from crowdstan._errors import InputError
from crowdstan._kinds.full import FULL_KIND
from crowdstan._kinds.tally import Tally
from crowdstan._models.base import LabelModel
from crowdstan._models.crowd import CrowdModel
from crowdstan._results.state import state_of
from crowdstan._types import Series
from crowdstan._votes.names import locate
from crowdstan._votes.read import read_votes
from crowdstan._votes.votes import Votes

__all__ = ["DawidSkene", "MajorityVote"]


class _Aggregator(ABC):
    labels_: Series
    probas_: pd.DataFrame
    skills_: Series

    def fit(self, data: pd.DataFrame, true_labels: Series | None = None) -> Self:
        """``data`` has the columns ``task``, ``worker`` and ``label``."""
        roles = {"item": "task", "labeler": "worker", "label": "label", "question": None}
        classes = list(data["label"].dropna().unique()) if "label" in data else None
        votes = read_votes(
            data, columns=roles, classes=sorted(classes or [], key=_rank) or None, repeats="all"
        )
        probabilities, skills = self._aggregate(votes, true_labels)
        self.probas_ = probabilities.rename_axis(index="task", columns="label")
        self.labels_ = self.probas_.idxmax(axis=1).rename("agg_label")
        self.skills_ = skills.rename("skill").rename_axis("worker")
        return self

    def fit_predict(self, data: pd.DataFrame, true_labels: Series | None = None) -> Series:
        """Each task's label."""
        return self.fit(data, true_labels).labels_

    def fit_predict_proba(
        self, data: pd.DataFrame, true_labels: Series | None = None
    ) -> pd.DataFrame:
        """Each task's probability of each label."""
        return self.fit(data, true_labels).probas_

    @abstractmethod
    def _aggregate(self, votes: Votes, gold: Series | None) -> tuple[pd.DataFrame, Series]: ...


class DawidSkene(_Aggregator):
    """:class:`~crowdstan.CrowdModel` by CAVI, unless another ``model`` or ``method`` is given.

    ``n_iter`` and ``tol`` are accepted and ignored, since the fit stops once it has converged.
    After fitting, it has crowd-kit's ``labels_``, ``probas_``, ``priors_``, ``errors_`` and
    ``skills_``, and crowdstan's own result as ``fit_``.
    """

    def __init__(
        self,
        n_iter: int = 100,
        tol: float = 1e-5,
        *,
        model: LabelModel | None = None,
        method: str = "cavi",
        **options: Any,
    ) -> None:
        self.n_iter = n_iter
        self.tol = tol
        self.model = model or CrowdModel()
        self.method = method
        self.options = options

    def _aggregate(self, votes: Votes, gold: Series | None) -> tuple[pd.DataFrame, Series]:
        if gold is not None:  # crowd-kit ignores the true labels of other tasks.
            gold = gold[locate(votes.items, gold.index) >= 0]
            unvoted = (
                gold[locate(votes.classes, pd.Index(gold), classes=True) < 0].dropna().unique()
            )
            votes = read_votes(votes, classes=[*votes.classes, *unvoted], repeats="all")
        self.fit_ = fit = self.model.fit(votes, gold, method=self.method, **self.options)
        classes = fit.votes.classes
        state = state_of(fit)
        self.priors_ = fit.probabilities.mean().rename("prior").rename_axis("label")
        counts = expected_counts(state.problem, state.probabilities).answers[FULL_KIND] + 1e-10
        shares = FULL_KIND.to_variable(counts / counts.sum(axis=0)).swapaxes(1, 2)
        index = pd.MultiIndex.from_product([fit.votes.labelers, classes], names=["worker", "label"])
        self.errors_ = pd.DataFrame(shares.reshape(len(index), -1), index, classes)
        return fit.probabilities, fit.labelers["accuracy"]


class MajorityVote(_Aggregator):
    """Each label's share of the votes. A worker's skill is their agreement with the majority."""

    def _aggregate(self, votes: Votes, gold: Series | None) -> tuple[pd.DataFrame, Series]:
        if gold is not None:
            raise InputError("MajorityVote takes neither skills nor true labels. Use DawidSkene.")
        counts = Tally.of(votes.codes, (len(votes.items), len(votes.classes))).named
        codes = votes.codes
        agreed = codes.answer == counts.argmax(axis=1)[codes.item]
        skills = np.bincount(codes.labeler, agreed) / np.bincount(codes.labeler)
        shares = counts / counts.sum(axis=1, keepdims=True)
        return pd.DataFrame(shares, votes.items, votes.classes), pd.Series(skills, votes.labelers)


def _rank(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label
