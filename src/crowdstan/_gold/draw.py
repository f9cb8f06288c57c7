"""How the gold was drawn. Every test of whether it is a random sample is here."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri, comb, ndtri

from crowdstan._core.problem import Problem
from crowdstan._gold.thinning import excess_votes
from crowdstan._gold.weights import drift, sampling_weights
from crowdstan._types import Array

# How often random gold is taken for picked gold by each test: of its votes, and of the fit's view.
_FALSE_ALARMS = 0.002
_FALSE_REFUSALS = 0.001
_FALSE_BUNCHES = 0.02  # Of taking single items for whole clusters, which only widens the bounds.
_FEW = 20  # Gold items. More that lack a class may show that the labelers are merely wrong.
_LEANING = 1.28  # Sds by which their votes must then lean to the gold's classes.
_UNEVEN = 2.6  # Sds of gold's mean rank by confidence. Weighting random gold costs little.
_LEAST_PER_STRATUM = 10
_MOST_UNSAMPLED = 0.2  # Of the items, at the confident end, without any gold among them.


class Draw(NamedTuple):
    weights: Array  # Per gold item, the items that it stands for, itself included.
    influence: Array  # Per gold item, on the truth stage. It is 1 on average.
    how: str  # It completes "The gold is taken to be".
    unfit: str  # Why the gold can't stand for the other items, if it can't.
    units: Array | None = None  # Each item's cluster, where the gold was drawn by cluster.
    # How the gold items' votes differ from the rest, in sds of a random sample.
    by_class: float = 0.0
    by_agreement: float = 0.0
    class_limit: float = np.inf

    def units_of(self, items: Array) -> Array | None:
        return None if self.units is None else self.units[items]

    @property
    def picked_by_class(self) -> bool:
        return self.by_class > self.class_limit

    @property
    def is_random(self) -> bool:
        return not self.picked_by_class and abs(self.by_agreement) < -ndtri(_FALSE_ALARMS / 2)


class _Sample(NamedTuple):
    gold: Array  # Its rows,
    weights: Array  # their weights,
    units: Array | None  # and every row's cluster.


def draw_of(problem: Problem, *, by_class: bool = False, vouched: bool = False) -> Draw:
    """As far as the votes show it. ``by_class`` is the user's word that it was picked so.

    ``vouched`` says that something beyond these items speaks against that, as weights do.
    """
    draw = Draw(*sampling_weights(problem))
    if not problem.has_gold_votes:
        unanswered = len(problem.gold_items) > 0
        return draw._replace(unfit="no gold item has a vote" if unanswered else "there is no gold")
    if _is_by_cluster(problem):
        draw = draw._replace(how=f"{draw.how}, in whole clusters", units=problem.clusters)
    if by_class and problem.gold_weights is None:
        draw = draw._replace(unfit="the gold was picked by class")
    # Votes that only gold items got are left out, or their labelers' tastes would seem a skew.
    if (excess := excess_votes(problem)).any():
        problem = problem.with_codes(problem.votes.codes.where(~excess))
    named = problem.tally.named
    total = np.einsum("ik->i", named)
    several = total > 1
    agreement = np.einsum("ik,ik->i", named, named - 1) / np.where(several, total * (total - 1), 1)
    weights = np.zeros(problem.n_items)
    weights[problem.gold_items] = sampling_weights(problem).weights

    def sample(items: Array) -> _Sample:
        is_gold = problem.gold[items] >= 0
        return _Sample(is_gold, weights[items][is_gold], draw.units_of(items))

    some = total > 0
    mix = named[some] / total[some, None]
    level = np.where(several, agreement.round(1), -1)[some]
    vouched = vouched or problem.gold_weights is not None
    return draw._replace(
        by_class=_by_class(problem, mix, level, sample(some), vouched),
        by_agreement=float(drift(agreement[several], *sample(several))),
        class_limit=-ndtri(_FALSE_ALARMS / (2 * problem.n_classes)),
    )


def given_confidence(draw: Draw, problem: Problem, confidence: Array) -> Draw:
    """Gold on the least confident items is weighted down, in strata of confidence.

    ``confidence`` is each item's from its votes alone, so that it ranks gold and others alike.
    """
    voted = problem.votes_per_item[problem.gold_items] > 0
    every = np.append(problem.gold_items[voted], np.flatnonzero(problem.gold < 0))
    gold = np.arange(voted.sum())
    weights = draw.weights.copy()
    rank = pd.Series(confidence[every].round(12)).rank().to_numpy()
    ease = drift(rank, gold, weights[voted], draw.units_of(every))
    if ease > -ndtri(_FALSE_REFUSALS):
        return draw._replace(unfit="the gold items are easier than the others")
    if ease < -_UNEVEN:
        if np.mean(rank > np.quantile(rank[gold], 0.95)) > _MOST_UNSAMPLED:
            return draw._replace(unfit="the gold items are all among the least confident")
        weights[voted] = _stratum_weights(rank, weights[voted])
        how = f"{draw.how}, with extra hard items that were weighted down"
        draw = draw._replace(weights=weights, how=how)
    weighted = _Sample(gold, weights[voted], draw.units_of(every))
    skew = _class_drift(problem.tally.shares[every], weighted)
    # Hard items skew the classes too, but a quota does so with votes that agree as usual.
    quota = draw.picked_by_class and draw.by_agreement > -_UNEVEN
    if quota or skew > -ndtri(_FALSE_REFUSALS / (2 * problem.n_classes)):
        return draw._replace(unfit="the gold seems to have been picked by class")
    return draw


def _by_class(problem: Problem, mix: Array, level: Array, sample: _Sample, vouched: bool) -> float:
    """How far the gold's mix of votes is from that of items at the same level of agreement.

    Easy or hard items have a mix of their own. But gold that was picked by its votes is missing
    at random, so the plain likelihood is right for it.
    """
    unusual = mix - pd.DataFrame(mix).groupby(level).transform("mean").to_numpy()
    return max(_class_drift(unusual, sample), _lack(problem, mix, unusual, sample, vouched))


def _lack(problem: Problem, mix: Array, unusual: Array, sample: _Sample, vouched: bool) -> float:
    """How unlikely it is, in sds, that random gold lacks the classes that this gold lacks.

    Labelers may overuse those classes, so only some of the gold items count as evidence.
    """
    classes = np.unique(problem.gold[problem.gold_items])
    if len(classes) == problem.n_classes or not len(mix):
        return 0.0
    drawn = len(np.unique(problem.units[problem.gold_items]))
    lean = drift(unusual[:, classes].sum(axis=1), *sample)
    leans = len(problem.gold_items) < _FEW or (lean > _LEANING and not vouched)
    if len(classes) == 1 and not vouched:
        # Taken as random, such gold gives every item its class. So it needs no lean to be doubted.
        counted = drawn if leans else min(drawn, _FEW)
    else:
        # Raters often use another part of the scale than the gold does.
        counted = min(drawn, _FEW) if leans and problem.scale.positions is None else 0
    share = mix[:, classes].sum(axis=1).mean()
    choices = comb(problem.n_classes - 1, len(classes) - 1)
    chance = np.clip(choices * share**counted, 1e-300, 1)
    return float(-ndtri(chance / (2 * problem.n_classes))) if counted else 0.0


def _class_drift(shares: Array, sample: _Sample) -> float:
    """Items that stand for themselves may have been picked before the sample was drawn or after."""
    gold, weights, units = sample
    orders = weights, weights * (weights > 1) if (weights > 1).any() else weights
    return min(float(np.abs(drift(shares, gold, each, units)).max()) for each in orders)


def _is_by_cluster(problem: Problem) -> bool:
    """Whether gold is more bunched than single random items would be, by Pearson's test."""
    share = len(problem.gold_items) / problem.n_items
    if problem.clusters is None or share == 1:
        return False
    unit = np.unique(problem.clusters, return_inverse=True)[1]
    expected = share * np.bincount(unit)
    spread = ((np.bincount(unit, problem.gold >= 0) - expected) ** 2 / expected).sum() / (1 - share)
    return bool(spread > chdtri(len(expected) - 1, _FALSE_BUNCHES))


def _stratum_weights(rank: Array, weights: Array) -> Array:
    """Scale the weights of the first items, which are gold, to the size of their strata.

    Strata are the steps of a falling curve, fitted to the share of gold at each rank.
    """
    from scipy.optimize import isotonic_regression  # Slow to import, and rarely needed.

    _, level, items = np.unique(rank, return_inverse=True, return_counts=True)
    level = level[: len(weights)]
    stood_for = np.bincount(level, weights, len(items))
    steps = isotonic_regression(stood_for / items, weights=items, increasing=False).blocks
    before = np.append(0, np.bincount(level, minlength=len(items)).cumsum())
    edges = [0]
    for step in steps[1:-1]:
        if min(before[step] - before[edges[-1]], len(level) - before[step]) >= _LEAST_PER_STRATUM:
            edges.append(step)
    scale = np.add.reduceat(items, edges) / np.add.reduceat(stood_for, edges)
    return np.maximum(weights * scale[np.searchsorted(edges, level, side="right") - 1], 1)
