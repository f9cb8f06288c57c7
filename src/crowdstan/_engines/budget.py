"""Refuse a run that won't fit in memory, and announce one that will take long."""

import math

from crowdstan._engines.options import Options
from crowdstan._errors import InputError, warn
from crowdstan._limits import DRAWS_SHARE_OF_MEMORY, LONG_RUN_SECONDS, MAX_GRAM_CELLS
from crowdstan._machine import memory_bytes, usable_cores
from crowdstan._models.preference import PreferenceProblem
from crowdstan._models.problem import Problem

_COPIES = 5  # Of the draws, while they are read and turned into probabilities.
_ADVICE = "method='cavi' gives nearly the same labels in a small part of the time and memory."


def check_draws_fit(values_per_draw: int, draws: int, advice: str) -> None:
    needed = 8 * _COPIES * values_per_draw * draws
    if needed > DRAWS_SHARE_OF_MEMORY * memory_bytes():
        raise InputError(
            f"{draws:,} draws of {values_per_draw:,} values need about {needed / 1e9:,.0f} GB, "
            f"over half of this machine's memory. {advice}"
        )


def check_budget(method: str, problem: Problem, options: Options, *, pooled: bool) -> None:
    """The costs are rough seconds on one core of a current processor."""
    cells, classes = problem.n_cells, problem.n_classes
    gradient = classes * (1e-9 * len(problem.votes) + 1e-8 * problem.n_items)
    gradient += cells * (2.5e-7 if pooled else 5e-8)
    if method == "nuts":
        check_draws_fit(cells, options.chains * options.draws, _ADVICE)
        leapfrogs = 15 * max(cells / 250, 1) ** 0.25
        rounds = math.ceil(options.chains / usable_cores())
        seconds = rounds * (options.warmup + options.draws) * (leapfrogs * gradient + 1e-6 * cells)
    elif method == "advi":
        check_draws_fit(cells, options.draws, _ADVICE)
        seconds = 7 * options.iterations * gradient + 1e-6 * cells * options.draws
    else:
        seconds = 150 * (5 * gradient + cells * 3e-6) if method == "bbvi" else 0
    _announce(method, seconds, _ADVICE)


def check_preference_budget(
    method: str, problem: PreferenceProblem, options: Options, size: int
) -> None:
    """``size`` is the most preferences. Costs are as rough as above."""
    votes, labelers, width = len(problem.votes), len(problem.votes.labelers), problem.x.shape[1]
    advice = "Use fewer features, such as their first principal components, or fewer draws=."
    if labelers * width**2 > MAX_GRAM_CELLS:
        raise InputError(
            f"{labelers:,} labelers with {width:,} features exceed the limit of "
            f"{MAX_GRAM_CELLS:,} on labelers x features x features. Use fewer features."
        )
    check_draws_fit(labelers * width, options.chains * options.draws, advice)
    steps = math.ceil(options.chains / usable_cores()) * (options.warmup + options.draws)
    if method == "gibbs":
        sweep = votes * (1e-7 + 5e-9 * width) + labelers * (8e-6 + 3e-8 * width**2)
        _announce(method, steps * (sweep + 2e-8 * width**3), advice)
    else:
        gradients = 15 * steps if method == "nuts" else 7 * options.iterations
        _announce(method, gradients * 5e-8 * votes * 2**size, "method='gibbs' is far quicker.")


def _announce(method: str, seconds: float, advice: str) -> None:
    if seconds > LONG_RUN_SECONDS:
        warn(f"method={method!r} will take roughly {seconds / 60:,.0f} minutes here. {advice}")
