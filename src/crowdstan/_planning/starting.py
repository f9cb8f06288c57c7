"""From a planner's arguments to its first state and ledger."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.fitting.posing import pose, usable_votes
from crowdstan._planning.ledger import Ledger, checked_costs, price_list, priced_names
from crowdstan._planning.recording import apart_from_expert, with_skips
from crowdstan._planning.state import State
from crowdstan._reading.gold import GoldLike, read_gold
from crowdstan._reading.kinds.codes import Codes
from crowdstan._reading.kinds.registry import in_order, kinds_in
from crowdstan._reading.names import extend, index_of, locate, names_in
from crowdstan._reading.read import VotesLike, read_like
from crowdstan._reading.reading import class_list
from crowdstan._reading.scores import has_scores
from crowdstan._reading.side.tables import SideTables
from crowdstan._reading.votes import Votes, with_classes
from crowdstan._support.errors import InputError, advice
from crowdstan._support.types import Index, Name, as_index


def start(
    spec: LabelSpec,
    votes: VotesLike | None,
    gold: GoldLike | None,
    tables: SideTables | None,
    *,
    audit: GoldLike | None,
    items: Iterable[Name] | None,
    labelers: Iterable[Name] | None,
    classes: Iterable[Name] | None,
    costs: Mapping[str, float] | None,
    budget: float | None,
    prices: Mapping[Name, float] | None,
    expert: Name | None,
) -> tuple[State, Ledger]:
    if spec.whole:
        raise InputError(
            f"The planner refits by CAVI, which {spec.name} lacks. Plan with CrowdModel, and fit "
            "this model to the votes afterwards."
        )
    listed = None if classes is None else class_list(classes)
    read = as_votes(votes, listed)
    if listed is not None:
        read = replace(with_classes(read, listed), classes_listed=True)
    gold = read.gold if gold is None else gold
    read, by_expert = apart_from_expert(read, expert)
    if len(by_expert):
        gold = [by_expert] if gold is None else [gold, by_expert]
    read = usable_votes(spec, read)
    everybody = read.labelers
    for names in (names_in(labelers, "labelers"), priced_names(prices), index_of([expert])):
        everybody = extend(everybody, names)[0]
    read = replace(read, items=extend(read.items, names_in(items, "items"))[0], labelers=everybody)
    named = len(read.classes) or has_scores(read)
    if not named and not any(len(read_gold(x)) for x in (gold, audit) if x is not None):
        raise InputError(
            advice("With no votes and no gold, the planner needs {classes}.", classes=[...])
        )
    if expert is not None and locate(priced_names(prices), index_of([expert])).max(initial=-1) < 0:
        raise InputError(
            "The planner weighs the expert's price against the votes', so give one: ",
            advice("{prices}.", prices={expert: ...}),
        )

    voted = kinds_in(read.codes, spec.kinds)
    ledger = Ledger(
        checked_costs(costs, spec, voted),
        budget,
        len(read),
        price_list(prices, everybody),
        int(locate(everybody, index_of([expert])).max(initial=-1)),
    )
    if tables and tables.groups:
        read = replace(read, items=extend(read.items, tables.groups[1])[0])
    kinds = in_order(*ledger.costs, *voted)
    task = pose(spec, replace(read, gold=None), gold, kinds, tables, audit)
    state = State.cold(task.spec, task.problem, task.encoder)
    ledger = replace(ledger, first_items=state.problem.n_items)
    return with_skips(state, ledger, list(read.skipped)) if read.skipped else (state, ledger)


def as_votes(source: VotesLike | None, classes: Index | None) -> Votes:
    if isinstance(source, Votes):
        return source
    if source is None or (isinstance(source, pd.DataFrame) and not len(source)):
        return Votes(as_index([]), as_index([]), as_index([]), Codes.empty())
    return read_like(source, classes)
