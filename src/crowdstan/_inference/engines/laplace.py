"""Stan's normal approximation at the posterior's mode."""

from pathlib import Path

from crowdstan._inference.engines.approximations import approximate_run
from crowdstan._inference.engines.cmdstan.session import CSV_SECONDS, session
from crowdstan._inference.engines.options import STAN, Options
from crowdstan._inference.engines.protocols import Cost, SamplerRun, Task

_GRADIENTS_PER_VALUE = 2  # For the Hessian,
_SECONDS_PER_CUBE = 3e-10  # and for its factor.


class Laplace:
    name = "laplace"
    options = ("iterations", *STAN)

    def supports(self, task: Task) -> bool:
        return task.has_stan

    def cost(self, task: Task, options: Options) -> Cost:
        work = task.workload
        draws = options.draws
        seconds = (_GRADIENTS_PER_VALUE * work.values + draws) * work.gradient_seconds
        seconds += _SECONDS_PER_CUBE * work.values**2 * (work.values + draws)
        return Cost(seconds + CSV_SECONDS * work.values * draws, draws + work.values)

    def run(self, task: Task, options: Options) -> SamplerRun:
        job = task.stan_job(options)
        seed = int(options.rng().integers(2**31))
        with session(job, options) as stan:
            mode = stan.run(
                "optimize",
                seed=seed,
                inits=stan.inits(options.starts(job.start(None))),
                iter=options.iterations,
                jacobian=True,
                require_converged=False,
                sig_figs=12,  # Rounding would take a small probability to the boundary.
            )
            how = {"seed": seed, "draws": options.draws, "output_dir": stan.folder / "draws"}
            rows = stan.run("laplace_sample", mode=mode, **how).draws()
            found = mode.converged and "Maximum number" not in Path(mode.stdout_file).read_text()
            return approximate_run(job, stan, rows, "log_p__", "log_q__", converged=found)
