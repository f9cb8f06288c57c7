"""Choose a batch: the best question about each of the best items."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from crowdstan._active.gain import GainTable
from crowdstan._active.questions import Menu, among, unpack
from crowdstan._models.kinds import Kind
from crowdstan._types import Array
from crowdstan._votes.votes import FULL

# Every question is scored while that takes no more probabilities than this. Beyond it, items
# are scored a shortlist at a time, in the order of their rough gain.
_EXACT_VALUES = 3_000_000
_BLOCK_VALUES = 200_000
_SHORTLIST_ITEMS = 500


def cost_of(questions: Array, costs: dict[Kind, float]) -> Array:
    """A kind that was answered unasked, and so has no cost set, counts 1."""
    return np.where(questions == FULL, costs.get(Kind.FULL, 1.0), costs.get(Kind.YES_NO, 1.0))


@dataclass
class Batch:
    """The questions chosen so far, and what is left to spend on more."""

    size: int
    room: Array  # Per labeler.
    budget: float
    costs: dict[Kind, float]
    codes: list[int] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)

    @property
    def wanted(self) -> int:
        return (self.size - len(self.codes)) * (self.budget + 1e-9 >= min(self.costs.values()))

    def cost(self, questions: Array) -> Array:
        return cost_of(questions, self.costs)

    def add(self, code: int, labeler: int, cost: float, gain: float) -> bool:
        if self.room[labeler] < 1 or cost > self.budget + 1e-9:
            return False
        self.room[labeler] -= 1
        self.budget -= cost
        self.codes.append(code)
        self.gains.append(gain)
        return True


def scored(table: GainTable, menu: Menu, items: Array, labelers: Array) -> tuple[Array, Array]:
    """Codes and gains as (pair, question). A closed question has the gain -inf."""
    codes, is_open = menu.open_for(items, labelers)
    item, labeler, _ = unpack(codes[:, 0])
    gains, step = np.empty(codes.shape), max(_BLOCK_VALUES // _values_per_pair(table), 1)
    for start in range(0, len(codes), step):
        part = slice(start, start + step)
        gains[part] = np.hstack([table.exact(k, item[part], labeler[part]) for k in table.answers])
    return codes, np.where(is_open, gains, -np.inf)


def shortlists(table: GainTable, menu: Menu, labelers: Array, wanted: int) -> Iterator[Array]:
    """The menu's items in groups, the most promising first."""
    items = menu.items
    pairs = len(items) * len(labelers) if menu.pairs is None else len(menu.pairs)
    affordable = len(items) * _EXACT_VALUES // max(pairs * _values_per_pair(table), 1)
    if affordable >= len(items):
        yield items
        return
    step = max(min(affordable, _SHORTLIST_ITEMS), min(2 * wanted, 10 * affordable), 1)
    rough = np.max([table.rough(kind, items, labelers) for kind in table.answers], axis=0)
    order = items[np.argsort(-rough)]
    for start in range(0, len(order), step):
        yield order[start : start + step]


def add_informative(
    batch: Batch,
    table: GainTable,
    menu: Menu,
    pending: Array,
    least_rate: float,
    rng: np.random.Generator,
) -> None:
    """Fill the batch by gain per cost. An item gets a second question only once all had one."""
    cost = batch.cost(menu.questions)
    waiting = np.bincount(unpack(pending)[0], minlength=len(table.apparent))
    while batch.wanted and len(labelers := menu.labelers[batch.room[menu.labelers] > 0]):
        before = len(batch.codes)
        for items in shortlists(table, menu, labelers, batch.wanted):
            codes, gains = scored(table, menu, items, labelers)
            rates = gains / cost
            rates[among(codes, np.sort(batch.codes)) | (rates < least_rate)] = -np.inf
            rates[:, cost > batch.budget + 1e-9] = -np.inf
            # Ties, as among unknown labelers, are broken at random to spread the work.
            rates += 1e-12 * rng.random(rates.shape)
            best = np.arange(len(codes)), rates.argmax(axis=1)
            item, labeler, _ = unpack(codes[best])
            # An answer on its way will take some of the gain of a further one.
            order = np.argsort(-rates[best] / (1 + waiting[item]))[: np.isfinite(rates[best]).sum()]

            served = set()
            columns = (codes[best], labeler, cost[best[1]], gains[best], item)
            for *question, about in zip(*(c[order].tolist() for c in columns), strict=True):
                if about not in served and batch.add(*question):
                    served.add(about)
                    if not batch.wanted:
                        return
            if np.isfinite(gains).any() and gains.max() / cost.min() < least_rate:
                break  # Later shortlists promise less still.
        if len(batch.codes) == before:
            return


def _values_per_pair(table: GainTable) -> int:
    return sum(answers[0].size for answers in table.answers.values())
