"""Coordinate-ascent variational inference."""

from typing import NamedTuple

from crowdstan._core.ascent import Approximation, ascend
from crowdstan._core.parts import Factors
from crowdstan._engines.label_task import LabelTask
from crowdstan._engines.options import Options
from crowdstan._engines.protocols import Cost, Task
from crowdstan._types import Array


class WarmStart(NamedTuple):
    probabilities: Array | None = None
    factors: Factors | None = None


class Cavi:
    name, options = "cavi", ("iterations", "warm_start")

    def supports(self, task: Task) -> bool:
        return isinstance(task, LabelTask)

    def cost(self, task: Task, options: Options) -> Cost:
        return Cost(0)

    def run(self, task: Task, options: Options) -> Approximation:
        assert isinstance(task, LabelTask)
        start, factors = options.warm_start or WarmStart()
        return ascend(
            task.spec, task.problem, sweeps=options.iterations, start=start, factors=factors
        )
