"""What every run of a :class:`StanJob` needs: a compiled model, a folder, and Ctrl-C."""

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

from crowdstan._core.stan_data import StanJob
from crowdstan._engines.cmdstan.build import executable
from crowdstan._engines.options import Options
from crowdstan._errors import CrowdstanError, InputError
from crowdstan._locations import as_path
from crowdstan._machine import end_descendants

CSV_SECONDS = 1e-6  # To write and read one value of a draw.


@contextlib.contextmanager
def session(job: StanJob, options: Options) -> Iterator[tuple[Any, Path, float]]:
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
                folder = tempfile.mkdtemp(prefix=f"{job.program.name}-", dir=parent)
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


def interruptibly(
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
