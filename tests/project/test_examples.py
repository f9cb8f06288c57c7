import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("command", "prints", "pictures"),
    [
        ("label_items.py", "pi[0]", 0),
        ("compare_methods.py", "sd_ratio", 1),
        ("plan_questions.py", "random", 1),
        ("paper/reproduce.py --quick", "break-even", 9),
        ("paper/bbmc_synthetic.py --quick", "RMSE", 0),
        ("paper/bbmc_active.py --quick", "BBMC-ACT", 0),
        ("paper/bbmc_catalina.py --quick", "pooled probit", 0),
    ],
)
def test_example_runs(real, command, prints, pictures, tmp_path):
    script, *flags = command.split()
    run = [sys.executable, EXAMPLES / script, *flags]
    done = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert prints in done.stdout
    assert len(list(tmp_path.rglob("*.png"))) == pictures
