"""Numba's kernels are cached outside the package, and never outlive their sources."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import crowdstan

HELPER = """
from crowdstan._support.compiled import inlined

@inlined
def helper():
    return {}
"""
KERNEL = """
from scipy.special import log_ndtr  # A ufunc, which names no module.
from crowdstan._support.compiled import compiled
from crowdstan.helper import helper

@compiled
def kernel():
    return helper()
"""
CALL = """
import numba
from crowdstan.kernel import kernel
print(kernel(), sum(kernel.stats.cache_hits.values()), repr(numba.config.CACHE_DIR))
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "site" / "crowdstan"
    source = Path(crowdstan.__file__).parent
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "helper.py").write_text(HELPER.format(1))
    (copy / "kernel.py").write_text(KERNEL)
    return copy


def call_kernel(package, cache):
    """Its result, how often it came from the cache, and Numba's own folder afterwards."""
    places = {"PYTHONPATH": str(package.parent), "CROWDSTAN_CACHE": str(cache)}
    environment = os.environ | places | {"NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", "-c", CALL]
    return subprocess.check_output(command, env=environment, text=True).split()


def test_a_kernel_is_compiled_once_and_leaves_the_package_as_installed(package, tmp_path):
    installed = sorted(package.rglob("*"))
    assert call_kernel(package, tmp_path / "cache") == ["1", "0", "''"]
    assert call_kernel(package, tmp_path / "cache") == ["1", "1", "''"]
    assert sorted(package.rglob("*")) == installed


def test_a_change_to_a_helper_in_another_file_reaches_the_kernel(package, tmp_path):
    call_kernel(package, tmp_path / "cache")
    (package / "helper.py").write_text(HELPER.format(2))
    assert call_kernel(package, tmp_path / "cache")[0] == "2"


@pytest.mark.parametrize("suffix", ["nbc", "nbi"])
def test_an_emptied_cache_file_is_written_again(package, tmp_path, suffix):
    call_kernel(package, tmp_path / "cache")
    (damaged,) = (tmp_path / "cache").rglob(f"*.{suffix}")
    damaged.write_bytes(b"")
    assert [call_kernel(package, tmp_path / "cache")[:2] for _ in range(2)] == [
        ["1", "0"],
        ["1", "1"],
    ]


def test_a_cache_that_cannot_be_written_is_passed_over(package, tmp_path):
    (tmp_path / "a file").touch()
    installed = sorted(package.rglob("*"))
    assert call_kernel(package, tmp_path / "a file" / "cache")[:2] == ["1", "0"]
    assert sorted(package.rglob("*")) == installed
