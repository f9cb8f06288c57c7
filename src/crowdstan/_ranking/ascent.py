"""The quick approximation: coordinate ascent, with one normal factor for all parameters.

A step of Fisher scoring for all parameters alternates with an update of the pooled groups' sds
(Wang and Blei, 2013). Each draw then has sds of its own, so their uncertainty reaches the scores.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from crowdstan._ranking.gaussian import Gaussian
from crowdstan._ranking.pooling import Pool
from crowdstan._ranking.priors import PRIORS, Normal, Pooled, Values
from crowdstan._ranking.problem import RankingProblem
from crowdstan._ranking.quadratic import Evaluated, Layout
from crowdstan._ranking.sandwich import needs_sandwich, noise_roots
from crowdstan._support.machine import in_threads
from crowdstan._support.types import Array

MOST_STEPS = 200
_PROBES = 16, 128  # The fewest and most draws that estimate the parameters' variances,
_PROBED_VALUES = 500_000  # which take about this many random numbers.
_TOLERANCE = 0.02  # Of the largest move, in posterior sds, and of a prior variance's log.
_HALVINGS = 30
_LEAST_RATE = 0.1
_PAIRS_PER_BLOCK = 50


@dataclass(frozen=True, eq=False)
class Mode:
    layout: Layout
    point: Array
    gaussian: Gaussian
    evidence: Array
    pools: dict[str, Pool]
    converged: bool
    variances: Array

    @property
    def values(self) -> Values:
        return self.layout.values(self.point)

    def with_sandwich(self, problem: RankingProblem) -> "Mode":
        if not needs_sandwich(problem.votes.codes, problem.gold.codes):
            return self
        here = Evaluated(problem, self.layout, self.point, self.variances)
        roots = noise_roots(here, self.gaussian.likelihood)
        return replace(self, gaussian=replace(self.gaussian, noise_roots=roots))

    def sample(self, draws: int, rng: np.random.Generator) -> Values:
        """On the axes (draw, ...), with each pooled group's sd.

        Draws come in mirrored pairs, so that means are nearly free of simulation noise.
        """
        pairs = -(-draws // 2)
        sizes = np.diff(np.append(np.arange(0, pairs, _PAIRS_PER_BLOCK), pairs))
        tasks = zip(sizes.tolist(), rng.spawn(len(sizes)), strict=True)
        blocks = list(in_threads(lambda task: self._block(*task), tasks))
        order = rng.permutation(2 * pairs)[:draws]
        return {name: np.concatenate([own[name] for own in blocks])[order] for name in blocks[0]}

    def _block(self, pairs: int, rng: np.random.Generator) -> Values:
        prior = np.repeat(self.gaussian.prior, pairs, axis=1)
        sds = {}
        for name, pool in self.pools.items():
            sd, variances = pool.sample(pairs, rng)
            prior[self.layout.places[name]] = 1 / variances
            sds[f"{name}_sd"] = np.tile(sd, 2)[:, None]
        gaussian = replace(self.gaussian, prior=prior)
        pull = gaussian.likelihood.gradient[:, None] - prior * self.point[:, None]
        means = self.point + gaussian.solve(pull).T
        noise = gaussian.solve(gaussian.noise(pairs, rng)).T
        return self.layout.values(np.vstack([means + noise, means - noise])) | sds


def coordinate_ascent(
    problem: RankingProblem,
    steps: int = MOST_STEPS,
    start: Mode | None = None,
    progress: Callable[[], object] = lambda: None,
) -> Mode:
    layout = Layout(problem)
    point, prior = _first_guess(problem, layout)
    variances = np.zeros(layout.size)
    if start:  # Gold's parameters come last, and the start may lack them.
        point[: start.layout.size] = start.point
        prior[: start.layout.size] = start.gaussian.prior[:, 0]
    slopes = layout.places["discrimination"]
    pinned = [(layout.places[name], unit) for name, unit in layout.pinned.items()]
    for own, unit in pinned:
        point[own] -= (unit @ point[own]) / unit.sum()
    rate = pace = 1.0
    earlier = last_move = np.zeros(layout.size)
    for _ in range(steps):
        here = Evaluated(problem, layout, point, variances)
        likelihood = here.quadratic()
        gaussian = Gaussian(likelihood, prior[:, None], pinned, likelihood.roots)
        damped = replace(gaussian, prior=(prior + likelihood.damping)[:, None])
        move = damped.solve((likelihood.gradient - prior * point)[:, None])[:, 0]
        evidence = _evidence(gaussian, layout)
        estimates = (point + move) * (1 + prior / evidence)
        pools = {}
        updated = prior.copy()
        for name, own in layout.places.items():
            if isinstance(group := PRIORS[name], Pooled):
                pools[name] = Pool(group, estimates[own], evidence[own])
                updated[own] = 1 / pools[name].typical_variances
        change = np.log(updated / prior)
        largest = np.abs([move * np.sqrt(evidence + prior), change]).max()
        converged = variances.any() and largest < _TOLERANCE
        mode = Mode(layout, point, gaussian, evidence, pools, bool(converged), variances)
        if converged:
            break
        # The point and the variances can chase each other, so a move that turns back is shortened.
        pace = _next_rate(pace, move, last_move)
        last_move = move
        point = _climb(here, pace * move, prior)
        # So do the scores' scale and the labelers' spread, with few votes per labeler.
        rate = _next_rate(rate, change, earlier)
        earlier = change
        prior = prior * np.exp(rate * change)
        # Given the others, since a score and the views of it are each far less sure than their sum.
        variances = 1 / (likelihood.information.diagonal() + prior)
        along = layout.pinned["discrimination"] ** 2 * variances[slopes]
        variances[slopes] *= 1 - along / along.sum()  # Their mean is known.
        progress()
    return mode


def _next_rate(rate: float, step: Array, earlier: Array) -> float:
    turns_back = step @ earlier < -np.linalg.norm(step) * np.linalg.norm(earlier) / 2
    return max(rate / 2, _LEAST_RATE) if turns_back else min(1.2 * rate, 1)


def _first_guess(problem: RankingProblem, layout: Layout) -> tuple[Array, Array]:
    """The point and the prior's precisions. Ties start at their rates, and the rest at zero."""
    point = np.zeros(layout.size)
    prior = np.empty(layout.size)
    for name, own in layout.places.items():
        group = PRIORS[name]
        prior[own] = (group.sd if isinstance(group, Normal) else group.median_sd) ** -2
    prior[layout.places["judged"]] = problem.score_sd**-2
    labeler = problem.cells.labeler
    overall = (problem.counts[1].sum() + 0.5) / (problem.counts.sum() + 1)
    ties = np.bincount(labeler, problem.counts[1]) + overall
    rates = ties / (np.bincount(labeler, problem.counts.sum(axis=0)) + 1)
    point[layout.places["tie_mean"]] = logit(overall) - PRIORS["tie_mean"].mean
    point[layout.places["tie"]] = logit(rates) - logit(overall)
    return point, prior


def _evidence(gaussian: Gaussian, layout: Layout) -> Array:
    """The votes can't see a shift of a whole group, so its members' variances leave that out."""
    probes = int(np.clip(_PROBED_VALUES // gaussian.likelihood.roots.shape[0], *_PROBES))
    draws = gaussian.solve(gaussian.noise(probes, np.random.default_rng(0)))
    contrasts = np.ones(layout.size)
    for name, own in layout.places.items():
        if name in ("judged", "bias"):  # Every vote is on the difference of two.
            draws[own] -= draws[own].mean(axis=0)
            contrasts[own] = 1 + 1 / (len(draws[own]) - 1)
        elif name != "effect" and (mean := layout.places.get(f"{name}_mean")):
            draws[mean] += draws[own].mean(axis=0)
            draws[own] -= draws[own].mean(axis=0)
    return np.asarray(contrasts * gaussian.evidence(draws))


def _climb(here: Evaluated, move: Array, prior: Array) -> Array:
    """Halve the move until the posterior rises."""

    def height(at: Evaluated) -> float:
        return at.log_likelihood - float(prior @ at.point**2) / 2

    for _ in range(_HALVINGS):
        there = Evaluated(here.problem, here.layout, here.point + move, here.variances)
        if height(there) >= height(here):
            return there.point
        move = move / 2
    return here.point
