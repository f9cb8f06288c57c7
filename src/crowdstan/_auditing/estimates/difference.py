"""One group's mean less another's, paired where they share clusters."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crowdstan._auditing.audited import Audited
from crowdstan._auditing.estimates.estimate import Estimate, estimate_of, spanning
from crowdstan._auditing.estimates.estimator import Confidence, PseudoItems
from crowdstan._auditing.estimates.means import (
    Mean,
    drawn_share,
    mean_of,
    of_items_like_these,
    pseudo_items,
)
from crowdstan._auditing.estimates.missing import Groups, Side, sides
from crowdstan._auditing.estimates.sample import Sample, samples, too_little
from crowdstan._auditing.estimates.values import class_values, value_of_missing
from crowdstan._auditing.estimates.view import labelers_view
from crowdstan._auditing.weights import effective_size
from crowdstan._reading.item_tables import GroupsLike
from crowdstan._reading.names import locate
from crowdstan._support.errors import InputError, advice, counted, listing, warn
from crowdstan._support.types import Array, Name, as_index


class _Scores(NamedTuple):
    """A group's items, and then the missing ones that count. Those are known, as gold is."""

    true: Array
    predicted: Array
    weights: Array
    units: Array


@dataclass(frozen=True)
class Difference:
    state: Audited
    by: GroupsLike
    names: tuple[Name, Name]
    of: Name | None
    missing: Name | None
    confidence: Confidence

    def estimate(self) -> Estimate:
        pair = self._sides()
        readings = samples(self.state, [self._items(side) for side in pair])
        for name, own in zip(self.names, readings[0], strict=True):
            if note := too_little(own.weights, own.clusters) if own.checked else own.note:
                audited = self.state.declared_audit.checks
                note = f"Nothing checks {name!r}. {note}" if audited else note
                warn(f"This difference is the labelers' own view. {note}")
                return self._of(pair, self._as_if_all_gold(readings[0]), 0, note)
        gold = sum(int(own.is_gold.sum()) for own in readings[0])
        return spanning([self._of(pair, each, gold, each[0].note) for each in readings])

    def exact(self) -> Estimate:
        """Where the one labeler is the truth, as a unit test is."""
        problem = self.state.problem
        if problem.labelers_per_item.max() > 1:
            raise InputError(
                advice("{exact} takes one scorer for the truth, but ", exact=True),
                f"some items have several, of {listing(problem.votes.labelers)}. Fit one of them.",
            )
        pair = self._sides()
        said = self._as_if_all_gold(samples(self.state, [self._items(side) for side in pair])[0])
        gold = sum(len(own.items) for own in said)
        return self._of(pair, said, gold, "The scorer is taken to be the truth.")

    def _sides(self) -> list[Side]:
        problem = self.state.problem
        groups = Groups.of(problem, self.by)
        first, second = (locate(groups.names, as_index([n]), classes=True)[0] for n in self.names)
        for name, place in zip(self.names, (first, second), strict=True):
            if place < 0:
                known = listing(groups.names)
                raise InputError(f"There is no group {name!r}. The groups are {known}.")
        if first == second:
            raise InputError(f"Name two different groups, and not {self.names[0]!r} twice.")
        pair = sides(problem, groups, (first, second))
        for name, side in zip(self.names, pair, strict=True):
            if len(np.unique(problem.units[self._items(side)])) < 2:
                raise InputError(
                    f"The group {name!r} has votes on at most one item or cluster, so nothing "
                    "shows how much its items vary. Add items from other prompts."
                )
        each = zip(self.names, pair, strict=True)
        lacks = [f"{name!r} lacks {counted(n, 'answer')}" for name, s in each if (n := len(s.gaps))]
        if lacks and self.missing is None:
            warn(
                f"{', and '.join(lacks)}. The difference leaves those out, with any counterparts, ",
                advice("which flatters a system that fails there. Count them with {missing}."),
            )
        return pair

    def _items(self, side: Side) -> Array:
        return side.shared if self.missing is None else side.answered

    def _as_if_all_gold(self, groups: list[Sample]) -> list[Sample]:
        view = labelers_view(self.state)
        return [
            own._replace(
                predicted=view[own.items], truth=view[own.items], weights=np.ones(len(own.items))
            )
            for own in groups
        ]

    def _scores(self, side: Side, sample: Sample, by_class: Array) -> _Scores:
        problem = self.state.problem
        units = problem.units[sample.items]
        own = _Scores(sample.truth @ by_class, sample.predicted @ by_class, sample.weights, units)
        if self.missing is None:
            return own
        values = np.full((len(side.gaps), 1), value_of_missing(problem, self.of, self.missing))
        further = values, values, np.ones(len(side.gaps)), side.gaps
        return _Scores(*map(np.concatenate, zip(own, further, strict=True)))

    def _of(self, pair: list[Side], groups: list[Sample], gold: int, note: str) -> Estimate:
        by_class = class_values(self.state.problem, self.of)[:, None]
        both = [self._scores(*each, by_class) for each in zip(pair, groups, strict=True)]
        count = max(own.units.max() for own in both) + 1

        def gap(values: list[Array], weights: list[Array]) -> Mean:
            each = zip(values, weights, both, strict=True)
            one, other = (mean_of(x, w, own.units, count) for x, w, own in each)
            return Mean(one.value - other.value, one.deviations - other.deviations)

        true, predicted, weights, _ = map(list, zip(*both, strict=True))
        parts = of_items_like_these(
            gap(true, weights),
            gap(predicted, weights),
            gap(predicted, [np.ones(len(own)) for own in weights]),
            np.maximum(*(drawn_share(own.weights, own.units, count) for own in both)),
            min(effective_size(own.weights, own.clusters) for own in groups),
        )
        first, second = (pseudo_items(own, by_class) for own in groups)
        moves = np.concatenate([first[:2], np.negative(second[:2])], axis=1)
        pseudo = PseudoItems(moves[0], moves[1], first.classes)
        limits = np.array([-1, 1]) * np.ptp(np.concatenate([by_class, *true]))
        sizes = gold, sum(len(own.items) for own in groups)
        found = estimate_of(parts, pseudo, limits, sizes, self.confidence, note)
        return replace(found, missing=sum(len(side.gaps) for side in pair))
