"""Stan's automatic differentiation variational inference, mean-field and full-rank."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from crowdstan._inference.engines.approximations import approximate_run
from crowdstan._inference.engines.cmdstan.session import CSV_SECONDS, Session, session
from crowdstan._inference.engines.options import STAN, Options
from crowdstan._inference.engines.protocols import Cost, SamplerRun, Task
from crowdstan._inference.stan_data import StanJob
from crowdstan._support.types import Array

_STEP_SIZE = 0.25  # A tuned program's space is already scaled, so one step size suits them all.
_GRADIENT_DRAWS = 5
_ELBO_DRAWS = 50
_ELBO_EVERY = 25
_SLOW_ELBO_EVERY = 100  # Slow progress must still show above the ELBO's noise.
_USUAL_STEPS = 200
_SECONDS_PER_ENTRY = 2e-8  # For a full-rank factor's update.


@dataclass(frozen=True)
class Advi:
    name: str = "advi"
    algorithm: str = "meanfield"
    options: ClassVar = ("iterations", "eta", "grad_samples", "tol_rel_obj", *STAN)
    defaults: ClassVar = {"iterations": 10_000}

    def supports(self, task: Task) -> bool:
        return task.has_stan

    def cost(self, task: Task, options: Options) -> Cost:
        work = task.workload
        full = self.algorithm == "fullrank"
        gradient = work.gradient_seconds + full * _SECONDS_PER_ENTRY * work.values**2
        evaluations = (options.grad_samples or _GRADIENT_DRAWS) + _ELBO_DRAWS / _ELBO_EVERY
        climb = evaluations * min(options.iterations, _USUAL_STEPS) * gradient
        seconds = climb + CSV_SECONDS * work.values * options.draws
        return Cost(seconds, options.draws + full * work.values)

    def run(self, task: Task, options: Options) -> SamplerRun:
        job = task.stan_job(options)
        tuned = bool(job.starts) and options.inits is None and not options.cold_start
        size = sum(np.size(values) for values in job.start(None).values()) or task.workload.values
        eta = options.eta
        full = self.algorithm == "fullrank"
        if tuned and eta is None:  # Each entry of a full-rank factor adds its own noise.
            eta = _STEP_SIZE / (size**0.5 / 4 + 1 if full else 1)
        with session(job, options) as stan:
            how = {"seed": int(options.rng().integers(2**31)), "elbo_samples": _ELBO_DRAWS}
            tolerance = options.tol_rel_obj or _tolerance(job, stan, size, how)
            result = stan.run(
                "variational",
                algorithm=self.algorithm,
                inits=stan.inits(options.starts(job.start(None))),
                adapt_engaged=eta is None,
                eta=eta,
                grad_samples=options.grad_samples or _GRADIENT_DRAWS,
                iter=options.iterations,
                eval_elbo=min(
                    _ELBO_EVERY if tuned and not full else _SLOW_ELBO_EVERY, options.iterations
                ),
                tol_rel_obj=tolerance,
                require_converged=False,
                draws=options.draws,
                save_diagnostics=True,
                **how,
            )
            if eta is not None:
                _record_step_size(Path(result.csv_file), eta)
            elbo = _trace(stan.folder)
            converged = "ELBO CONVERGED" in Path(result.stdout_file).read_text()
            rows = result.variational_sample
            return approximate_run(
                job, stan, rows, "log_p__", "log_g__", elbo=elbo, converged=converged
            )


def _tolerance(job: StanJob, stan: Session, size: int, how: dict[str, Any]) -> float:
    """Stop where the ELBO moves by no more than twice the noise of its estimate.

    Stan's tolerance is relative to the ELBO's arbitrary size, so one step first measures that.
    """
    folder = stan.folder / "first-step"
    first = {"iter": 1, "eval_elbo": 1, "draws": 1, "eta": 1e-6, "adapt_engaged": False}
    inits = stan.inits(job.start(None) or 0.1)
    more = {"require_converged": False, "save_diagnostics": True, "output_dir": folder}
    stan.run("variational", inits=inits, **first, **more, **how)
    return float(
        2 * np.sqrt(max(size, _ELBO_DRAWS) / _ELBO_DRAWS) / max(abs(_trace(folder)[0]), 10)
    )


def _trace(folder: Path) -> Array:
    (file,) = folder.glob("*diagnostic*.csv")
    return np.loadtxt(file, delimiter=",", ndmin=2)[:, 2]


def _record_step_size(file: Path, eta: float) -> None:
    """Stan writes it only after adapting, and cmdstanpy can't read a file without it."""
    with file.open("a") as output:
        output.write(f"# Stepsize adaptation was off.\n# eta = {eta}\n")
