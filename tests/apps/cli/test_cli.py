import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from scored_crowd import scored_crowd

import crowdstan as cs
from crowdstan._apps.cli import main
from crowdstan._support.locations import asset_dir

FIT = "fit votes.csv --gold gold.csv --method cavi --out out"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    shutil.copytree(asset_dir("data"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run_line(line):
        status = main(line.split())
        return status, *capsys.readouterr()

    return run_line


def test_the_demo_delivers_labels_and_ends_by_naming_its_report(run):
    status, out, _ = run("demo --out shown")
    assert status == 0 and "simulated" in out and "Against the truth" in out
    assert all(word in out for word in ("NUTS ", "ADVI ", "r_hat", "minutes", "Next: "))
    assert out.splitlines()[-1] == "Open shown/report.html"
    assert len(pd.read_csv("shown/labels.csv")) == 200
    assert "--out" in run("demo --method cavi")[1].splitlines()[-1]


def test_without_cmdstan_the_demo_says_why_and_goes_on(run, monkeypatch, tmp_path):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    status, out, _ = run("demo --out shown")
    assert status == 0 and "goes on without Stan" in out and "holds no CmdStan" in out
    assert (tmp_path / "shown" / "report.html").exists()


def test_fit_writes_four_files_and_replaces_them_only_by_force(run):
    assert run(FIT)[0] == 0
    names = {"labels.csv", "labelers.csv", "fit.nc", "report.html"}
    assert {path.name for path in Path("out").iterdir()} == names
    expected = cs.CrowdModel().fit("votes.csv", "gold.csv", method="cavi").labels
    written = pd.read_csv("out/labels.csv", index_col="item")
    pd.testing.assert_frame_equal(written[expected.columns], expected)

    before = Path("out/fit.nc").read_bytes()
    status, _, error = run(f"{FIT} --model yes-no")
    assert status == 2 and "--force" in error and Path("out/fit.nc").read_bytes() == before
    assert run(f"{FIT} --model yes-no --force")[0] == 0
    assert "YesNoModel by" in repr(cs.load("out/fit.nc"))

    assert run("report out")[0] == 2
    assert run("report out/fit.nc --truth truth.csv --force")[0] == 0
    assert "Checked against the truth" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv", "Can't read absent.csv"),
        ("fit gold.csv", "--column labeler=..."),
        ("fit votes.csv --model dawid-skene", "reads full votes"),
        ("fit votes.csv --method mcmc", "Unknown method"),
        ("fit votes.csv --column item", "ROLE=NAME"),
        ("fit votes.csv --model yes-no --no-pooling", "--no-pooling needs --model crowd"),
        ("fit votes.csv --gold gold.csv --truth gold.csv", "none of the fit's items"),
        ("fit votes.csv --out gold.csv", "isn't a writable folder"),
        ("report votes.csv", "not a crowdstan file"),
        ("next", "--classes"),
        ("setup nothing", "Unknown program"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(run, line, message):
    status, out, error = run(line)
    finding, _, command = error.partition("Try next")
    assert (status, out, len(finding.splitlines())) == (2, "", 1)
    assert message in finding and len(command.splitlines()) in (0, 2)


def test_compare(run):
    status, out, _ = run(
        "compare votes.csv --model yes-no --methods cavi bbvi --truth truth.csv --out c"
    )
    assert status == 0 and "log_loss" in out
    assert pd.read_csv("c/comparison.csv")["method"].tolist() == ["cavi", "bbvi"]
    assert Path("c/comparison.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("costs", "replies"), [("", {"answer": "yes"}), ("--full-cost 1", {"label": "bird"})]
)
def test_questions_can_be_filled_in_and_read_back(run, costs, replies):
    ask = f"next votes.csv --gold gold.csv -n 10 {costs}"
    assert run(f"{ask} --out one.csv")[0] == run(f"{ask} --pending one.csv --out two.csv")[0] == 0
    one, two = (
        pd.read_csv(name).drop(columns=["gain", *replies]) for name in ("one.csv", "two.csv")
    )
    assert len(one) == 10 and one.merge(two).empty

    pd.read_csv("one.csv").assign(**replies).to_csv("one.csv", index=False)
    status, out, error = run("fit votes.csv one.csv two.csv --method cavi")
    assert status == 0 and f"{len(pd.read_csv('votes.csv')) + 10:,} votes" in out
    assert "10 rows (no answer)" in error


def test_next_starts_from_nothing(run):
    status, out, _ = run("next --classes a b --items truth.csv --labelers p q -n 4")
    assert status == 0 and len(out.splitlines()) == 5


def test_piped_questions_are_utf8_whatever_the_locale():
    command = [sys.executable, "-m", "crowdstan", "next", "--gold", asset_dir("data") / "gold.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*command, "--labeler", "漢字"], env=environment, capture_output=True)
    assert done.returncode == 0 and ",漢字," in done.stdout.decode()


def test_scores_go_through_fit_and_next(run):
    scores, labels, _ = scored_crowd(100)
    pd.concat([scores.assign(score=10 * scores["score"]), labels]).sample(
        frac=0.6, random_state=0
    ).to_csv("scores.csv", index=False)
    status, _, error = run("fit scores.csv --method cavi --out guessed")
    assert status == 0
    assert "read the votes with --scale 0." in error
    assert run("fit scores.csv --scale 0 10 --method cavi --out out")[0] == 0
    assert cs.load("out/fit.nc").votes.scale == (0, 10)
    assert pd.read_csv("out/labelers.csv")["auc"].notna().sum() == 3
    assert "outside the scale from 0 to 5" in run("fit scores.csv --scale 0 5")[2]

    assert run("next scores.csv --scale 0 10 --score-cost 1 --full-cost 1 --out form.csv")[0] == 0
    form = pd.read_csv("form.csv")
    assert list(form.columns[-2:]) == ["label", "score"]
    form.loc[form["kind"] == "score", "score"] = 7.5
    form.loc[form["kind"] == "full", "label"] = 1
    form.to_csv("form.csv", index=False)
    assert len(cs.read_votes(["scores.csv", "form.csv"], scale=(0, 10))) == 360 + 40
