"""A built wheel works away from the checkout, from an empty cache in an awkward home."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIT = """
import crowdstan as cs
from crowdstan._support.locations import asset_dir
votes, gold, truth = (asset_dir("data") / f"{name}.csv" for name in ("votes", "gold", "truth"))
fit = cs.YesNoModel().fit(votes, gold, seed=1, chains=2)
fit.report("report.html", overwrite=True)
print(cs.__file__, fit.evaluate(truth).accuracy)
"""


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads CmdStan again; set CI=true to run")
def test_two_processes_share_one_install_after_an_interrupted_one(tmp_path):
    site, home = tmp_path / "site packages", tmp_path / "a home"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, ROOT]
    subprocess.run(pip, check=True)
    shipped = sorted(site.rglob("*"))
    leftover = home / "cache" / "toolchain" / "bin" / "half a file"
    leftover.parent.mkdir(parents=True)
    leftover.touch()

    environment = {k: v for k, v in os.environ.items() if k != "CMDSTAN"} | {
        "HOME": str(home),
        "TMPDIR": str(home),
        "CROWDSTAN_CACHE": str(home / "cache"),
        "PYTHONPATH": str(site),
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-B", "-c", FIT]
    both = [subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes) for _ in range(2)]
    outputs, messages = zip(*(process.communicate(timeout=900) for process in both), strict=True)

    assert [process.returncode for process in both] == [0, 0], messages
    assert outputs[0] == outputs[1] and outputs[0].startswith(str(site))
    assert float(outputs[0].split()[-1]) > 0.6
    assert "".join(messages).count("about 210 MB") == "".join(messages).count("compiling") == 1
    assert not leftover.exists()
    assert sorted(site.rglob("*")) == shipped  # So a read-only site-packages will do.
