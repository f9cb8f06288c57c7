"""crowd-kit's interface, so that a pipeline switches to crowdstan by changing one import."""

from typing import Any, Self

import numpy as np
import pandas as pd

from crowdstan._labels.annotation.sweep import expected_counts
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.models.base import LabelModel
from crowdstan._labels.models.crowd import CrowdModel
from crowdstan._reading.kinds.full import FULL_KIND
from crowdstan._reading.names import locate
from crowdstan._reading.read import read_votes
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import InputError, check_choice, listing, warn
from crowdstan._support.types import Series

__all__ = ["DawidSkene", "MajorityVote"]
_ROLES = {"item": "task", "labeler": "worker", "label": "label", "question": None}


class _Aggregator:
    labels_: Series
    probas_: pd.DataFrame
    skills_: Series

    def _keep(self, probabilities: pd.DataFrame, skills: Series) -> Self:
        self.probas_ = probabilities.rename_axis(index="task", columns="label")
        labels = self.probas_.idxmax(axis=1) if self.probas_.size else pd.Series(dtype=object)
        self.labels_ = labels.rename("agg_label")
        self.skills_ = skills.rename("skill").rename_axis("worker")
        return self


class DawidSkene(_Aggregator):
    """:class:`~crowdstan.CrowdModel` by CAVI, unless another ``model`` or ``method`` is given.

    ``n_iter``, ``tol`` and ``initial_error_strategy`` are accepted and ignored, since the fit
    chooses its own start and stops once it has converged. After fitting, it has crowd-kit's
    ``labels_``, ``probas_``, ``priors_``, ``errors_``, ``skills_`` and ``loss_history_``, and
    crowdstan's own result as ``fit_``.
    """

    def __init__(
        self,
        n_iter: int = 100,
        tol: float = 1e-5,
        initial_error_strategy: str | None = None,
        *,
        model: LabelModel | None = None,
        method: str = "cavi",
        **options: Any,
    ) -> None:
        self.n_iter = n_iter
        self.tol = tol
        self.initial_error_strategy = initial_error_strategy
        self.model = model or CrowdModel()
        self.method = method
        self.options = options

    def fit(
        self,
        data: pd.DataFrame,
        true_labels: Series | None = None,
        initial_error: pd.DataFrame | None = None,
    ) -> Self:
        """``data`` has the columns ``task``, ``worker`` and ``label``."""
        if initial_error is not None:
            warn("initial_error has no effect: the fit chooses its own start. Give true_labels.")
        self.loss_history_: list[float] = []
        if data.empty:
            self.priors_ = pd.Series(dtype=float, name="prior")
            self.errors_ = pd.DataFrame()
            return self._keep(pd.DataFrame(), pd.Series(dtype=float))
        votes = _votes(data)
        gold = true_labels
        if gold is not None:  # crowd-kit ignores the true labels of other tasks.
            gold = gold[locate(votes.items, gold.index) >= 0]
            unvoted = gold[locate(votes.classes, pd.Index(gold), classes=True) < 0].dropna()
            votes = read_votes(votes, classes=[*votes.classes, *unvoted.unique()], repeats="all")
        self.fit_ = fit = self.model.fit(votes, gold, method=self.method, **self.options)
        classes = fit.votes.classes
        state = state_of(fit)
        self.priors_ = fit.probabilities.mean().rename("prior").rename_axis("label")
        counts = expected_counts(state.problem, state.probabilities).answers[FULL_KIND] + 1e-10
        shares = FULL_KIND.to_variable(counts / counts.sum(axis=0)).swapaxes(1, 2)
        index = pd.MultiIndex.from_product([fit.votes.labelers, classes], names=["worker", "label"])
        self.errors_ = pd.DataFrame(shares.reshape(len(index), -1), index, classes)
        if fit.diagnostics.elbo is not None:
            self.loss_history_ = (np.asarray(fit.diagnostics.elbo) / len(votes)).tolist()
        as_they_came = locate(votes.items, pd.Index(data["task"].unique()))
        return self._keep(
            fit.probabilities.iloc[as_they_came[as_they_came >= 0]], fit.labelers["accuracy"]
        )

    def fit_predict(
        self,
        data: pd.DataFrame,
        true_labels: Series | None = None,
        initial_error: pd.DataFrame | None = None,
    ) -> Series:
        """Each task's label."""
        return self.fit(data, true_labels, initial_error).labels_

    def fit_predict_proba(
        self,
        data: pd.DataFrame,
        true_labels: Series | None = None,
        initial_error: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """Each task's probability of each label."""
        return self.fit(data, true_labels, initial_error).probas_


class MajorityVote(_Aggregator):
    """Each label's share of the votes. A worker's skill is their agreement with the majority.

    Given ``skills``, those weigh the votes. ``on_missing_skill`` says what becomes of a worker
    who has none: ``"error"``, ``"ignore"``, or ``"value"`` for the ``default_skill``.
    """

    def __init__(self, default_skill: float | None = None, on_missing_skill: str = "error") -> None:
        self.default_skill = default_skill
        self.on_missing_skill = on_missing_skill

    def fit(
        self, data: pd.DataFrame, skills: Series | None = None, *, true_labels: None = None
    ) -> Self:
        """``data`` has the columns ``task``, ``worker`` and ``label``."""
        if true_labels is not None:
            raise InputError("MajorityVote takes no true labels. Use DawidSkene.")
        if data.empty:
            return self._keep(pd.DataFrame(), pd.Series(dtype=float))
        votes = _votes(data).to_frame().rename(columns={"item": "task", "labeler": "worker"})
        if skills is None:
            # A tie goes to the first column, so these are in the order that crowd-kit has.
            totals = votes[["task", "label"]].value_counts()
        else:
            votes = self._weighted(votes, skills)
            totals = votes.groupby(["task", "label"])["skill"].sum()
        table = totals.unstack("label", fill_value=0)
        agreed = votes["label"] == votes["task"].map(table.idxmax(axis=1))
        shares = table.div(table.sum(axis=1), axis=0)
        return self._keep(shares, agreed.groupby(votes["worker"]).mean())

    def fit_predict(
        self, data: pd.DataFrame, skills: Series | None = None, *, true_labels: None = None
    ) -> Series:
        """Each task's label."""
        return self.fit(data, skills, true_labels=true_labels).labels_

    def fit_predict_proba(
        self, data: pd.DataFrame, skills: Series | None = None, *, true_labels: None = None
    ) -> pd.DataFrame:
        """Each task's share of the votes for each label."""
        return self.fit(data, skills, true_labels=true_labels).probas_

    def _weighted(self, votes: pd.DataFrame, skills: Series) -> pd.DataFrame:
        rule = self.on_missing_skill
        check_choice("on_missing_skill", rule, ("error", "ignore", "value"))
        if (rule == "value") != (self.default_skill is not None):
            raise InputError("Give default_skill and on_missing_skill='value' together.")
        skill = votes["worker"].map(skills)
        if self.default_skill is not None:
            skill = skill.fillna(self.default_skill)
        known = votes.assign(skill=skill)[skill.notna()]
        unskilled = votes["worker"][skill.isna()].unique()
        if len(unskilled) and (rule == "error" or not votes["task"].isin(known["task"]).all()):
            raise InputError(
                f"The skills lack the workers {listing(unskilled)}. Add them, or give "
                "on_missing_skill='value' with a default_skill."
            )
        return known


def _votes(data: pd.DataFrame) -> Votes:
    classes = list(data["label"].dropna().unique()) if "label" in data else []
    classes.sort(key=lambda label: (isinstance(label, str), label))
    return read_votes(data, columns=_ROLES, classes=classes or None, repeats="all")
