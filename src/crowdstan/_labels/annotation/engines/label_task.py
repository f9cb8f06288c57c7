"""A label model on its votes, as engines take it."""

from dataclasses import dataclass, field
from functools import cached_property

from crowdstan._inference.engines.options import Options
from crowdstan._inference.engines.protocols import Workload
from crowdstan._inference.stan_data import StanJob
from crowdstan._labels.annotation.ascent import Approximation, coordinate_ascent
from crowdstan._labels.annotation.plain import plain_job
from crowdstan._labels.annotation.protocols import Factors, LabelSpec
from crowdstan._labels.annotation.side.encoder import SideEncoder
from crowdstan._reading.problem import Problem
from crowdstan._support.errors import InputError, Message, advice, check_choice
from crowdstan._support.locations import as_path
from crowdstan._support.machine import check_draws_fit
from crowdstan._support.types import PathLike

_PILOT_SWEEPS = 200  # Enough to start Stan from.
_PILOT_TOLERANCE = 0.005
# Rough costs of the shipped programs: seconds of a gradient per vote and class, per item and
# class, and per answer probability under a fixed prior and under one with hyperparameters.
_PER_VOTE = 1e-9
_PER_ITEM = 1e-8
_PER_FIXED_CELL = 5e-8
_PER_POOLED_CELL = 2.5e-7
_LEAPFROGS = 15  # They grow with the dimension's fourth root,
_AT_CELLS = 250  # from Catalina's.
_SMALLER = advice(
    "{method} gives nearly the same labels in a small part of the time and memory.", method="cavi"
)
_FEWER_DRAWS = advice(
    "An edited program writes log_joint for every item, so ask for fewer {draws}."
)
_QUICKER = Message(advice("{method} is exact, and often far quicker. ", method="gibbs"), _SMALLER)


@dataclass(frozen=True, eq=False)
class LabelTask:
    spec: LabelSpec
    problem: Problem
    solved: Approximation | None = None  # By CAVI, where that has run already.
    encoder: SideEncoder = field(default_factory=SideEncoder)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def has_stan(self) -> bool:
        return self.spec.has_stan

    @property
    def workload(self) -> Workload:
        problem = self.problem
        if self.spec.whole:
            return self.spec.whole.workload(problem)
        cells = self.problem.n_cells
        gradient = problem.n_classes * (
            _PER_VOTE * len(problem.votes) + _PER_ITEM * problem.n_items
        )
        gradient += cells * (
            _PER_POOLED_CELL if self.spec.labelers.learns_prior else _PER_FIXED_CELL
        )
        leapfrogs = _LEAPFROGS * max(cells / _AT_CELLS, 1) ** 0.25
        return Workload(cells, gradient, leapfrogs, _SMALLER, _QUICKER)

    @cached_property
    def pilot(self) -> Factors:
        """A short run of CAVI, which gives samplers their starts and scales."""
        if self.solved:
            return self.solved.factors
        return coordinate_ascent(
            self.spec, self.problem, sweeps=_PILOT_SWEEPS, tolerance=_PILOT_TOLERANCE
        ).factors

    def stan_job(self, options: Options) -> StanJob:
        """The tuned program, unless the options speak of the readable one."""
        spec = self.spec
        problem = self.problem
        code = options.stan_code
        if code is None and not options.stan_data and not options.cold_start and not spec.whole:
            tuned = spec.stan_job(problem, self.pilot)
            if options.init_names <= tuned.starts.keys():
                return tuned
        edited = None if code is None else _program_text(code)
        if edited:
            kept = options.chains * options.draws
            check_draws_fit(problem.n_items * problem.n_classes, kept, _FEWER_DRAWS)
        job = plain_job(spec, problem, self.pilot, edited, options.stan_data or {})
        for name in () if edited else options.init_names:
            check_choice("parameter in inits", name, list(job.start(None)))
        return job


def _program_text(code: PathLike) -> str:
    if isinstance(code, str) and "{" in code:
        return code
    try:
        return as_path(code).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(
            advice("{stan_code} must be a Stan program or the path of one: "), str(error)
        ) from error
