"""Ask the next best question."""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from crowdstan._inference.engines.options import Options
from crowdstan._inference.engines.progress import wants_progress
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.decisions.summary import warn_about
from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.models.base import LabelModel, spec_of
from crowdstan._labels.models.fit import Fit
from crowdstan._planning import questions as coded
from crowdstan._planning import saving
from crowdstan._planning.current import current_fit
from crowdstan._planning.journal import Journal
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.loops import loop_for_a_run
from crowdstan._planning.policy import Choice, Opening, choose, random_question
from crowdstan._planning.recording import with_answers, with_skips
from crowdstan._planning.resuming import resumed
from crowdstan._planning.review import affordable_reviews, beyond_the_crowd
from crowdstan._planning.running import Desk, Functions, Run
from crowdstan._planning.starting import as_votes, start
from crowdstan._planning.state import State
from crowdstan._planning.status import PlannerStatus, advice_to_stop, least_gain
from crowdstan._reading.gold import GoldLike
from crowdstan._reading.item_tables import GroupsLike
from crowdstan._reading.names import names_in
from crowdstan._reading.read import VotesLike
from crowdstan._reading.side.tables import SideTables
from crowdstan._reading.votes import Votes
from crowdstan._storage.netcdf import Contents, write_netcdf
from crowdstan._support.errors import InputError, advice, check_count, check_positive, counted, warn
from crowdstan._support.files import write_file
from crowdstan._support.types import Name, PathLike

P = ParamSpec("P")
R = TypeVar("R")


def _locked(
    method: Callable[Concatenate["Planner", P], R],
) -> Callable[Concatenate["Planner", P], R]:
    """So that one thread's answers can't replace another's."""

    @functools.wraps(method)
    def locked(self: "Planner", /, *arguments: P.args, **options: P.kwargs) -> R:
        with self._lock:
            return method(self, *arguments, **options)

    return locked


class Planner:
    """Chooses the questions whose answers would say most about the items' classes.

    Parameters
    ----------
    model : CrowdModel, YesNoModel or DawidSkeneModel
    votes : DataFrame, path, Votes or None
        The votes so far.
    gold : Series, mapping, DataFrame or path, optional
        Known labels. Their items are mixed in, most often while a labeler is still unknown.
    audit : Series, mapping, DataFrame or path, optional
        Known labels for a random sample of the items. Only an audit backs ``current.triage``.
    items, labelers, classes : list, optional
        Those that the votes don't mention yet.
    costs : mapping, optional
        The kinds of question to ask, with their costs: ``{"yes-no": 1, "full": 2.5}``, and
        also ``"score"``. By default, those among the votes (with none, yes/no), at a cost of 1.
    budget : float, optional
        The most to spend from now on.
    min_gain : float, optional
        Withhold questions that promise fewer nats per unit of cost. Without it none is
        withheld, and :meth:`status` advises stopping at about 0.001 for the lowest price.
    seed : int
        Settles ties.
    features, classifier, groups : optional
        As for :meth:`CrowdModel.fit`. They must cover every item, those to be added later too.
    prices : mapping, optional
        By labeler, 1 unless given. A question costs its kind's cost times its labeler's price.
    expert : optional
        A labeler with a price, whose answers are gold. Some of their questions are drawn at
        random, and those answers join the audit.
    """

    def __init__(
        self,
        model: LabelModel,
        votes: VotesLike | None = None,
        gold: GoldLike | None = None,
        *,
        audit: GoldLike | None = None,
        items: Iterable[Name] | None = None,
        labelers: Iterable[Name] | None = None,
        classes: Iterable[Name] | None = None,
        costs: Mapping[str, float] | None = None,
        budget: float | None = None,
        min_gain: float | None = None,
        seed: int = 0,
        features: Any = None,
        classifier: Any = None,
        groups: GroupsLike | None = None,
        prices: Mapping[Name, float] | None = None,
        expert: Name | None = None,
    ) -> None:
        spec = spec_of(model)
        check_count("seed", seed, 0)
        for name, value in (("budget", budget), ("min_gain", min_gain)):
            if value not in (None, 0):
                check_positive(name, value)
        state, ledger = start(
            spec,
            votes,
            gold,
            SideTables.read(features, classifier, groups),
            audit=audit,
            items=items,
            labelers=labelers,
            classes=classes,
            costs=costs,
            budget=budget,
            prices=prices,
            expert=expert,
        )
        self._begin(state, ledger, min_gain, seed)

    def _begin(self, state: State, ledger: Ledger, min_gain: float | None, seed: int) -> None:
        self._state = state
        self._ledger = ledger
        self._min_gain = min_gain
        self._seed = seed
        self._fitted: tuple[State, Fit] | None = None
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def next(
        self,
        n: int,
        *,
        labeler: Name | None = None,
        candidates: Any = None,
        max_per_labeler: int | None = None,
        labelers: Iterable[Name] | None = None,
    ) -> pd.DataFrame:
        """The next questions, which are pending until recorded or released.

        Parameters
        ----------
        n : int
            How many at most. There are fewer where the budget or the open questions run out.
        labeler : optional
            Ask only this one, who may be new.
        candidates : DataFrame, path or list, optional
            Choose among these: a list of items, or a table with ``item`` and, to narrow it
            further, ``labeler`` and ``question``. New items and labelers join.
        max_per_labeler : int, optional
            The most questions for one labeler in this batch. By default a labeler gets at most
            twice an even share, or a fifth of the batch, unless nobody else can take the rest.
            Where prices differ, there is no default limit.
        labelers : list, optional
            The roster: ask only these, who may be new.

        Returns
        -------
        DataFrame
            ``item, labeler, question, gain``. A full question has no ``question``. The gain is
            in nats; it is 0 for a gold item, which is asked to learn about the labeler. Where
            some ask for a score, ``kind`` says which.
        """
        check_count("n", n)
        if max_per_labeler is not None:
            check_count("max_per_labeler", max_per_labeler)
        if labeler is not None and labelers is not None:
            raise InputError(advice("Pass {labeler} or {labelers}, and not both."))
        roster = labelers if labeler is None else [labeler]
        with self._lock:
            opening = Opening.of(self._state, self._ledger, roster, candidates)
            items = opening.of_items(gold=False)
            choice = self._ask(opening, items, n, max_per_labeler, self._min_gain or 0.0)
            return coded.question_table(self._state.problem.votes, choice.codes, gain=choice.gains)

    def _ask(
        self, opening: Opening, items: coded.Candidates, n: int, cap: int | None, min_gain: float
    ) -> Choice:
        if not len(opening.labelers):
            raise InputError(advice("There is nobody to ask. Pass {labelers} or {labeler}."))
        choice = choose(
            opening,
            lambda: state_of(self._quietly_fitted(opening.state)),
            n=n,
            per_labeler=cap,
            min_gain=min_gain,
            seed=self._seed,
            items=items,
        )
        self._state = opening.state
        self._ledger = choice.ledger
        return choice

    @_locked
    def record(self, votes: VotesLike) -> None:
        """Take in answers, asked for or not, and skips. A batch with an error changes nothing."""
        new = as_votes(votes, self._state.problem.votes.classes)
        self._state, self._ledger = with_answers(self._state, self._ledger, new)

    @_locked
    def skip(self, questions: Any) -> None:
        """Refund these questions, and never ask those labelers about those items again.

        ``questions`` is a table with ``item`` and ``labeler``, or a list of such pairs.
        """
        self._state, self._ledger = with_skips(self._state, self._ledger, questions)

    @_locked
    def add(
        self,
        *,
        items: Iterable[Name] | None = None,
        labelers: Iterable[Name] | None = None,
        gold: GoldLike | None = None,
        audit: GoldLike | None = None,
        pending: Any = None,
    ) -> None:
        """Take in new items, labelers, known labels, or questions that are out already."""
        names = names_in(items, "items"), names_in(labelers, "labelers")
        state = self._state.with_names(*names)
        ledger = self._ledger
        if gold is not None or audit is not None:
            state = state.with_gold(gold, audit)
        if pending is not None:
            listed = coded.read_questions(pending)
            state = state.knowing(listed)
            ledger = ledger.issued(listed.codes(state.problem.votes))
        self._state = state
        self._ledger = ledger.cleared(state.answered).cleared(ledger.skipped)

    @_locked
    def release(self, questions: Any = None) -> None:
        """Let these pending questions, by default all, be asked again, and refund them."""
        votes = self._state.problem.votes
        codes = (
            self._ledger.pending
            if questions is None
            else coded.read_questions(questions).codes(votes)
        )
        self._ledger = self._ledger.cleared(np.sort(codes))

    @property
    def pending(self) -> pd.DataFrame:
        """The questions that were handed out and have no answer yet."""
        return coded.question_table(self._state.problem.votes, self._ledger.pending)

    @property
    def current(self) -> Fit:
        """The CAVI fit of all votes so far."""
        fit = self._quietly_fitted()
        warn_about(state_of(fit))
        return fit

    @_locked
    def _quietly_fitted(self, state: State | None = None) -> Fit:
        state = state or self._state
        if self._fitted is None or self._fitted[0] is not state:
            if not state.problem.n_items:
                raise InputError("The planner has no items yet. Add some with add(items=...).")
            self._fitted = state, current_fit(state, self._ledger, self._seed)
        return self._fitted[1]

    @_locked
    def status(self, labelers: Iterable[Name] | None = None) -> PlannerStatus:
        """Whether to stop, and why. ``labelers`` is the roster, by default everybody."""
        opening = Opening.of(self._state, self._ledger, labelers)
        least = least_gain(self._ledger, self._min_gain)
        stop = advice_to_stop(opening, lambda: state_of(self._quietly_fitted(opening.state)), least)
        problem = self._state.problem
        errors = state_of(self._quietly_fitted()).expected_errors if problem.n_items else 0.0
        spent = self._ledger.spent(problem.votes)
        return PlannerStatus(*stop, spent, len(self._ledger.pending), errors)

    @_locked
    def for_expert(
        self, n: int | None = None, *, confidence: float = 0.9, budget: float | None = None
    ) -> pd.DataFrame:
        """The items that more votes won't settle, least certain first.

        Give the expert's labels back with ``add(gold=...)``.

        Parameters
        ----------
        n : int, optional
            List the ``n`` items in which votes would leave most doubt.
        budget : float, optional
            The same, for as many as this buys at the price of the planner's ``expert``.
        confidence : float
            With neither, list the items under this, where look-alikes cap their confidence below
            it or no question worth its cost is left.
        """
        if not isinstance(confidence, Real) or not 0 < confidence <= 1:
            raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
        if isinstance(n, float) and n <= 1:
            raise InputError(f"n is a number of items. For a threshold, pass confidence={n}.")
        count = affordable_reviews(self._ledger, n, budget)
        state, ledger, allowed, _ = Opening.of(self._state, self._ledger)
        least = least_gain(ledger, self._min_gain or None)
        fit = self._quietly_fitted()
        return beyond_the_crowd(fit, state, ledger, allowed, confidence, least, count)

    def run(
        self,
        functions: Functions,
        path: PathLike | None = None,
        *,
        batch: int | None = None,
        workers: int | None = None,
        progress: bool | None = None,
        timeout: float | None = None,
    ) -> PlannerStatus:
        """Ask, record and repeat, until the budget is spent or :meth:`status` advises stopping.

        Parameters
        ----------
        functions : mapping
            For each labeler, a function that takes a table of questions, as from :meth:`next`.
            It returns or yields their answers in order, or returns a Series or mapping by item, and
            may be async. Every question that it is given is charged, unless it raises
            :class:`NotSent`. After three other calls in a row without any answer, it is set
            aside with a warning.
        path : optional
            Each answer is in this file as soon as a function gives it. If the file exists, the
            run merges it with this planner and goes on, so a script can be started again.
        batch : int, optional
            Questions per round. By default a tenth of the items, from 10 to 1,000.
        workers : int, optional
            How many functions run at once. By default all do.
        progress : bool, optional
            Show a bar. By default it is shown on a terminal or in a notebook.
        timeout : float, optional
            The most seconds to wait for one call. What it has yielded by then is kept.
        """
        from tqdm import tqdm

        for name, count in (("batch", batch), ("workers", workers)):
            if count is not None:
                check_count(name, count)
        if timeout is not None:
            check_positive("timeout", timeout)
        size = batch or int(np.clip(self._state.problem.n_items // 10, 10, 1000))

        def ask(roster: list[Name]) -> Choice:
            with self._lock:
                opening = Opening.of(self._state, self._ledger, roster)
                least = least_gain(self._ledger, self._min_gain)
                return self._ask(opening, opening.with_given_gold(), size, None, least)

        desk = Desk(
            self.status,
            ask,
            partial(change, self),
            lambda: self._state.problem.votes,
            lambda: None if path is None else self._write(path, True),
        )
        run = Run(desk, functions, Journal(path), workers, timeout)
        self.add(labelers=functions)
        if path is not None:
            change(self, partial(resumed, path))
        hidden = not wants_progress(Options(0, progress=progress))
        with (
            tqdm(
                desc="Spent", total=self._ledger.budget, unit="", unit_scale=True, disable=hidden
            ) as bar,
            loop_for_a_run() as loop,
        ):
            return run.to_the_end(bar, loop)

    @_locked
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write one file, from which :func:`load` resumes, pending questions included."""
        if self._state.encoder.estimator is not None:
            warn(
                "A file can't hold your classifier, so the loaded planner will keep its latest "
                "evidence, and won't train it again."
            )
        self._write(path, overwrite)

    @_locked
    def _write(self, path: PathLike, overwrite: bool) -> None:
        contents = saving.contents_of(self._state, self._ledger)
        contents.metadata |= {"min_gain": self._min_gain, "seed": self._seed}
        write_file(path, lambda draft: write_netcdf(draft, contents), overwrite=overwrite)

    def __repr__(self) -> str:
        votes = repr(self._state.problem.votes).splitlines()[0]
        pending = counted(len(self._ledger.pending), "question")
        return f"Planner for {self._state.spec.name}: {votes}; {pending} pending"


def ledger_of(planner: Planner) -> tuple[Ledger, Votes]:
    return planner._ledger, planner._state.problem.votes


def state_in(planner: Planner) -> State:
    return planner._state


def quietly_fitted(planner: Planner) -> Fit:
    return planner._quietly_fitted()


def change(planner: Planner, step: Callable[[State, Ledger], tuple[State, Ledger]]) -> None:
    with planner._lock:
        planner._state, planner._ledger = step(planner._state, planner._ledger)


def at_random(planner: Planner, labeler: Name, rng: np.random.Generator) -> pd.DataFrame:
    """One open question about a random item, as the paper's websites asked them, or none."""
    with planner._lock:
        opening = Opening.of(planner._state, planner._ledger, [labeler])
        chosen = random_question(opening, rng)
        planner._state = opening.state
        planner._ledger = planner._ledger.issued(chosen)
        return coded.question_table(opening.state.problem.votes, chosen)


def restore_planner(path: PathLike, contents: Contents, spec: LabelSpec) -> Planner:
    planner = Planner.__new__(Planner)
    saved = contents.metadata
    planner._begin(*saving.restored(path, contents, spec), saved["min_gain"], saved["seed"])
    return planner
