"""Classes drawn from a softmax regression on each item's group, features and classifiers."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from scipy import linalg, sparse

from crowdstan._inference.stan_data import StanPart, by_vote_count, shipped
from crowdstan._labels.annotation.chains import ClassChances, ItemChain
from crowdstan._labels.annotation.hamiltonian import Hamiltonian, follow
from crowdstan._labels.annotation.protocols import Dims, ItemFactor
from crowdstan._labels.annotation.sweep import ClassWeights
from crowdstan._reading.problem import Problem
from crowdstan._reading.side.side import Side
from crowdstan._support.softmax import SoftmaxRegression, normalise
from crowdstan._support.types import Array, Draws

INTERCEPT_SD = 1.3  # Between two classes, this is close to a uniform prior on the prevalence.
WEIGHT_SD = 1.0  # A weight of 1 takes a classifier at its word, and 0 ignores it.
_FIRST_SD = 0.5  # Of coefficients, per sd of a feature. The votes then move it,
_MOST_SD = 5.0  # up to this.
_FIRST_STEPS = 12
_HALVINGS = 8
_ITEMS_PER_GROUP = 500  # Enough to average a group's prevalence over.
_NAMES = ("intercept", "coefficient", "classifier_weight")


@dataclass(frozen=True)
class SideFactor(ItemFactor):
    """A normal about the mode. ``shrinkage`` is the coefficients' prior sd, by empirical Bayes."""

    side: Side = field(kw_only=True)
    theta: Array = field(kw_only=True)
    root: Array = field(kw_only=True)  # A Cholesky factor of the covariance.
    shrinkage: float = field(kw_only=True)
    gold_by_class: bool = field(kw_only=True)

    @property
    def coefficients(self) -> Array:
        return self.theta

    def weights(self, problem: Problem) -> ClassWeights:
        return _weights(problem, self.log_prior(problem, slice(None)), self.gold_by_class)

    def log_prior(self, problem: Problem, items: Array | slice) -> Array:
        return _side(problem).log_priors(self.theta)[items]

    @cached_property
    def reported(self) -> "_Reporter":
        return _Reporter(self.side)

    def sample(self, rng: np.random.Generator) -> Draws:
        return self.reported(self.theta + self.root @ rng.normal(size=len(self.theta)))

    def saved(self) -> dict[str, Array]:
        return {
            "regression": np.vstack([self.theta, self.root]),
            "shrinkage": np.array([self.shrinkage]),
        }


@dataclass(frozen=True)
class SidePrior:
    gold_by_class: bool = False  # Then gold items say nothing about the regression.
    dims: ClassVar[Dims] = {
        "pi": ("true_class",),
        "group_pi": ("group", "true_class"),
        "intercept": ("group", "true_class"),
        "coefficient": ("feature", "true_class"),
        "classifier_weight": ("classifier",),
    }

    def update(self, problem: Problem, counts: Array, previous: ItemFactor | None) -> ItemFactor:
        """Newton steps on the likelihood with each item's class summed out."""
        side = _side(problem)
        found = counts[problem.n_classes + 1 :]
        theta = np.zeros(side.size)
        shrinkage = _FIRST_SD
        steps = _FIRST_STEPS
        if isinstance(previous, SideFactor) and len(previous.theta) == side.size:
            theta = previous.theta
            shrinkage = previous.shrinkage
            steps = 1
        # What the votes alone say of each item, since its probabilities hold the last prior too.
        votes = np.log(np.maximum(found, 1e-300)) - side.log_priors(theta)
        votes[~self._informative(problem)] = 0

        def density(theta: Array) -> tuple[float, Array]:
            logs = side.log_priors(theta)
            posterior = logs + votes
            totals = normalise(posterior, axis=1)
            return totals.sum() - ((theta / sds) ** 2).sum() / 2, posterior - np.exp(logs)

        coefficients = side.split(np.arange(side.size))[1].ravel()
        for _ in range(steps):
            sds = _prior_sds(side, shrinkage)
            before, residuals = density(theta)
            information = side.information(residuals)
            covariance = linalg.inv(information + np.diag(sds**-2.0))
            step = covariance @ (side.gradient(residuals) - theta / sds**2)
            for _ in range(_HALVINGS):
                if density(theta + step)[0] >= before:
                    theta = theta + step
                    break
                step /= 2
            # MacKay's rule, with half a coefficient at the first sd, so that it can't stick at 0.
            learned = (1 - covariance.diagonal()[coefficients] / shrinkage**2).sum()
            squares = theta[coefficients] @ theta[coefficients] + _FIRST_SD**2 / 2
            used = shrinkage
            shrinkage = min(np.sqrt(squares / (learned + 0.5)), _MOST_SD)
        root = linalg.cholesky((covariance + covariance.T) / 2, lower=True)
        factor = self._factor(side, theta, root, shrinkage)
        return replace(factor, penalty=float(((theta / _prior_sds(side, used)) ** 2).sum() / 2))

    def restore(self, problem: Problem, arrays: Mapping[str, Array]) -> ItemFactor:
        rows = arrays["regression"]
        return self._factor(_side(problem), rows[0], rows[1:], arrays["shrinkage"][0])

    def joint(self, draws: Draws) -> Array:
        return np.asarray(draws["pi"][..., None] * np.eye(draws["pi"].shape[-1]))

    def log_priors(self, problem: Problem, draws: Draws, items: Array) -> Array:
        count = draws["pi"][..., 0].size
        theta = np.hstack([draws[name].reshape(count, -1) for name in _NAMES if name in draws])
        return _side(problem).only(items).log_priors(theta)

    def stan(self, problem: Problem, pilot: SideFactor) -> StanPart:
        order = by_vote_count(problem, np.arange(problem.n_items))
        side = _side(problem).only(order)
        zeros = np.zeros((problem.n_items, problem.n_classes))
        data = {
            "G": side.n_groups,
            "D": len(side.features),
            "M": len(side.sources),
            "population": side.group + 1,
            "x": side.x,
            "predicted": side.offset if side.offset.size else zeros,
            "classifier": side.logs.swapaxes(0, 1),
            "known": (_weights(problem, zeros, True).rows[order] == 0).astype(float),
            "counted": self._informative(problem)[order] | (problem.gold[order] < 0),
            "prior_sd": _prior_sds(side, pilot.shrinkage),
            "regression_centre": pilot.theta,
            "regression_root": pilot.root,
            "group": np.arange(problem.n_items) + 1,
        }

        def decode(variables: Mapping[str, Array]) -> Draws:
            theta = variables["regression"]
            each = [pilot.reported(row) for row in theta.reshape(-1, side.size)]
            stacked = {name: np.stack([draw[name] for draw in each]) for name in each[0]}
            return {name: x.reshape(*theta.shape[:2], *x.shape[1:]) for name, x in stacked.items()}

        starts = {"regression_raw": (0 * pilot.theta, 0 * pilot.theta + 0.5)}
        return StanPart(shipped("parts/covariates"), data, starts, decode)

    def chain(self, problem: Problem, pilot: SideFactor, rng: np.random.Generator) -> ItemChain:
        return _Chain(problem, pilot, self._informative(problem), rng)

    def _informative(self, problem: Problem) -> Array:
        return np.where(problem.gold < 0, problem.votes_per_item > 0, not self.gold_by_class)

    def _factor(self, side: Side, theta: Array, root: Array, shrinkage: float) -> SideFactor:
        expected = np.exp(side.log_priors(theta)).sum(axis=0) + 1e-9
        return SideFactor(
            expected,
            np.log(expected / expected.sum())[None],
            side=side,
            theta=theta,
            root=root,
            shrinkage=shrinkage,
            gold_by_class=self.gold_by_class,
        )


class _Reporter:
    """Turns the vector of parameters into the posterior's variables."""

    def __init__(self, side: Side) -> None:
        self.sizes = np.bincount(side.group, minlength=side.n_groups)
        most = _ITEMS_PER_GROUP if side.varies_in_groups else 1
        order = np.argsort(side.group, kind="stable")
        edges = np.append(0, self.sizes.cumsum())
        picks = [
            np.linspace(a, b - 1, min(b - a, most)).astype(int)
            for a, b in itertools.pairwise(edges)
        ]
        self.side = side.only(order[np.concatenate(picks)])
        group = self.side.group
        self.mean = sparse.csr_array(
            (1 / np.bincount(group)[group], (group, np.arange(len(group))))
        )

    def __call__(self, theta: Array) -> Draws:
        by_group = self.mean @ np.exp(self.side.log_priors(theta))
        intercept, coefficient, weight = self.side.split(theta)
        centred = (rows - rows.mean(axis=1, keepdims=True) for rows in (intercept, coefficient))
        draw = {name: x for name, x in zip(_NAMES, (*centred, weight), strict=True) if x.size}
        draw["pi"] = self.sizes @ by_group / self.sizes.sum()
        return draw | ({"group_pi": by_group} if len(self.side.groups) else {})


class _Chain:
    def __init__(
        self, problem: Problem, pilot: SideFactor, counted: Array, rng: np.random.Generator
    ) -> None:
        self.problem = problem
        self.pilot = pilot
        self.counted = counted
        self.side = pilot.side.only(counted)
        self.sds = _prior_sds(pilot.side, pilot.shrinkage)
        chances = np.exp(self.side.log_priors(pilot.theta))
        information = self.side.information(rng.multinomial(1, chances) - chances)
        # The sampler's coordinates are whitened by this.
        self.root = linalg.inv(linalg.cholesky(information + np.diag(self.sds**-2.0)))
        self.sampler = Hamiltonian(0 * pilot.theta, np.ones_like(pilot.theta), rng)
        self.log_chance = 0.0

    def step(self, classes: Array, tuning: bool) -> ClassChances:
        counts = np.eye(self.problem.n_classes)[classes[self.counted]]
        side = self.side
        regression = SoftmaxRegression(
            side.log_priors, side.gradient, counts, precision=self.sds**-2
        )
        with np.errstate(all="ignore"):  # A trajectory that diverges is rejected.
            self.sampler.step(partial(follow, self._density, regression), tuning)
        logs = self.pilot.side.log_priors(self._theta(self.sampler.position))
        self.log_chance = float(logs[self.counted, classes[self.counted]].sum())
        rows, row_of_item = _weights(self.problem, logs, self.pilot.gold_by_class)
        return ClassChances(np.exp(rows, order="C"), row_of_item)

    def draw(self) -> tuple[Draws, float]:
        return self.pilot.reported(self._theta(self.sampler.position)), self.log_chance

    def _theta(self, position: Array) -> Array:
        return np.asarray(self.pilot.theta + self.root @ position)

    def _density(
        self, regression: SoftmaxRegression, position: Array, with_value: bool
    ) -> tuple[float, Array]:
        value, gradient = regression.log_density(self._theta(position))
        return value, gradient @ self.root


def _side(problem: Problem) -> Side:
    assert problem.side is not None
    return problem.side


def _prior_sds(side: Side, shrinkage: float) -> Array:
    counts = [part.size for part in side.split(np.zeros(side.size))]
    return np.repeat([INTERCEPT_SD, shrinkage, WEIGHT_SD], counts)


def _weights(problem: Problem, logs: Array, gold_by_class: bool) -> ClassWeights:
    """A gold item can only be of its own class."""
    rows = logs.copy()
    gold = (problem.gold_items, problem.gold[problem.gold_items])
    rows[problem.gold_items] = -np.inf
    rows[gold] = 0 if gold_by_class else logs[gold]
    return ClassWeights(rows, np.arange(problem.n_items))
