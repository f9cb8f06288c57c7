import shutil
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import psutil
import pytest

import crowdstan as cs
from crowdstan._inference.engines import registry
from crowdstan._inference.engines.cmdstan import build, conda_install, toolchain
from crowdstan._inference.stan_data import Program, whole_program
from crowdstan._support import machine
from crowdstan._support.locations import asset_dir


@pytest.fixture
def bare_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CROWDSTAN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CROWDSTAN_OFFLINE", "1")
    monkeypatch.delenv("CMDSTAN", raising=False)
    return tmp_path


def cmdstan_folder(path, version):
    path.mkdir(parents=True)
    (path / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    return path


def test_the_users_newest_cmdstan_is_used(bare_home, monkeypatch):
    cmdstan_folder(bare_home / ".cmdstan" / "cmdstan-2.38.0", "2.38.0")
    newest = cmdstan_folder(bare_home / ".cmdstan" / "cmdstan-2.100.0", "2.100.0")
    assert toolchain.find_toolchain().cmdstan == newest
    monkeypatch.setenv("CMDSTAN", str(named := cmdstan_folder(bare_home / "mine", "2.37.0")))
    assert toolchain.find_toolchain().cmdstan == named


def test_an_old_cmdstan_is_passed_over_and_offline_forbids_the_download(bare_home, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(cmdstan_folder(bare_home / "old", "2.36.0")))
    with (
        pytest.warns(cs.CrowdstanWarning, match="2.37 or later"),
        pytest.raises(cs.CrowdstanError, match=r"CROWDSTAN_OFFLINE.*cavi"),
    ):
        toolchain.find_toolchain()


def test_a_mistyped_cmdstan_is_an_error(bare_home, monkeypatch):
    cmdstan_folder(bare_home / ".cmdstan" / "cmdstan-2.38.0", "2.38.0")
    monkeypatch.setenv("CMDSTAN", str(bare_home / "cmdstna"))
    with pytest.raises(cs.CrowdstanError, match="cmdstna, which holds no CmdStan"):
        toolchain.find_toolchain()


@pytest.mark.parametrize(
    "setting",
    [
        "channel_alias: file:///mirror/",
        "custom_channels: {conda-forge: 'file:///mirror'}",
        "channels: [defaults, 'file:///mirror/conda-forge']",
        "mirrored_channels: {conda-forge: ['file:///mirror/conda-forge']}",
    ],
)
def test_the_installer_takes_the_users_mirror(bare_home, setting):
    (bare_home / ".condarc").write_text(setting)
    assert conda_install.channel() == "file:///mirror/conda-forge"


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/7", "job/memory.max"), ("4:memory:/", "memory/memory.limit_in_bytes")],
)
def test_a_containers_limit_is_the_memory(tmp_path, monkeypatch, line, file):
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text("1000000\n")
    (tmp_path / "own").write_text(line)
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    assert machine.memory_bytes() == 1_000_000


@pytest.mark.parametrize("method", ["cavi", "bbvi", "gibbs"])
def test_our_own_engines_need_no_cmdstan(bare_home, method):
    crowd = cs.simulate.crowd(50, 5, 2, seed=1)
    assert len(cs.DawidSkeneModel().fit(crowd.votes, method=method, seed=1).labels) == 50
    assert not (bare_home / "cache").exists()


def test_an_unusable_cache_names_the_setting(bare_home, monkeypatch):
    (bare_home / "cache").write_text("a file")
    monkeypatch.delenv("CROWDSTAN_OFFLINE")
    with pytest.raises(cs.CrowdstanError, match="CROWDSTAN_CACHE"):
        toolchain.find_toolchain()


@pytest.fixture
def stan_copy(tmp_path, monkeypatch):
    """The shipped programs, where a test may edit them."""
    monkeypatch.setattr(build, "asset_dir", lambda name: tmp_path / name)
    return shutil.copytree(asset_dir("stan"), tmp_path / "stan")


def test_builds_are_keyed_by_content_not_by_place_or_time(stan_copy, monkeypatch):
    def key(folder):
        sources = build._sources(Program("yes_no", (folder / "yes_no.stan",)), tuned=True)
        return build._cached_path("yes_no", sources, toolchain.find_toolchain())

    keys = {key(asset_dir("stan")), key(stan_copy)}
    assert len(keys) == 1
    for name in ("yes_no.stan", "functions/reparam.stan", "tuned/kernel.hpp"):
        with (stan_copy / name).open("a") as file:
            file.write("// changed\n")
        keys.add(key(stan_copy))
    monkeypatch.setenv("CXXFLAGS", "-march=native")
    assert len({*keys, key(stan_copy)}) == 5


def test_a_header_that_wont_build_falls_back_to_plain_stan(stan_copy):
    (stan_copy / "tuned" / "kernel.hpp").write_text('#include "no such header"\n')
    with pytest.warns(cs.CrowdstanWarning, match="plain Stan"):
        built = build.build_with_fallback(whole_program("yes_no"), tuned=True)
    assert built == build.build_with_fallback(whole_program("yes_no"), tuned=False)


def test_an_interrupted_build_doesnt_blame_the_header(bare_home, monkeypatch):
    make = bare_home / "interrupted-make"
    make.write_text("#!/bin/sh\nkill -TERM $$\n")
    make.chmod(0o755)
    monkeypatch.setenv("MAKE", str(make))
    monkeypatch.setenv("CMDSTAN", str(cmdstan_folder(bare_home / "mine", "2.37.0")))
    with pytest.raises(cs.CrowdstanError, match="interrupted"):
        build.executable(whole_program("yes_no"))
    assert not list(bare_home.glob("cache/programs/*.log"))


def test_ctrl_c_leaves_no_chain_running():
    program = str(build.executable(whole_program("dawid_skene")))
    script = (
        "import crowdstan as cs, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "cs.DawidSkeneModel().fit(cs.simulate.crowd(seed=1).votes, method='nuts', chains=12, "
        "warmup=10**6)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as python:
        try:
            chains, deadline = [], time.monotonic() + 120
            while not chains and time.monotonic() < deadline:
                time.sleep(0.2)
                chains = running(python.pid, program)
            assert chains
            python.send_signal(signal.SIGINT)  # To Python alone, as a notebook does.
            assert b"KeyboardInterrupt" in python.communicate(timeout=60)[1]
        finally:
            python.kill()
    assert not psutil.wait_procs(chains, timeout=5)[1]


def running(parent, program):
    try:
        children = psutil.Process(parent).children()
        return [c for c in children if {program, "method=sample"} <= set(c.cmdline())]
    except psutil.Error:
        return []


def test_a_fit_leaves_the_working_directory_alone_and_keeps_its_output(tmp_path):
    before, crowd = Path.cwd(), cs.simulate.crowd(60, 4, 2, gold=20, seed=1)
    cs.DawidSkeneModel().fit(crowd.votes, crowd.gold, seed=1, output_dir=tmp_path / "a b")
    assert Path.cwd() == before
    outputs = list(tmp_path.glob("a b/*/*.csv"))
    header = next(line for line in outputs[0].read_text().splitlines() if line.startswith("lp__"))
    assert len(outputs) == 4
    assert len(header.split(",")) == 7 + 2 * (4 * 2 + 1)  # Nothing per item.


def test_one_bar_counts_every_draw_on_request_and_changes_none(capfd):
    crowd = cs.simulate.crowd(60, 4, 2, gold=20, seed=1)
    build.executable(whole_program("dawid_skene"))
    capfd.readouterr()
    quiet = cs.DawidSkeneModel().fit(crowd.votes, crowd.gold, seed=1, progress=False)
    assert capfd.readouterr() == ("", "")
    watched = cs.DawidSkeneModel().fit(crowd.votes, crowd.gold, seed=1, progress=True)
    results, bar = capfd.readouterr()
    assert "6000/6000" in bar and bar.count("\n") == 1 and not results
    assert watched.posterior.equals(quiet.posterior) and watched.diagnostics == quiet.diagnostics


def test_draws_that_wont_fit_are_refused_before_compiling(bare_home):
    crowd = cs.simulate.crowd(3000, 1200, 56, seed=1)
    with pytest.raises(cs.InputError, match=r"GB.*method='cavi'"):
        cs.DawidSkeneModel().fit(crowd.votes, method="nuts")


def test_nuts_on_a_large_crowd_says_how_long_it_may_take(real, monkeypatch):
    monkeypatch.setattr(machine, "usable_cores", lambda: 2)
    monkeypatch.setattr(registry, "slowness", lambda: 1.0)
    with (
        warnings.catch_warnings(action="error", category=cs.CrowdstanWarning),
        pytest.raises(cs.CrowdstanWarning, match=r"'nuts' will take roughly 2 to 7 minutes.*gibbs"),
    ):
        cs.CrowdModel().fit(real.truth_inference("web").votes, method="nuts")


def test_a_long_run_is_announced_before_it_starts(bare_home, monkeypatch):
    monkeypatch.setattr(machine, "usable_cores", lambda: 2)
    crowd = cs.simulate.crowd(100_000, 100, 5, seed=1)
    with (
        pytest.warns(cs.CrowdstanWarning, match=r"minutes.*cavi"),
        pytest.raises(cs.CrowdstanError),
    ):
        cs.DawidSkeneModel().fit(crowd.votes, method="nuts")
