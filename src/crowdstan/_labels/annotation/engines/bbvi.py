"""Black-box variational inference (sections 9.7 and 12 of the yes/no paper).

Each Beta or Dirichlet factor follows the score-function gradient (9.12), from its own draws:

- Rao-Blackwellised: it sees only the terms of its Markov blanket, and each z, having K
  values, is summed over instead of drawn.
- The score itself is the control variate.
- Parameters are the softplus of free values; those of a z are normalised too.
- The step follows the natural gradient, at a rate that each factor sets from the share of
  signal in its recent steps (Ranganath, Wang, Blei and Xing, 2013).

docs/models.md lists where this corrects the paper's equations.
"""

import numpy as np
from scipy.special import expit, polygamma

from crowdstan._inference.engines.options import Options
from crowdstan._inference.engines.protocols import Cost, Task
from crowdstan._labels.annotation import dirichlet
from crowdstan._labels.annotation.ascent import TOLERANCE, Approximation, coordinate_ascent
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.annotation.protocols import LabelSpec
from crowdstan._labels.annotation.sweep import first_sweep
from crowdstan._reading.problem import ExpectedCounts, Problem
from crowdstan._support.budgets import BLOCK_VALUES
from crowdstan._support.types import Array

SAMPLES = 64  # Per factor and step: enough for the tests to reach CAVI's ELBO within 1.5.
_TRUST_RADIUS = 2.0  # The longest step, in the factor's own sds.
_PATIENCE = 10  # It stops once so many steps gain no more than their noise.
_LEAST_GAIN = 0.03
_STEPS = 150  # Of a typical run, roughly.
_GRADIENTS = 5
_SECONDS_PER_CELL = 3e-6


class Bbvi:
    name = "bbvi"
    options = ("iterations",)

    def supports(self, task: Task) -> bool:
        return isinstance(task, LabelTask) and task.spec.fixed_priors and not task.problem.side

    def cost(self, task: Task, options: Options) -> Cost:
        work = task.workload
        return Cost(_STEPS * (_GRADIENTS * work.gradient_seconds + work.values * _SECONDS_PER_CELL))

    def run(self, task: Task, options: Options) -> Approximation:
        assert isinstance(task, LabelTask)
        return _two_stages(task.spec, task.problem, options.iterations, options.rng())


def softplus(free: Array) -> Array:
    return np.asarray(np.logaddexp(0, free))


def inverse_softplus(value: Array) -> Array:
    return np.asarray(value + np.log(-np.expm1(-value)))


def dirichlet_gradient(
    free: Array, target: Array, samples: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The ELBO's gradient in ``free``, and the draws' mean log-probabilities.

    The arrays are (outcome, factor). A factor's blanket is ``sum((target - 1) * log p)``.
    """
    gradient = np.empty_like(free)
    mean_log = np.empty_like(free)
    step = max(BLOCK_VALUES // (samples * len(free)), 1)
    for start in range(0, free.shape[1], step):
        part = np.s_[:, start : start + step]
        own = softplus(free[part])
        log_p = dirichlet.sample_log(np.repeat(own[..., None], samples, axis=-1), rng)
        log_ratio = np.einsum("af,afs->fs", target[part] - own, log_p)  # Up to a constant.
        score = log_p - dirichlet.expected_log(own)[..., None]  # (12.30), (12.31), (12.33).
        mean_log[part] = log_p.mean(axis=-1)
        # The score has mean zero, so taking a multiple of it away changes only the variance.
        log_ratio -= log_ratio.mean(axis=-1, keepdims=True)
        gradient[part] = np.einsum("afs,fs->af", score, log_ratio) / (samples - 1)
    return gradient * expit(free), mean_log


def categorical_gradient(free: Array, log_joint: Array) -> Array:
    """The ELBO's gradient in ``free``, (12.32) summed over z. The arrays are (class, item)."""
    weights = softplus(free)
    p = dirichlet.mean(weights)
    log_ratio = log_joint - np.log(p)
    return np.asarray((log_ratio - (p * log_ratio).sum(axis=0)) * expit(free) / weights.sum(axis=0))


class _AdaptiveRate:
    """Near 1 while a factor's steps agree, and falling once they are only noise."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.mean = np.zeros(shape)
        self.square = np.zeros(shape[1])
        self.window = np.ones(shape[1])

    def __call__(self, step: Array) -> Array:
        self.mean += (step - self.mean) / self.window
        self.square += ((step**2).sum(axis=0) - self.square) / self.window
        rate = (self.mean**2).sum(axis=0) / np.maximum(self.square, 1e-300)
        self.window = np.maximum(self.window * (1 - rate) + 1, 2)
        return np.asarray(rate)


class _DirichletFactors:
    def __init__(self, start: Array) -> None:
        self.shape = start.shape
        self.free = inverse_softplus(start.reshape(len(start), -1))
        self.rate = _AdaptiveRate(self.free.shape)

    @property
    def value(self) -> Array:
        return softplus(self.free).reshape(self.shape)

    def step(self, target: Array, rng: np.random.Generator) -> Array:
        """Move toward the blanket's optimum, and return the mean log of the draws."""
        own = softplus(self.free)
        derivative = expit(self.free)
        samples = max(SAMPLES, 4 * len(own))
        gradient, mean_log = dirichlet_gradient(self.free, target.reshape(own.shape), samples, rng)
        gradient /= derivative
        # The Fisher information is diagonal minus a constant, so it inverts in closed form.
        inverse = 1 / polygamma(1, own)
        off_diagonal = polygamma(1, own.sum(axis=0))
        shared = (inverse * gradient).sum(axis=0) / (1 / off_diagonal - inverse.sum(axis=0))
        natural = inverse * (gradient + shared)
        length = np.sqrt(np.abs((natural * gradient).sum(axis=0)))
        natural *= _TRUST_RADIUS / np.maximum(length, _TRUST_RADIUS)
        change = np.clip(self.rate(natural) * natural, -own / 2, 2 * own)
        self.free += change / derivative
        return mean_log.reshape(self.shape)


class _CategoricalFactors:
    def __init__(self, start: Array) -> None:
        self._set(start)
        self.rate = _AdaptiveRate(start.shape)

    def _set(self, weights: Array) -> None:
        self.value = np.maximum(dirichlet.mean(weights), 1e-100)

    def step(self, log_joint: Array) -> None:
        free = inverse_softplus(self.value)
        derivative = expit(free)
        in_log_p = categorical_gradient(free, log_joint) / derivative  # The natural gradient.
        change = self.rate(in_log_p) * in_log_p * self.value / derivative
        self._set(softplus(np.maximum(free + change, -230)))


def _two_stages(
    spec: LabelSpec, problem: Problem, iterations: int, rng: np.random.Generator
) -> Approximation:
    """The credibility stage, then the labeling stage with the first one's result as its prior."""
    (kind,) = problem.kinds
    priors = spec.priors(problem)
    prior = priors.labelers.prior[kind]
    rho = priors.items.concentration
    gold = problem.gold_counts
    unknown = np.flatnonzero(problem.gold < 0)

    def elbo(answers: Array, pi: Array, p: Array) -> float:
        """Of both stages together, in closed form: it only decides when to stop."""
        counts = problem.split(matrix.T @ p.T)[kind] + gold.answers[kind]
        classes = p.sum(axis=1) + gold.classes.sum(axis=0)
        fit = (counts * dirichlet.expected_log(answers)).sum() + classes @ dirichlet.expected_log(
            pi
        )
        penalty = dirichlet.divergence(answers, prior) + dirichlet.divergence(pi, rho)
        return float(fit - (p * np.log(p)).sum() - penalty)

    def stage(answer_prior: Array, pi_prior: Array, start: Array, steps: int) -> list[float]:
        z = _CategoricalFactors(start)
        trace: list[float] = []
        while len(trace) < steps and not _levelled(trace):
            counts = problem.split(matrix.T @ z.value.T)[kind]
            log_cells = answers.step(answer_prior + counts, rng)
            log_pi = pi.step(pi_prior + z.value.sum(axis=1), rng)
            z.step((matrix @ log_cells.reshape(-1, problem.n_classes) + log_pi).T)
            trace.append(elbo(answers.value, pi.value, z.value))
        start[:] = z.value
        return trace

    matrix = problem.matrix[unknown[:0]]  # Every class is known in the first stage.
    answers = _DirichletFactors(prior)
    pi = _DirichletFactors(rho)
    no_items = np.empty((problem.n_classes, 0))
    trace = stage(prior + gold.answers[kind], rho + gold.classes.sum(axis=0), no_items, iterations)
    levelled = _levelled(trace)

    probabilities = first_sweep(problem).probabilities
    if len(unknown):
        matrix = problem.matrix[unknown]
        start = probabilities[unknown].T.copy()
        answer_prior = answers.value
        pi_prior = pi.value
        answers = _DirichletFactors(answer_prior + problem.split(matrix.T @ start.T)[kind])
        pi = _DirichletFactors(pi_prior + start.sum(axis=1))
        trace = []
        arrived = False
        while len(trace) < iterations and not arrived:
            # Along a flat ridge, the ELBO levels off and the rates decay long before the top.
            answers = _DirichletFactors(answers.value)
            pi = _DirichletFactors(pi.value)
            trace += (last := stage(answer_prior, pi_prior, start, iterations - len(trace)))
            probabilities[unknown] = dirichlet.mean(start).T
            arrived = _levelled(last) and _near_the_top(spec, problem, probabilities)
        levelled &= arrived

    implied = ExpectedCounts({kind: answers.value - prior}, (pi.value - rho)[None])
    return Approximation(spec.update(problem, implied), probabilities, np.array(trace), levelled)


def _near_the_top(spec: LabelSpec, problem: Problem, probabilities: Array) -> bool:
    """Whether exact steps from here would leave every class's count within half an sd."""
    top = coordinate_ascent(
        spec, problem, start=probabilities, tolerance=TOLERANCE / 10
    ).probabilities
    there = top.sum(axis=0)
    here = probabilities.sum(axis=0)
    return bool((np.abs(there - here) < np.sqrt(there * (1 - there / len(top)) + 1) / 2).all())


def _levelled(trace: list[float]) -> bool:
    if len(trace) < 2 * _PATIENCE:
        return False
    gain = np.mean(trace[-_PATIENCE:]) - np.mean(trace[-2 * _PATIENCE : -_PATIENCE])
    return bool(gain < _LEAST_GAIN + 1e-6 * abs(trace[-1]))
