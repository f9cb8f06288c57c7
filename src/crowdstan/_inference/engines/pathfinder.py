"""Stan's Pathfinder (Zhang, Carpenter, Gelman and Vehtari, 2022)."""

import re
from pathlib import Path

from crowdstan._inference.engines.approximations import approximate_run
from crowdstan._inference.engines.cmdstan.session import CSV_SECONDS, session
from crowdstan._inference.engines.options import STAN, Options
from crowdstan._inference.engines.protocols import Cost, SamplerRun, Task

_PATHS = 4  # Stan's default.
_EVALUATIONS_PER_PATH = 1500  # Some 60 steps of 25 ELBO draws.
_LAST_STEP = re.compile(r"Notes\s+(\d+)")  # Stan says nothing else of a path that it cut short.


class Pathfinder:
    name = "pathfinder"
    options = ("iterations", *STAN)

    def supports(self, task: Task) -> bool:
        return task.has_stan

    def cost(self, task: Task, options: Options) -> Cost:
        work = task.workload
        climb = (_PATHS * _EVALUATIONS_PER_PATH + options.draws) * work.gradient_seconds
        return Cost(climb + CSV_SECONDS * work.values * options.draws, options.draws)

    def run(self, task: Task, options: Options) -> SamplerRun:
        job = task.stan_job(options)
        rng = options.rng()
        starts = [job.start(rng) for _ in range(_PATHS)]
        each = -(-options.draws // _PATHS)
        with session(job, options) as stan:
            result = stan.run(
                "pathfinder",
                seed=int(rng.integers(2**31)),
                inits=stan.inits(options.starts(starts[0] and starts)),
                num_paths=_PATHS,
                num_single_draws=each,
                draws=_PATHS * each,
                max_lbfgs_iters=options.iterations,
                psis_resample=False,  # Where k-hat is high, it would return a few draws many times.
            )
            rows = result.draws()[: options.draws]
            log = Path(result.stdout_file).read_text()
            steps = max(map(int, _LAST_STEP.findall(log)), default=0)
            converged = steps < options.iterations
            return approximate_run(job, stan, rows, "lp__", "lp_approx__", converged=converged)
