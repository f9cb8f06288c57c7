"""Missing answers, the values of a log's grades, and the gate."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import crowdstan as cs
from crowdstan._apps.cli import main

RNG = np.random.default_rng(0)
EASE = RNG.normal(size=400)
ITEMS = pd.DataFrame({"prompt": np.arange(800) // 2, "version": ["old", "new"] * 400})
PASSED = pd.Series(EASE.repeat(2) + 0.3 * RNG.normal(size=800) > -0.7)
CRASHED = (ITEMS["version"] == "new") & (EASE.repeat(2) < -0.5) & (RNG.random(800) < 0.6)
VOTES = PASSED[~CRASHED].rename("label").rename_axis("item").reset_index().assign(labeler="a")
pytestmark = pytest.mark.filterwarnings("ignore:.*left out")


def paired(passed):
    both = passed.groupby([ITEMS["prompt"], ITEMS["version"]]).mean().unstack().dropna()
    return tuple(stats.ttest_rel(both["new"], both["old"]).confidence_interval(0.9))


@pytest.mark.parametrize("listed", [ITEMS, ITEMS[~CRASHED]], ids=["listed", "not listed"])
def test_it_pairs_what_is_shared_and_counts_what_is_missing(listed):
    fit = cs.CrowdModel().fit(VOTES, PASSED[~CRASHED], clusters=listed, method="cavi")
    with pytest.warns(cs.CrowdstanWarning, match=f"'new' lacks {CRASHED.sum()} answers"):
        found = fit.difference(listed, "new", "old", of=True)
    assert (found.low, found.high) == pytest.approx(paired(PASSED[~CRASHED]), abs=1e-3)
    for missing, passed in ((False, PASSED & ~CRASHED), (True, PASSED | CRASHED)):
        counted = fit.difference(listed, "new", "old", of=True, missing=missing)
        assert (counted.low, counted.high) == pytest.approx(paired(passed), abs=1e-3)
        assert counted.missing == found.missing == CRASHED.sum()
    with pytest.raises(cs.InputError, match="missing='crash' isn't among the classes"):
        fit.difference(listed, "new", "old", of=True, missing="crash")


def test_unpaired_groups_count_it_too_and_a_leaderboard_warns():
    fit = cs.CrowdModel().fit(VOTES, audit=PASSED[~CRASHED][:300], method="cavi")
    found = fit.difference(ITEMS, "new", "old", of=True, missing=False)
    rates = (PASSED & ~CRASHED).groupby(ITEMS["version"]).mean()
    assert found.checked and found.value == pytest.approx(rates["new"] - rates["old"], abs=0.01)
    with pytest.warns(cs.CrowdstanWarning, match=f"no votes on {CRASHED.sum()} items of 'new'"):
        fit.leaderboard(ITEMS, True)


def test_a_missing_rating_may_lie_below_every_grade():
    rated = VOTES.assign(label=3 + 2 * VOTES["label"])
    fit = cs.CrowdModel(ordered=True).fit(rated, rated, clusters=ITEMS, method="cavi")
    means = (3 + 2 * PASSED).mask(CRASHED, 0).groupby(ITEMS["version"]).mean()
    found = fit.difference(ITEMS, "new", "old", missing=0)
    assert found.value == pytest.approx(means["new"] - means["old"])


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    for model, own in ITEMS.groupby("version"):
        samples = [
            {"id": prompt, "epoch": 1, "scores": {"tests": {"value": "IC"[int(PASSED[item])]}}}
            | (
                [{"scores": None}, {"error": {"message": "timeout"}}][prompt % 2]
                if CRASHED[item]
                else {}
            )
            for item, prompt in own["prompt"].items()
        ]
        log = {"eval": {"task": "qa", "model": model}, "samples": samples}
        (folder / f"{model}.json").write_text(json.dumps(log))
    files = [str(folder / f"{name}.json") for name in ("old", "new")]
    cs.CrowdModel().fit(files, method="cavi").save(folder / "fit.nc")
    return folder


def test_the_gate_passes_nothing_until_it_is_told_what_is_missing(logs, capsys):
    def gate(flags):
        status = main(f"gate {logs} --by system --first new --second old --json {flags}".split())
        return status, json.loads(capsys.readouterr().out)

    status, found = gate("--exact --margin 0.5")
    assert status == 3 and found["low"] > -0.05 and found["missing"] == CRASHED.sum()
    assert not found["passed"] and f"no votes on {CRASHED.sum()} items" in found["reason"]
    for missing in ("I", "N", "0"):
        status, found = gate(f"--exact --margin 0.5 --missing {missing}")
        assert status == 0 and found["passed"] and found["checked"]
        assert (found["low"], found["high"]) == pytest.approx(paired(PASSED & ~CRASHED), abs=1e-3)
    assert gate("--exact --missing I --margin 0.01")[0] == 3
    assert gate("--exact --missing I --sequential")[1]["low"] < found["low"] - 0.01
    assert "--exact" in gate("--missing I --margin 0.5")[1]["reason"]


@pytest.mark.parametrize("margin", ["5", "1", "-0.1", "nan"])
def test_a_margin_that_no_difference_can_exceed_is_an_error(logs, margin, capsys):
    assert main(f"gate {logs} --by system --first new --second old --margin={margin}".split()) == 2
    assert "Five points of a share are 0.05" in capsys.readouterr().err


def test_exact_takes_one_scorer(tmp_path, capsys):
    cs.CrowdModel().fit([VOTES, VOTES.assign(labeler="b")], method="cavi").save(tmp_path / "fit.nc")
    ITEMS.to_csv(by := tmp_path / "items.csv", index_label="item")
    assert (
        main(f"gate {tmp_path} --by {by} --first new --second old --of True --exact".split()) == 2
    )
    assert "--exact takes one scorer" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:These scores are the crowd's view")
def test_a_log_brings_its_tools_values():
    log = Path(__file__).parents[2] / "fixtures/logs/partial_credit.eval"
    fit = cs.CrowdModel().fit(log, method="cavi")
    assert fit.leaderboard("system")["score"].item() == pytest.approx(0.583, abs=0.001)
    assert fit.leaderboard("system", "C")["score"].item() == pytest.approx(0.5)
