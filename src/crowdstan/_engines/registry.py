"""Choose an engine by name, check its options and its cost, and run it."""

import secrets
from collections.abc import Mapping
from typing import Any

from crowdstan._checks.design import is_identified
from crowdstan._engines.advi import Advi
from crowdstan._engines.bbvi import Bbvi
from crowdstan._engines.cavi import Cavi
from crowdstan._engines.gibbs import Gibbs
from crowdstan._engines.label_task import LabelTask
from crowdstan._engines.laplace import Laplace
from crowdstan._engines.nuts import Nuts
from crowdstan._engines.options import COMMON, Options
from crowdstan._engines.pathfinder import Pathfinder
from crowdstan._engines.protocols import Engine, Task
from crowdstan._errors import InputError, advice, check_choice, check_count, listing, warn
from crowdstan._limits import (
    LONG_RUN_SECONDS,
    MAX_EXACT_CELLS,
    MAX_EXACT_WORK,
    MAX_RUN_ON,
    SMALL_PROBLEM,
)
from crowdstan._machine import check_draws_fit, draws_fit, rounds_of, slowness
from crowdstan._types import Seed

ENGINES: list[Engine] = [
    Nuts(),
    Gibbs(),
    Advi(),
    Cavi(),
    Bbvi(),
    Advi("fullrank", "fullrank"),
    Pathfinder(),
    Laplace(),
]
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
    chosen = getattr(engine, "defaults", {}) | defaults
    chosen |= {name: value for name, value in given.items() if value is not None}
    own_seed = secrets.randbits(32) if seed is None else int(seed)
    return Options(own_seed, **chosen, runs_on=given.get("draws") is None)


def options_for(engine: Engine, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that this engine takes. One that no engine takes is an error."""
    for name in given:
        check_choice("option", name, sorted({*COMMON, *(n for e in ENGINES for n in e.options)}))
    return {name: value for name, value in given.items() if name in (*COMMON, *engine.options)}


def automatic(task: LabelTask, given: Mapping[str, Any]) -> str:
    """Only a lack of memory lets the machine change the choice, and then with a warning."""
    given = {n: value for n, value in given.items() if value is not None}
    if not given.keys() <= set(COMMON) - {"output_dir"}:
        engines = engines_for(task)
        takers = [n for n, e in engines.items() if given.keys() <= {*COMMON, *e.options}]
        return next((name for name in ("nuts", "cavi", *takers) if name in takers), "nuts")
    engine = choose(task, _by_size(task))
    draws = engine.cost(task, check_options(engine, 0, given)).draws
    if draws_fit(task.workload.values, draws):
        return engine.name
    warn(
        f"The draws of {engine.name!r} would fill over half of this machine's memory, so the fit "
        "is by 'cavi', whose intervals are too narrow. ",
        advice("For an exact fit, ask for fewer draws, such as {draws}.", draws=250),
    )
    return "cavi"


def _by_size(task: LabelTask) -> str:
    """NUTS for a small problem, then the exact method that should converge soonest, then CAVI."""
    if task.problem.n_cells > MAX_EXACT_CELLS:
        return "cavi"
    exact = [engine for name, engine in engines_for(task).items() if name in ("nuts", "gibbs")]
    costs = {engine.name: engine.cost(task, check_options(engine, 0, {})) for engine in exact}
    affordable = [name for name, cost in costs.items() if cost.work <= MAX_EXACT_WORK]
    if "nuts" in affordable and max(task.problem.n_items, task.problem.n_cells) <= SMALL_PROBLEM:
        return "nuts"
    expected = {name: costs[name].work * costs[name].overrun for name in affordable}
    if "gibbs" in expected and not is_identified(task.problem):
        expected["gibbs"] *= MAX_RUN_ON  # It creeps along a ridge that only the prior bounds.
    return min(expected, key=expected.__getitem__, default="cavi")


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
