"""Stan's No-U-Turn sampler."""

from functools import partial
from typing import Any

import numpy as np

from crowdstan._inference.engines.cmdstan.session import CSV_SECONDS, session
from crowdstan._inference.engines.extending import ESS_PER_CHAIN, RHAT_LIMIT, may_extend
from crowdstan._inference.engines.options import STAN, Options
from crowdstan._inference.engines.progress import DrawCounter, progress_bar, wants_progress
from crowdstan._inference.engines.protocols import Cost, SamplerRun, Task
from crowdstan._inference.mixing import rhat_and_ess
from crowdstan._inference.stan_data import StanJob
from crowdstan._support.limits import MAX_NUTS_EXTENSION
from crowdstan._support.machine import usable_cores, while_waiting

_OVERRUN = 3  # Trees are deeper where votes identify the classes weakly, which no size foretells.
_ARVIZ_NAMES = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}


class Nuts:
    name = "nuts"
    options = ("adapt_delta", "max_treedepth", "parallel_chains", *STAN)

    def supports(self, task: Task) -> bool:
        return task.has_stan

    def cost(self, task: Task, options: Options) -> Cost:
        work = task.workload
        iteration = work.leapfrogs * work.gradient_seconds + CSV_SECONDS * work.values
        seconds = (options.warmup + options.draws) * iteration
        return Cost(seconds, options.chains * options.draws, _OVERRUN, options.chains)

    def run(self, task: Task, options: Options) -> SamplerRun:
        while_waiting.append(lambda: rhat_and_ess(np.zeros((1, 1, 4))))  # It loads Numba.
        return self._round(task, task.stan_job(options), options, options.rng())

    def _round(
        self,
        task: Task,
        job: StanJob,
        options: Options,
        rng: np.random.Generator,
        thin: int = 1,
        compiled: float = 0.0,
    ) -> SamplerRun:
        """Each round starts afresh, so that CmdStan's files are one whole run."""
        starts = [job.start(rng) for _ in range(options.chains)]
        rows = -(-options.warmup // thin) + options.draws
        title = "NUTS" if thin == 1 else f"NUTS, running again for {thin} times as long"
        with session(job, options) as stan, progress_bar(title, options, rows) as bar:
            written = DrawCounter(stan.folder)
            watched = wants_progress(options)
            result = stan.run(
                "sample",
                lambda: watched and bar.update(written.count() - bar.n),
                chains=options.chains,
                parallel_chains=options.parallel_chains or min(options.chains, usable_cores()),
                seed=int(rng.integers(2**31)),
                inits=stan.inits(options.starts(starts[0] and starts)),
                iter_warmup=options.warmup,
                iter_sampling=options.draws * thin,
                thin=thin,
                adapt_delta=options.adapt_delta,
                max_treedepth=options.max_treedepth,
                save_warmup=watched,  # The bar counts rows.
                show_progress=False,
                **_metric(job, options),
            )
            variables = {
                name: values.reshape(options.chains, options.draws, *values.shape[1:])
                for name, values in result.stan_variables().items()
            }
            stats = {
                _ARVIZ_NAMES[name]: values[-options.draws :].T  # These include a saved warmup.
                for name, values in result.method_variables().items()
            }
        for name, dtype in (("diverging", bool), ("tree_depth", int), ("n_steps", int)):
            stats[name] = stats[name].astype(dtype)
        stats["reached_max_treedepth"] = stats["tree_depth"] >= options.max_treedepth
        compiled += stan.compile_seconds
        # The trees' real depth prices a longer round, since the size of the problem can't.
        work = task.workload.gradient_seconds * stats["n_steps"].sum()
        goes_on = may_extend(options, work, thin, MAX_NUTS_EXTENSION)
        longer = partial(self._round, task, job, options, rng, 2 * thin, compiled)
        return SamplerRun(
            job.decode(variables),
            stats,
            compile_seconds=compiled,
            cmdstan=result,
            limits={"rhat_limit": RHAT_LIMIT, "least_ess": ESS_PER_CHAIN * options.chains},
            thin=thin,
            longer=longer if goes_on else None,
        )


def _metric(job: StanJob, options: Options) -> dict[str, Any]:
    """Stan's short warmup can't learn a dense metric, so a known one is kept as it is."""
    if job.covariance is None or options.cold_start:
        return {}
    # A window that starts at 0 and has no length never ends, so only the step size adapts.
    windows = {"adapt_init_phase": 0, "adapt_metric_window": 0, "adapt_step_size": 0}
    return {"metric": "dense_e", "inv_metric": job.covariance(), **windows}
