"""The one way in which an engine runs, for labels, BBMC and rankings alike."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crowdstan._inference.diagnostics import Diagnostics, chain_diagnostics, variational_diagnostics
from crowdstan._inference.engines import registry
from crowdstan._inference.engines.options import Options
from crowdstan._inference.engines.protocols import Engine, Factorised, SamplerRun, Task
from crowdstan._inference.run import Run, Timing, Transient
from crowdstan._support.types import Draws, Index, Seed

Variables = tuple[Draws, Mapping[str, Sequence[Index]]]  # With the names along the axes of each.


@dataclass
class Runner:
    """A fit's engine and options, with its clock."""

    engine: Engine
    options: Options
    began: float = field(default_factory=time.perf_counter)
    sample: SamplerRun = field(default_factory=lambda: SamplerRun({}))
    finished: float = 0.0
    diagnostics: Diagnostics = field(init=False)

    @staticmethod
    def of(
        task: Task, method: str, seed: Seed, given: Mapping[str, Any], **defaults: Any
    ) -> "Runner":
        engine = registry.choose(task, method)
        options = registry.check_options(engine, seed, given, **defaults)
        registry.check_cost(engine, task, options)
        return Runner(engine, options)

    def run(
        self, task: Task, judge: Callable[[SamplerRun], Diagnostics]
    ) -> SamplerRun | Factorised:
        """Chains are extended, within limits, until ``judge`` finds that they have mixed."""
        output = self.engine.run(task, self.options)
        self.finished = time.perf_counter()
        if not isinstance(output, SamplerRun):
            self.diagnostics = variational_diagnostics(output.elbo, output.converged)
            return output
        self.diagnostics = judge(output)
        while longer := output.extended(self.diagnostics.max_rhat, self.diagnostics.min_ess):
            output = longer
            self.finished = time.perf_counter()
            self.diagnostics = judge(output)
        self.sample = output
        return output

    def draws(self, task: Task, variables: Callable[[Draws], Variables], **limits: Any) -> Draws:
        """For a model whose every engine gives draws. ``variables`` picks those to judge."""
        self.run(task, lambda sample: diagnose(sample, lambda: variables(sample.draws), **limits))
        return self.sample.draws

    def record(self, model: str, settings: dict[str, Any], notes: Sequence[str] = ()) -> Run:
        """Post-processing ends now."""
        compiling = self.sample.compile_seconds
        inferring = self.finished - self.began - compiling
        return Run(
            model,
            settings,
            self.engine.name,
            self.options.seed,
            self.diagnostics,
            Timing(compiling, inferring, time.perf_counter() - self.finished),
            self.sample.sample_stats,
            tuple(notes),
            Transient(self.sample.cmdstan),
            edited=bool(self.options.stan_code),
        )


def diagnose(
    sample: SamplerRun,
    variables: Callable[[], Variables],
    problems: Sequence[str] = (),
    **more: Any,
) -> Diagnostics:
    if sample.is_approximation:
        return variational_diagnostics(sample.elbo, sample.converged, problems, sample.pareto_k)
    return chain_diagnostics(
        *variables(),
        sample.sample_stats,
        problems=problems,
        thin=sample.thin,
        **sample.limits | more,
    )
