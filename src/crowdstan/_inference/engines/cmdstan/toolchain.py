"""Find the user's CmdStan, or install conda-forge's into the cache."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from crowdstan._support.errors import CrowdstanError, advice, warn
from crowdstan._support.locations import announce, as_path, cache_dir, downloads_allowed

OLDEST = (2, 37)  # Older releases are untested.
_WITHOUT_CMDSTAN = advice(
    "Set CMDSTAN to CmdStan 2.37 or later, or use {method}, which needs none.", method="cavi"
)


@dataclass(frozen=True)
class Toolchain:
    """A CmdStan folder and, where we installed it, the conda prefix that holds its compiler."""

    cmdstan: Path
    prefix: Path | None = None

    @property
    def version(self) -> tuple[int, ...]:
        """Empty where the folder holds no CmdStan."""
        try:
            makefile = (self.cmdstan / "makefile").read_text(errors="replace")
        except OSError:
            return ()
        found = re.search(r"^CMDSTAN_VERSION\s*:?=\s*(\d+)\.(\d+)\.(\d+)", makefile, re.MULTILINE)
        return tuple(map(int, found.groups())) if found else ()

    def make(self) -> tuple[list[str], dict[str, str]]:
        """The command and environment that run CmdStan's makefile."""
        environment = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MAKELEVEL")}
        if self.prefix is None:
            return [environment.get("MAKE", "make"), "-C", str(self.cmdstan)], environment
        programs = self.prefix / "bin"
        environment["PATH"] = os.pathsep.join([str(programs), environment.get("PATH", os.defpath)])
        command = [
            str(programs / "make"),
            *("-C", str(self.cmdstan)),
            f'TBB_INC="{self.prefix / "include"}"',
            f"TBB_LIB={self.prefix / 'lib'}",  # The makefile quotes this one itself.
        ]
        compilers = [*programs.glob("*-conda-*-c++"), *programs.glob("*-apple-*-clang++")]
        return command + [f"CXX={compiler.name}" for compiler in compilers[:1]], environment


def find_toolchain() -> Toolchain:
    """The user's CmdStan where it is new enough, otherwise ours, installed on first need."""
    named = os.environ.get("CMDSTAN")
    if named:
        if (chosen := Toolchain(as_path(named).absolute())).version >= OLDEST:
            return chosen
        if not chosen.version:
            raise CrowdstanError(
                f"CMDSTAN is {named}, which holds no CmdStan. Correct it, or unset it to let "
                "crowdstan find or install one."
            )
        warn(f"CMDSTAN is {named}, which isn't CmdStan 2.37 or later, so it isn't used.")
    own = [Toolchain(folder) for folder in (Path.home() / ".cmdstan").glob("cmdstan-*")]
    newest = max(own, key=lambda toolchain: toolchain.version, default=None)
    if newest is not None and newest.version >= OLDEST:
        return newest

    prefix = cache_dir() / "toolchain"
    if not (prefix / ".complete").exists():
        _install(prefix)
    return Toolchain(prefix / "bin" / "cmdstan", prefix)


def _install(prefix: Path) -> None:
    if not downloads_allowed():
        raise CrowdstanError(
            "No CmdStan was found, and CROWDSTAN_OFFLINE forbids a download. ", _WITHOUT_CMDSTAN
        )
    if sys.platform == "win32":
        raise CrowdstanError("crowdstan can't install CmdStan on Windows. ", _WITHOUT_CMDSTAN)
    with cache_lock(prefix):
        if (prefix / ".complete").exists():
            return
        announce(
            "downloading CmdStan and a C++ compiler from conda-forge (about 210 MB; 1.1 GB on "
            f"disk) into {prefix}. This happens once; CROWDSTAN_OFFLINE=1 forbids it."
        )
        shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted install left.
        # A process of its own keeps the async installer clear of a notebook's event loop.
        script = Path(__file__).with_name("conda_install.py")
        installer = subprocess.run(
            [sys.executable, "-P", str(script), str(prefix)], capture_output=True, text=True
        )
        if installer.returncode:
            reason = installer.stderr.strip()[-600:]
            raise CrowdstanError(
                f"Installing CmdStan failed:\n{reason}\n"
                f"Check the network and the free disk space, then try again. ",
                _WITHOUT_CMDSTAN,
            )
        (prefix / ".complete").touch()


def cache_lock(path: Path) -> FileLock:
    """The lock that lets one process at a time create ``path`` in the cache."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise PermissionError(path.parent)
    except OSError as error:
        raise CrowdstanError(
            f"The cache {path.parent} isn't writable. Set CROWDSTAN_CACHE to a folder that is."
        ) from error
    return FileLock(f"{path}.lock")
