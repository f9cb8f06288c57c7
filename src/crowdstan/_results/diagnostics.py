"""Whether a fit converged, and what to try where it didn't."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowdstan._errors import Message, advice, counted
from crowdstan._results.mixing import rhat_and_ess
from crowdstan._results.record import Record
from crowdstan._types import Array, Draws, Index, Series

RHAT_LIMIT, _ESS_PER_CHAIN = 1.01, 100  # As Vehtari et al. (2021) recommend.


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

    def __str__(self) -> str:
        verdict = "converged" if self.converged else "did NOT converge"
        if self.max_rhat is None:
            return f"{verdict}; an approximation, so no R-hat"
        figures = f"R-hat at most {self.max_rhat:.3f}, ESS at least {self.min_ess:,.0f}"
        return f"{verdict}; {figures}, {counted(self.divergences or 0, 'divergence')}"


def variational_diagnostics(
    elbo: Array, converged: bool, problems: Sequence[str] = ()
) -> Diagnostics:
    if not converged:
        fix = advice("Raise {iterations}, or compare with a Markov chain method.")
        problems = [*problems, Message("The approximation was still moving when it stopped. ", fix)]
    return Diagnostics(not problems, tuple(problems), elbo=elbo)


def chain_diagnostics(
    draws: Draws,
    coordinates: Mapping[str, Sequence[Index]],
    divergences: int,
    *,
    items: pd.DataFrame | None = None,
    rhat_limit: float = RHAT_LIMIT,
    least_ess: int | None = None,
    problems: Sequence[str] = (),
) -> Diagnostics:
    """``coordinates`` names the variables to judge, and ``items`` has columns rhat and ess."""
    chains, length = next(iter(draws.values())).shape[:2]
    names = [
        f"{variable}[{', '.join(map(str, position))}]"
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
    max_rhat, min_ess = float(every[:, 0].max()), float(every[:, 1].min())

    found = list(problems)
    longer = advice("Try {draws} with a longer warmup", draws=4 * length)
    least_ess = least_ess or _ESS_PER_CHAIN * chains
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
    if divergences:
        found.append(
            Message(
                f"The sampler had {counted(divergences, 'divergence')}, so it may have missed part "
                "of the posterior. ",
                advice("Try {adapt_delta}.", adapt_delta=0.99),
            )
        )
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
    )
