"""Choose an engine by name, check its options and its cost, and run it."""

import secrets
from collections.abc import Mapping
from typing import Any

from crowdstan._core.ascent import Approximation
from crowdstan._engines.advi import Advi
from crowdstan._engines.bbvi import Bbvi
from crowdstan._engines.cavi import Cavi
from crowdstan._engines.nuts import Nuts
from crowdstan._engines.options import COMMON, Options
from crowdstan._engines.protocols import Engine, SamplerRun, Task
from crowdstan._errors import InputError, advice, check_choice, check_count, listing, warn
from crowdstan._limits import LONG_RUN_SECONDS
from crowdstan._machine import check_draws_fit
from crowdstan._types import Seed

ENGINES: list[Engine] = [Nuts(), Advi(), Cavi(), Bbvi()]
_READING = ("format", "columns", "classes", "repeats", "question")


def register(engine: Engine) -> None:
    ENGINES.append(engine)


def engines_for(task: Task) -> dict[str, Engine]:
    return {engine.name: engine for engine in ENGINES if engine.supports(task)}


def choose(task: Task, method: str) -> Engine:
    engines = engines_for(task)
    check_choice(f"method for {task.name}", method, engines)
    return engines[method]


def check_options(engine: Engine, seed: Seed, given: Mapping[str, Any], **defaults: Any) -> Options:
    accepted = (*COMMON, *engine.options)
    for name in given:
        if name in _READING:
            raise InputError(
                f"{name} is an unknown option here. It belongs to read_votes: in place of the "
                f"votes, pass read_votes(votes, {name}=...)."
            )
        if name not in accepted and (others := [e.name for e in ENGINES if name in e.options]):
            raise InputError(f"{name} is an option of {listing(others)}, not of {engine.name!r}.")
        check_choice("option", name, accepted)
    if seed is not None:
        check_count("seed", seed, 0)
    chosen = defaults | {name: value for name, value in given.items() if value is not None}
    return Options(secrets.randbits(32) if seed is None else int(seed), **chosen)


def options_for(engine: Engine, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that this engine takes. One that no engine takes is an error."""
    for name in given:
        check_choice("option", name, sorted({*COMMON, *(n for e in ENGINES for n in e.options)}))
    return {name: value for name, value in given.items() if name in (*COMMON, *engine.options)}


def run(engine: Engine, task: Task, options: Options) -> SamplerRun | Approximation:
    """Refuse a run that won't fit in memory, and announce one that will take long."""
    workload, cost = task.workload, engine.cost(task, options)
    check_draws_fit(workload.values, cost.draws, workload.smaller)
    if cost.seconds > LONG_RUN_SECONDS:
        wait = f" will take roughly {cost.seconds / 60:,.0f} minutes here. "
        warn(advice("{method}", method=engine.name), wait, workload.quicker)
    return engine.run(task, options)
