"""Choose a batch: the best question about each of the best items."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from crowdstan._planning.gain import GainTable
from crowdstan._planning.ledger import Ledger
from crowdstan._planning.questions import Candidates, among, unpack
from crowdstan._support.types import Array

# Every question is scored while that takes no more probabilities than this. Beyond it, items
# are scored a shortlist at a time, in the order of their gain for the mean labeler.
_EXACT_VALUES = 3_000_000
_BLOCK_VALUES = 200_000  # Fits in the processor's cache.
_SHORTLIST_ITEMS = 500  # Far more than a batch takes, so that it seldom needs a second list.


@dataclass
class Batch:
    """The questions chosen so far, and what is left to spend on more."""

    size: int
    room: Array  # Per labeler.
    budget: float
    ledger: Ledger
    cheapest: float
    codes: list[int] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)

    @property
    def wanted(self) -> int:
        return (self.size - len(self.codes)) * (self.budget >= self.cheapest)

    def add(self, code: int, labeler: int, cost: float, gain: float) -> bool:
        if self.room[labeler] < 1 or cost > self.budget:
            return False
        self.room[labeler] -= 1
        self.budget -= cost
        self.codes.append(code)
        self.gains.append(gain)
        return True

    def remove(self, place: int) -> None:
        code = np.int64(self.codes.pop(place))
        self.gains.pop(place)
        self.room[unpack(np.array(code))[1]] += 1
        self.budget += float(self.ledger.cost(np.array(code)))

    @property
    def rates(self) -> Array:
        return self.ledger.rate(np.array(self.gains), np.array(self.codes, dtype=np.int64))


def scored(
    table: GainTable, candidates: Candidates, items: Array, labelers: Array
) -> tuple[Array, Array]:
    """Codes and gains as (pair, question). A closed question has the gain -inf."""
    codes, is_open = candidates.open_for(items, labelers)
    item, labeler, _ = unpack(codes[:, 0])
    gains = np.empty(codes.shape)
    step = max(_BLOCK_VALUES // _values_per_pair(table), 1)
    for start in range(0, len(codes), step):
        part = slice(start, start + step)
        gains[part] = np.hstack([table.exact(k, item[part], labeler[part]) for k in table.answers])
    return codes, np.where(is_open, gains, -np.inf)


def shortlists(
    table: GainTable, candidates: Candidates, labelers: Array, wanted: int
) -> Iterator[Array]:
    """The candidate items in groups, the most promising first."""
    items = candidates.items
    pairs = len(items) * len(labelers) if candidates.pairs is None else len(candidates.pairs)
    affordable = len(items) * _EXACT_VALUES // max(pairs * _values_per_pair(table), 1)
    if affordable >= len(items):
        yield items
        return
    step = max(min(affordable, _SHORTLIST_ITEMS), min(2 * wanted, 10 * affordable), 1)
    typical = np.max([table.typical(kind, items, labelers) for kind in table.answers], axis=0)
    order = items[np.argsort(-typical)]
    for start in range(0, len(order), step):
        yield order[start : start + step]


def add_informative(
    batch: Batch,
    table: GainTable,
    candidates: Candidates,
    pending: Array,
    min_gain: float,
    rng: np.random.Generator,
) -> None:
    """Fill the batch by gain per cost. An item gets a second question only once all had one."""
    ledger = batch.ledger
    waiting = np.bincount(unpack(pending)[0], minlength=len(table.apparent))
    while batch.wanted and len(
        labelers := candidates.labelers[batch.room[candidates.labelers] > 0]
    ):
        before = len(batch.codes)
        for items in shortlists(table, candidates, labelers, batch.wanted):
            codes, gains = scored(table, candidates, items, labelers)
            cost = ledger.cost(codes)
            rates = ledger.rate(gains, codes)
            most = rates.max(initial=-np.inf)
            rates[among(codes, np.sort(batch.codes)) | (rates < min_gain)] = -np.inf
            rates[cost > batch.budget] = -np.inf
            # Ties, as among unknown labelers, are broken at random to spread the work.
            rates += 1e-12 * (1 + np.nan_to_num(rates, neginf=0)) * rng.random(rates.shape)
            best = np.arange(len(codes)), rates.argmax(axis=1)
            item, labeler, _ = unpack(codes[best])
            # An answer on its way will take some of the gain of a further one.
            order = np.argsort(-rates[best] / (1 + waiting[item]))[: np.isfinite(rates[best]).sum()]

            served = set()
            columns = (codes[best], labeler, cost[best], gains[best], item)
            for *question, about in zip(*(c[order].tolist() for c in columns), strict=True):
                if about not in served and batch.add(*question):
                    served.add(about)
                    if not batch.wanted:
                        return
            if -np.inf < most < min_gain:
                break  # Later shortlists promise less still.
        if len(batch.codes) == before:
            return


def _values_per_pair(table: GainTable) -> int:
    return sum(answers[0].size for answers in table.answers.values())
