"""Stan's automatic differentiation variational inference."""

import numpy as np
import pandas as pd
import stanio

from crowdstan._engines.cmdstan.session import CSV_SECONDS, interruptibly, session
from crowdstan._engines.options import Options
from crowdstan._engines.protocols import Cost, SamplerRun, Task
from crowdstan._types import Array

_STEP_SIZE = 0.25  # The space is already scaled, so one small step size suits every problem.
_GRADIENT_DRAWS, _ELBO_DRAWS, _ELBO_EVERY = 5, 50, 25  # The ELBO adds two evaluations a step.


class Advi:
    name, options = "advi", ("iterations",)

    def supports(self, task: Task) -> bool:
        return True

    def cost(self, task: Task, options: Options) -> Cost:
        work, evaluations = task.workload, _GRADIENT_DRAWS + _ELBO_DRAWS / _ELBO_EVERY
        climb = evaluations * options.iterations * work.gradient_seconds
        return Cost(climb + CSV_SECONDS * work.values * options.draws, options.draws)

    def run(self, task: Task, options: Options) -> SamplerRun:
        job = task.stan_job(options)
        with session(job, options) as (model, folder, compile_seconds):
            # Stan's stopping rule is relative to the ELBO's arbitrary size; _levelled replaces it.
            interruptibly(
                folder,
                lambda: model.variational(
                    job.data,
                    seed=int(options.rng().integers(2**31)),
                    inits={name: centre for name, (centre, _) in job.starts.items()} or 0.1,
                    adapt_engaged=False,
                    eta=_STEP_SIZE,
                    grad_samples=_GRADIENT_DRAWS,
                    elbo_samples=_ELBO_DRAWS,
                    iter=options.iterations,
                    eval_elbo=max(min(_ELBO_EVERY, options.iterations), options.iterations // 100),
                    tol_rel_obj=1e-12,
                    require_converged=False,
                    draws=options.draws,
                    output_dir=folder,
                    save_diagnostics=True,
                ),
            )
            # cmdstanpy can't read the output of a run without step-size adaptation.
            (trace_file,) = folder.glob("*diagnostic*.csv")
            (draws_file,) = set(folder.glob("*.csv")) - {trace_file}
            elbo = np.loadtxt(trace_file, delimiter=",", ndmin=2)[:, 2]
            table = pd.read_csv(draws_file, comment="#")
        rows = table.to_numpy(dtype=float)[None, 1:]  # The first row is the mean.
        layout = stanio.parse_header(",".join(table.columns))
        variables = {name: variable.extract_reshape(rows) for name, variable in layout.items()}
        return SamplerRun(job.decode(variables), {}, elbo, _levelled(elbo), compile_seconds)


def _levelled(elbo: Array) -> bool:
    """Whether the last quarter of a noisy trace is no higher than the quarter before it."""
    quarter = len(elbo) // 4
    if quarter < 2:
        return False
    earlier, last = elbo[-2 * quarter : -quarter], elbo[-quarter:]
    error = np.diff(elbo[-2 * quarter :]).std() / np.sqrt(quarter)
    return bool(last.mean() - earlier.mean() < 1 + 4 * error)
