"""Stan's No-U-Turn sampler."""

from crowdstan._engines.cmdstan.session import CSV_SECONDS, interruptibly, session
from crowdstan._engines.options import Options
from crowdstan._engines.progress import DrawCounter, progress_bar, wants_progress
from crowdstan._engines.protocols import Cost, SamplerRun, Task
from crowdstan._machine import rounds_of, usable_cores

_SCATTER = 2.0  # Starts are wider than the pilot run, so that R-hat means something.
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
    name, options = "nuts", ("adapt_delta",)

    def supports(self, task: Task) -> bool:
        return True

    def cost(self, task: Task, options: Options) -> Cost:
        work, rounds = task.workload, rounds_of(options.chains)
        iteration = work.leapfrogs * work.gradient_seconds + CSV_SECONDS * work.values
        seconds = rounds * (options.warmup + options.draws) * iteration
        return Cost(seconds, options.chains * options.draws)

    def run(self, task: Task, options: Options) -> SamplerRun:
        job = task.stan_job(options)
        rng = options.rng()
        starts = [
            {name: rng.normal(centre, _SCATTER * sd) for name, (centre, sd) in job.starts.items()}
            for _ in range(options.chains)
        ]
        with (
            session(job, options) as (model, folder, compile_seconds),
            progress_bar("NUTS", options) as bar,
        ):
            written, watched = DrawCounter(folder), wants_progress(options)
            result = interruptibly(
                folder,
                lambda: model.sample(
                    job.data,
                    chains=options.chains,
                    parallel_chains=min(options.chains, usable_cores()),
                    seed=int(rng.integers(2**31)),
                    inits=starts if job.starts else None,
                    iter_warmup=options.warmup,
                    iter_sampling=options.draws,
                    adapt_delta=options.adapt_delta,
                    output_dir=folder,
                    save_warmup=watched,  # The bar counts rows.
                    show_progress=False,
                ),
                meanwhile=lambda: watched and bar.update(written.count() - bar.n),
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
        return SamplerRun(job.decode(variables), stats, compile_seconds=compile_seconds)
