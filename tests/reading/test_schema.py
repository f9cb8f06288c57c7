"""What the reader settles, what it asks, and whether its advice works."""

import json
import shlex
import warnings
from pathlib import Path

import pandas as pd
import pytest

import crowdstan as cs
from crowdstan._apps.cli import main
from crowdstan._apps.cli.inputs import votes_from
from crowdstan._apps.cli.parser import build_parser

pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = FIXTURES / "files"
LOGS = FIXTURES / "logs"
EVERY_FILE = sorted([*FILES.glob("*.*"), *LOGS.glob("*.*")])
STANDARD = (12, 4, 3, 2)
# The votes, items, labelers and classes that the advice must lead to, where it leads to any.
MEANT = {
    "abstain_minus_one.csv": (18, 6, 3, 3),
    "all_agree.csv": (15, 5, 3, 1),
    "anonymous_truth.csv": (400, 400, 1, 3),
    "counts_per_class.csv": (75, 15, 1, 3),
    "empty_worker_column.csv": (18, 6, 3, 2),
    "float_noise.csv": (66, 22, 3, 11),
    "formulas_without_values.xlsx": (8, 4, 2, 2),
    "harness_new.jsonl": (8, 8, 1, 2),
    "harness_old.jsonl": (8, 8, 1, 2),
    "label_studio_two_choices.csv": (6, 2, 2, 2),
    "mturk_task_answers_comment.csv": (4, 2, 2, 2),
    "one_judge_systems.csv": (300, 300, 1, 3),
    "placeholder_cells.tsv": (80, 40, 4, 3),
    "qualtrics.csv": (4, 2, 2, 2),
    "qualtrics_zone.csv": (6, 3, 2, 2),
    "row_id_as_item.csv": (58, 48, 3, 2),
    "screening_event_log.csv": (24, 12, 2, 2),
    "sheet_per_labeler.xlsx": (8, 4, 2, 2),
    "summary_beside_table.xlsx": (58, 48, 3, 2),
    "tags_agreement.csv": (24, 4, 2, 3),
    "tallies.csv": (92, 46, 2, 2),
    "two_raters_no_ids.csv": (36, 18, 2, 2),
    "wide_header_like_row.csv": (8, 4, 2, 3),
    "wide_no_header.csv": (11, 4, 4, 2),
    "wide_sparse_first.csv": (9, 4, 3, 2),
    "zooniverse_task_reused.csv": (6, 2, 3, 2),
}
FOR_PAIRS = {
    "win_matrix.csv": {"format": "matrix"},
    "numbered_winner.json": {"winners": {1: "left", 2: "right"}},
}
# A warning then names the column that is part of the item too.
POOLED = ("turns_one_judge.jsonl", "turns_two_judges.jsonl")


def sizes(votes):
    return len(votes), len(votes.items), len(votes.labelers), len(votes.classes)


def by_flags(command):
    return votes_from(build_parser().parse_args(command))


def followed(command, capsys):
    """The last command that the refusals lead to, its status, and what it printed."""
    for _ in range(6):
        with warnings.catch_warnings(action="always"):
            status = main(command)
        printed = capsys.readouterr()
        if status == 0 or "Try next" not in printed.err:
            return command, status, printed
        command = shlex.split(printed.err.splitlines()[-1])[1:]
        if command[0] == "rank":
            return command, None, printed
    pytest.fail(f"The advice goes round in circles: {command}")


@pytest.mark.parametrize("path", EVERY_FILE, ids=lambda path: path.name)
def test_advice_leads_to_the_votes_and_the_printed_options_reproduce_them(path, capsys):
    first = ["inspect", str(path)]
    command, status, printed = followed(first, capsys)
    if command[0] == "rank":
        assert len(cs.read_pairs(command[1:], **FOR_PAIRS.get(path.name, {})))
        return
    if status:
        assert status == 2 and "distinct" in printed.out and path.name in printed.err
        return
    votes = by_flags(command)
    if path.name in POOLED:
        assert "'turn' tells those repeats apart" in printed.err
    elif command != first:
        assert sizes(votes) == MEANT.get(path.name, STANDARD)
    flags, python = printed.out.splitlines()[-2:]
    for again in (by_flags(shlex.split(flags)[1:]), eval(python.strip())):
        pd.testing.assert_frame_equal(again.to_frame(), votes.to_frame())


def test_each_persons_own_uploads_are_matched_by_name(capsys):
    command, *_ = followed(["inspect", *map(str, sorted(FILES.glob("uploads_*")))], capsys)
    assert sizes(votes := by_flags(command)) == (24, 8, 3, 2)
    assert votes.items[0] == "photo_0.jpg"


def test_uploads_in_another_order_are_not_matched_by_their_numbers(tmp_path):
    for who, order in (("p", "ab"), ("q", "ba")):
        tasks = [
            {"id": n, "data": {"image": f"/data/upload/1/0000000{n}-{name}.jpg"}}
            | {
                "annotations": [
                    {
                        "result": [
                            {"type": "choices", "from_name": "x", "value": {"choices": [name]}}
                        ]
                    }
                ]
            }
            for n, name in enumerate(order)
        ]
        (tmp_path / f"{who}.json").write_text(json.dumps(tasks))
    files = sorted(tmp_path.iterdir())
    with pytest.raises(cs.InputError, match="'item': 'upload'"):
        cs.read_votes(files, labeler_per_file=True)
    votes = cs.read_votes(files, labeler_per_file=True, columns={"item": "upload"})
    assert cs.agreement(votes).alpha == 1


def test_other_commands_give_advice_that_they_take(capsys):
    command, status, _ = followed(["agreement", str(FILES / "tags_agreement.csv")], capsys)
    assert (command[-1], status) == ("--tags", 0)
    main(["fit", str(FILES / "tags_agreement.csv")])
    assert capsys.readouterr().err.endswith("--model multi-label\n")
    main(["next", str(FILES / "wide_with_text.csv"), "--format", "wide"])
    assert capsys.readouterr().err.endswith("--labeler-columns ana bo cy\n")
    main(["fit", str(FILES / "joined_column_order.csv"), "--repeats", "all"])
    assert capsys.readouterr().err.endswith("joined_column_order.csv --repeats all\n")


def test_inspect_names_the_encoding_and_describes_a_refused_file(saved, capsys):
    assert main(["inspect", str(saved("what,who\ncafé,1\nthé,\n".encode("cp1252")))]) == 2
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0].endswith("2 rows, read as Windows-1252")
    assert lines[2:4] == ["what text 2 2 'café', 'thé'", "who numbers, 1 to 1 1 1 '1'"]


def test_an_empty_column_is_named_with_another_to_try():
    with pytest.raises(cs.InputError, match=r"'workerId'.*'labeler': 'anon_id'"):
        cs.read_votes(FILES / "empty_worker_column.csv", columns={"item": "stimulus"})


def test_a_header_that_recurs_is_named_as_pandas_names_it(saved):
    path = FILES / "survey_repeated_headers.csv"
    cases = [f"Case {n}: what would you do?" for n in range(1, 5)]
    assert sizes(cs.read_votes(path, items=cases)) == (24, 4, 6, 3)
    text = "item,labeler,a,a,a.1,a\n1,p,first,second,third,fourth\n"
    for name, cells in list(pd.read_csv(saved(text)).items())[2:]:
        assert list(cs.read_votes(saved(text), columns={"label": name}).classes) == list(cells)
    with pytest.raises(cs.InputError, match=r"'p' recurs, and is then called 'p\.1'"):
        cs.read_votes(saved("item,p,p\n1,a,b\n2,b,b\n"), format="wide")


def test_the_column_log_tells_runs_apart(tmp_path):
    columns = {"item": "doc_id+log", "system": "log", "label": "exact_match", "labeler": None}
    votes = cs.read_votes(sorted(LOGS.glob("harness_*")), columns=columns)
    assert sizes(votes) == (16, 16, 1, 2)
    table = votes.to_frame().join(votes.about, on="item")
    assert table.groupby("system")["label"].mean().to_dict() == {
        "harness_new": 0.75,
        "harness_old": 0.375,
    }
    with pytest.warns(cs.CrowdstanWarning, match="'system': 'log'"):
        cs.read_votes(
            sorted(LOGS.glob("harness_*")), columns=columns | {"item": "doc_id", "system": None}
        )

    for run, every in (("old", 4), ("new", 2)):
        scores = ({j: {"value": "C" if i % every else "I"} for j in "ab"} for i in range(100))
        samples = [{"id": i, "epoch": 1, "scores": own} for i, own in enumerate(scores)]
        (path := tmp_path / run / "eval" / "log.json").parent.mkdir(parents=True)
        path.write_text(json.dumps({"eval": {"task": "qa", "model": "m"}, "samples": samples}))
    votes = cs.read_votes(
        sorted(tmp_path.rglob("*.json")), columns={"item": "item+log", "system": "log"}
    )
    assert votes.about["system"].value_counts().to_dict() == {
        "new/eval/log": 100,
        "old/eval/log": 100,
    }


ROUNDS = pd.DataFrame(
    {"item": [1, 2, 3, 4], "p": list("abab"), "q": list("abba"), "round": [1, 2, 2, None]}
)
LONG = ROUNDS.melt(["item", "round"], var_name="labeler", value_name="label")


@pytest.mark.parametrize(
    ("values", "items"), [(1, ["1"]), (["1", 2.0], ["1", "2", "3"]), (None, ["4"])]
)
@pytest.mark.parametrize("form", ["frame", "csv", "json", "wide", "export"])
def test_where_keeps_the_rows_that_match(saved, form, values, items):
    export = LONG.set_axis(["HITId", "round", "WorkerId", "Answer.x"], axis=1)
    table = {"wide": ROUNDS, "export": export}.get(form, LONG)
    text = table.to_json(orient="records") if form == "json" else table.to_csv(index=False)
    source = table if form == "frame" else saved(text)
    votes = cs.read_votes(
        source, where={"Round": values}, format="wide" if form == "wide" else None
    )
    assert list(map(str, votes.items)) == items and len(votes) == 2 * len(items)


def test_where_on_votes_logs_pairs_and_a_large_file(tmp_path):
    assert list(cs.read_votes(cs.read_votes(LONG), where={"labeler": "q"}).labelers) == ["q"]
    assert len(cs.read_votes(LOGS / "ids_with_slashes.eval", where={"prompt": "t | set/1"})) == 1
    pairs = LONG.assign(left="x", right="y", label="x")
    assert len(cs.read_pairs(pairs, where={"round": 2, "labeler": "p"})) == 2
    large = pd.DataFrame({"item": range(200_000), "labeler": 0, "label": 1, "late": "no"})
    large.loc[199_990:, "late"] = "yes"
    large.to_csv(tmp_path / "votes.csv", index=False)
    assert len(by_flags(["inspect", str(tmp_path / "votes.csv"), "--where", "late=YES"])) == 10


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"round": [1, 3]}, "asks for '3', but the column 'round' holds"),
        ({"turn": 1}, "where= names 'turn'"),
        ({"round": 1, "item": 2}, "No row meets"),
        ("round == 1", "must map columns to values"),
    ],
)
def test_a_mistaken_condition_is_refused(where, message):
    with pytest.raises(cs.InputError, match=message):
        cs.read_votes(LONG, where=where)


def test_a_mark_among_numbers_is_a_class_once_it_is_listed():
    table = pd.DataFrame({"item": range(4), "labeler": "p", "label": ["1", "2", "X", "2"]})
    with pytest.raises(cs.InputError, match=r"missing=\['X'\]"):
        cs.read_votes(table)
    assert len(cs.read_votes(table, classes=["1", "2", "X"])) == 4
    assert len(cs.read_votes(table.replace("X", "other"))) == 4
