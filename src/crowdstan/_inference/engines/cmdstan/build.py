"""Compile Stan programs into a cache keyed by everything that shapes the executable.

cmdstanpy's own build is no help here: it compiles beside the source, and finds the compiler
through ``os.environ``, which a library mustn't change.
"""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from crowdstan._inference.engines.cmdstan.toolchain import Toolchain, cache_lock, find_toolchain
from crowdstan._inference.stan_data import Program
from crowdstan._support.errors import (
    CrowdstanError,
    InputError,
    Message,
    advice,
    check_choice,
    warn,
)
from crowdstan._support.locations import announce, asset_dir, cache_dir
from crowdstan._support.machine import end_descendants

# The functions that have a twin in C++, and its header. Both are in stan/tuned.
_TWINS = {
    "likelihood.stan": "kernel.hpp",
    "pooled_answers.stan": "pooled_answers.hpp",
    "outcomes.stan": "outcomes.hpp",
    "difficulty.stan": "difficulty.hpp",
    "beta_rows.stan": "beta_rows.hpp",
}
_HEADER = "kernel.hpp"
# What CmdStan's makefiles read from the environment. STAN_NUM_THREADS is for running alone.
_MAKE_SETTINGS = re.compile(r"CXX\w*|(CPPFLAGS|LDFLAGS|LDLIBS)\w*|STAN_(?!NUM_THREADS)\w+|O")
_SUFFIX = ".exe" if sys.platform == "win32" else ""


class BuildError(CrowdstanError):
    """The compiler rejected a program."""


def executable(program: Program) -> Path:
    """On the C++ likelihood unless that is turned off or won't build."""
    kernel = os.environ.get("CROWDSTAN_KERNEL") or "cpp"
    check_choice("CROWDSTAN_KERNEL", kernel, ("cpp", "stan"))
    return build_with_fallback(program, tuned=kernel == "cpp")


def build_with_fallback(program: Program, *, tuned: bool) -> Path:
    toolchain = find_toolchain()
    plain = _sources(program, tuned=False)
    fast = _sources(program, tuned=tuned)
    if fast == plain:
        return _build(program.name, plain, toolchain)
    failure_log = _cached_path(program.name, fast, toolchain).parent.with_suffix(".log")
    if not failure_log.exists():
        try:
            return _build(program.name, fast, toolchain)
        except BuildError as error:
            # Blame the header only once the plain program has shown that the compiler works.
            _build(program.name, plain, toolchain)
            failure_log.write_text(str(error))
    warn(
        "The C++ likelihood doesn't build here, so the slower plain Stan one is used, with the "
        f"same results. The compiler's message is in {failure_log}; delete it to try again."
    )
    return _build(program.name, plain, toolchain)


def _sources(program: Program, *, tuned: bool) -> dict[str, bytes]:
    """The program and what it includes, by path within the build folder."""
    text = program.text()
    folder = asset_dir("stan")
    sources = {f"{program.name}.stan": text.encode()}
    for name in re.findall(r"^\s*#include\s+(\S+)", text, re.MULTILINE):
        if ".." in name or name.startswith("/") or not (folder / name).is_file():
            raise InputError(f"The program includes {name}. Paste that file's text in its place.")
        sources[name] = (folder / name).read_bytes()
    for name, header in _TWINS.items():
        if tuned and f"functions/{name}" in sources:
            sources[f"functions/{name}"] = (folder / "tuned" / name).read_bytes()
            sources[_HEADER] = sources.get(_HEADER, b"") + (folder / "tuned" / header).read_bytes()
    return sources


def _flags(sources: dict[str, bytes], folder: str) -> list[str]:
    if _HEADER not in sources:
        return [f"STANCFLAGS=--include-paths={folder}"]
    return [
        f"STANCFLAGS=--include-paths={folder} --allow-undefined",
        f"USER_HEADER={folder}/{_HEADER}",
    ]


def _cached_path(name: str, sources: dict[str, bytes], toolchain: Toolchain) -> Path:
    local = toolchain.cmdstan / "make" / "local"
    key = (
        sorted(sources.items()),
        _flags(sources, "."),
        local.read_bytes() if local.exists() else b"",
        str(toolchain.cmdstan),  # The executable loads libraries from there.
        toolchain.version,
        platform.machine(),
        *sorted(pair for pair in os.environ.items() if _MAKE_SETTINGS.fullmatch(pair[0])),
    )
    digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    return cache_dir() / "programs" / f"{name}-{digest}" / f"{name}{_SUFFIX}"


def _build(name: str, sources: dict[str, bytes], toolchain: Toolchain) -> Path:
    target = _cached_path(name, sources, toolchain)
    if target.exists():
        return target
    with cache_lock(target.parent):
        if target.exists():
            return target
        announce(f"compiling {name}.stan. This takes about a minute and happens once.")
        with tempfile.TemporaryDirectory(prefix="crowdstan-", dir=scratch_root()) as folder:
            for relative, content in sources.items():
                path = Path(folder, relative)
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
            built = Path(folder, target.name)
            _make(toolchain, [*_flags(sources, Path(folder).as_posix()), built.as_posix()])
            target.parent.mkdir(exist_ok=True)
            Path(shutil.copy2(built, target.with_suffix(".partial"))).replace(target)
    return target


def scratch_root() -> str:
    """A temporary folder with a plain path: make splits paths at spaces, and CmdStan at commas."""
    usual = tempfile.gettempdir()
    return "/tmp" if re.search(r"[^\w./+-]", usual) and Path("/tmp").is_dir() else usual


def _make(toolchain: Toolchain, arguments: list[str]) -> None:
    command, environment = toolchain.make()
    fix = Message(
        f"Check that the CmdStan in {toolchain.cmdstan} builds its own examples, point CMDSTAN "
        "at one that does, or use ",
        advice("{method}, which needs no compiler.", method="cavi"),
    )
    try:
        process = subprocess.Popen(
            command + arguments,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise CrowdstanError(f"Can't run {command[0]}: {error}. ", fix) from error
    with process:
        try:
            _, messages = process.communicate()
        except BaseException:
            end_descendants(process.pid)
            process.kill()
            raise
    if process.returncode < 0:  # Killed, which says nothing against the header.
        raise CrowdstanError("Compiling was interrupted. Run it again.")
    if process.returncode and re.search("(Syntax|Semantic) error", messages):
        raise InputError(f"Stan rejected the program:\n{messages.strip()[:2000]}")
    if process.returncode:
        raise BuildError(f"Compiling failed:\n{messages.strip()[-2000:]}\n", fix)
