"""What the owner should do next, in an owner's words."""

from typing import NamedTuple

import pandas as pd

from crowdstan._apps.serve.database import Row
from crowdstan._apps.serve.plan import Plan
from crowdstan._support.errors import counted

_MOST_NAMES = 5


class Outlook(NamedTuple):
    """What the last fit says of more answers."""

    useful: frozenset[str]  # The labelers whose answers would still help.
    exhausted: bool  # Nobody has a question left.
    settled: bool  # Few labels are expected to be wrong.
    decision: str  # What the report says to do with the labels.
    to_finish: float = 0.0  # What answers on the items without any would cost.
    why: str = "More answers from those at work would hardly change the labels."


class Advice(NamedTuple):
    stop: bool  # Whether collecting is over, unless the owner changes something.
    text: str


def advise(plan: Plan, labelers: list[Row], held: float, outlook: Outlook | None) -> Advice:
    """``held`` is the price of the open questions."""
    if not labelers:
        return Advice(False, "Invite labelers below, and send each of them their link.")
    then = f" {outlook.decision}" if outlook else ""
    left = plan.limit - sum(row["spent"] for row in labelers)
    cheapest = min(plan.cheapest(row["name"]) for row in labelers)
    if left < cheapest:
        more = outlook and outlook.to_finish
        cost = (
            f" The items without an answer would cost about {float(f'{more:.2g}'):,.10g} more."
            if more
            else ""
        )
        return Advice(
            True, f"The budget is spent.{cost} To go on, restart with a larger --budget.{then}"
        )

    with_room = [r for r in labelers if plan.per_labeler is None or r["answers"] < plan.per_labeler]
    able = [row for row in with_room if not row["paused"]]
    useful = [row for row in able if outlook is None or row["name"] in outlook.useful]
    if outlook and not useful and (able or not outlook.useful):
        return Advice(True, f"You can stop. {_why_stop(outlook, bool(able))}{then}")
    if not useful:
        return Advice(True, f"{_why_nobody(len(with_room), len(labelers))}{then}")
    if left - held < cheapest:
        return Advice(
            False,
            "The rest of the budget is held by questions that have been handed out. Any that get "
            f"no answer go to others after {_span(plan.expiry)}.",
        )
    names = _names([row["name"] for row in useful])
    if not any(row["answers"] for row in useful):
        if skipping := [row for row in useful if row["skips"]]:
            skips = counted(sum(row["skips"] for row in skipping), "question")
            names = _names([row["name"] for row in skipping])
            return Advice(False, f"So far, {names} skipped {skips} and answered none. Ask why.")
        return Advice(False, f"Waiting for {names} to start. Check that they have their links.")
    if len(useful) < len(labelers):
        return Advice(False, f"Waiting for {names}, whose answers should still help.")
    return Advice(False, f"Keep going. More answers from {names} should still help.")


def describe_known(known: pd.DataFrame) -> str:
    """Which known labels can back a promise about the others."""
    audited = int(known["weight"].count()) if "weight" in known else 0
    others = len(known) - audited
    gold = (
        f"The {counted(others, 'gold label')} can show who is accurate, but can't back a promise. "
    )
    if audited:
        audit = (
            f"Any promise about the labels rests on the audit of {counted(audited, 'random item')}."
        )
    else:
        audit = "There is no audit, so no label can be accepted yet."
    return gold * bool(others) + audit


def _why_stop(outlook: Outlook, still_asked: bool) -> str:
    if outlook.exhausted:
        why = "These labelers have no questions left."
    else:
        why = outlook.why
        why += " Their links go on working, and are paid, until you pause them." * still_asked
    if outlook.useful:
        return f"{why} Answers from {_names(sorted(outlook.useful))} would still help."
    return why + " Other labelers may still improve the labels." * (not outlook.settled)


def _why_nobody(with_room: int, invited: int) -> str:
    causes = [f"{with_room} paused"] * (with_room > 0)
    causes += [f"{invited - with_room} at their limit of answers"] * (invited > with_room)
    fixes = ["invite more"] + ["resume one"] * (with_room > 0)
    fixes += ["restart with a higher --per-labeler"] * (invited > with_room)
    return f"No labeler can go on: {', '.join(causes)}. For more answers, {', or '.join(fixes)}."


def _names(names: list[str]) -> str:
    shown = names[:_MOST_NAMES]
    shown += [counted(len(names) - len(shown), "other")] * (len(names) > len(shown))
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _span(seconds: float) -> str:
    if seconds < 120:
        return counted(max(round(seconds), 1), "second")
    return counted(round(seconds / 60), "minute")
