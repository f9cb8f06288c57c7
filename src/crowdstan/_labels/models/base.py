"""What the label models share: reading their input, and fitting it."""

import copy
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

from crowdstan._inference.runner import Runner
from crowdstan._inference.stan_data import whole_program
from crowdstan._labels.annotation.ascent import coordinate_ascent
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.annotation.engines.methods import automatic, reason_for_cavi
from crowdstan._labels.annotation.plain import plain_data, plain_program
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.decisions.summary import warn_about
from crowdstan._labels.fitting import pipeline
from crowdstan._labels.fitting.posing import read_task
from crowdstan._labels.fitting.preparing import quick_fit
from crowdstan._labels.fitting.state import FitState, state_of
from crowdstan._labels.models.fit import Fit
from crowdstan._labels.recalibration import regression
from crowdstan._labels.recalibration.gold_rows import GoldRows
from crowdstan._labels.recalibration.recalibrator import recalibration_of
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.item_tables import GroupsLike
from crowdstan._reading.read import VotesLike
from crowdstan._reading.side.tables import SideTables
from crowdstan._support.errors import InputError, warn
from crowdstan._support.types import Seed

FAMILIES: dict[str, type["LabelModel"]] = {}  # The class that loads each family's files.


class LabelModel(ABC):
    """A subclass that names a ``family`` composes its own parts, and others inherit theirs."""

    _family: ClassVar[str]

    def __init_subclass__(cls, family: str | None = None) -> None:
        if family:
            cls._family = family
            FAMILIES[family] = cls

    @abstractmethod
    def _compose(self) -> LabelSpec: ...

    def fit(
        self,
        votes: VotesLike,
        gold: GoldLike | None = None,
        *,
        audit: GoldLike | None = None,
        method: str = "auto",
        seed: Seed = None,
        features: Any = None,
        classifier: Any = None,
        groups: GroupsLike | None = None,
        clusters: GroupsLike | None = None,
        **options: Any,
    ) -> Fit:
        """Infer each item's class and each labeler's habits.

        Parameters
        ----------
        votes : DataFrame, path or Votes
            See :func:`read_votes`.
        gold : Series, mapping, DataFrame or path, optional
            The known class of some items, which may have been chosen in any way. Rows with a
            ``weight`` belong to the audit.
        audit : Series, mapping, DataFrame or path, optional
            The known class of a random sample of the items, such as a sheet from
            :meth:`Fit.audit`. Only an audit makes a bound ``checked``. A column ``weight`` gives
            sampling weights, and a column ``cluster`` the items that were drawn together.
        method : str
            ``"nuts"`` and ``"gibbs"`` are exact. ``"cavi"``, ``"advi"``, ``"fullrank"``,
            ``"pathfinder"``, ``"laplace"`` and, for the paper's two models, ``"bbvi"`` are
            approximations. ``"auto"`` goes by the problem's size: NUTS where it is small, CAVI
            where it is very large, and as a rule Gibbs between. An option that only some methods
            take selects one of those.
        seed : int, optional
            Makes the fit repeatable.
        features : DataFrame, path or sparse matrix, optional
            For :class:`CrowdModel`, covariates or embeddings by item. Items that have features
            and no votes get labels too. A sparse matrix comes in a pair (matrix, items).
        classifier : DataFrame, path or estimator, optional
            For :class:`CrowdModel`, a model's probabilities by item, with a column per class; or
            a scikit-learn classifier to fit to the ``features``. Its weight is learned.
        groups : Series, mapping or path, optional
            Each item's population, which gets a prevalence of its own.
        clusters : Series, mapping or path, optional
            Each item's prompt, conversation or document. The items of one aren't taken to be
            independent, and groups are paired within it.
        **options
            ``chains`` (4), ``warmup`` (500, or 200 for Gibbs), ``draws`` (1000 per chain; unless it
            is given, chains are extended until they mix), ``output_dir``
            (keeps Stan's files) and ``progress`` (by default on a terminal or in a
            notebook), each used by the methods that have such a thing. NUTS also takes
            ``adapt_delta``, ``max_treedepth`` and ``parallel_chains``; ADVI ``eta``,
            ``grad_samples`` and ``tol_rel_obj``; every approximation ``iterations``; and CAVI
            ``warm_start``, an earlier fit. Every method of Stan's takes ``inits``,
            ``cold_start``, ``stan_code`` (an edited program) and ``stan_data`` (more data for it).

        Warns
        -----
        ConvergenceWarning
            Where the inference didn't converge, with what to try.
        CheckWarning
            Where the model may not suit the votes. See :attr:`Fit.checks`.
        """
        tables = SideTables.read(features, classifier, groups)
        task = read_task(spec_of(self), votes, gold, tables, clusters, audit)
        return fit_task(task, method, seed, options)

    def stan_code(self, stage: str = "crowd") -> str:
        """The readable Stan program of a stage, as one text that a bare CmdStan compiles.

        An edited copy of the ``"crowd"`` stage can be passed back as ``fit(..., stan_code=...)``.
        The ``"truth"`` stage turns that posterior into the labels of a robust ``CrowdModel``.
        """
        spec = spec_of(self)
        if _is_truth(spec, stage):
            return whole_program("plain/truth").text()
        return plain_program(spec).whole_text()

    def stan_data(
        self,
        votes: VotesLike,
        gold: GoldLike | None = None,
        stage: str = "crowd",
        *,
        audit: GoldLike | None = None,
    ) -> dict[str, Any]:
        """The data for :meth:`stan_code`, after any adjustments that a robust fit would apply.

        Items, labelers and classes are numbered from 1, in the order of ``fit.votes``. The data
        of ``"truth"`` have only the known items and their labelers, after a fit by CAVI.
        """
        task = read_task(spec_of(self), votes, gold, audit=audit)
        if not _is_truth(task.spec, stage):
            if whole := task.spec.whole:
                return whole.stan_job(task.problem, task.pilot, self.stan_code()).data
            quick = quick_fit(task.spec, task.problem, coordinate_ascent, task.encoder)
            return plain_data(quick.spec, quick.votes.fitted)
        state = state_of(fit_task(task, "cavi", 0, {}, quiet=True))
        before = state.calibration.without_gold()
        rows = GoldRows.of(before, state, before.evidence(state.adjusted, state.means))
        return regression.stan_data(before, rows, state.adjusted.counted)


def _is_truth(spec: LabelSpec, stage: str) -> bool:
    if stage not in ("crowd", "truth"):
        raise InputError(f"stage must be 'crowd' or 'truth', not {stage!r}.")
    if stage == "truth" and not recalibration_of(spec).recalibrates:
        raise InputError("This model has no recalibration. CrowdModel() has one.")
    return stage == "truth"


def spec_of(model: object) -> LabelSpec:
    if not isinstance(model, LabelModel):
        raise InputError(
            f"model must be CrowdModel(), YesNoModel() or DawidSkeneModel(), not {model!r}."
        )
    return copy.copy(model)._compose()  # Later changes to the model leave its fits alone.


def fit_task(
    task: LabelTask, method: str, seed: Seed, given: dict[str, Any], *, quiet: bool = False
) -> Fit:
    if method == "auto":
        state = _by_default(task, seed, given)
    else:
        state = pipeline.fit(task, Runner.of(task, method, seed, given))
    if not quiet:
        warn_about(state)
    return Fit(state)


def _by_default(task: LabelTask, seed: Seed, given: dict[str, Any]) -> FitState:
    """Nothing before a run shows that the posterior has modes which its chains can't cross."""
    state = pipeline.fit(task, Runner.of(task, automatic(task, given), seed, given))
    note = reason_for_cavi(state.run, given)
    # A plain fit is wanted for its posterior, so it keeps its chains and their warning.
    if not note or not state.recalibration.recalibrates:
        return state
    warn(note)
    state = pipeline.fit(task, Runner.of(task, "cavi", seed, given))
    return replace(state, run=replace(state.run, notes=(note, *state.run.notes)))
