"""One bar for all chains. Several, as cmdstanpy draws, flood a notebook that has no widgets."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from crowdstan._inference.engines.options import Options

_QUIET_SECONDS = 2


def wants_progress(options: Options) -> bool:
    if options.progress is not None:
        return options.progress
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def progress_bar(name: str, options: Options, iterations: int) -> Any:
    """``iterations`` are those of one chain."""
    from tqdm import tqdm

    return tqdm(total=options.chains * iterations, desc=name, disable=not wants_progress(options))


@contextlib.contextmanager
def sweep_counter(options: Options) -> Iterator[Callable[[], object]]:
    """CAVI doesn't know its length. Unless it was asked for, the count shows only after a while."""
    if not wants_progress(options):
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(desc="CAVI", unit=" sweeps", delay=0 if options.progress else _QUIET_SECONDS) as bar:
        yield bar.update


class DrawCounter:
    """Counts the rows that Stan's chains have written to a folder so far."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows = 0
        self.read: dict[Path, int] = {}

    def count(self) -> int:
        for path in self.folder.glob("*.csv"):
            with path.open("rb") as file:
                file.seek(self.read.setdefault(path, 0))
                for line in file:
                    if not line.endswith(b"\n"):  # Still being written.
                        break
                    self.read[path] += len(line)
                    self.rows += not line.startswith((b"#", b"lp__", b"\n", b"\r"))
        return self.rows
