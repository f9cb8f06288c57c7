"""Whether a fit converged, and what to try where it didn't."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowdstan._inference.engines.extending import ESS_PER_CHAIN, RHAT_LIMIT
from crowdstan._inference.mixing import rhat_and_ess
from crowdstan._support.errors import Message, advice, counted
from crowdstan._support.record import Record
from crowdstan._support.types import Array, Draws, Index, Series

_MOST_PARETO_K = 0.7  # Yao et al. (2018).
_LEAST_EBFMI = 0.3  # As CmdStan's diagnose has it.
_MOST_SATURATED = 0.01  # A few trajectories that were cut short cost only time.


@dataclass(frozen=True, eq=False)
class Diagnostics(Record):
    """Evidence on whether the inference worked.

    Variational fits have ``elbo`` and None for the rest: their draws are independent, and
    would pass R-hat however poor the approximation.

    Attributes
    ----------
    converged : bool
        Whether ``problems`` is empty.
    problems : tuple of str
        What is wrong, and what to try.
    max_rhat, min_ess : float
        The worst rank-normalised R-hat and bulk ESS, over parameters and items.
    divergences : int
    rhat, ess : pandas.Series
        By parameter.
    item_rhat, item_ess : pandas.Series
        By item without gold, for the probability of its label.
    elbo : numpy.ndarray
        The evidence lower bound at each step.
    pareto_k : float
        For Stan's approximations. Above 0.7, the approximation is far from the posterior.
    saturated : int
        The draws of NUTS that reached the greatest tree depth.
    min_ebfmi : float
        The least energy fraction of missing information over the chains of NUTS.
    """

    converged: bool
    problems: tuple[str, ...] = ()
    max_rhat: float | None = None
    min_ess: float | None = None
    divergences: int | None = None
    rhat: Series | None = field(default=None, repr=False)
    ess: Series | None = field(default=None, repr=False)
    item_rhat: Series | None = field(default=None, repr=False)
    item_ess: Series | None = field(default=None, repr=False)
    elbo: Array | None = field(default=None, repr=False)
    pareto_k: float | None = None
    saturated: int | None = None
    min_ebfmi: float | None = None

    def __str__(self) -> str:
        outcome = "converged" if self.converged else "did NOT converge"
        if self.converged and poor_approximation(self):
            return f"an unreliable approximation, with a Pareto k of {self.pareto_k:.2f}"
        if self.pareto_k is not None:
            return f"{outcome}; an approximation, with a Pareto k of {self.pareto_k:.2f}"
        if self.max_rhat is None:
            return f"{outcome}; an approximation, so no R-hat"
        figures = f"R-hat at most {self.max_rhat:.3f}, ESS at least {self.min_ess:,.0f}"
        return f"{outcome}; {figures}, {counted(self.divergences or 0, 'divergence')}"


def variational_diagnostics(
    elbo: Array | None, converged: bool, problems: Sequence[str] = (), pareto_k: float | None = None
) -> Diagnostics:
    if not converged:
        fix = advice("Raise {iterations}, or compare with a Markov chain method.")
        problems = [*problems, Message("The approximation was still moving when it stopped. ", fix)]
    return Diagnostics(not problems, tuple(problems), elbo=elbo, pareto_k=pareto_k)


def poor_approximation(found: Diagnostics) -> list[str]:
    """A warning where the approximation can't match the posterior, even if it converged."""
    if found.pareto_k is None or found.pareto_k <= _MOST_PARETO_K:
        return []
    finding = (
        f"Pareto k is {found.pareto_k:.2f}, above {_MOST_PARETO_K}, so this approximation is far "
        "from the posterior. Its labels are often right all the same, but "
    )
    return [Message(finding, advice("use {method} for intervals.", method="nuts"))]


def chain_diagnostics(
    draws: Draws,
    coordinates: Mapping[str, Sequence[Index]],
    stats: Mapping[str, Array],
    *,
    items: pd.DataFrame | None = None,
    rhat_limit: float = RHAT_LIMIT,
    least_ess: int | None = None,
    problems: Sequence[str] = (),
    thin: int = 1,
) -> Diagnostics:
    """``coordinates`` names the variables to judge, and ``items`` has columns rhat and ess."""
    chains, length = next(iter(draws.values())).shape[:2]
    names = [
        f"{variable}[{', '.join(map(str, position))}]" if position else variable
        for variable, axes in coordinates.items()
        for position in itertools.product(*(axis.tolist() for axis in axes))
    ]
    series = [np.moveaxis(draws[v].reshape(chains, length, -1), 2, 0) for v in coordinates]
    parameters = pd.DataFrame(
        np.concatenate(list(map(rhat_and_ess, series))),
        index=pd.Index(names, name="parameter"),
        columns=["rhat", "ess"],
    )
    every = np.vstack([parameters] if items is None else [parameters, items])
    max_rhat = float(every[:, 0].max())
    min_ess = float(every[:, 1].min())

    found = list(problems)
    longer = advice("Try {draws} with a longer warmup", draws=max(4, 2 * thin) * length)
    if thin > 1:
        longer = Message(f"They were extended to {thin} times the usual length. ", longer)
    least_ess = least_ess or ESS_PER_CHAIN * chains
    if not max_rhat <= rhat_limit:
        worst = int(every[:, 0].argmax())
        where = names[worst] if worst < len(names) else "an item's label"
        found.append(
            Message(
                f"The chains disagree: R-hat is {max_rhat:.3f} for {where}, above {rhat_limit}. ",
                longer,
                ". If it stays high, the votes allow several readings, and more gold "
                "labels or votes will settle which.",
            )
        )
    elif min_ess < least_ess:
        found.append(
            Message(f"The effective sample size is {min_ess:.0f}, under {least_ess}. ", longer, ".")
        )
    if divergences := int(np.sum(stats.get("diverging", 0))):
        found.append(
            Message(
                f"The sampler had {counted(divergences, 'divergence')}, so it may have missed part "
                "of the posterior. ",
                advice("Try {adapt_delta}.", adapt_delta=0.99),
            )
        )
    saturated, ebfmi = _trajectories(stats, found)
    return Diagnostics(
        not found,
        tuple(found),
        max_rhat,
        min_ess,
        divergences,
        parameters["rhat"],
        parameters["ess"],
        None if items is None else items["rhat"],
        None if items is None else items["ess"],
        saturated=saturated,
        min_ebfmi=ebfmi,
    )


def _trajectories(stats: Mapping[str, Array], found: list[str]) -> tuple[int | None, float | None]:
    """NUTS's saturated draws and least E-BFMI. What is amiss with them is added to ``found``."""
    if "reached_max_treedepth" not in stats:
        return None, None
    reached = stats["reached_max_treedepth"]
    energy = stats["energy"]
    ebfmi = float(((np.diff(energy) ** 2).mean(axis=1) / (energy.var(axis=1) + 1e-300)).min())
    if reached.mean() > _MOST_SATURATED:
        deeper = advice("Try {max_treedepth}.", max_treedepth=int(stats["tree_depth"].max()) + 2)
        finding = f"{reached.mean():.0%} of the draws reached the greatest tree depth. "
        found.append(Message(finding, deeper))
    if ebfmi < _LEAST_EBFMI:
        finding = f"E-BFMI is {ebfmi:.2f}, under {_LEAST_EBFMI}, so the tails are poorly explored. "
        found.append(Message(finding, advice("Try {method}.", method="gibbs")))
    return int(reached.sum()), ebfmi
