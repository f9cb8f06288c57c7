"""BBMC on its votes, as engines take it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import log_ndtr

from crowdstan._bbmc.gibbs import gibbs_cost, run_gibbs
from crowdstan._bbmc.problem import (
    PreferencePrior,
    PreferenceProblem,
    all_patterns,
    gamma_precision,
)
from crowdstan._inference.engines.options import Options
from crowdstan._inference.engines.protocols import Cost, SamplerRun, Task, Workload
from crowdstan._inference.stan_data import StanJob, whole_program
from crowdstan._support.errors import InputError, Message, advice
from crowdstan._support.limits import MAX_GRAM_CELLS
from crowdstan._support.types import Array, Draws

_MOST_PRIOR_MARGIN = 1e7  # Its square is the condition number of gamma's precision.
_PILOT_SWEEPS = 500  # Of Gibbs, to start Stan from.
_PER_VOTE_AND_PATTERN = 5e-8  # Rough costs of stan/preference.stan.
_LEAPFROGS = 15
_FEWER = advice("Use fewer features, such as their first principal components, or fewer {draws}.")


@dataclass(frozen=True, eq=False)
class PreferenceTask:
    name: str
    prior: PreferencePrior
    problem: PreferenceProblem
    starts: list[tuple[Array, Array]] | None = None  # See run_gibbs.
    has_stan: ClassVar[bool] = True

    def __post_init__(self) -> None:
        problem = self.problem
        sigma = self.prior.sigma
        labelers = len(problem.votes.labelers)
        width = problem.x.shape[1]
        if sigma * np.linalg.norm(problem.signed_x) > _MOST_PRIOR_MARGIN:
            raise InputError(
                f"With features up to {np.abs(problem.x).max():.2g} and sigma={sigma:g}, the "
                "prior is lost to rounding. Keep standardize=True, or lower sigma."
            )
        if labelers * width**2 > MAX_GRAM_CELLS:
            raise InputError(
                f"{labelers:,} labelers with {width:,} features exceed the limit of "
                f"{MAX_GRAM_CELLS:,} on labelers x features x features. Use fewer features."
            )

    @property
    def workload(self) -> Workload:
        votes = self.problem.votes
        size = self.prior.max_preferences
        gradient = _PER_VOTE_AND_PATTERN * len(votes) * 2.0 ** min(size, 100)
        quicker = Message(advice("{method} is the quickest. ", method="gibbs"), _FEWER)
        values = len(votes.labelers) * self.problem.x.shape[1]
        return Workload(values, gradient, _LEAPFROGS, _FEWER, quicker)

    def stan_job(self, options: Options) -> StanJob:
        if options.stan_code is not None or options.stan_data:
            raise InputError("Run an edited BBMC program with cmdstanpy, on model.stan_data(...).")
        problem = self.problem
        prior = self.prior
        rng = options.rng().spawn(2)[1]
        short = Options(options.seed, chains=1, warmup=_PILOT_SWEEPS, draws=4, progress=False)
        pilot = run_gibbs(prior, problem, short).draws
        z = pilot["z"][0, 0]
        gamma = pilot["gamma"][0, 0]
        covariance = np.linalg.inv(gamma_precision(problem.gram, z[None], prior.sigma)[0])
        variance = np.diag(covariance).reshape(gamma.shape)
        data = {
            "K": prior.max_preferences,
            "J": len(z),
            "D": gamma.shape[1],
            "V": len(problem.votes),
            "first_vote": problem.first_vote + 1,
            "signed_x": problem.signed_x,
            "alpha": prior.alpha,
            "sigma": prior.sigma,
            "gamma_centre": gamma.T,
            "gamma_spread": np.sqrt(variance).T,
        }
        share = (z.sum(axis=0) + 0.5) / (len(z) + 1)
        starts = {"gamma": (gamma.T, np.sqrt(variance).T), "share": (share, 0 * share)}

        def decode(variables: Mapping[str, Array]) -> Draws:
            gammas = variables["gamma"].swapaxes(2, 3)
            return {"gamma": gammas, "z": _draw_z(problem, gammas, variables["share"], rng)}

        return StanJob(whole_program("preference"), data, starts, decode)


class PreferenceGibbs:
    name = "gibbs"
    options = ()

    def supports(self, task: Task) -> bool:
        return isinstance(task, PreferenceTask)

    def cost(self, task: Task, options: Options) -> Cost:
        assert isinstance(task, PreferenceTask)
        return gibbs_cost(task.problem, options)

    def run(self, task: Task, options: Options) -> SamplerRun:
        assert isinstance(task, PreferenceTask)
        return run_gibbs(task.prior, task.problem, options, task.starts)


def _draw_z(
    problem: PreferenceProblem, gammas: Array, shares: Array, rng: np.random.Generator
) -> Array:
    """Z given each of Stan's draws, in which it was summed out."""
    size = gammas.shape[2]
    patterns = all_patterns(size)
    z = np.empty((*gammas.shape[:2], len(problem.gram), size), dtype=np.int8)
    for draw in np.ndindex(*gammas.shape[:2]):
        share = np.clip(shares[draw], 1e-300, 1 - 1e-16)
        by_vote = log_ndtr(problem.signed_x @ (patterns @ gammas[draw]).T)
        scores = np.add.reduceat(by_vote, problem.first_vote[:-1], axis=0)
        scores += patterns @ np.log(share) + (1 - patterns) @ np.log1p(-share)
        z[draw] = patterns[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    return z
