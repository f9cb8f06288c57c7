"""The methods that only the label models have, and the choice of a default method."""

from collections.abc import Mapping
from typing import Any

from crowdstan._inference.engines.options import COMMON
from crowdstan._inference.engines.registry import check_options, choose, engines_for, register
from crowdstan._inference.run import Run
from crowdstan._labels.annotation.engines.bbvi import Bbvi
from crowdstan._labels.annotation.engines.cavi import Cavi
from crowdstan._labels.annotation.engines.gibbs import LIMITS, Gibbs
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.checks.design import is_identified
from crowdstan._support.errors import advice, warn
from crowdstan._support.limits import MAX_EXACT_CELLS, MAX_EXACT_WORK, MAX_EXTENSION, SMALL_PROBLEM
from crowdstan._support.machine import draws_fit

register(Gibbs())
register(Cavi())
register(Bbvi())


def automatic(task: LabelTask, given: Mapping[str, Any]) -> str:
    """Only a lack of memory lets the machine change the choice, and then with a warning."""
    given = {n: value for n, value in given.items() if value is not None}
    engines = engines_for(task)
    if "cavi" not in engines or not given.keys() <= set(COMMON) - {"output_dir"}:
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


def reason_for_cavi(run: Run, given: Mapping[str, Any]) -> str:
    """Why a default run should give way to CAVI, or nothing if it stands."""
    rhat = run.diagnostics.max_rhat
    own_choice = any(given.get(name) is not None for name in given.keys() - {"progress"})
    if own_choice or rhat is None or rhat <= LIMITS["rhat_limit"]:
        return ""
    return (
        f"The chains of {run.method!r} didn't agree (R-hat {rhat:.2f}), most likely because they "
        "settled on different modes. So the fit is by 'cavi', which describes one mode and whose "
        "intervals are too narrow. If the classes are grades on a scale, use "
        "CrowdModel(ordered=True), which has far fewer parameters."
    )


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
        expected["gibbs"] *= MAX_EXTENSION  # It mixes slowly along the likelihood's ridge.
    return min(expected, key=expected.__getitem__, default="cavi")
