"""What the owner should do next, in an owner's words."""

from typing import NamedTuple

from crowdstan._errors import counted, listing
from crowdstan._serve.database import Row
from crowdstan._serve.plan import Plan


class Outlook(NamedTuple):
    """What the last fit says of more answers."""

    useful: frozenset[str]  # The labelers whose answers would still help.
    exhausted: bool  # Nobody has a question left.
    settled: bool  # Few labels are expected to be wrong.
    decision: str  # What the report says to do with the labels.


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
        return Advice(True, f"The budget is spent. To go on, restart with a larger --budget.{then}")

    with_room = [r for r in labelers if plan.per_labeler is None or r["answers"] < plan.per_labeler]
    able = [row for row in with_room if not row["paused"]]
    if outlook and not outlook.useful:
        why = "More answers from these labelers would hardly change the labels."
        why = "These labelers have no questions left." if outlook.exhausted else why
        others = "" if outlook.settled else " Other labelers may still improve them."
        return Advice(True, f"You can stop. {why}{others}{then}")
    useful = [row for row in able if outlook is None or row["name"] in outlook.useful]
    if not useful:
        return Advice(True, f"{_why_nobody(len(able), len(with_room), len(labelers))}{then}")
    if left - held < cheapest:
        return Advice(
            False,
            "The rest of the budget is held by questions that have been handed out. Any that get "
            f"no answer go to others after {_span(plan.expiry)}.",
        )
    if not any(row["answers"] for row in useful):
        names = listing((row["name"] for row in useful), 5)
        return Advice(False, f"Waiting for {names} to start. Check that they have their links.")
    return Advice(False, "Keep going. More answers should still improve the labels.")


def _why_nobody(able: int, with_room: int, invited: int) -> str:
    causes = [f"{with_room - able} paused"] * (with_room > able)
    causes += [f"{invited - with_room} at their limit of answers"] * (invited > with_room)
    causes += [f"{able} with nothing useful left to answer"] * (able > 0)
    fixes = ["invite more"] + ["resume one"] * (with_room > able)
    fixes += ["restart with a higher --per-labeler"] * (invited > with_room)
    return f"No labeler can go on: {', '.join(causes)}. For more answers, {', or '.join(fixes)}."


def _span(seconds: float) -> str:
    if seconds < 120:
        return counted(max(round(seconds), 1), "second")
    return counted(round(seconds / 60), "minute")
