"""Coordinate-ascent variational inference."""

from collections.abc import Callable
from typing import NamedTuple

from crowdstan._inference.engines.options import Options
from crowdstan._inference.engines.progress import sweep_counter
from crowdstan._inference.engines.protocols import Cost, Engine, Task
from crowdstan._labels.annotation.ascent import Approximation, coordinate_ascent
from crowdstan._labels.annotation.engines.label_task import LabelTask
from crowdstan._labels.annotation.protocols import Factors, LabelSpec
from crowdstan._reading.problem import Problem
from crowdstan._support.types import Array

# Rough seconds of a sweep, per vote and class and per answer probability, and how many it takes.
_PER_VOTE = 6e-9
_PER_CELL = 7e-8
_USUAL_SWEEPS = 30


class WarmStart(NamedTuple):
    probabilities: Array | None = None
    factors: Factors | None = None


class Cavi:
    name = "cavi"
    options = ("iterations", "warm_start")

    def supports(self, task: Task) -> bool:
        return isinstance(task, LabelTask) and not task.spec.whole

    def cost(self, task: Task, options: Options) -> Cost:
        assert isinstance(task, LabelTask)
        problem = task.problem
        sweep = _PER_VOTE * len(problem.votes) * problem.n_classes + _PER_CELL * problem.n_cells
        return Cost(min(options.iterations, _USUAL_SWEEPS) * sweep)

    def run(self, task: Task, options: Options) -> Approximation:
        assert isinstance(task, LabelTask)
        return task.solved or solver(self, options)(task.spec, task.problem)


def solver(engine: Engine, options: Options) -> Callable[[LabelSpec, Problem], Approximation]:
    """Coordinate ascent as the user set it, where it is the engine, and otherwise by default."""
    if not isinstance(engine, Cavi):
        return coordinate_ascent
    start, factors = options.warm_start or WarmStart()

    def solve(spec: LabelSpec, problem: Problem) -> Approximation:
        with sweep_counter(options) as progress:
            return coordinate_ascent(
                spec,
                problem,
                sweeps=options.iterations,
                start=start,
                factors=factors,
                progress=progress,
            )

    return solve
