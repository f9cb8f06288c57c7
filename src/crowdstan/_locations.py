"""Where shipped files are found and cached ones kept."""

import os
import sys
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    chosen = os.environ.get("CROWDSTAN_CACHE")
    return Path(chosen or platformdirs.user_cache_dir("crowdstan")).expanduser().absolute()


def asset_dir(name: str) -> Path:
    """``stan`` or ``data``: inside the package when installed, at the top of a checkout."""
    package = Path(__file__).parent
    installed = package / "_assets" / name
    return installed if installed.is_dir() else package.parents[1] / name


def downloads_allowed() -> bool:
    return os.environ.get("CROWDSTAN_OFFLINE", "").lower() in ("", "0", "false", "no")


def announce(message: str) -> None:
    """Explain a wait, on standard error so that piped results stay clean."""
    print(f"crowdstan: {message}", file=sys.stderr, flush=True)
