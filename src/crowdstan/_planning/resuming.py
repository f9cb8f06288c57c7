"""Merge a script's planner with the file of its earlier run, so that neither loses anything."""

from dataclasses import replace

import numpy as np

from crowdstan._planning.ledger import Ledger
from crowdstan._planning.questions import among, pack, question_table, read_questions, unpack
from crowdstan._planning.saving import restored
from crowdstan._planning.state import State
from crowdstan._reading.names import locate
from crowdstan._reading.votes import Votes, votes_where
from crowdstan._storage.netcdf import read_netcdf
from crowdstan._support.errors import InputError, counted, listing, warn
from crowdstan._support.locations import announce, as_path
from crowdstan._support.types import Array, PathLike, as_index

_ELSEWHERE = "Name another path, or go on with that job from load(path)."


def resumed(path: PathLike, state: State, ledger: Ledger) -> tuple[State, Ledger]:
    """The script's model, prices and budget hold. All votes, gold and spending are kept."""
    if not as_path(path).is_file() or not as_path(path).stat().st_size:
        return state, ledger
    with read_netcdf(path) as contents:
        if contents.kind != "planner" or contents.metadata["family"] != state.spec.family:
            raise InputError(f"{path} holds no planner of this model. Name another path.")
        saved, theirs = restored(path, contents, state.spec)
        settings = contents.metadata["settings"]
    votes = saved.problem.votes
    script = state.problem.votes
    first_items = votes.items[: theirs.first_items]
    if (locate(script.items, first_items) < 0).any() or set(script.classes) != set(votes.classes):
        raise InputError(f"{path} is from a job with other items or classes. {_ELSEWHERE}")

    merged = state.with_names(votes.items, votes.labelers)
    ours = merged.problem.votes

    def in_ours(codes: Array) -> Array:
        return read_questions(question_table(votes, codes)).codes(ours)

    asked = in_ours(pack(*votes.codes[:3]))
    had = among(asked, merged.answered)
    gold = saved.gold_table
    known = merged.problem.gold[locate(ours.items, votes.items[saved.problem.gold_items])]
    if (
        differ := (known >= 0)
        & (known != locate(ours.classes, as_index(gold["label"]), classes=True))
    ).any():
        raise InputError(
            f"{path} has other gold than the script for {listing(gold['item'][differ])}. If it is "
            f"from the same job, give the script the file's labels. Otherwise: {_ELSEWHERE}"
        )
    merged = merged.with_votes(votes_where(votes, ~had)) if not had.all() else merged
    merged = merged.with_gold(gold[known < 0]) if (known < 0).any() else merged

    sets = {
        name: np.union1d(getattr(ledger, name), in_ours(getattr(theirs, name)))
        for name in ("pending", "skipped", "consulted", "sampled", "picked")
    }
    joined = replace(ledger, **sets, unrecorded=0.0)  # type: ignore[arg-type]
    joined = joined.cleared(merged.answered).cleared(joined.consulted).cleared(joined.skipped)
    # What the file had spent stays spent, at the prices of that time.
    paid = np.append(pack(*script.codes[:3])[ledger.first_paid_vote :], ledger.consulted)
    only_here = paid[~np.isin(paid, np.append(asked, in_ours(theirs.consulted)))]
    spent = replace(theirs, pending=asked[:0]).spent(votes) + float(ledger.cost(only_here).sum())
    spent += max(ledger.unrecorded - theirs.unrecorded, 0)
    joined = replace(
        joined, unrecorded=spent - replace(joined, pending=asked[:0]).spent(merged.problem.votes)
    )

    bought = len(votes) - theirs.first_paid_vote + len(theirs.consulted)
    announce(
        f"Going on from {path}, which holds {counted(bought, 'answer')} and has spent {spent:g}."
    )
    by_expert = np.isin(saved.problem.gold_items, unpack(theirs.consulted)[0])
    counts = {
        "The script adds {}.": (
            ((locate(votes.items, script.items) < 0).sum(), "item"),
            ((~np.isin(state.answered, asked)).sum(), "vote"),
            (len(state.problem.gold_items) - (known >= 0).sum(), "gold label"),
        ),
        "The file also has {}, which the run keeps.": (
            (len(ours.items) - len(script.items), "item"),
            ((~had[: theirs.first_paid_vote]).sum(), "given vote"),
            (((known < 0) & ~by_expert).sum(), "gold label"),
        ),
    }
    changes = [
        sentence.format(" and ".join(counted(int(n), what) for n, what in parts if n))
        for sentence, parts in counts.items()
        if any(n for n, _ in parts)
    ]
    changes += _other_terms(ledger, theirs, ours, votes)
    changes += ["The model's settings are now the script's."] * (settings != state.spec.settings)
    if changes:
        warn(f"{path} and the script differ. ", " ".join(changes))
    return merged, joined


def _other_terms(ledger: Ledger, theirs: Ledger, ours: Votes, votes: Votes) -> list[str]:
    changes = []
    if ledger.budget != theirs.budget:
        changes.append(f"The budget was {theirs.budget}, and is now {ledger.budget}.")
    before = theirs.price(np.arange(len(votes.labelers)))
    if (repriced := before != ledger.price(locate(ours.labelers, votes.labelers))).any():
        changes.append(f"The price of {listing(votes.labelers[repriced])} has changed.")
    if ledger.costs != theirs.costs:
        changes.append("The kinds of question or their costs have changed.")
    return changes
