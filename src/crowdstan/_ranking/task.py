"""The ranking model on its votes, as engines take it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from crowdstan._inference.engines.options import Options
from crowdstan._inference.engines.progress import sweep_counter
from crowdstan._inference.engines.protocols import Cost, SamplerRun, Task, Workload
from crowdstan._inference.stan_data import StanJob, whole_program
from crowdstan._ranking import metric
from crowdstan._ranking.ascent import MOST_STEPS, Mode, coordinate_ascent
from crowdstan._ranking.lists import LOG_WEIGHTS, TIMES
from crowdstan._ranking.priors import OF_GOLD, PRIORS, Normal, Pooled, Values, is_scalar
from crowdstan._ranking.problem import Cells, RankingProblem
from crowdstan._ranking.sandwich import adjusted, needs_sandwich
from crowdstan._support.budgets import MOST_DRAWN_VALUES
from crowdstan._support.errors import InputError, advice, warn
from crowdstan._support.limits import MAX_ADJUSTED_SCORES
from crowdstan._support.types import Array, Draws

_PER_CELL = 2e-7  # Rough seconds of a gradient of stan/ranking.stan,
_PER_GOLD_VOTE = 1e-6
_LEAPFROGS = 40
_QUICK_PER_CELL = 2e-5  # and of the whole approximation.
_LEAST_DRAWS = 100
_OF_SYSTEMS = ("judged", "local", "bias", "stretch", "effect_mean", "gold_effect", "position_mean")
_PILOT_DRAWS = 8
_QUICKER = advice("{method} gives nearly the same scores far sooner.", method="cavi")
# Stan's name for each labeler's own value, which the approximation splits into a mean and the rest.
_WHOLE = {"position": "position_bias", "tie": "tie_logit"}


@dataclass(frozen=True, eq=False)
class RankingTask:
    name: str
    problem: RankingProblem
    start: Mode | None = None
    has_stan: ClassVar[bool] = True

    @property
    def workload(self) -> Workload:
        problem = self.problem
        gradient = _PER_CELL * problem.counts.any(axis=0).sum() + _PER_GOLD_VOTE * len(
            problem.lists.system
        )
        gradient += _PER_GOLD_VOTE * len(problem.gold)
        fewer = advice("Fit with fewer {draws}.")
        return Workload(sum(problem.sizes.values()), gradient, _LEAPFROGS, fewer, _QUICKER)

    @cached_property
    def pilot(self) -> Mode:
        return coordinate_ascent(self.problem, start=self.start)

    def stan_job(self, options: Options) -> StanJob:
        if options.stan_code is not None or options.stan_data:
            raise InputError(
                "Run an edited ranking program with cmdstanpy, on model.stan_data(...)."
            )
        if (
            count := sum(self.problem.sizes[name] for name in self._adjusted)
        ) > MAX_ADJUSTED_SCORES:
            raise InputError(
                f"Where votes share items, Stan's methods take at most {MAX_ADJUSTED_SCORES:,} "
                f"scores, and these are {count:,}. ",
                _QUICKER,
            )
        data = _votes_data(self.problem) | _priors_data() | _pilot_data(self.pilot, self.problem)
        data["judged_prior"] = [0, self.problem.score_sd]
        job = StanJob(whole_program("ranking"), data, {}, self._decode, self._start)
        if self.workload.values > metric.MOST_VALUES:
            return job
        return job._replace(covariance=lambda: self._covariance(data, options.rng()))

    def _covariance(self, data: dict[str, Any], rng: np.random.Generator) -> Array:
        count = metric.DRAWS_PER_VALUE * max(self.workload.values, _LEAST_DRAWS)
        return metric.covariance(self.pilot.sample(count, rng), data, rng)

    def _start(self, rng: np.random.Generator | None) -> dict[str, Array]:
        """A draw of the approximation, or their mean."""
        draws = self.pilot.sample(_PILOT_DRAWS, rng or np.random.default_rng(0))
        values = {name: x[0] if rng else x.mean(axis=0) for name, x in draws.items()}
        for part, whole in _WHOLE.items():
            values[whole] = values.pop(part) + values[f"{part}_mean"]
        values["discrimination_raw"] = values.pop("discrimination") - 1
        # Stan also has the parameters that this problem lacks, which follow their priors.
        for name, prior in PRIORS.items():
            if name not in self.problem.sizes:
                size = {
                    "bias": len(values["judged"]),
                    "gold_effect": len(self.problem.context.controls),
                }
                values[name] = np.full(size.get(name, int(name in OF_GOLD)), float(prior.mean))
                values |= (
                    {f"{name}_sd": np.array([prior.median_sd])} if isinstance(prior, Pooled) else {}
                )
        return {n: x[0] if is_scalar(n) else x for n, x in values.items()}

    def _decode(self, variables: Mapping[str, Array]) -> Draws:
        values: Values = {name: np.atleast_3d(x) for name, x in variables.items()}
        for part, whole in _WHOLE.items():
            values[part] = values[whole] - values[f"{part}_mean"]
        values = {n: x for n, x in values.items() if n.removesuffix("_sd") in self.problem.sizes}
        if not self._adjusted:
            return values
        places = [np.r_[self.pilot.layout.places[name]] for name in self._adjusted]
        together = np.concatenate([values[name] for name in self._adjusted], axis=2)
        gaussian = self.pilot.with_sandwich(self.problem).gaussian
        together = adjusted(together, gaussian, np.concatenate(places))
        parts = np.split(together, np.cumsum(list(map(len, places)))[:-1], axis=2)
        return values | dict(zip(self._adjusted, parts, strict=True))

    @cached_property
    def _adjusted(self) -> list[str]:
        """The parameters whose draws the sandwich corrects."""
        problem = self.problem
        needed = needs_sandwich(problem.votes.codes, problem.gold.codes)
        return [name for name in _OF_SYSTEMS if needed and name in problem.sizes]


class RankingCavi:
    name = "cavi"
    options = ("iterations",)
    defaults: ClassVar = {"iterations": MOST_STEPS}

    def supports(self, task: Task) -> bool:
        return isinstance(task, RankingTask)

    def cost(self, task: Task, options: Options) -> Cost:
        assert isinstance(task, RankingTask)
        return Cost(_QUICK_PER_CELL * len(task.problem.cells.left), _draws(task, options))

    def run(self, task: Task, options: Options) -> SamplerRun:
        assert isinstance(task, RankingTask)
        with sweep_counter(options) as progress:
            mode = coordinate_ascent(task.problem, options.iterations, task.start, progress)
        if (count := _draws(task, options)) < options.draws:
            warn(
                f"The posterior holds {count:,} draws, since {options.draws:,} would be too large."
            )
        mode = mode.with_sandwich(task.problem)
        draws = {name: x[None] for name, x in mode.sample(count, options.rng()).items()}
        return SamplerRun(draws, converged=mode.converged, independent=True)


def _draws(task: RankingTask, options: Options) -> int:
    return min(options.draws, max(MOST_DRAWN_VALUES // task.workload.values, _LEAST_DRAWS))


def _votes_data(problem: RankingProblem) -> dict[str, Any]:
    gold_links = problem.gold_links
    links = gold_links.weights.tocoo()
    links.eliminate_zeros()
    used = problem.counts.any(axis=0)  # Others hold only the votes that lists imply.
    cells = Cells(*(column[used] for column in problem.cells))
    lists, entries = problem.lists, problem.entries
    return {
        "S": len(problem.votes.systems),
        "J": len(problem.votes.labelers),
        "C": len(cells.left),
        "labeler": cells.labeler + 1,
        "left": cells.left + 1,
        "right": cells.right + 1,
        "sided": cells.sided,
        "V": len(problem.views),
        "view_left": problem.view_of(problem.cells.left)[used] + 1,
        "view_right": problem.view_of(problem.cells.right)[used] + 1,
        "view_system": problem.views % len(problem.votes.systems) + 1,
        "Q": problem.sizes.get("local", 0) // len(problem.votes.systems),
        "group": cells.group + 1,
        "gold_group": problem.context.gold_group + 1,
        "K": len(problem.context.controls),
        "controls": cells.controls,
        "gold_controls": problem.context.gold_values,
        "counts": problem.counts.T[used],
        "L": len(lists.system),
        "entry_labeler": entries.labeler + 1,
        "entry_system": lists.system + 1,
        "entry_group": entries.group + 1,
        "entry_view": entries.view + 1,
        "level_end": lists.ends[0],
        "list_end": lists.ends[1],
        "entry_weight": problem.entry_weights,
        "T": len(TIMES),
        "times": TIMES,
        "time_log_weights": LOG_WEIGHTS,
        "labeler_share": problem.labeler_shares,
        "G": len(problem.gold),
        "gold_left": problem.gold.codes.left + 1,
        "gold_right": problem.gold.codes.right + 1,
        "gold_counts": problem.gold_counts.T,
        "observed": gold_links.observed,
        "E": links.nnz,
        "link_gold": links.row + 1,
        "link_cell": used.cumsum()[gold_links.cell[links.col]],
        "link_weight": links.data,
    }


def _priors_data() -> dict[str, Any]:
    data: dict[str, Any] = {}
    for name, prior in PRIORS.items():
        if isinstance(prior, Normal):
            data[f"{name}_prior"] = list(prior)
            continue
        data[f"{name}_sd_prior"] = [np.log(prior.median_sd), prior.sd_of_log]
        if np.isfinite(prior.degrees):
            data[f"{name}_degrees"] = prior.degrees
    return data


def _pilot_data(pilot: Mode, problem: RankingProblem) -> dict[str, Array]:
    own_evidence = pilot.gaussian.likelihood.information.diagonal() + 1e-9
    data = {f"{name}_pilot": np.zeros((0, 2)) for name in ("view", "local", "effect")}
    data["bias_pilot"] = np.zeros((len(problem.votes.systems), 2))
    data["judged_mode"] = pilot.values["judged"]
    scores = pilot.layout.places["judged"]
    data["judged_spread"] = (pilot.evidence + pilot.gaussian.prior[:, 0])[scores] ** -0.5
    for name, own in pilot.layout.places.items():
        if isinstance(PRIORS[name], Pooled):
            # These two are placed given the scores, so the scores' own doubt is no part of theirs.
            evidence = (own_evidence if name in ("view", "local") else pilot.evidence)[own]
            estimates = pilot.point[own] * (1 + pilot.gaussian.prior[own, 0] / evidence)
            mean = pilot.values[f"{name}_mean"] if name in _WHOLE else 0
            data[f"{name}_pilot"] = np.column_stack([mean + estimates, evidence])
    return data
