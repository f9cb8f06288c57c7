"""planner.run loses no answer, and pays for none twice."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
from judge_panel import ERRORS, PRICES, bought, functions_for, panel, planner_for

import crowdstan as cs

LABELS, TRUTH = panel(160)
SCRIPT = """
import os, signal, sys
from judge_panel import ERRORS, panel, planner_for
labels, truth = panel(160)
calls = []

def judge(asked):
    asked.assign(call=f"{os.getpid()}-{len(calls)}").to_csv("bill.csv", mode="a", header=False)
    calls.append(1)
    if len(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    return labels[asked["labeler"][0]][asked["item"]]

planner = planner_for(labels, truth, budget=330)
planner.run(dict.fromkeys(ERRORS, judge), "planner.nc", batch=40, workers=1)
"""


def test_a_killed_run_resumes_and_asks_again_only_the_call_in_flight(tmp_path):
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])

    def run(fatal_call):
        command = [sys.executable, "-c", SCRIPT, str(fatal_call)]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths})

    def bill():
        columns = ["row", "item", "labeler", "question", "gain", "call"]
        return pd.read_csv(tmp_path / "bill.csv", names=columns)

    assert run(5).returncode == -signal.SIGKILL
    in_flight = bill()["call"].iloc[-1]
    assert run(0).returncode == 0
    paid = bill().query(f"call != '{in_flight}'")[["item", "labeler"]]
    planner = cs.load(tmp_path / "planner.nc")
    assert sorted(paid.to_numpy().tolist()) == sorted(
        bought(planner)[["item", "labeler"]].to_numpy().tolist()
    )
    assert planner.status().spent == paid["labeler"].map(PRICES).sum() == 330


def raises(asked):
    raise TimeoutError("The service is down")


@pytest.mark.parametrize(
    ("broken", "why"),
    [
        (raises, "The service is down"),
        (lambda asked: None, "returned a NoneType"),
        (lambda asked: "pass", "returned a str"),
        (lambda asked: ["pass"] * (len(asked) + 1), r"gave \d+ answers to"),
        (lambda asked: ["As a language model"] * len(asked), "isn't an answer"),
        (lambda asked: [None] * len(asked), "empty answer"),
    ],
)
def test_a_broken_function_is_set_aside_and_costs_nothing(broken, why):
    planner = planner_for(LABELS, TRUTH, budget=150, prices=PRICES | {"small-1": 0.5})
    with pytest.warns(cs.CrowdstanWarning, match=f"Set 'small-1' aside after 3 calls.*{why}"):
        status = planner.run(functions_for(LABELS) | {"small-1": broken}, batch=16)
    votes = bought(planner)
    assert status.spent == votes["labeler"].map(PRICES).sum() == 150 and not status.pending
    assert "small-1" not in set(votes["labeler"])


@pytest.mark.parametrize("form", ["list", "generator"])
def test_good_answers_beside_a_bad_one_are_kept_and_it_is_tried_only_twice(form):
    seen = []

    def answers(asked):
        for item in asked["item"]:
            seen.append(item)
            if item == 77 and form == "generator":
                raise ValueError("unparseable")
            yield {"verdict": "?"} if item == 77 else LABELS["small-1"][item]

    planner = planner_for(LABELS, TRUTH)
    with pytest.warns(cs.CrowdstanWarning, match="got no answer"):
        planner.run(
            {"small-1": answers if form == "generator" else lambda q: list(answers(q))}, batch=50
        )
    assert sorted(bought(planner)["item"]) == [item for item in range(60, 160) if item != 77]
    assert (len(seen), seen.count(77)) == (101, 2)


def test_functions_run_at_once_and_an_interruption_keeps_the_others_answers(tmp_path):
    meeting = threading.Barrier(2, timeout=20)

    def interrupted(asked):
        meeting.wait()
        raise KeyboardInterrupt

    async def slow(asked):
        meeting.wait()
        return LABELS["small-2"][asked["item"]]

    planner = planner_for(LABELS, TRUTH)
    with pytest.raises(KeyboardInterrupt):
        planner.run({"small-1": interrupted, "small-2": slow}, tmp_path / "planner.nc", batch=200)
    loaded = cs.load(tmp_path / "planner.nc")
    assert set(bought(loaded)["labeler"]) == {"small-2"} and loaded.pending.empty


def test_without_a_budget_it_stops_on_advice_and_shows_a_bar(capsys):
    planner = planner_for(LABELS, TRUTH, prices=PRICES | {"large": 100})
    status = planner.run(functions_for(LABELS), progress=True)
    assert status.stop and 100 < len(bought(planner)) < 100 * len(ERRORS)
    assert "Spent" in capsys.readouterr().err


@pytest.mark.parametrize(("kind", "replies"), [("yes-no", [False, "Yes"]), ("score", [0.1, 0.9])])
def test_other_kinds_of_question_are_answered_in_their_own_terms(kind, replies):
    def judge(asked):
        return [
            replies[int(right)] for right in asked["question"] == TRUTH[asked["item"]].to_numpy()
        ]

    how = {"items": range(60), "classes": ["fail", "pass"], "costs": {kind: 1}, "budget": 120}
    planner = cs.Planner(cs.CrowdModel(), **how)
    planner.run({"a": judge, "b": judge}, batch=40)
    assert planner.current.evaluate(TRUTH).accuracy == 1


def test_another_jobs_file_is_never_overwritten(tmp_path):
    planner_for(*panel(200)).save(tmp_path / "other.nc")
    (tmp_path / "notes.txt").write_text("mine")
    for name, message in (("other.nc", "other items or classes"), ("notes.txt", "not a crowdstan")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(cs.InputError, match=message):
            planner_for(LABELS, TRUTH).run({"large": raises}, tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
