"""Whether to go on asking."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from crowdstan._labels.fitting.state import FitState
from crowdstan._planning.batch import add_informative
from crowdstan._planning.expert import add_for_expert
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.policy import Opening
from crowdstan._planning.screening import GoldQuestions
from crowdstan._support.record import Record

_SPENT = "The budget is spent."
_SMALL_GAIN = 0.001  # Nats per unit of cost, for the cheapest labeler.
_LARGE_GAIN = 0.3  # Such an answer is worth the dearest price. It settles a doubt of about 10%.


@dataclass(frozen=True, eq=False)
class PlannerStatus(Record):
    """Where a :class:`Planner` stands.

    Attributes
    ----------
    stop : bool
        Whether more questions are not worth asking.
    reason : str
        Why, or why not, in a sentence.
    best_gain : float
        The best open question's expected gain, in nats per unit of cost.
    spent : float
        The cost of the answers recorded since the planner began, of pending questions, and of
        those that ``run`` put to a function in vain.
    pending : int
    expected_errors : float
        How many of the current labels the model expects to be wrong.
    """

    stop: bool
    reason: str
    best_gain: float
    spent: float
    pending: int
    expected_errors: float


def least_gain(ledger: Ledger, min_gain: float | None) -> float:
    """The gain per cost under which to stop. By default it doesn't depend on the prices' unit."""
    paid = ledger.prices[ledger.prices > 0]
    if min_gain is not None or not len(paid):
        return _SMALL_GAIN if min_gain is None else min_gain
    return float(min(_SMALL_GAIN / paid.min(), _LARGE_GAIN / paid.max()))


def advice_to_stop(
    opening: Opening, fitted: Callable[[], FitState], least: float
) -> tuple[bool, str, float]:
    """Whether to stop, why, and the best gain per cost."""
    stop, reason, rate = _within_budget(opening, fitted, least)
    ledger = opening.ledger
    if stop and ledger.remaining(opening.state.problem.votes) < ledger.dearest(opening.labelers):
        unlimited = opening._replace(ledger=replace(ledger, budget=None))
        if reason != _SPENT and not _within_budget(unlimited, fitted, least)[0]:
            reason = f"{_SPENT} What is left can't pay for any question that is worth asking."
    return stop, reason, rate


def _within_budget(
    opening: Opening, fitted: Callable[[], FitState], least: float
) -> tuple[bool, str, float]:
    state, ledger, _, expert = opening
    rng = np.random.default_rng(0)
    best = opening.batch(1, 1)
    if len(opening.labelers) and not best.wanted:
        return True, _SPENT, 0.0
    gains = state.gain_table(list(ledger.costs), ledger.pending)
    add_informative(best, gains, opening.of_items(gold=False), ledger.pending, 0, rng)
    rate = float(best.rates.max(initial=0))
    if len(expert.labelers):
        alone = opening.batch(state.problem.n_items, state.problem.n_items)
        add_for_expert(alone, state.problem, expert, fitted, rate, rng)
        rate = float(alone.rates.max(initial=rate))
    screening = opening.batch(1, 1)
    GoldQuestions(screening, state.problem, opening.of_items(gold=True), rng).for_the_unknown(1)
    if screening.codes and not rate >= least > 0:
        return False, "Some labelers are still unknown, and need gold questions.", rate
    if not best.codes and not rate:
        affordable = ledger.remaining(state.problem.votes) >= ledger.dearest(opening.labelers)
        left = "is left to ask" if affordable else "is left that the budget can pay for"
        return True, f"No question {left}.", 0.0
    side = "under" if rate < least else "above"
    reason = (
        f"The best question promises {rate:.2g} nats per unit of cost, "
        f"{side} the {least:.2g} worth paying for."
    )
    return rate < least, reason, rate
