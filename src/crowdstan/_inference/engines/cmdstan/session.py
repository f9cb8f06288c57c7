"""What every run of a :class:`StanJob` needs: a compiled model, a folder, and Ctrl-C."""

import contextlib
import logging
import os
import shutil
import tempfile
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import stanio

from crowdstan._inference.engines.cmdstan.build import executable, scratch_root
from crowdstan._inference.engines.cmdstan.toolchain import find_toolchain
from crowdstan._inference.engines.options import Options
from crowdstan._inference.stan_data import StanJob
from crowdstan._support.errors import CrowdstanError, InputError
from crowdstan._support.locations import as_path
from crowdstan._support.machine import end_descendants, while_waiting

CSV_SECONDS = 1e-6  # To write and read one value of a draw.


@dataclass
class Session:
    model: Any
    folder: Path
    data: str  # The path of its file.
    compile_seconds: float
    result: Any = None  # cmdstanpy's. A temporary folder lasts as long as this does.

    def inits(self, values: Any) -> Any:
        """Starts as cmdstanpy takes them. Values go to files, so that a run can be repeated."""
        if isinstance(values, Mapping):
            path = self.folder / f"inits-{len(list(self.folder.glob('inits-*'))) + 1}.json"
            stanio.write_stan_json(str(path), values)
            return str(path)
        if isinstance(values, list | tuple):
            return list(map(self.inits, values))
        return str(values) if isinstance(values, os.PathLike) else values

    def run(
        self, method: str, meanwhile: Callable[[], object] = lambda: None, /, **how: Any
    ) -> Any:
        """cmdstanpy starts its waiting chains even after Ctrl-C, so end them as they appear."""
        with ThreadPoolExecutor(1) as pool:
            how = {"output_dir": self.folder} | how
            future = pool.submit(getattr(self.model, method), self.data, **how)
            try:
                while while_waiting and not future.done():
                    while_waiting.pop()()
                while wait([future], timeout=0.2).not_done:
                    meanwhile()
                meanwhile()
            finally:
                while not future.done():
                    end_descendants(os.getpid(), mentioning=str(self.folder))
                    wait([future], timeout=0.02)
        try:
            self.result = future.result()
        except ValueError as error:
            raise InputError(f"Stan refused an option: {error}") from error
        except RuntimeError as error:
            raise CrowdstanError(
                "Stan stopped with an error. Pass output_dir= to keep its logs.\n",
                str(error)[:1000],
            ) from error
        return self.result


@contextlib.contextmanager
def session(job: StanJob, options: Options) -> Iterator[Session]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress")  # About its own bars, which aren't used.
        import cmdstanpy

    kept = _kept_folder(job, options)
    began = time.perf_counter()
    program = executable(job.program)
    compile_seconds = time.perf_counter() - began
    with contextlib.ExitStack() as stack:
        # Our diagnostics say what cmdstanpy would log, in the user's terms.
        logger = logging.getLogger("cmdstanpy")
        stack.callback(setattr, logger, "disabled", logger.disabled)
        logger.disabled = True

        folder = kept
        scratch = stack.enter_context(contextlib.ExitStack())
        if folder is None or "," in str(folder):  # CmdStan splits paths at commas.
            folder = Path(tempfile.mkdtemp(prefix="crowdstan-", dir=scratch_root())).resolve()
            scratch.callback(shutil.rmtree, folder, ignore_errors=True)
            if kept:
                stack.callback(shutil.copytree, folder, kept, dirs_exist_ok=True)
        stanio.write_stan_json(data := str(folder / "data.json"), job.data)
        (folder / f"{job.program.name}.stan").write_text(job.program.text(), encoding="utf-8")
        if kept:
            shutil.copy2(program, folder)
        yield (
            own := Session(cmdstanpy.CmdStanModel(exe_file=program), folder, data, compile_seconds)
        )
        if own.result is not None:
            weakref.finalize(own.result, scratch.pop_all().close)
            for name in {"diagnose", "summary"} & set(dir(own.result)):
                method = getattr(type(own.result), name)
                setattr(own.result, name, partial(_with_cmdstan, method, own.result))


def _kept_folder(job: StanJob, options: Options) -> Path | None:
    if options.output_dir is None:
        return None
    try:
        (parent := as_path(options.output_dir)).mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{job.program.name}-", dir=parent)).resolve()
    except (OSError, InputError) as error:
        raise InputError(f"output_dir must be a writable folder: {error}") from error


def _with_cmdstan(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """cmdstanpy finds CmdStan's tools through the environment alone, so set it for one call."""
    before = os.environ.get("CMDSTAN")
    os.environ["CMDSTAN"] = str(find_toolchain().cmdstan)
    try:
        return method(*arguments, **options)
    finally:
        del os.environ["CMDSTAN"]
        os.environ.update({} if before is None else {"CMDSTAN": before})
