"""What an engine is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from crowdstan._inference.engines.options import Options
from crowdstan._inference.stan_data import StanJob
from crowdstan._support.errors import Message
from crowdstan._support.types import Array, Draws


@dataclass(frozen=True)
class SamplerRun:
    """Draws from Markov chains, or from an approximation, which may have an ELBO or a k-hat."""

    draws: Draws
    sample_stats: dict[str, Array] = field(default_factory=dict)
    elbo: Array | None = None
    converged: bool = True
    compile_seconds: float = 0.0
    pareto_k: float | None = None
    cmdstan: Any = None
    limits: dict[str, Any] = field(default_factory=dict)  # For chain_diagnostics, if not the usual.
    independent: bool = False  # For an approximation that has neither.
    thin: int = 1  # Iterations from one draw to the next.
    longer: Callable[[], "SamplerRun"] | None = None  # Extends the chains, over these draws.

    @property
    def is_approximation(self) -> bool:
        return self.independent or self.elbo is not None or self.pareto_k is not None

    def extended(self, rhat: float | None, ess: float | None) -> "SamplerRun | None":
        """A longer run, where the chains haven't mixed and may go on."""
        if self.longer is None or rhat is None or ess is None:
            return None
        mixed = rhat <= self.limits["rhat_limit"] and ess >= self.limits["least_ess"]
        return None if mixed else self.longer()


class Factorised(Protocol):
    """A variational fit that keeps its factors, and has no draws yet."""

    @property
    def elbo(self) -> Array: ...

    @property
    def converged(self) -> bool: ...


class Workload(NamedTuple):
    """The size of a model on its data. Seconds are rough, for one core of a current processor."""

    values: int  # In one draw.
    gradient_seconds: float
    leapfrogs: float  # In one iteration of NUTS.
    smaller: Message  # What to do where the draws won't fit in memory,
    quicker: Message  # and where the run would take long.


class Cost(NamedTuple):
    """Rough, and from the problem alone."""

    seconds: float  # Of one chain, on one core.
    draws: int = 0  # Held in memory at once.
    overrun: float = 1  # The factor by which a hard posterior may exceed the seconds.
    chains: int = 1

    @property
    def work(self) -> float:
        """The seconds of all chains together."""
        return self.seconds * self.chains


class Task(Protocol):
    """A model together with its data."""

    @property
    def name(self) -> str: ...

    @property
    def workload(self) -> Workload: ...

    @property
    def has_stan(self) -> bool: ...

    def stan_job(self, options: Options) -> StanJob: ...


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def options(self) -> tuple[str, ...]:
        """The fields of :class:`Options` that it takes, beyond those that all engines take."""

    def supports(self, task: Task) -> bool: ...

    def cost(self, task: Task, options: Options) -> Cost: ...

    def run(self, task: Task, options: Options) -> SamplerRun | Factorised: ...
