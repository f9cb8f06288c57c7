"""One group's mean less another's, paired where they share clusters."""

import numpy as np

from crowdstan._auditing.audited import Audited
from crowdstan._auditing.estimates.estimate import Estimate, estimate_of, spanning
from crowdstan._auditing.estimates.means import (
    Mean,
    class_values,
    drawn_share,
    mean_of,
    of_items_like_these,
    unseen_events,
)
from crowdstan._auditing.estimates.sample import Sample, samples, too_little
from crowdstan._auditing.estimates.view import labelers_view
from crowdstan._auditing.weights import effective_size
from crowdstan._reading.item_tables import GroupsLike, groups_of, named_groups
from crowdstan._reading.names import locate
from crowdstan._support.errors import InputError, check_share, listing, warn
from crowdstan._support.types import Array, Name, as_index


def difference(
    state: Audited, by: GroupsLike, first: Name, second: Name, of: Name | None, level: float
) -> Estimate:
    check_share("level", level)
    by_class = class_values(state, of)[:, None]
    groups = _two_groups(state, by, first, second)
    readings = samples(state, groups)
    for name, own in zip((first, second), readings[0], strict=True):
        if note := too_little(own.weights, own.clusters) if own.checked else own.note:
            note = f"Nothing checks {name!r}. {note}" if state.declared_audit.checks else note
            warn(f"This difference is the labelers' own view. {note}")
            pair = [_as_if_all_gold(own, labelers_view(state)) for own in readings[0]]
            return _of_pair(state, pair, by_class, 0, level, note)
    gold = sum(int(own.is_gold.sum()) for own in readings[0])
    return spanning(
        [_of_pair(state, pair, by_class, gold, level, pair[0].note) for pair in readings]
    )


def _of_pair(
    state: Audited, pair: list[Sample], by_class: Array, gold: int, level: float, note: str
) -> Estimate:
    units = [state.problem.units[own.items] for own in pair]
    count = state.problem.n_items
    values = [own.truth @ by_class for own in pair]

    def gap(values: list[Array], weights: list[Array]) -> Mean:
        one, other = (mean_of(*each, count) for each in zip(values, weights, units, strict=True))
        return Mean(one.value - other.value, one.deviations - other.deviations)

    predicted = [own.predicted @ by_class for own in pair]
    weights = [own.weights for own in pair]
    parts = of_items_like_these(
        gap(values, weights),
        gap(predicted, weights),
        gap(predicted, [np.ones(len(own.items)) for own in pair]),
        np.maximum(*(drawn_share(*each, count) for each in zip(pair, units, strict=True))),
        np.maximum(*(unseen_events(own, by_class, own.clusters) for own in pair)),
        np.array([min(effective_size(own.weights, own.clusters) for own in pair)]),
    )
    return estimate_of(parts, gold, sum(map(len, units)), level, note)


def _two_groups(state: Audited, by: GroupsLike, first: Name, second: Name) -> list[Array]:
    group = groups_of(state.problem.votes.items, named_groups(state.problem.votes, by))
    found = []
    for name in (first, second):
        (place,) = locate(group.names, as_index([name]), classes=True)
        if place < 0:
            raise InputError(f"There is no group {name!r}. The groups are {listing(group.names)}.")
        found.append(np.flatnonzero(group.codes == place))
        if len(np.unique(state.problem.units[found[-1]])) < 2:
            raise InputError(
                f"The group {name!r} has one item or one cluster, so nothing shows how much its "
                "items vary. Add items from other prompts."
            )
    if found[0][0] == found[1][0]:
        raise InputError(f"Name two different groups, and not {first!r} twice.")
    return found


def _as_if_all_gold(sample: Sample, view: Array) -> Sample:
    said = view[sample.items]
    return sample._replace(predicted=said, truth=said, weights=np.ones(len(said)))
