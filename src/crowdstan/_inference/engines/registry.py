"""Choose an engine by name, check its options and its cost, and run it."""

import secrets
from collections.abc import Mapping
from typing import Any

from crowdstan._inference.engines.advi import Advi
from crowdstan._inference.engines.laplace import Laplace
from crowdstan._inference.engines.nuts import Nuts
from crowdstan._inference.engines.options import COMMON, Options
from crowdstan._inference.engines.pathfinder import Pathfinder
from crowdstan._inference.engines.protocols import Engine, Task
from crowdstan._support.errors import InputError, advice, check_choice, check_count, listing, warn
from crowdstan._support.limits import (
    LONG_RUN_SECONDS,
)
from crowdstan._support.machine import check_draws_fit, rounds_of, slowness
from crowdstan._support.types import Seed

ENGINES: list[Engine] = [Nuts(), Advi(), Advi("fullrank", "fullrank"), Pathfinder(), Laplace()]
_LISTED_FIRST = {"nuts": -5, "gibbs": -4, "advi": -3, "cavi": -2, "bbvi": -1}
_WORTH_TIMING = 10  # Seconds. No machine turns less than this into a long run.
_READING: tuple[str, ...] = (
    "format",
    "columns",
    "classes",
    "repeats",
    "question",
    "labeler_per_file",
)
_READING += ("labelers", "items", "header", "sheet", "encoding", "missing")


def register(engine: Engine) -> None:
    """Stan's engines serve every model. A model registers any that are its own."""
    ENGINES.append(engine)
    ENGINES.sort(key=lambda each: _LISTED_FIRST.get(each.name, 0))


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
    chosen = getattr(engine, "defaults", {}) | defaults
    chosen |= {name: value for name, value in given.items() if value is not None}
    own_seed = secrets.randbits(32) if seed is None else int(seed)
    return Options(own_seed, **chosen, extends=given.get("draws") is None)


def options_for(engine: Engine, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that this engine takes. One that no engine takes is an error."""
    for name in given:
        check_choice("option", name, sorted({*COMMON, *(n for e in ENGINES for n in e.options)}))
    return {name: value for name, value in given.items() if name in (*COMMON, *engine.options)}


def check_cost(engine: Engine, task: Task, options: Options) -> None:
    """Refuse a run that won't fit in memory, and announce one that will take long."""
    workload = task.workload
    cost = engine.cost(task, options)
    check_draws_fit(workload.values, cost.draws, workload.smaller)
    seconds = cost.seconds * rounds_of(cost.chains)
    seconds *= slowness() if seconds > _WORTH_TIMING else 1
    if seconds * cost.overrun > LONG_RUN_SECONDS:
        ends = dict.fromkeys(f"{seconds * factor / 60:,.0f}" for factor in (1, cost.overrun))
        wait = f" will take roughly {' to '.join(ends)} minutes here. "
        quicker = {"cavi": "", "gibbs": workload.smaller}.get(engine.name, workload.quicker)
        warn(advice("{method}", method=engine.name), wait, quicker)
