"""Where shipped files are found and cached ones kept."""

import os
import sys
from pathlib import Path

import platformdirs

from crowdstan._support.errors import InputError


def as_path(given: object) -> Path:
    """A user's path, in which ``~`` is the home folder as it would be in a shell."""
    if not isinstance(given, str | os.PathLike) or "\0" in str(given):
        raise InputError(f"Give a path, as text or a Path, not {given!r}.")
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path's raises for an unknown user.)


def cache_dir() -> Path:
    chosen = os.environ.get("CROWDSTAN_CACHE")
    return as_path(chosen or platformdirs.user_cache_dir("crowdstan")).absolute()


def asset_dir(name: str) -> Path:
    """``stan`` or ``data``: inside the package when installed, at the top of a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "_assets" / name
    return installed if installed.is_dir() else package.parents[1] / name


def downloads_allowed() -> bool:
    return os.environ.get("CROWDSTAN_OFFLINE", "").lower() in ("", "0", "false", "no")


def announce(message: str) -> None:
    """Explain a wait, on standard error so that piped results stay clean."""
    print(f"crowdstan: {message}", file=sys.stderr, flush=True)
