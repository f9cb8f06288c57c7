"""Ask the next best question."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._active import questions as coded
from crowdstan._active.choose import Batch, add_informative, cost_of, scored, shortlists
from crowdstan._active.gain import GainTable
from crowdstan._active.screening import GOLD_EVERY, add_gold, fair_room
from crowdstan._active.state import State
from crowdstan._active.status import PlannerStatus
from crowdstan._api.label_models import MODELS, LabelModel, check_label_model
from crowdstan._engines.options import Options
from crowdstan._errors import InputError, check_choice, check_count, check_positive, counted
from crowdstan._files import write_file
from crowdstan._models.kinds import Kind
from crowdstan._models.problem import Problem, kinds_in
from crowdstan._results import stored
from crowdstan._results.fit import Fit
from crowdstan._results.netcdf import Contents, write_netcdf
from crowdstan._results.posterior import true_probabilities
from crowdstan._types import Array, Name, PathLike
from crowdstan._votes.gold import GoldLike, match_gold
from crowdstan._votes.names import as_index, extend, index_of, locate, names_in
from crowdstan._votes.read import VotesLike, class_list, read_batch
from crowdstan._votes.votes import FULL, Codes, Votes, with_classes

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
    ) -> None:
        check_label_model(model)
        check_count("seed", seed, 0)
        for name, value in (("budget", budget), ("min_gain", min_gain)):
            if value not in (None, 0):
                check_positive(name, value)
        read = _as_votes(votes)
        if classes is not None:
            read = replace(with_classes(read, class_list(classes)), _classes_listed=True)
        model._check_kinds(read)
        read = replace(
            read,
            items=extend(read.items, names_in(items, "items"))[0],
            labelers=extend(read.labelers, names_in(labelers, "labelers"))[0],
        )
        read, gold_codes = match_gold(read, gold)
        if not len(read.classes):
            raise InputError("With no votes and no gold, the planner needs classes=[...].")

        self._costs = _checked_costs(costs, model, kinds_in(read))
        self._budget, self._min_gain, self._seed = budget, min_gain, seed
        kinds = tuple(kind for kind in Kind if kind in self._costs or kind in kinds_in(read))
        self._state = State.cold(model, Problem(replace(read, gold=None), gold_codes, kinds))
        self._first_paid_vote = len(read)
        self._pending: Array = np.empty(0, dtype=np.int64)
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
        state, menu = self._menu(labeler, candidates)
        if not len(state.problem.votes.labelers):
            raise InputError("There is nobody to ask. Pass labelers= to Planner, or labeler= here.")
        batch = self._choose(state, menu, n, max_per_labeler or n, self._min_gain or 0.0)
        codes, gains = np.array(batch.codes, dtype=np.int64), np.array(batch.gains)
        order = np.argsort(-gains / batch.cost(coded.unpack(codes)[2]), kind="stable")
        self._state, self._pending = state, np.union1d(self._pending, codes)
        return coded.question_table(state.problem.votes, codes[order], gain=gains[order])

    def record(self, votes: VotesLike) -> None:
        """Take in answers, asked for or not. A batch with an error changes nothing."""
        new = _as_votes(votes)
        state = self._state.with_votes(new) if len(new) else self._state
        self._state = state if new.gold is None else state.with_gold(new.gold)
        self._pending = self._pending[~coded.among(self._pending, state.answered)]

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
        state, codes = self._state.with_names(*names), self._pending
        if gold is not None:
            state = state.with_gold(gold)
        if pending is not None:
            listed = coded.read_questions(pending)
            state = _knowing(state, listed)
            codes = np.union1d(codes, listed.codes(state.problem.votes))
        self._state, self._pending = state, codes[~coded.among(codes, state.answered)]

    def release(self, questions: Any = None) -> None:
        """Let these pending questions, by default all, be asked again, and refund them."""
        votes = self._state.problem.votes
        codes = self._pending if questions is None else coded.read_questions(questions).codes(votes)
        self._pending = np.setdiff1d(self._pending, codes)

    @property
    def pending(self) -> pd.DataFrame:
        """The questions that were handed out and have no answer yet."""
        return coded.question_table(self._state.problem.votes, self._pending)

    @property
    def current(self) -> Fit:
        """The CAVI fit of all votes so far."""
        state = self._state
        if self._fitted is None or self._fitted[0] is not state:
            if not state.problem.n_items:
                raise InputError("The planner has no items yet. Add some with add(items=...).")
            self._fitted = state, state.model._fit(state.problem, "cavi", Options(self._seed))
        return self._fitted[1]

    def status(self) -> PlannerStatus:
        """Whether to stop, and why."""
        state, menu = self._menu(None, None)
        least = _SMALL_GAIN if self._min_gain is None else self._min_gain
        batch = self._choose(state, menu, GOLD_EVERY + 1, GOLD_EVERY + 1, 0.0)
        item, _, question = coded.unpack(np.array(batch.codes, dtype=np.int64))
        best = float(np.max(batch.gains / batch.cost(question), initial=0))
        if self._remaining() + 1e-9 < min(self._costs.values()):
            stop, reason = True, "The budget is spent."
        elif not batch.codes:
            stop, reason = True, "No question is left to ask."
        elif best < least and (state.problem.gold[item] >= 0).any():
            stop, reason = False, "Some labelers are still unknown, and need gold questions."
        else:
            stop = best < least
            reason = (
                f"The best question promises {best:.2g} nats per unit of cost, "
                f"{'under' if stop else 'above'} the {least:g} worth paying for."
            )
        doubt = 1 - true_probabilities(state.belief, state.apparent).max(axis=1)
        errors = float(doubt[state.problem.gold < 0].sum())
        return PlannerStatus(stop, reason, best, self._spent(), len(self._pending), errors)

    def for_expert(self, confidence: float = 0.9) -> pd.DataFrame:
        """The items under this confidence that no more votes can settle, least certain first.

        Either look-alikes cap their confidence below it, or no question worth its cost is
        left. Give the expert's labels back with ``add(gold=...)``.
        """
        if not isinstance(confidence, Real) or not 0 < confidence <= 1:
            raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
        labels, (state, menu) = self.current.labels, self._menu(None, None)
        doubtful = np.flatnonzero(labels["confidence"] < confidence)
        table, menu = self._gains(state), replace(menu, items=doubtful, closed=(state.answered,))
        cost = self._cost_of(menu.questions)
        best = np.zeros(state.problem.n_items)
        for items in shortlists(table, menu, menu.labelers, 1):
            codes, gains = scored(table, menu, items, menu.labelers)
            np.maximum.at(best, coded.unpack(codes[:, 0])[0], (gains / cost).max(axis=1))
        # The most that any apparent class which the item may still have would allow.
        ceiling = np.where(state.apparent > 0.01, table.origin.max(axis=0), 0).max(axis=1)
        stuck = (best < (self._min_gain or _SMALL_GAIN)) | (ceiling < confidence)
        return labels.take(doubtful[stuck[doubtful]]).sort_values("confidence", kind="stable")

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write one file, from which :func:`load` resumes, pending questions included."""
        state, contents = self._state, Contents("planner")
        stored.put_problem(contents, state.problem)
        stored.put_belief(contents, state.belief)
        contents.arrays["item_probabilities"] = state.apparent
        contents.arrays["pending"] = np.stack(coded.unpack(self._pending))
        contents.metadata |= {
            "model": next(name for name, cls in MODELS.items() if isinstance(state.model, cls)),
            "settings": state.model._settings(),
            "costs": {kind.key: cost for kind, cost in self._costs.items()},
            "budget": self._budget,
            "min_gain": self._min_gain,
            "seed": self._seed,
            "first_paid_vote": self._first_paid_vote,
        }
        write_file(path, lambda draft: write_netcdf(draft, contents), overwrite=overwrite)

    @classmethod
    def _from_contents(cls, contents: Contents) -> "Planner":
        saved, problem = contents.metadata, stored.get_problem(contents)
        model = MODELS[saved["model"]](**saved["settings"])
        limits = {name: saved[name] for name in ("costs", "budget", "min_gain", "seed")}
        planner = cls(model, classes=problem.votes.classes, **limits)
        belief = stored.get_belief(contents, problem)
        planner._state = State(model, problem, belief, contents.arrays["item_probabilities"])
        planner._pending = coded.pack(*contents.arrays["pending"])
        planner._first_paid_vote = saved["first_paid_vote"]
        return planner

    def __repr__(self) -> str:
        votes = repr(self._state.problem.votes).splitlines()[0]
        pending = counted(len(self._pending), "question")
        return f"Planner for {type(self._state.model).__name__}: {votes}; {pending} pending"

    def _spent(self) -> float:
        paid = self._state.problem.votes._codes.question[self._first_paid_vote :]
        asked = np.append(paid, coded.unpack(self._pending)[2])
        return float(self._cost_of(asked).sum())

    def _cost_of(self, questions: Array) -> Array:
        return cost_of(questions, self._costs)

    def _remaining(self) -> float:
        return math.inf if self._budget is None else self._budget - self._spent()

    def _gains(self, state: State) -> GainTable:
        return GainTable.of(state.belief, state.apparent, list(self._costs))

    def _menu(self, labeler: Name | None, candidates: Any) -> tuple[State, coded.Menu]:
        state = self._state
        listed = None if candidates is None else coded.read_questions(candidates)
        if listed is not None:
            state = _knowing(state, listed)
        named = index_of([] if labeler is None else [labeler])
        state = state.with_names(as_index([]), named)
        problem, votes = state.problem, state.problem.votes
        slots = {Kind.YES_NO: np.arange(problem.n_classes), Kind.FULL: np.array([FULL])}
        menu = coded.Menu(
            np.arange(problem.n_items),
            np.arange(problem.n_labelers) if labeler is None else locate(votes.labelers, named),
            np.concatenate([slots[kind] for kind in self._costs]),
            (state.answered, self._pending),
        )
        return state, menu if listed is None else menu.within(*listed.positions(votes))

    def _choose(self, state: State, menu: coded.Menu, n: int, cap: int, least: float) -> Batch:
        problem = state.problem
        batch = Batch(n, np.full(problem.n_labelers, cap), self._remaining(), self._costs)
        is_gold = problem.gold[menu.items] >= 0
        gold, unknown = (replace(menu, items=menu.items[part]) for part in (is_gold, ~is_gold))
        rng = np.random.default_rng([self._seed, len(problem.votes), len(self._pending)])

        # Counting what these labelers had so far keeps the mix right in batches of one.
        had = np.append(problem.votes._codes.labeler, coded.unpack(self._pending)[1])
        load = np.bincount(had, minlength=problem.n_labelers)
        issued = int(load[menu.labelers].sum())
        share = math.ceil((issued + n) / GOLD_EVERY) - math.ceil(issued / GOLD_EVERY)
        add_gold(batch, share, problem, gold, self._pending, rng)

        gains = self._gains(state)
        if not len(problem.gold_items):
            held_back = batch.room - fair_room(problem, load, menu.labelers, n).clip(0, cap)
            batch.room -= held_back
            add_informative(batch, gains, unknown, self._pending, least, rng)
            batch.room += held_back
        add_informative(batch, gains, unknown, self._pending, least, rng)
        add_gold(batch, batch.wanted, problem, gold, self._pending, rng)
        return batch


def _as_votes(source: VotesLike | None) -> Votes:
    if isinstance(source, Votes):
        return source
    if source is None or (isinstance(source, pd.DataFrame) and not len(source)):
        return Votes(as_index([]), as_index([]), as_index([]), Codes.empty())
    return read_batch(source)


def _knowing(state: State, listed: coded.Listed) -> State:
    labelers = as_index([]) if listed.labeler is None else listed.labeler.names
    return state.with_names(listed.item.names, labelers)


def _checked_costs(
    costs: Mapping[str, float] | None, model: LabelModel, voted: tuple[Kind, ...]
) -> dict[Kind, float]:
    if costs is None:
        return dict.fromkeys(voted or model._kinds[:1], 1.0)
    if not isinstance(costs, Mapping) or not costs:
        raise InputError("costs must be a mapping such as {'yes-no': 1, 'full': 2.5}.")
    given = {str(key).replace("_", "-"): cost for key, cost in costs.items()}
    for key, cost in given.items():
        check_choice(f"kind for {type(model).__name__}", key, [kind.key for kind in model._kinds])
        check_positive(f"The cost of {key!r}", cost)
    return {kind: float(given[kind.key]) for kind in Kind if kind.key in given}
