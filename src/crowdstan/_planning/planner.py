"""Ask the next best question."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._core.parts import LabelSpec
from crowdstan._core.questions import in_order, kinds_in
from crowdstan._engines.label_task import LabelTask
from crowdstan._errors import InputError, advice, check_count, check_positive, counted
from crowdstan._files import write_file
from crowdstan._models.base import LabelModel, check_kinds, fit_task, pose, spec_of
from crowdstan._models.fit import Fit
from crowdstan._planning import questions as coded
from crowdstan._planning.batch import Batch, scored, shortlists
from crowdstan._planning.gain import GainTable
from crowdstan._planning.ledger import Ledger, checked_costs
from crowdstan._planning.policy import choose
from crowdstan._planning.screening import GOLD_EVERY
from crowdstan._planning.state import State
from crowdstan._planning.status import PlannerStatus
from crowdstan._results import stored
from crowdstan._results.fit import state_of, warn_about
from crowdstan._results.netcdf import Contents, write_netcdf
from crowdstan._results.state import FitState
from crowdstan._truth.side import Given, Side
from crowdstan._types import Array, Name, PathLike
from crowdstan._votes.gold import GoldLike, read_gold
from crowdstan._votes.item_tables import GroupsLike
from crowdstan._votes.names import as_index, extend, index_of, locate, names_in
from crowdstan._votes.read import VotesLike, class_list, read_batch
from crowdstan._votes.votes import Codes, Votes, with_classes

_STILL_POSSIBLE = 0.01  # More votes seldom revive a class that is less likely than this.
_SMALL_GAIN = 0.001  # Nats per unit of cost, where the user set no min_gain.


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
        The kinds of question to ask, with their costs: ``{"yes-no": 1, "full": 2.5}``. By
        default, the kinds among the votes (with none, yes/no), at a cost of 1.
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
        read = _as_votes(votes)
        if classes is not None:
            read = replace(with_classes(read, class_list(classes)), classes_listed=True)
        check_kinds(spec, read)
        read = replace(
            read,
            items=extend(read.items, names_in(items, "items"))[0],
            labelers=extend(read.labelers, names_in(labelers, "labelers"))[0],
        )
        if not len(read.classes) and not (gold is not None and len(gold := read_gold(gold))):
            raise InputError(
                advice("With no votes and no gold, the planner needs {classes}.", classes=[...])
            )

        ledger = Ledger(checked_costs(costs, spec, kinds_in(read)), budget, len(read))
        kinds = in_order(*ledger.costs, *kinds_in(read))
        if (given := Given.read(features, classifier, groups)) and given.groups:
            read = replace(read, items=extend(read.items, given.groups[1])[0])
        task = pose(
            spec, replace(read, gold=None), read.gold if gold is None else gold, kinds, given
        )
        state = State.cold(task.spec, task.problem, task.side or Side())
        self._begin(state, ledger, min_gain, seed)

    def _begin(self, state: State, ledger: Ledger, min_gain: float | None, seed: int) -> None:
        self._state, self._ledger, self._min_gain, self._seed = state, ledger, min_gain, seed
        self._fitted: tuple[State, Fit] | None = None

    def next(
        self,
        n: int,
        *,
        labeler: Name | None = None,
        candidates: Any = None,
        max_per_labeler: int | None = None,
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
            The most questions for one labeler in this batch.

        Returns
        -------
        DataFrame
            ``item, labeler, question, gain``. A full question has no ``question``. The gain is
            in nats; it is 0 for a gold item, which is asked to learn about the labeler.
        """
        check_count("n", n)
        if max_per_labeler is not None:
            check_count("max_per_labeler", max_per_labeler)
        state, allowed = self._open_questions(labeler, candidates)
        if not len(state.problem.votes.labelers):
            raise InputError(advice("There is nobody to ask. Pass {labelers} or {labeler}."))
        batch = self._choose(state, allowed, n, max_per_labeler or n, self._min_gain or 0.0)
        codes, gains = np.array(batch.codes, dtype=np.int64), np.array(batch.gains)
        order = np.argsort(-gains / self._ledger.cost(coded.unpack(codes)[2]), kind="stable")
        self._state, self._ledger = state, self._ledger.issued(codes)
        return coded.question_table(state.problem.votes, codes[order], gain=gains[order])

    def record(self, votes: VotesLike) -> None:
        """Take in answers, asked for or not. A batch with an error changes nothing."""
        new = _as_votes(votes)
        state = self._state.with_votes(new) if len(new) else self._state
        self._state = state if new.gold is None else state.with_gold(new.gold)
        self._ledger = self._ledger.cleared(state.answered)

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
        state, ledger = self._state.with_names(*names), self._ledger
        if gold is not None:
            state = state.with_gold(gold)
        if pending is not None:
            listed = coded.read_questions(pending)
            state = _knowing(state, listed)
            ledger = ledger.issued(listed.codes(state.problem.votes))
        self._state, self._ledger = state, ledger.cleared(state.answered)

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
        warn_about(fit := self._quietly_fitted())
        return fit

    def _quietly_fitted(self) -> Fit:
        state = self._state
        if self._fitted is None or self._fitted[0] is not state:
            if not state.problem.n_items:
                raise InputError("The planner has no items yet. Add some with add(items=...).")
            task = LabelTask(state.spec, state.problem, side=state.side)
            self._fitted = state, fit_task(task, "cavi", self._seed, {}, quiet=True)
        return self._fitted[1]

    def status(self) -> PlannerStatus:
        """Whether to stop, and why."""
        state, allowed = self._open_questions(None, None)
        min_gain = _SMALL_GAIN if self._min_gain is None else self._min_gain
        batch = self._choose(state, allowed, GOLD_EVERY + 1, GOLD_EVERY + 1, 0.0)
        item, _, question = coded.unpack(np.array(batch.codes, dtype=np.int64))
        best = float(np.max(batch.gains / self._ledger.cost(question), initial=0))
        if self._ledger.remaining(state.problem.votes) < min(self._ledger.costs.values()):
            stop, reason = True, "The budget is spent."
        elif not batch.codes:
            stop, reason = True, "No question is left to ask."
        elif best < min_gain and (state.problem.gold[item] >= 0).any():
            stop, reason = False, "Some labelers are still unknown, and need gold questions."
        else:
            stop = best < min_gain
            reason = (
                f"The best question promises {best:.2g} nats per unit of cost, "
                f"{'under' if stop else 'above'} the {min_gain:g} worth paying for."
            )
        errors = state_of(self._quietly_fitted()).expected_errors if state.problem.n_items else 0.0
        spent = self._ledger.spent(state.problem.votes)
        return PlannerStatus(stop, reason, best, spent, len(self._ledger.pending), errors)

    def for_expert(self, confidence: float = 0.9) -> pd.DataFrame:
        """The items under this confidence that no more votes can settle, least certain first.

        Either look-alikes cap their confidence below it, or no question worth its cost is
        left. Give the expert's labels back with ``add(gold=...)``.
        """
        if not isinstance(confidence, Real) or not 0 < confidence <= 1:
            raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
        fit, (state, allowed) = self._quietly_fitted(), self._open_questions(None, None)
        labels = fit.labels
        doubtful = np.flatnonzero(labels["confidence"] < confidence)
        table = GainTable.of(state.factors, state.apparent, list(self._ledger.costs))
        allowed = replace(allowed, items=doubtful, closed=(state.answered,))
        cost = self._ledger.cost(allowed.questions)
        best = np.zeros(state.problem.n_items)
        for items in shortlists(table, allowed, allowed.labelers, 1):
            codes, gains = scored(table, allowed, items, allowed.labelers)
            np.maximum.at(best, coded.unpack(codes[:, 0])[0], (gains / cost).max(axis=1))
        # The most that any apparent class which the item may still have would allow.
        ceiling = np.where(state.apparent > _STILL_POSSIBLE, _ceilings(state_of(fit)), 0).max(
            axis=1
        )
        stuck = (best < (self._min_gain or _SMALL_GAIN)) | (ceiling < confidence)
        return labels.take(doubtful[stuck[doubtful]]).sort_values("confidence", kind="stable")

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write one file, from which :func:`load` resumes, pending questions included."""
        state, contents = self._state, Contents("planner")
        stored.put_problem(contents, state.problem)
        stored.put_factors(contents, state.factors)
        stored.put_encoder(contents, state.side.encoder)
        contents.arrays["item_probabilities"] = state.apparent
        contents.arrays["pending"] = np.stack(coded.unpack(self._ledger.pending))
        contents.metadata |= {
            "family": state.spec.family,
            "settings": state.spec.settings,
            "costs": {kind.key: cost for kind, cost in self._ledger.costs.items()},
            "budget": self._ledger.budget,
            "min_gain": self._min_gain,
            "seed": self._seed,
            "first_paid_vote": self._ledger.first_paid_vote,
        }
        write_file(path, lambda draft: write_netcdf(draft, contents), overwrite=overwrite)

    def __repr__(self) -> str:
        votes = repr(self._state.problem.votes).splitlines()[0]
        pending = counted(len(self._ledger.pending), "question")
        return f"Planner for {self._state.spec.name}: {votes}; {pending} pending"

    def _open_questions(
        self, labeler: Name | None, candidates: Any
    ) -> tuple[State, coded.Candidates]:
        state = self._state
        listed = None if candidates is None else coded.read_questions(candidates)
        if listed is not None:
            state = _knowing(state, listed)
        named = index_of([] if labeler is None else [labeler])
        state = state.with_names(as_index([]), named)
        problem, votes = state.problem, state.problem.votes
        allowed = coded.Candidates(
            np.arange(problem.n_items),
            np.arange(problem.n_labelers) if labeler is None else locate(votes.labelers, named),
            np.concatenate([kind.questions(problem.n_classes) for kind in self._ledger.costs]),
            (state.answered, self._ledger.pending),
        )
        return state, allowed if listed is None else allowed.within(*listed.positions(votes))

    def _choose(
        self, state: State, candidates: coded.Candidates, n: int, cap: int, min_gain: float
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


def restore_planner(contents: Contents, spec: LabelSpec) -> Planner:
    saved, arrays, problem = contents.metadata, contents.arrays, stored.get_problem(contents)
    costs, pending = checked_costs(saved["costs"], spec, ()), coded.pack(*arrays["pending"])
    planner, spec = Planner.__new__(Planner), spec.for_problem(problem)
    side = Side(stored.get_encoder(contents))
    planner._begin(
        State(spec, problem, spec.restore(problem, arrays), arrays["item_probabilities"], side),
        Ledger(costs, saved["budget"], saved["first_paid_vote"], pending),
        saved["min_gain"],
        saved["seed"],
    )
    return planner


def _ceilings(fit: FitState) -> Array:
    """Per apparent class, the confidence that more votes could bring."""
    if fit.truth is None:
        joint = fit.posterior.joint()
        return np.asarray((joint / joint.sum(axis=0)).max(axis=0))
    if fit.truth.correction is None:
        return np.ones(fit.problem.n_classes)
    # Gold has set it, and the items that the crowd is sure of show where.
    settled = (fit.apparent > 1 - _STILL_POSSIBLE) & (fit.problem.gold < 0)[:, None]
    reached = (settled * fit.probabilities.max(axis=1, keepdims=True)).max(axis=0)
    return np.where(settled.any(axis=0), reached, 1)


def _as_votes(source: VotesLike | None) -> Votes:
    if isinstance(source, Votes):
        return source
    if source is None or (isinstance(source, pd.DataFrame) and not len(source)):
        return Votes(as_index([]), as_index([]), as_index([]), Codes.empty())
    return read_batch(source)


def _knowing(state: State, listed: coded.Listed) -> State:
    labelers = as_index([]) if listed.labeler is None else listed.labeler.names
    return state.with_names(listed.item.names, labelers)
