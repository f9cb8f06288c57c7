"""The classes' shares, corrected by the error rates on gold by class (Rogan and Gladen, 1978).

Each item has a signal from its votes, with an entry for each class. A group's mean signal is the
mix of the classes' mean signals, which the gold shows. Solving for that mix gives the shares.
"""

import numpy as np

from crowdstan._auditing.estimates.estimator import LEAST_UNITS, Confidence
from crowdstan._auditing.estimates.means import mean_of
from crowdstan._auditing.weights import design_effect, effective_size
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import listing
from crowdstan._support.types import Array

ASSUMED = (
    "The gold is taken to be random within each class, and the labelers to err at the same rates "
    "on the other items, in every group."
)


class ErrorRates:
    """``gold`` holds the items of the sample that have evidence."""

    def __init__(self, problem: Problem, gold: Array) -> None:
        self.problem = problem
        self.members = [gold[problem.gold[gold] == k] for k in range(problem.n_classes)]
        self.units = [np.unique(problem.units[own], return_inverse=True)[1] for own in self.members]
        self.sizes = np.array([effective_size(np.ones(len(own)), own) for own in self.units])

    @property
    def lack(self) -> str:
        """The sentence that says so, if there is too little gold to correct anything."""
        if not (short := self.sizes < LEAST_UNITS - 1e-6).any():
            return ""
        return (
            f"Gold by class takes {LEAST_UNITS} items or clusters with votes in every class, and "
            f"has fewer in {listing(self.problem.votes.classes[short])}. Add some."
        )

    def shares(self, signal: Array, groups: list[Array], confidence: Confidence) -> Array:
        """The share, low and high, by group and class."""
        problem = self.problem
        size = problem.n_classes
        means = np.array([signal[own].mean(axis=0) for own in self.members])
        # On this scale the gold of each class averages 1 for that class, and 0 for the others.
        inverse = np.linalg.pinv(means, rcond=1e-9)
        solved = np.isclose(means @ inverse, np.eye(size), atol=1e-6).all(axis=0)
        scaled = signal @ inverse
        of_gold, of_item = self._variances(scaled, scaled[signal.argmax(axis=0)])
        quantile = confidence.quantile(2 * self.sizes.min() - 1, sum(map(len, self.members)))

        found = []
        for items in groups:
            rest = items[problem.gold[items] < 0]
            known = problem.known(items[problem.gold[items] >= 0]).sum(axis=0)
            heard = rest[problem.has_evidence[rest]]
            guessed = np.array([np.full(size, 1 / size), np.zeros(size), np.ones(size)])
            if len(heard):
                value = scaled[heard].mean(axis=0).clip(0) + 1e-12
                value /= value.sum()
                clusters = np.unique(problem.units[heard], return_inverse=True)[1]
                alike = design_effect(scaled[heard] - scaled[heard].mean(axis=0), clusters)
                noise = value @ of_item * alike / len(heard)
                # The items without votes are taken to be a further sample like these.
                noise += value * (1 - value) * (1 - len(heard) / len(rest)) / len(heard)
                ends = _fieller(value, quantile**2 * of_gold, quantile**2 * noise)
                guessed = np.array([value, *np.where(solved, ends, guessed[1:])])
            found.append((known + len(rest) * guessed) / len(items))
        return np.stack(found, axis=1)

    def _variances(self, scaled: Array, typical: Array) -> tuple[Array, Array]:
        """Of each class's mean over its gold, and of one of its items; on (true class, entry).

        As in the audit's estimator, each class has a pseudo-item that passes for another.
        """
        size = self.problem.n_classes
        of_gold = []
        of_item = []
        for k, (items, units) in enumerate(zip(self.members, self.units, strict=True)):
            mean, deviations = mean_of(scaled[items], np.ones(len(items)), units)
            unseen = np.square(np.delete(typical, k, axis=0) - mean).mean(axis=0) / 2
            of_gold.append(np.square(deviations).sum(axis=0) + unseen / self.sizes[k] ** 2)
            of_item.append(scaled[items].var(axis=0) + unseen / self.sizes[k])
        return np.reshape(of_gold, (size, size)), np.reshape(of_item, (size, size))


def _fieller(value: Array, of_gold: Array, noise: Array) -> Array:
    """The shares s that the data don't reject, with the variance that s implies (Fieller, 1954).

    They are those with ``(value - s)^2 <= s^2 own + (1 - s)^2 others + noise``. Where the votes
    are weak, that holds from 0 to 1.
    """
    own = of_gold.diagonal()
    mix = value[:, None] * ~np.eye(len(value), dtype=bool)
    others = (np.square(mix / mix.sum(axis=0)) * of_gold).sum(axis=0)
    a, b, c = 1 - own - others, value - others, value**2 - others - noise
    root = np.sqrt(np.maximum(b**2 - a * c, 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        low = np.where(c > 0, c / (b + root), 0)
        high = np.where(a - 2 * b + c > 0, 1 - (a - 2 * b + c) / (a - b + root), 1)
    return np.array([low, high]).clip(0, 1)
