"""Ask the next best question."""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from crowdstan._core.parts import LabelSpec
from crowdstan._engines.label_task import LabelTask
from crowdstan._errors import InputError, advice, check_count, check_positive, counted
from crowdstan._files import write_file
from crowdstan._fit import Fit
from crowdstan._fitting.posing import pose, usable_votes
from crowdstan._kinds.codes import NO_QUESTION, Codes
from crowdstan._kinds.registry import in_order, kinds_in
from crowdstan._models.base import LabelModel, fit_task, spec_of
from crowdstan._planning import questions as coded
from crowdstan._planning import saving
from crowdstan._planning.batch import Batch
from crowdstan._planning.expert import beyond_the_crowd
from crowdstan._planning.ledger import Ledger, checked_costs
from crowdstan._planning.policy import choose, open_questions
from crowdstan._planning.screening import GOLD_EVERY
from crowdstan._planning.state import State
from crowdstan._planning.status import PlannerStatus
from crowdstan._results.netcdf import Contents, write_netcdf
from crowdstan._results.state import state_of
from crowdstan._results.summary import warn_about
from crowdstan._side.tables import SideTables
from crowdstan._types import Index, Name, PathLike
from crowdstan._votes.gold import GoldLike, read_gold
from crowdstan._votes.item_tables import GroupsLike
from crowdstan._votes.names import as_index, extend, names_in
from crowdstan._votes.read import VotesLike, class_list, read_like
from crowdstan._votes.scores import has_scores
from crowdstan._votes.votes import Votes, with_classes

P = ParamSpec("P")
R = TypeVar("R")
_RANDOM_TRIES = 20  # Items to look at before looking at them all.
_SMALL_GAIN = 0.001  # Nats per unit of cost, where the user set no min_gain.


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
        Known labels. Their items are mixed in while a labeler is still unknown.
    items, labelers, classes : list, optional
        Those that the votes don't mention yet.
    costs : mapping, optional
        The kinds of question to ask, with their costs: ``{"yes-no": 1, "full": 2.5}``, and
        also ``"score"``. By default, those among the votes (with none, yes/no), at a cost of 1.
    budget : float, optional
        The most to spend from now on.
    min_gain : float, optional
        Withhold questions that promise fewer nats per unit of cost. Without it none is
        withheld, and :meth:`status` advises stopping at 0.001.
    seed : int
        Settles ties.
    features, classifier, groups : optional
        As for :meth:`CrowdModel.fit`. They must cover every item, those to be added later too.
    """

    def __init__(
        self,
        model: LabelModel,
        votes: VotesLike | None = None,
        gold: GoldLike | None = None,
        *,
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
    ) -> None:
        spec = spec_of(model)
        check_count("seed", seed, 0)
        for name, value in (("budget", budget), ("min_gain", min_gain)):
            if value not in (None, 0):
                check_positive(name, value)
        listed = None if classes is None else class_list(classes)
        read = _as_votes(votes, listed)
        if listed is not None:
            read = replace(with_classes(read, listed), classes_listed=True)
        read = usable_votes(spec, read)
        read = replace(
            read,
            items=extend(read.items, names_in(items, "items"))[0],
            labelers=extend(read.labelers, names_in(labelers, "labelers"))[0],
        )
        named = len(read.classes) or has_scores(read)
        if not named and not (gold is not None and len(read_gold(gold))):
            raise InputError(
                advice("With no votes and no gold, the planner needs {classes}.", classes=[...])
            )

        ledger = Ledger(
            checked_costs(costs, spec, kinds_in(read.codes, spec.kinds)), budget, len(read)
        )
        kinds = in_order(*ledger.costs, *kinds_in(read.codes, spec.kinds))
        if (tables := SideTables.read(features, classifier, groups)) and tables.groups:
            read = replace(read, items=extend(read.items, tables.groups[1])[0])
        task = pose(
            spec, replace(read, gold=None), read.gold if gold is None else gold, kinds, tables
        )
        state = State.cold(task.spec, task.problem, task.encoder)
        self._begin(state, ledger, min_gain, seed)
        if read.skipped:
            self.skip(list(read.skipped))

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

    @_locked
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
        state, allowed = open_questions(self._state, self._ledger, roster, candidates)
        if not len(allowed.labelers):
            raise InputError(advice("There is nobody to ask. Pass {labelers} or {labeler}."))
        batch = self._choose(state, allowed, n, max_per_labeler, self._min_gain or 0.0)
        codes = np.array(batch.codes, dtype=np.int64)
        gains = np.array(batch.gains)
        order = np.argsort(-gains / self._ledger.cost(coded.unpack(codes)[2]), kind="stable")
        self._state = state
        self._ledger = self._ledger.issued(codes)
        return coded.question_table(state.problem.votes, codes[order], gain=gains[order])

    @_locked
    def record(self, votes: VotesLike) -> None:
        """Take in answers, asked for or not, and skips. A batch with an error changes nothing."""
        new = _as_votes(votes, self._state.problem.votes.classes)
        state = self._state.with_votes(new) if len(new) else self._state
        self._state = state if new.gold is None else state.with_gold(new.gold)
        self._ledger = self._ledger.cleared(state.answered)
        if new.skipped:
            self.skip(list(new.skipped))

    @_locked
    def skip(self, questions: Any) -> None:
        """Refund these questions, and never ask those labelers about those items again.

        ``questions`` is a table with ``item`` and ``labeler``, or a list of such pairs.
        """
        listed = coded.read_questions(questions)
        state = self._state.knowing(listed)
        problem = state.problem
        kinds = state.spec.kinds
        questions = np.concatenate([kind.questions(problem.n_classes) for kind in kinds])
        codes = (listed.pairs(problem.votes)[:, None] + (questions - NO_QUESTION)).ravel()
        ledger = self._ledger.cleared(np.sort(codes))
        self._state = state
        self._ledger = replace(ledger, skipped=np.union1d(ledger.skipped, codes))

    @_locked
    def add(
        self,
        *,
        items: Iterable[Name] | None = None,
        labelers: Iterable[Name] | None = None,
        gold: GoldLike | None = None,
        pending: Any = None,
    ) -> None:
        """Take in new items, labelers or gold labels, or questions that are out already."""
        names = names_in(items, "items"), names_in(labelers, "labelers")
        state = self._state.with_names(*names)
        ledger = self._ledger
        if gold is not None:
            state = state.with_gold(gold)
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
    def _quietly_fitted(self) -> Fit:
        state = self._state
        if self._fitted is None or self._fitted[0] is not state:
            if not state.problem.n_items:
                raise InputError("The planner has no items yet. Add some with add(items=...).")
            task = LabelTask(state.spec, state.problem, encoder=state.encoder)
            self._fitted = state, fit_task(task, "cavi", self._seed, {}, quiet=True)
        return self._fitted[1]

    @_locked
    def status(self) -> PlannerStatus:
        """Whether to stop, and why."""
        state, allowed = open_questions(self._state, self._ledger)
        min_gain = _SMALL_GAIN if self._min_gain is None else self._min_gain
        batch = self._choose(state, allowed, GOLD_EVERY + 1, GOLD_EVERY + 1, 0.0)
        item, _, question = coded.unpack(np.array(batch.codes, dtype=np.int64))
        best = float(np.max(batch.gains / self._ledger.cost(question), initial=0))
        if self._ledger.remaining(state.problem.votes) < min(self._ledger.costs.values()):
            stop = True
            reason = "The budget is spent."
        elif not batch.codes:
            stop = True
            reason = "No question is left to ask."
        elif best < min_gain and (state.problem.gold[item] >= 0).any():
            stop = False
            reason = "Some labelers are still unknown, and need gold questions."
        else:
            stop = best < min_gain
            reason = (
                f"The best question promises {best:.2g} nats per unit of cost, "
                f"{'under' if stop else 'above'} the {min_gain:g} worth paying for."
            )
        errors = state_of(self._quietly_fitted()).expected_errors if state.problem.n_items else 0.0
        spent = self._ledger.spent(state.problem.votes)
        return PlannerStatus(stop, reason, best, spent, len(self._ledger.pending), errors)

    @_locked
    def for_expert(self, confidence: float = 0.9) -> pd.DataFrame:
        """The items under this confidence that no more votes can settle, least certain first.

        Either look-alikes cap their confidence below it, or no question worth its cost is
        left. Give the expert's labels back with ``add(gold=...)``.
        """
        if not isinstance(confidence, Real) or not 0 < confidence <= 1:
            raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
        fit = self._quietly_fitted()
        state, allowed = open_questions(self._state, self._ledger)
        least = self._min_gain or _SMALL_GAIN
        return beyond_the_crowd(fit, state, self._ledger, allowed, confidence, least)

    @_locked
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write one file, from which :func:`load` resumes, pending questions included."""
        contents = saving.contents_of(self._state, self._ledger)
        contents.metadata |= {"min_gain": self._min_gain, "seed": self._seed}
        write_file(path, lambda draft: write_netcdf(draft, contents), overwrite=overwrite)

    def __repr__(self) -> str:
        votes = repr(self._state.problem.votes).splitlines()[0]
        pending = counted(len(self._ledger.pending), "question")
        return f"Planner for {self._state.spec.name}: {votes}; {pending} pending"

    def _choose(
        self, state: State, candidates: coded.Candidates, n: int, cap: int | None, min_gain: float
    ) -> Batch:
        return choose(
            state,
            self._ledger,
            candidates,
            n=n,
            per_labeler=cap,
            min_gain=min_gain,
            seed=self._seed,
        )


def ledger_of(planner: Planner) -> tuple[Ledger, Votes]:
    return planner._ledger, planner._state.problem.votes


def quietly_fitted(planner: Planner) -> Fit:
    return planner._quietly_fitted()


def take_back(planner: Planner, questions: Any) -> None:
    """Forget the answers to these questions, or that they were skipped. They are pending again."""
    with planner._lock:
        votes = planner._state.problem.votes
        ledger = planner._ledger
        codes = coded.read_questions(questions).codes(votes)
        item, labeler, _ = coded.unpack(ledger.skipped)
        again = np.isin(coded.pack(item, labeler, 0), coded.pack(*coded.unpack(codes)[:2], 0))
        planner._state = planner._state.without_votes(codes)
        planner._ledger = replace(ledger, skipped=ledger.skipped[~again]).issued(codes)


def at_random(planner: Planner, labeler: Name, rng: np.random.Generator) -> pd.DataFrame:
    """One open question about a random item, as the paper's websites asked them, or none."""
    with planner._lock:
        state, allowed = open_questions(planner._state, planner._ledger, [labeler])
        ledger = planner._ledger
        votes = state.problem.votes
        chosen = np.empty(0, dtype=np.int64)
        for items in (rng.choice(allowed.items, _RANDOM_TRIES), allowed.items):
            codes, is_open = allowed.open_for(items, allowed.labelers)
            codes = codes[is_open & (ledger.cost(allowed.questions) <= ledger.remaining(votes))]
            if len(codes):
                chosen = rng.choice(codes, 1)
                break
        planner._state = state
        planner._ledger = ledger.issued(chosen)
        return coded.question_table(votes, chosen)


def restore_planner(contents: Contents, spec: LabelSpec) -> Planner:
    planner = Planner.__new__(Planner)
    saved = contents.metadata
    planner._begin(*saving.restored(contents, spec), saved["min_gain"], saved["seed"])
    return planner


def _as_votes(source: VotesLike | None, classes: Index | None) -> Votes:
    if isinstance(source, Votes):
        return source
    if source is None or (isinstance(source, pd.DataFrame) and not len(source)):
        return Votes(as_index([]), as_index([]), as_index([]), Codes.empty())
    return read_like(source, classes)
