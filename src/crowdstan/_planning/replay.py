"""Run a way of choosing questions against answers that are known already."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crowdstan._labels.fitting.state import state_of
from crowdstan._labels.models.base import LabelModel
from crowdstan._labels.models.fit import Fit
from crowdstan._labels.tables.evaluation import evaluate
from crowdstan._planning import questions as coded
from crowdstan._planning.planner import Planner, ledger_of
from crowdstan._planning.questions import unpack
from crowdstan._reading.gold import GoldLike, read_gold
from crowdstan._reading.item_tables import GroupsLike
from crowdstan._reading.kinds.registry import kinds_in
from crowdstan._reading.matched_gold import match_gold
from crowdstan._reading.merge import merge_votes
from crowdstan._reading.names import index_of, locate
from crowdstan._reading.read import VotesLike, read_like, read_votes
from crowdstan._reading.scores import binned, has_scores, scale_of
from crowdstan._reading.votes import Votes
from crowdstan._support.errors import CrowdstanWarning, InputError, check_choice, check_count
from crowdstan._support.types import Array, Name, Series

Policy: TypeAlias = Callable[[Planner, int, pd.DataFrame], pd.DataFrame]


def replay(
    model: LabelModel,
    votes: VotesLike,
    gold: GoldLike | None = None,
    *,
    audit: GoldLike | None = None,
    truth: GoldLike,
    policy: str | Policy = "planner",
    batch: int = 40,
    budget: float | None = None,
    costs: Mapping[str, float] | None = None,
    seed: int = 0,
    features: Any = None,
    classifier: Any = None,
    groups: GroupsLike | None = None,
    prices: Mapping[Name, float] | None = None,
    expert: Name | None = None,
) -> pd.DataFrame:
    """Ask recorded or simulated votes a batch at a time, and score the labels after each.

    The votes on gold items are given at the start, for free. Only recorded questions can be
    asked, and each has its first recorded answer.

    Parameters
    ----------
    policy : "planner", "random" or callable
        ``policy(planner, n, open_questions)`` returns up to ``n`` of the open questions, a
        DataFrame of ``item, labeler, question``. Returning none ends the replay.
    batch : int
        Questions per round.
    audit, budget, costs, prices, features, classifier, groups
        As for :class:`Planner`. Without a budget, every question is asked.
    expert : optional
        As for :class:`Planner`. One who has no recorded votes answers with the truth. The items
        that the expert labels count in the accuracy, as right or wrong as those labels are.

    Returns
    -------
    DataFrame
        A row per round: ``strategy``, ``questions`` and ``cost`` so far, both also per item
        without gold, ``accuracy``, ``log_loss`` and ``converged``.
        :func:`plots.accuracy_by_cost` draws it.
    """
    check_count("batch", batch)
    rng = np.random.default_rng(seed)
    policies: dict[str, Policy] = {
        "planner": lambda planner, n, open_: planner.next(n, candidates=open_, max_per_labeler=n),
        "random": lambda _, n, open_: open_.sample(min(n, len(open_)), random_state=rng),
    }
    if not callable(policy):
        check_choice("policy", policy, policies)
    choose = policy if callable(policy) else policies[policy]
    name = getattr(policy, "__name__", str(policy))

    read = read_votes(votes)
    gold = read.gold if gold is None else gold
    recorded, gold_codes, *_ = match_gold(read, gold, audit)
    if expert is not None and locate(recorded.labelers, index_of([expert])).max() < 0:
        recorded = _with_perfect_expert(recorded, truth, expert)
    recorded = binned(recorded)
    scale = scale_of(recorded) if has_scores(recorded) else None
    known = read_gold(truth, "truth", recorded.classes, recorded)
    codes = coded.pack(*recorded.codes[:3])
    table = recorded.to_frame()
    free = gold_codes[recorded.codes.item] >= 0
    is_open = ~free & ~pd.Index(codes).duplicated()
    by_expert = np.isin(recorded.codes.labeler, locate(recorded.labelers, index_of([expert])))
    free &= ~by_expert
    questions = coded.question_table(recorded, codes)

    def answers(rows: Array) -> Votes:
        """On the scale of all the scores, which a few of them might not show."""
        return replace(read_like(table.iloc[rows], recorded.classes), scale=scale)

    planner = Planner(
        model,
        answers(free) if free.any() else None,
        gold,
        audit=audit,
        items=recorded.items,
        labelers=recorded.labelers,
        classes=recorded.classes,
        costs=costs or {kind.key: 1 for kind in kinds_in(recorded.codes.where(~by_expert))},
        budget=budget,
        seed=seed,
        features=features,
        classifier=classifier,
        groups=groups,
        prices=prices,
        expert=expert,
    )

    rows = []
    asked = 0
    while True:
        ledger, so_far = ledger_of(planner)
        with warnings.catch_warnings(action="ignore", category=CrowdstanWarning):
            rows.append(
                curve_row(
                    name,
                    asked,
                    ledger.spent(so_far),
                    planner.current,
                    known,
                    unpack(ledger.consulted)[0],
                )
            )
        if not is_open.any():
            break
        wanted = coded.read_questions(choose(planner, batch, questions[is_open])).codes(recorded)
        chosen = np.flatnonzero(is_open & np.isin(codes, wanted))
        if len(chosen) < len(wanted):
            raise InputError("The policy chose a question twice, or one that isn't open.")
        planner.release()
        cost = ledger.cost(coded.read_questions(questions.iloc[chosen]).codes(so_far))
        if not len(chosen := chosen[cost.cumsum() <= ledger.remaining(so_far)]):
            break
        planner.record(answers(chosen))
        is_open[chosen] = False
        asked = asked + len(chosen)
    return pd.DataFrame(rows)


def _with_perfect_expert(recorded: Votes, truth: GoldLike, expert: Name) -> Votes:
    known = read_gold(truth, "truth", recorded.classes, recorded)
    known = known[locate(recorded.items, known.index) >= 0]
    by_expert = known.reset_index().assign(labeler=index_of([expert]).repeat(len(known)))
    return merge_votes(recorded, read_like(by_expert, recorded.classes))


def curve_row(
    strategy: str, questions: int, cost: float, fit: Fit, truth: Series, bought: Any = ()
) -> dict[str, Any]:
    """``bought`` holds the items whose gold was paid for, which are scored like the others."""
    state = state_of(fit)
    gold = state.problem.gold.copy()
    gold[list(bought)] = -1
    score = evaluate(replace(state.problem, gold=gold), state.probabilities, truth)
    items = int((gold < 0).sum())
    return {
        "strategy": strategy,
        "questions": questions,
        "cost": cost,
        "questions_per_item": questions / items,
        "cost_per_item": cost / items,
        "accuracy": score.accuracy,
        "log_loss": score.log_loss,
        "converged": fit.diagnostics.converged,
    }
