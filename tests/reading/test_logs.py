"""The logs of LLM evaluations, and other tables with one judge."""

import io
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crowdstan as cs
from crowdstan._apps.cli import main
from crowdstan._labels.fitting.state import state_of
from crowdstan._reading.files import unpack

pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
LOGS = Path(__file__).parents[1] / "fixtures" / "logs"


def quietly(source, **options):
    with warnings.catch_warnings(action="error"):
        return cs.read_votes(source, **options)


def sizes(votes):
    return len(votes), len(votes.items), len(votes.labelers)


@pytest.mark.parametrize(
    ("name", "columns", "other"),
    [
        ("turns_one_judge.jsonl", {"item": "question_id"}, "turn"),
        ("turns_two_judges.jsonl", {"item": "question_id"}, "turn"),
        ("listening_one.csv", {"item": "trial", "label": "grade"}, "condition"),
        ("listening_three.csv", {"item": "trial", "label": "grade"}, "condition"),
    ],
)
def test_pooled_items_are_noticed_with_any_number_of_labelers(name, columns, other):
    with pytest.warns(cs.CrowdstanWarning, match=f"'{other}' tells those repeats apart"):
        cs.read_votes(LOGS / name, columns=columns)
    assert (
        len(quietly(LOGS / name, columns=columns | {"item": [columns["item"], other]}).items) == 24
    )


def test_named_columns_outrank_detection():
    columns = {"item": "question_id+turn", "label": "rating"}
    assert sizes(quietly(LOGS / "turns_one_judge.jsonl", columns=columns)) == (24, 24, 1)
    table = pd.DataFrame({"id": [1, 2], "question": ["Why?", "How?"], "response": ["So", "Thus"]})
    votes = quietly(table.assign(grade=[1, 2]), columns={"label": "grade", "labeler": None})
    assert votes.to_frame()["label"].tolist() == [1, 2]


def test_text_is_no_label_and_many_decimals_are_scores():
    path, columns = LOGS / "metric_table.csv", {"item": "prompt", "labeler": None}
    for named in ({}, {"label": "response"}):
        with pytest.raises(cs.InputError, match="differs in nearly every row"):
            cs.read_votes(path, columns=columns | named)
    votes = quietly(path, columns=columns | {"label": "faithfulness"})
    assert sorted(votes.columns["score"]) == sorted(pd.read_csv(path)["faithfulness"])
    assert len(quietly(LOGS / "continuous_labels.csv").columns["score"]) == 300
    thirds = pd.DataFrame({"item": range(52), "labeler": 0, "label": np.tile(range(3, 16), 4) / 3})
    assert len(quietly(thirds).classes) == 13


def test_a_wide_tables_first_judge_may_be_the_only_one_with_fractions():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 11, (40, 3)), columns=list("abc"))
    votes = quietly(table.assign(a=rng.random(40) * 10), format="wide", scale=(0, 10))
    assert sizes(votes) == (120, 40, 3)


def test_one_rule_for_numbers(saved):
    with pytest.raises(cs.InputError, match="could mark decimals or thousands"):
        cs.read_votes(saved('item,labeler,score\n1,a,"1,000"\n2,a,5\n'), scale=(0, 1000))
    votes = cs.read_votes(saved("item;labeler;score\n1;a;1,000\n2;a;0,5\n"))
    assert votes.columns["score"].tolist() == [1, 0.5]
    table = pd.DataFrame({"item": ["1", "2"], "labeler": "a", "label": ["x", "y"]})
    fit = cs.CrowdModel().fit(table, saved("item;label;weight\n1;x;1,5\n2;y;3\n"), method="cavi")
    assert state_of(fit).problem.design.weights.tolist() == [1.5, 3]


@pytest.mark.parametrize("name", ["records_under_key.json", "log_as_zip.eval"])
def test_records_under_a_key(name):
    for options in ({}, {"records": "samples"}, {"records": "samples.grades"}):
        votes = quietly(LOGS / name, **options).to_frame()
        by_labeler = votes.groupby("labeler")["label"].sum().to_dict()
        assert by_labeler == {"strict": "ICIC", "mild": "ICCC"}


def test_a_nested_list_gives_a_vote_each():
    path = LOGS / "metrics_in_lists.json"
    for options in ({}, {"records": "run.cases.metrics"}):
        table = quietly(path, **options).to_frame().pivot(index="item", columns="labeler")["score"]
        assert table.to_dict("list") == {"facts": [1, 0.8, 0.6, 0.4], "tone": [0, 0.25, 0.5, 0.75]}
    assert list(quietly(path, question="tone").labelers) == ["tone"]
    with pytest.raises(cs.InputError, match=r"no records at 'run.tests'.*'run.cases'"):
        cs.read_votes(path, records="run.tests")


def test_several_lists_are_named_and_the_documents_own_fields_play_no_role(saved):
    rows = [{"id": n, "judge": "j", "label": "ab"[n % 2]} for n in range(4)]
    path = saved(json.dumps({"task": "t", "prompts": [{"raw": "p"}], "out": {"rows": rows}}))
    with pytest.raises(cs.InputError, match=r"'prompts', 'out.rows'.*records="):
        cs.read_votes(path)
    assert sizes(quietly(path, records="out.rows")) == (4, 4, 1)
    assert main(["inspect", str(path), "--records", "out.rows"]) == 0


def test_the_recipes_for_promptfoo_deepeval_and_ragas(saved):
    checks = [{"pass": True, "assertion": {"type": "llm-rubric"}}]
    results = [
        {"testIdx": n, "promptIdx": p, "score": 1, "gradingResult": {"componentResults": checks}}
        for n in range(3)
        for p in range(2)
    ]
    columns = {"item": "testIdx+promptIdx", "system": "promptIdx", "prompt": "testIdx"}
    votes = quietly(
        saved(json.dumps({"results": {"results": results, "prompts": [{"raw": "p"}]}})),
        records="results.results.gradingResult.componentResults",
        columns=columns | {"labeler": "assertion.type", "label": "pass"},
    )
    assert sizes(votes) == (6, 6, 1) and votes.about.nunique().tolist() == [2, 3]

    metrics = [
        {"name": "Faithfulness", "score": 0.9, "success": True},
        {"name": "Bias", "score": 0},
    ]
    cases = [{"name": f"c{n}", "success": True, "metricsData": metrics} for n in range(3)]
    path = saved(json.dumps({"testCases": cases, "metricsScores": [{"metric": "Bias"}]}))
    votes = quietly(path, records="testCases.metricsData", question="Faithfulness")
    assert votes.to_frame()["score"].tolist() == [0.9] * 3

    ragas = pd.DataFrame(
        {"user_input": ["Why?", "How?"], "response": "So", "faithfulness": [1, 0.5]}
    )
    votes = quietly(ragas, columns={"item": "user_input", "score": "faithfulness", "labeler": None})
    assert sorted(votes.columns["score"]) == [0.5, 1]


def test_a_list_called_label():
    assert sizes(quietly(LOGS / "list_called_label.jsonl")) == (9, 3, 1)


def inspect_log(model, chance, zipped=False):
    rng = np.random.default_rng(0)
    header = {"version": 2, "eval": {"task": "qa", "model": model, "scorers": [{"name": "a"}]}}
    samples = [
        {"id": n, "epoch": epoch, "input": "Why?", "messages": [{"role": "user"}]}
        | {"scores": {s: {"value": "C" if rng.random() < chance else "I"} for s in ("a", "b")}}
        for n in range(30)
        for epoch in (1, 2)
    ]
    samples[-1]["scores"] = {}
    if not zipped:
        return json.dumps(header | {"samples": samples, "reductions": [{"scorer": "a"}]}).encode()
    members = {f"samples/{s['id']}_epoch_{s['epoch']}.json": s for s in samples}
    members |= {"header.json": header, "_journal/start.json": header, "reductions.json": []}
    data = io.BytesIO()
    with unpack.zipfile.ZipFile(data, "w", unpack.zipfile.ZIP_ZSTANDARD) as archive:
        for name, content in (members | {"summaries.json": samples}).items():
            archive.writestr(name, json.dumps(content))
    return data.getvalue()


def test_inspect_logs_make_a_leaderboard_without_glue(tmp_path):
    logs = {"old.json": inspect_log("old", 0.2), "new.eval": inspect_log("new", 0.9, zipped=True)}
    for name, data in logs.items():
        (tmp_path / name).write_bytes(data)
    votes = cs.read_votes([tmp_path / name for name in logs])
    assert sizes(votes) == (236, 118, 2) and votes.dropped == {"no answer": 2}
    cs.CrowdModel().fit(votes, method="cavi").save(tmp_path / "fit.nc")
    fit = cs.load(tmp_path / "fit.nc")
    assert list(fit.leaderboard("system", of="C").index) == ["new", "old"]
    assert len(np.unique(state_of(fit).problem.clusters)) == 30
    assert fit.difference("system", "new", "old", of="C").low > 0.4


def test_two_inspect_runs_of_one_model_are_not_pooled_in_silence(tmp_path):
    for name, chance in (("before.json", 0.3), ("after.json", 0.7)):
        (tmp_path / name).write_bytes(inspect_log("same", chance))
    with pytest.warns(cs.CrowdstanWarning, match="'log' tells those repeats apart"):
        cs.read_votes(sorted(tmp_path.iterdir()))
    votes = cs.read_votes(sorted(tmp_path.iterdir()), columns={"item": "item+log", "system": "log"})
    assert set(votes.about["system"]) == {"before", "after"}


def test_inspect_scorers_of_unlike_kinds_need_a_choice(saved):
    log = json.loads(inspect_log("m", 0.5))
    for sample in log["samples"]:
        sample["scores"]["f1"] = {"value": 0.5}
    with pytest.raises(cs.InputError, match="letters and others numbers"):
        cs.read_votes(saved(json.dumps(log)))
    assert list(cs.read_votes(saved(json.dumps(log)), question="b").classes) == ["C", "I"]


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_mt_bench_grades(saved, kind):
    table = pd.DataFrame(
        {"question_id": n, "model": model, "judge": ["grader", f"single-{turn}"], "turn": turn}
        | {"score": -1 if n == 0 else base + n % 2, "judgment": "Fine.", "tstamp": 1.7e9}
        for n in range(11)
        for model, base in (("wren", 3), ("kite", 8))
        for turn in (1, 2)
    )
    text = table.rename(columns=str.upper).to_csv(sep=";", index=False)
    votes = cs.read_votes(
        saved(text if kind == "csv" else table.to_json(orient="records", lines=True))
    )
    assert sizes(votes) == (40, 40, 1) and votes.dropped == {"no answer": 4}
    board = cs.CrowdModel(ordered=True).fit(votes, method="cavi").leaderboard("system")
    assert board["score"].to_dict() == pytest.approx({"kite": 8.5, "wren": 3.5}, abs=0.5)


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("pm_first.csv", "2026-03-15 15:05", "2026-03-14 09:05"),
        ("times_gmt.csv", "2026-03-03 08:15", "2026-03-03 08:15"),
        ("may.csv", "2026-05-30", "2026-06-02"),
        ("time_utc_suffix.csv", "2026-03-14 09:05", "2026-03-14 09:05"),
        ("qualtrics_zone.csv", "2026-07-18 00:59:25", "2026-07-18 00:59:25"),
    ],
)
def test_times(name, first, last):
    times = cs.read_votes(LOGS / name, columns={"label": "label"}).columns["time"]
    assert [times[0], times[-1]] == [pd.Timestamp(first), pd.Timestamp(last)]


@pytest.mark.parametrize(
    "times", [["46095.5", "46096"], ["2026-03-14T14:00+02:00", "2026-03-15T00:00"]]
)
def test_serial_dates_and_a_time_without_a_zone_after_one_with(times):
    table = pd.DataFrame({"item": [1, 2], "labeler": "a", "label": ["x", "y"], "time": times})
    found = cs.read_votes(table).columns["time"]
    assert list(found) == [pd.Timestamp("2026-03-14 12:00"), pd.Timestamp("2026-03-15")]


def test_a_named_code_page_and_an_empty_file(saved):
    path = saved("item,labeler,label\n1,a,café\n2,a,thé\n".encode("macintosh"))
    assert list(cs.read_votes(path, encoding="macintosh").classes) == ["café", "thé"]
    with pytest.raises(cs.InputError, match="is empty"):
        cs.read_votes(saved(b""))


def test_too_many_features_are_refused_before_any_is_read():
    features = pd.DataFrame("no number", [1, 2], map(str, range(5001)))
    table = pd.DataFrame({"item": [1, 2], "labeler": "a", "label": ["x", "y"]})
    with pytest.raises(cs.InputError, match="5,001 features"):
        cs.CrowdModel().fit(table, features=features)


def test_a_year_first_date_keeps_its_order_among_day_first_ones():
    times = cs.read_votes(LOGS / "times_dayfirst_iso.csv").to_frame()["time"]
    assert times.dt.strftime("%d %b").tolist() == ["25 Feb", "04 Mar", "05 Mar"]


def test_an_inspect_samples_id_may_be_any_text():
    ids = [item.split(" | ")[1] for item in quietly(LOGS / "ids_with_slashes.eval").items]
    assert ids == [".hidden", "a", "bb", "e", "on/off", "set/1", "set/2"]


def test_inspects_invalidated_samples_are_counted_and_left_out():
    votes = cs.read_votes(LOGS / "invalidated.eval")
    assert len(votes) == 8 and votes.dropped == {"invalidated": 4}
    assert len(votes.about) == 12


PROMPTFOO = {
    "records": "results.results.gradingResult.componentResults",
    "columns": {"item": "testIdx+promptIdx", "labeler": "assertion.type", "label": "pass"},
}


def test_a_graders_own_error_and_the_summary_of_a_set_are_no_votes(saved):
    log = json.loads((LOGS / "grader_errors.json").read_text())
    votes = cs.read_votes(LOGS / "grader_errors.json", **PROMPTFOO)
    assert len(votes) == 18 and votes.dropped == {"the grader failed": 6}
    checks = log["results"]["results"][0]["gradingResult"]["componentResults"]
    checks.insert(0, {"pass": False, "componentResults": list(checks)})
    assert cs.read_votes(saved(json.dumps(log)), **PROMPTFOO).to_frame().equals(votes.to_frame())
