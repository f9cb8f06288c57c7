"""planner.run loses no answer, and pays for none twice."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cascade import cascade
from judge_panel import ERRORS, PRICES, bought, functions_for, panel, planner_for

import crowdstan as cs
from crowdstan._planning import pacing, settling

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
    assert planner.status().spent == bill()["labeler"].map(PRICES).sum() == 330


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
def test_a_broken_function_is_set_aside_and_charged_for_what_it_was_given(broken, why):
    planner = planner_for(LABELS, TRUTH, budget=150, prices=PRICES | {"small-1": 0.5})
    sizes = []

    def counting(asked):
        sizes.append(len(asked))
        return broken(asked)

    with pytest.warns(cs.CrowdstanWarning, match=f"Set 'small-1' aside after 3 calls.*{why}"):
        status = planner.run(functions_for(LABELS) | {"small-1": counting}, batch=16)
    votes = bought(planner)
    assert status.spent == votes["labeler"].map(PRICES).sum() + 0.5 * sum(sizes) > 149
    assert sizes[1:] == [1, 1] and status.spent <= 150 and not status.pending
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


def simple(items=60, **options):
    return cs.Planner(
        cs.CrowdModel(), items=range(items), classes=["fail", "pass"], costs={"full": 1}, **options
    )


@pytest.mark.parametrize("batch", [25, 60])
@pytest.mark.parametrize(
    "judge",
    [
        lambda asked: TRUTH[TRUTH.index.isin(asked["item"])],
        lambda asked: TRUTH,
        lambda asked: TRUTH[asked["item"]].to_dict(),
        lambda asked: asked["item"].map(TRUTH)[::-1],
        lambda asked: pd.Series(TRUTH[asked["item"]].tolist()),
    ],
)
def test_a_series_is_matched_by_its_index(judge, batch):
    planner = simple(budget=60)
    planner.run({"a": judge}, batch=batch)
    votes = planner.current.votes.to_frame()
    assert len(votes) == 60 and votes["label"].tolist() == TRUTH[votes["item"]].tolist()


def test_a_series_with_another_index_is_refused():
    with pytest.warns(cs.CrowdstanWarning, match="doesn't say which question"):
        simple().run({"a": lambda asked: pd.Series("pass", asked["item"] + 1000)})


def test_skips_and_junk_are_charged():
    calls = []

    def judge(asked):
        calls.extend(asked["item"])
        return [["skip", "junk", None, "pass"][item % 4] for item in asked["item"]]

    with pytest.warns(cs.CrowdstanWarning, match="were charged"):
        assert simple(budget=70).run({"a": judge, "b": judge}, batch=40).spent == len(calls) == 70


@pytest.mark.parametrize("form", ["coroutine", "generator"])
@pytest.mark.parametrize("where", ["script", "notebook"])
def test_async_functions_share_a_semaphore_with_all_that_has_used_it(form, where):
    limit = asyncio.Semaphore(2)

    async def one(item):
        async with limit:
            await asyncio.sleep(0)
            return TRUTH[item]

    async def coroutine(asked):
        return await asyncio.gather(*map(one, asked["item"]))

    async def generator(asked):
        for answer in await coroutine(asked):
            yield answer

    function = {"coroutine": coroutine, "generator": generator}[form]

    def two_runs():
        for planner in (simple(budget=30), simple(budget=30)):
            assert planner.run({"a": function}, batch=10).spent == len(planner.current.votes) == 30

    async def notebook():
        await coroutine(pd.DataFrame({"item": range(4)}))
        two_runs()
        await coroutine(pd.DataFrame({"item": range(4)}))

    async def with_a_neighbour():
        return await asyncio.gather(notebook(), asyncio.sleep(0, "still there"))

    if where == "script":
        two_runs()
    else:
        assert asyncio.run(with_a_neighbour())[1] == "still there"


@pytest.mark.parametrize("where", ["script", "notebook"])
def test_an_async_function_that_exits_ends_its_run_and_no_other(where):
    async def leave():
        sys.exit(3)

    async def exits(asked):
        yield "pass"
        await asyncio.gather(leave())

    async def works(asked):
        return ["pass"] * len(asked)

    def both():
        planner = simple(budget=20)
        with pytest.raises(SystemExit):
            planner.run({"a": exits}, batch=10)
        assert planner.run({"a": works}).spent == 20 and len(planner.current.votes) == 11

    async def notebook():
        both()

    both() if where == "script" else asyncio.run(notebook())


def test_each_answer_is_in_the_file_once_it_is_yielded_at_a_fixed_cost(tmp_path):
    path = tmp_path / "run.nc"
    sizes, held = [], []

    def judge(asked):
        for n in range(len(asked)):
            sizes.append(path.stat().st_size)
            if n == 40:
                (tmp_path / "torn.nc").write_bytes(path.read_bytes() + b'{"call": 0, "ans')
                held.append(cs.load(tmp_path / "torn.nc"))
            yield "pass"

    simple(budget=50).run({"a": judge}, path, batch=50)
    assert len(held[0].current.votes) == 40 and held[0].status().spent == 50
    assert 0 < max(np.diff(sizes)) < 60


def test_a_hung_function_is_left_by_a_timeout_or_by_one_interruption():
    never = threading.Event()

    def hangs(asked):
        yield "pass"
        never.wait()

    def interrupts(asked):
        yield "pass"
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        never.wait()

    planner = simple(budget=10)
    with pytest.warns(cs.CrowdstanWarning, match="took over 2 seconds"):
        planner.run({"a": hangs}, batch=10, timeout=2)
    interrupted = simple(budget=10)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        interrupted.run({"a": interrupts}, batch=10)
    signal.signal(signal.SIGINT, usual)
    never.set()
    assert len(planner.current.votes) == len(interrupted.current.votes) == 1


def test_resuming_keeps_what_was_added_to_the_file_and_says_what_changed(tmp_path):
    path = tmp_path / "run.nc"
    judges = dict.fromkeys("ab", lambda asked: TRUTH[asked["item"]])
    simple(budget=60).run(judges, path, batch=60)
    planner = cs.load(path)
    planner.add(gold=TRUTH[:20], items=[60, 61], pending=[(60, "person")])
    planner.save(path, overwrite=True)
    changes = r"adds 5 gold labels.*also has 2 items and 20 gold labels.*now 100.*price of 'a'"
    with pytest.warns(cs.CrowdstanWarning, match=changes):
        status = simple(gold=TRUTH[30:35], budget=100, prices={"a": 2, "b": 1}).run(judges, path)
    resumed = cs.load(path)
    new = resumed.current.votes.to_frame()["labeler"][60:].map({"a": 2, "b": 1}).sum()
    assert resumed.current.labels["is_gold"].sum() == 25 and len(resumed.pending) == 1
    assert status.spent == 61 + new and new > 0
    with pytest.raises(cs.InputError, match="other gold than the script for '0'"):
        simple(gold={0: "pass" if TRUTH[0] == "fail" else "fail"}).run(judges, path)


def test_random_gold_vouches_for_a_cascade(real):
    found = pd.DataFrame([cascade(seed) for seed in range(3)]).mean()
    assert found["accepted"] > 0.5 and not found["poor"] and found["missed"] < 0.5


def test_the_folder_is_synced_once_the_file_is_in_place(tmp_path, monkeypatch):
    path = tmp_path / "new" / "run.nc"
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda file: synced.append((os.fstat(file).st_ino, path.exists()))
    )
    simple().save(path)
    assert {(folder.stat().st_ino, True) for folder in (tmp_path, path.parent)} <= set(synced)


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_PAUSE", 0.0005)


@pytest.mark.parametrize("form", ["generator", "list"])
def test_questions_that_were_not_sent_cost_nothing_and_a_refused_one_is_given_up(hurried, form):
    rng = np.random.default_rng(0)
    billed = []

    def generator(asked):
        for item in asked["item"]:
            if item % 50 == 7 or rng.random() < 0.02:
                raise cs.NotSent("refused")
            billed.append(item)
            yield TRUTH[item]

    def whole(asked):
        if (asked["item"] % 50 == 7).any():
            raise cs.NotSent("refused")
        billed.extend(asked["item"])
        return TRUTH[asked["item"]]

    planner = simple(160, budget=160)
    with pytest.warns(cs.CrowdstanWarning, match="Gave up on 4 questions that 'a' never sent"):
        status = planner.run({"a": generator if form == "generator" else whole})
    assert sorted(billed) == [item for item in range(160) if item % 50 != 7]
    assert status.spent == len(planner.current.votes) == 156


def test_an_outage_is_waited_out_for_longer_each_time_and_costs_no_question(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_PAUSE", 0.01)
    calls = []

    def judge(asked):
        calls.append(time.monotonic())
        if len(calls) <= 7:
            raise cs.NotSent
        yield from TRUTH[asked["item"]]

    planner = simple()
    assert planner.run({"a": judge}).spent == len(planner.current.votes) == 60
    assert (np.diff(calls[:8]) >= 0.01 * 2 ** np.arange(7)).all()


def test_a_function_that_never_sends_is_set_aside_for_nothing(hurried, tmp_path):
    def judge(asked):
        raise cs.NotSent("no key")

    with pytest.warns(cs.CrowdstanWarning, match="11 calls in a row that sent nothing.*no key"):
        assert simple(budget=50).run({"a": judge}, tmp_path / "run.nc").spent == 0


def test_a_refund_outlives_a_crash(tmp_path):
    path = tmp_path / "run.nc"

    calls = []

    def judge(asked):
        calls.append(1)
        if len(calls) == 1:
            yield "pass"
            raise cs.NotSent
        (tmp_path / "left.nc").write_bytes(path.read_bytes())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simple(budget=20).run(dict.fromkeys("ab", judge), path, batch=20, workers=1)
    assert cs.load(tmp_path / "left.nc").status().spent == cs.load(path).status().spent == 11


@pytest.mark.parametrize(("kind", "good", "junk"), [("full", "Pass ", "Sorry"), ("score", 0.8, 7)])
def test_junk_in_a_first_batch_costs_no_other_answer_and_no_further_read(
    monkeypatch, kind, good, junk
):
    reads = []
    read = settling.as_votes
    monkeypatch.setattr(settling, "as_votes", lambda *given: reads.append(1) or read(*given))
    planner = cs.Planner(
        cs.CrowdModel(), items=range(60), classes=["fail", "pass"], costs={kind: 1}, budget=60
    )
    with pytest.warns(cs.CrowdstanWarning, match="isn't an answer"):
        planner.run(
            {"a": lambda asked: [good if item % 20 else junk for item in asked["item"]]}, batch=60
        )
    assert (len(planner.current.votes), len(reads)) == (57, 1)
