"""One bar for all chains. Several, as cmdstanpy draws, flood a notebook that has no widgets."""

import sys
from pathlib import Path
from typing import Any

from crowdstan._engines.options import Options


def wants_progress(options: Options) -> bool:
    if options.progress is not None:
        return options.progress
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def progress_bar(name: str, options: Options) -> Any:
    from tqdm import tqdm

    total = options.chains * (options.warmup + options.draws)
    return tqdm(total=total, desc=name, disable=not wants_progress(options))


class DrawCounter:
    """Counts the rows that Stan's chains have written to a folder so far."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.rows = folder, 0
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
