"""What the label models share: reading their input, and fitting it."""

import copy
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from crowdstan._core.ascent import ascend
from crowdstan._core.parts import Factors, LabelSpec
from crowdstan._core.plain import plain_data, plain_program
from crowdstan._core.problem import Problem
from crowdstan._core.sweep import first_sweep
from crowdstan._engines import registry
from crowdstan._engines.cavi import WarmStart
from crowdstan._engines.label_task import LabelTask
from crowdstan._errors import InputError, advice, counted, warn
from crowdstan._kinds.kind import VoteKind
from crowdstan._kinds.registry import kinds_in
from crowdstan._models.fit import Fit
from crowdstan._results.assemble import infer
from crowdstan._results.fit import state_of, warn_about
from crowdstan._results.posterior import MeanFieldPosterior
from crowdstan._side.encoder import SideEncoder
from crowdstan._side.tables import SideTables
from crowdstan._truth.crowd_stage import prepare
from crowdstan._types import Seed
from crowdstan._votes.gold import GoldLike, match_gold
from crowdstan._votes.item_tables import GroupsLike, rows_for
from crowdstan._votes.names import locate
from crowdstan._votes.read import VotesLike, read_votes
from crowdstan._votes.votes import Votes, class_positions

FAMILIES: dict[str, type["LabelModel"]] = {}  # The class that loads each family's files.
_MANY_CLASSES, _VOTES_PER_CLASS = 50, 3  # More classes with fewer votes are likelier to be ids.


class LabelModel(ABC):
    """A subclass that names a ``family`` composes its own parts, and others inherit theirs."""

    _family: ClassVar[str]

    def __init_subclass__(cls, family: str | None = None) -> None:
        if family:
            cls._family, FAMILIES[family] = family, cls

    @abstractmethod
    def _compose(self) -> LabelSpec: ...

    def fit(
        self,
        votes: VotesLike,
        gold: GoldLike | None = None,
        *,
        method: str = "auto",
        seed: Seed = None,
        features: Any = None,
        classifier: Any = None,
        groups: GroupsLike | None = None,
        **options: Any,
    ) -> Fit:
        """Infer each item's class and each labeler's habits.

        Parameters
        ----------
        votes : DataFrame, path or Votes
            See :func:`read_votes`.
        gold : Series, mapping, DataFrame or path, optional
            The known class of some items.
        method : str
            ``"nuts"`` and ``"gibbs"`` are exact. ``"cavi"``, ``"advi"``, ``"fullrank"``,
            ``"pathfinder"``, ``"laplace"`` and, for the paper's two models, ``"bbvi"`` are
            approximations. ``"auto"`` takes the first of NUTS, Gibbs and CAVI that will
            finish within about three minutes.
        seed : int, optional
            Makes the fit repeatable.
        features : DataFrame, path or sparse matrix, optional
            For :class:`CrowdModel`, covariates or embeddings by item. Items that have features
            and no votes get labels too. A sparse matrix comes in a pair (matrix, items).
        classifier : DataFrame, path or estimator, optional
            For :class:`CrowdModel`, a model's probabilities by item, with a column per class; or
            a scikit-learn classifier to fit to the ``features``. Its weight is learned.
        groups : Series, mapping or path, optional
            For :class:`CrowdModel`, each item's population, which gets a prevalence of its own.
        **options
            ``chains`` (4), ``warmup`` (500), ``draws`` (1000 per chain), ``output_dir``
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
        return fit_task(read_task(spec_of(self), votes, gold, tables), method, seed, options)

    def stan_code(self) -> str:
        """The readable Stan program, as one text that a bare CmdStan compiles.

        An edited copy can be passed back as ``fit(..., stan_code=...)``.
        """
        return plain_program(spec_of(self)).text()

    def stan_data(self, votes: VotesLike, gold: GoldLike | None = None) -> dict[str, Any]:
        """The data for :meth:`stan_code`, after any remedies that a robust fit would apply.

        Items, labelers and classes are numbered from 1, in the order of ``fit.votes``.
        """
        task = read_task(spec_of(self), votes, gold)
        if not task.spec.robust:
            return plain_data(task.spec, task.problem)
        crowd = prepare(task.spec, task.problem, ascend, task.encoder)
        return plain_data(crowd.spec, crowd.votes.fitted)


def spec_of(model: object) -> LabelSpec:
    if not isinstance(model, LabelModel):
        raise InputError(
            f"model must be CrowdModel(), YesNoModel() or DawidSkeneModel(), not {model!r}."
        )
    return copy.copy(model)._compose()  # Later changes to the model leave its fits alone.


def check_kinds(spec: LabelSpec, votes: Votes) -> None:
    for kind in kinds_in(votes.codes, spec.kinds):
        if kind not in spec.kinds:
            own = spec.kinds[0]
            if own.on_scale:
                raise InputError(
                    f"An ordered model reads ratings, and these are {kind.wording} votes."
                )
            raise InputError(
                f"{spec.name} reads {own.wording} votes (columns item, labeler, {own.columns}), "
                f"but there are {kind.wording} votes. YesNoModel reads yes/no votes, "
                "DawidSkeneModel full ones, and CrowdModel either kind or both."
            )


def read_task(
    spec: LabelSpec, votes: VotesLike, gold: GoldLike | None, tables: SideTables | None = None
) -> LabelTask:
    read = read_votes(votes)
    if not len(read):
        raise InputError("There are no votes to fit. Planner can choose the first questions.")
    check_kinds(spec, read)
    task = pose(spec, read, gold, kinds_in(read.codes, spec.kinds), tables)
    problem = task.problem
    if not problem.kinds[0].on_scale and problem.n_classes > max(
        _MANY_CLASSES, len(read) / _VOTES_PER_CLASS
    ):
        warn(
            f"{counted(len(read), 'vote')} name {problem.n_classes:,} classes. ",
            advice("If that column holds ids or free text, name the right one with {columns}."),
        )
    return task


def pose(
    spec: LabelSpec,
    votes: Votes,
    gold: GoldLike | None,
    kinds: tuple[VoteKind, ...],
    tables: SideTables | None,
) -> LabelTask:
    if tables and spec.item_priors is None:
        raise InputError(f"{spec.name} takes no features, classifier or groups. Use CrowdModel.")
    if tables and spec.settings["class_prior"] != 1:
        raise InputError("class_prior has no part in a fit with features, a classifier or groups.")
    if tables and tables.features and len(votes):  # Before the features' own items join.
        rows_for(votes.items[np.unique(votes.codes.item)], tables.features[1], "features")
    votes = replace(votes, items=tables.with_items(votes.items)) if tables else votes
    votes, codes = match_gold(votes, gold, on_scale=kinds[0].on_scale)
    problem = Problem(votes, codes, kinds, scale=kinds[0].scale(lambda: class_positions(votes)))
    if tables is None:
        return LabelTask(spec, problem)
    encoder = SideEncoder.learn(tables, problem.n_classes)
    problem = replace(problem, side=encoder.side(tables, votes.items, votes.classes))
    return LabelTask(spec.for_problem(problem), problem, encoder=replace(encoder, tables=tables))


def fit_task(
    task: LabelTask, method: str, seed: Seed, given: dict[str, Any], *, quiet: bool = False
) -> Fit:
    engine = registry.choose(task, registry.automatic(task, given) if method == "auto" else method)
    options = registry.check_options(engine, seed, given)
    if options.warm_start is not None:
        options = replace(options, warm_start=_warm_start(options.warm_start, task.problem))
    fit = Fit(*infer(task, engine, options))
    if not quiet:
        warn_about(fit)
    return fit


def _warm_start(earlier: object, problem: Problem) -> WarmStart:
    """An earlier fit's items and crowd-level prior, matched by name."""
    if not isinstance(earlier, Fit):
        raise InputError(f"warm_start must be an earlier Fit, not {type(earlier).__name__}.")
    classes = locate(earlier.votes.classes, problem.votes.classes, classes=True)
    if len(earlier.votes.classes) != problem.n_classes or (classes < 0).any():
        raise InputError("warm_start has other classes than these votes. Fit without it.")

    state = state_of(earlier)
    apparent = np.maximum(state.apparent[:, classes], 1e-300)
    start, items = (
        first_sweep(problem).probabilities,
        locate(earlier.votes.items, problem.votes.items),
    )
    kept = (items >= 0) & (problem.gold < 0)
    start[kept] = (apparent / apparent.sum(axis=1, keepdims=True))[items[kept]]

    if isinstance(state.posterior, MeanFieldPosterior) and (np.diff(classes) > 0).all():
        known = state.posterior.factors
        positions = locate(earlier.votes.labelers, problem.votes.labelers)
        if labelers := known.labelers.for_labelers(positions):
            return WarmStart(start, Factors(known.items, labelers))
    return WarmStart(start)
