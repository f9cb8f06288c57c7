"""Run a :class:`StanJob` by NUTS or ADVI, through cmdstanpy."""

import contextlib
import logging
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import stanio

from crowdstan._engines.build import executable
from crowdstan._engines.options import Options, Sample
from crowdstan._engines.progress import DrawCounter, progress_bar, wants_progress
from crowdstan._errors import CrowdstanError, InputError
from crowdstan._locations import as_path
from crowdstan._machine import end_descendants, usable_cores
from crowdstan._models.belief import StanJob
from crowdstan._types import Array

_SCATTER = 2.0  # Starts are wider than the rough posterior, so that R-hat means something.
_ARVIZ_NAMES = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}


def run_nuts(job: StanJob, options: Options) -> Sample:
    rng = options.rng()
    starts = [
        {name: rng.normal(centre, _SCATTER * sd) for name, (centre, sd) in job.starts.items()}
        for _ in range(options.chains)
    ]
    with (
        _session(job, options) as (model, folder, compile_seconds),
        progress_bar("NUTS", options) as bar,
    ):
        written, watched = DrawCounter(folder), wants_progress(options)
        result = _interruptibly(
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
    return Sample(job.decode(variables), stats, compile_seconds=compile_seconds)


def run_advi(job: StanJob, options: Options) -> Sample:
    with _session(job, options) as (model, folder, compile_seconds):
        # The space is already scaled, so one small step size suits every problem. Stan's own
        # stopping rule is relative to the ELBO's arbitrary size; _levelled takes its place.
        _interruptibly(
            folder,
            lambda: model.variational(
                job.data,
                seed=int(options.rng().integers(2**31)),
                inits={name: centre for name, (centre, _) in job.starts.items()} or 0.1,
                adapt_engaged=False,
                eta=0.25,
                grad_samples=5,
                elbo_samples=50,
                iter=options.iterations,
                eval_elbo=max(min(25, options.iterations), options.iterations // 100),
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
    return Sample(job.decode(variables), {}, elbo, _levelled(elbo), compile_seconds)


def _levelled(elbo: Array) -> bool:
    """Whether the last quarter of a noisy trace is no higher than the quarter before it."""
    quarter = len(elbo) // 4
    if quarter < 2:
        return False
    earlier, last = elbo[-2 * quarter : -quarter], elbo[-quarter:]
    error = np.diff(elbo[-2 * quarter :]).std() / np.sqrt(quarter)
    return bool(last.mean() - earlier.mean() < 1 + 4 * error)


@contextlib.contextmanager
def _session(job: StanJob, options: Options) -> Iterator[tuple[Any, Path, float]]:
    """The compiled model, a folder of this run's own, and the seconds spent compiling."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress")  # About its own bars, which aren't used.
        import cmdstanpy

    with contextlib.ExitStack() as stack:
        if options.output_dir is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="crowdstan-"))
        else:
            try:
                (parent := as_path(options.output_dir)).mkdir(parents=True, exist_ok=True)
                folder = tempfile.mkdtemp(prefix=f"{job.program}-", dir=parent)
            except (OSError, InputError) as error:
                raise InputError(f"output_dir must be a writable folder: {error}") from error
        began = time.perf_counter()
        program = executable(job.program)
        compile_seconds = time.perf_counter() - began

        # Our diagnostics say what cmdstanpy would log, in the user's terms.
        logger = logging.getLogger("cmdstanpy")
        stack.callback(setattr, logger, "disabled", logger.disabled)
        logger.disabled = True
        yield cmdstanpy.CmdStanModel(exe_file=program), Path(folder).resolve(), compile_seconds


def _interruptibly(
    folder: Path, run: Callable[[], Any], meanwhile: Callable[[], object] = lambda: None
) -> Any:
    """cmdstanpy starts its waiting chains even after Ctrl-C, so end them as they appear."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(run)
        try:
            while wait([future], timeout=0.2).not_done:
                meanwhile()
            meanwhile()
        finally:
            while not future.done():
                end_descendants(os.getpid(), mentioning=str(folder))
                wait([future], timeout=0.02)
    try:
        return future.result()
    except RuntimeError as error:
        raise CrowdstanError(
            f"Stan stopped with an error. Pass output_dir= to keep its logs.\n{str(error)[:1000]}"
        ) from error
