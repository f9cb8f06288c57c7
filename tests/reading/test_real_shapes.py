"""Files in the shapes that tools and people really make. STD is 12 votes on 4 items."""

import gzip
import io
import json
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep

import pandas as pd
import pytest
from helpers import full_votes, mean_of, rows_of

import crowdstan as cs
from crowdstan._apps.cli import main
from crowdstan._support import files as files_module

pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
FILES = Path(__file__).parents[1] / "fixtures" / "files"
WIDE, BY_LABELER, PER_FILE = (
    {"format": "wide"},
    {"format": "by-labeler"},
    {"labeler_per_file": True},
)
STD = {
    "label_studio_export.csv": {},
    "label_studio_min.json": {},
    "label_studio_taxonomy.json": {},
    "own_install_*.json": PER_FILE,
    "appen_full.csv": {},
    "mturk_task_answers.csv": {},
    "mturk_radio.csv": {},
    "mturk_two_per_hit.csv": {},
    "zooniverse_survey.csv": {},
    "argilla.jsonl": {},
    "doccano_with_user.jsonl": {},
    "doccano_[abc]*.jsonl": {},
    "nested_answers.json": WIDE,
    "wide_with_text.csv": {"labelers": ["ana", "bo", "cy"]},
    "wide_ok_hint.csv": WIDE,
    "wide_no_ids.csv": WIDE,
    "raters_as_rows.csv": BY_LABELER,
    "google_form.csv": BY_LABELER,
    "long_no_header.tsv": {"header": False, "columns": {"labeler": 0, "item": 1, "label": 2}},
}


def read(pattern, **options):
    return cs.read_votes(sorted(FILES.glob(pattern)), **options)


def check_standard(votes):
    assert (len(votes), len(votes.labelers)) == (12, 3)
    assert cs.majority_vote(votes)["label"].str.lower().tolist() == ["oak", "elm", "oak", "elm"]


@pytest.fixture
def written(tmp_path):
    def write(content, **options):
        (path := tmp_path / "votes").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return cs.read_votes(path, **options)

    return write


@pytest.mark.parametrize("name", STD)
def test_the_standard_votes(name):
    check_standard(read(name, **STD[name]))


def separated(text, separator):
    table = pd.read_csv(io.StringIO(text), dtype=str, header=None)
    return table.to_csv(sep=separator, header=False, index=False)


VARIANTS = {
    "semicolons": lambda text: separated(text, ";"),
    "tabs in UTF-16": lambda text: separated(text, "\t").encode("utf-16"),
    "a title": lambda text: "Round two\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,\n"),
    "gzip": lambda text: gzip.compress(text.encode("utf-8-sig")),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", [name for name in STD if name.endswith(".csv")])
def test_variants_of_each_layout(name, variant, written):
    check_standard(written(VARIANTS[variant]((FILES / name).read_text()), **STD[name]))


@pytest.mark.parametrize(
    "name", ["appen_full.csv", "label_studio_export.csv", "raters_as_rows.csv"]
)
def test_headers_in_capitals(name, written):
    header, _, rest = (FILES / name).read_text().partition("\n")
    check_standard(written(f"{header.upper()}\n{rest}", **STD[name]))


@pytest.mark.parametrize(
    ("name", "options", "count", "classes"),
    [
        ("label_studio_imported_label.csv", {}, 4, "Negative Positive"),
        ("label_studio_rating.json", {}, 12, "2 5"),
        ("label_studio_rejected.json", {}, 2, "cat"),
        ("mturk_task_answers_comment.csv", {"question": "sentiment"}, 4, "Negative Positive"),
        ("mturk_two_per_hit.csv", {"question": "tree1"}, 6, "elm oak"),
        ("zooniverse_combo.csv", {}, 4, "Negative Positive"),
        ("zooniverse_dropdown.csv", {}, 4, "Negative Positive"),
        ("zooniverse_task_reused.csv", {"question": "Is it raining?"}, 6, "No Yes"),
        ("zooniverse_unknown_label.csv", {}, 10, "elm oak"),
        ("parallel_lists.jsonl", {}, 4, "a b"),
        ("wide_sparse_first.csv", WIDE, 9, "elm oak"),
        ("wide_no_header.csv", WIDE | {"header": False}, 11, "elm oak"),
        ("wide_header_like_row.csv", WIDE, 8, "annotation image text"),
        ("qualtrics.csv", BY_LABELER, 4, "cat dog"),
        ("tallies.csv", WIDE | {"columns": {"count": "n"}}, 92, "1 2"),
        ("abstain_minus_one.csv", WIDE | {"missing": [-1]}, 8, "0 1"),
        ("sheet_per_labeler.xlsx", PER_FILE, 8, "elm oak"),
        ("sheet_per_labeler.xlsx", {"sheet": "ana"}, 4, "elm oak"),
        ("stray_cell.xlsx", {}, 3, "0 1"),
        ("joined_header_case.csv", {}, 4, "café thé"),
        ("late_trailing_comma.csv", {}, 101, "x y"),
    ],
)
def test_other_files(name, options, count, classes):
    votes = read(name, **options)
    assert (len(votes), " ".join(map(str, votes.classes))) == (count, classes)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("label_studio_two_choices.csv", {}, "row 3.*MultiLabelModel"),
        ("label_studio_regions.json", {}, "about regions"),
        ("own_install_*.json", {}, "same labeler.*labeler_per_file"),
        ("mturk_task_answers_comment.csv", {}, "'comment', 'sentiment'.*question="),
        ("zooniverse_task_reused.csv", {}, "Which tree.*Is it raining"),
        ("wide_with_text.csv", WIDE, "'text'.*labelers="),
        ("wide_ok_hint.csv", {}, "format='wide'"),
        ("wide_no_header.csv", WIDE, "header=False"),
        ("long_no_header.tsv", {}, "header=False"),
        (
            "long_no_header.tsv",
            {"columns": {"labeler": "ana", "item": "t1", "label": "oak"}},
            "header=False and columns={'item': 1, 'labeler': 0, 'label': 2}",
        ),
        *(
            (name, WIDE, "by-labeler")
            for name in ("raters_as_rows.csv", "google_form.csv", "qualtrics.csv")
        ),
        ("tallies.csv", WIDE, "'n'.*'count'"),
        ("sheet_per_labeler.xlsx", {}, "'ana', 'bo'.*labeler_per_file"),
        ("joined_column_order.csv", {}, "row 4: it is a second header"),
    ],
)
def test_refusals_name_the_cause_and_the_option(name, options, message):
    with pytest.raises(cs.InputError, match=message):
        read(name, **options)


@pytest.mark.parametrize(
    ("name", "options", "message", "count"),
    [
        ("abstain_minus_one.csv", WIDE, "'-1' count as votes.*missing=", 18),
        ("error_cells.xlsx", {}, "2 rows .a spreadsheet's error", 2),
        ("zooniverse_gold_conflict.csv", {}, "conflicting gold of '101'", 3),
    ],
)
def test_warnings(name, options, message, count):
    with pytest.warns(cs.CrowdstanWarning, match=message):
        assert len(read(name, **options)) == count


ROWS = [(i, who, "ab"[(i + (who == "r" and i % 3 == 0)) % 2]) for i in range(8) for who in "pqr"]
VOTES = full_votes(ROWS)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            VOTES.assign(label=[f"remark {n}" for n in range(24)]),
            "'label' differs in nearly every row",
        ),
        (
            VOTES.assign(mine=VOTES["label"], label=["ab"[i % 2] for i in VOTES["item"]]),
            "but 'mine' does",
        ),
        (VOTES.assign(label=[json.dumps({"v": v}) for v in VOTES["label"]]), "holds JSON"),
        (VOTES.rename(columns={"item": "unit"}).assign(id=range(24)), "'item': 'unit'"),
        (pd.concat([VOTES.assign(tag="x"), VOTES.assign(tag="y")]), "'tag'.*MultiLabelModel"),
    ],
)
def test_a_result_that_makes_no_sense_is_refused(table, message, written):
    with pytest.raises(cs.InputError, match=message):
        written(table.to_csv(index=False))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (VOTES.assign(weight=2), "'weight' has no part"),
        (VOTES.assign(Count=2), "'Count' has no part"),
        (
            VOTES.assign(label=VOTES["label"].mask(VOTES["labeler"] == "q", VOTES["label"] + "x")),
            "'q' use no class",
        ),
    ],
)
def test_one_that_could_be_meant_gets_a_warning(table, message, written):
    with pytest.warns(cs.CrowdstanWarning, match=message):
        assert len(written(table.to_csv(index=False))) == 24


def test_responses_as_objects_and_nested_by_labeler(written):
    tasks = [
        {
            "id": i,
            "kind": [{"user_id": w, "value": v, "status": "submitted"} for _, w, v in rows.values],
        }
        for i, rows in VOTES.groupby("item")
    ]
    tasks[0]["kind"].append({"user_id": "s", "value": "a", "status": "draft"})
    assert rows_of(written(json.dumps(tasks))) == ROWS
    nested = json.dumps(VOTES.pivot(index="item", columns="labeler", values="label").to_dict())
    with pytest.raises(cs.InputError, match="by-labeler"):
        written(nested)
    assert list(written(nested, **BY_LABELER).labelers) == ["p", "q", "r"]


def test_appens_tainted_rows_and_test_questions(written):
    table = VOTES.set_axis(["_unit_id", "_worker_id", "kind"], axis=1)
    table = table.assign(
        _tainted=table["_worker_id"] == "q", _golden=table["_unit_id"] == 0, kind_gold="a"
    )
    votes = written(table.to_csv(index=False))
    assert votes.dropped == {"tainted": 8} and votes.gold.to_dict() == {"0": "a"}


def test_a_zip_with_a_file_per_labeler_in_another_code_page(written):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("__MACOSX/._p.csv", b"\0")
        for who in "pq":
            archive.writestr(f"all/{who}.csv", "item,label\n1,дуб\n2,вяз\n".encode("cp1251"))
    votes = written(data.getvalue(), encoding="cp1251", **PER_FILE)
    assert rows_of(votes)[1:3] == [("2", "p", "вяз"), ("1", "q", "дуб")]


def test_listed_classes_that_differ_in_case_stay_apart(tmp_path):
    table = VOTES.replace({"label": {"b": "A"}})
    cs.CrowdModel().fit(
        cs.read_votes(table, classes=["a", "A"]), {0: "a", 1: "A"}, method="cavi"
    ).save(tmp_path / "f.nc")
    fit = cs.load(tmp_path / "f.nc")
    assert fit.labels["label"].tolist() == fit.predict(table)["label"].tolist() == ["a", "A"] * 4
    assert fit.evaluate({2: "a", 3: "A", 4: "A"}).accuracy == pytest.approx(2 / 3)


def test_caries_with_its_count(real):
    path = Path(os.environ["CROWDSTAN_DATA"], "rater", "caries.csv")
    fit = cs.DawidSkeneModel().fit(
        cs.read_votes(path, columns={"count": "n"}, **WIDE), method="cavi"
    )
    assert mean_of(fit, "pi")[1] == pytest.approx(0.20, abs=0.005)


def test_inspect_and_fit_say_what_was_taken_and_a_line_end_stays_in_its_cell(capsys, tmp_path):
    assert main(["inspect", str(FILES / "appen_full.csv")]) == 0
    assert "as appen: item from field '_unit_id'" in capsys.readouterr().out
    assert (
        main(
            ["fit", str(FILES / "carriage_return.csv"), "--method", "cavi", "--out", str(tmp_path)]
        )
        == 0
    )
    assert "label from column 'label'" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "labels.csv")["item"].tolist() == ["a\r=1+1", "b"]


@pytest.mark.parametrize("kind", ["gzip", "commas"])
def test_oversized_input_is_refused_under_a_cap_on_memory(tmp_path, kind):
    header = b"item,labeler,label\n"
    content = gzip.compress(header) + gzip.compress(b"1,p,a\n" * 10**7, 1) * 150
    (tmp_path / "big").write_bytes(content if kind == "gzip" else header + b"," * 10**8)
    command = ["sh", "-c", f'ulimit -v 4000000; "{sys.executable}" -m crowdstan inspect big']
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "limit" in done.stderr


def test_two_writers_cant_both_succeed_and_a_dead_ones_draft_is_cleared(tmp_path):
    def write(text):
        try:
            files_module.write_file(
                tmp_path / "out", lambda p: (sleep(0.2), p.write_text(text)), overwrite=False
            )
        except cs.InputError:
            return None
        return text

    (tmp_path / ".out.0123abcd.partial").write_text("left behind")
    with ThreadPoolExecutor(2) as pool:
        (winner,) = filter(None, pool.map(write, "ab"))
    assert [path.read_text() for path in tmp_path.iterdir()] == [winner]


def test_a_long_table_stays_long_beside_a_column_of_responses():
    history = [[{"user": "earlier", "value": "b"}]] * len(VOTES)
    read = cs.read_votes(VOTES.assign(history=history))
    pd.testing.assert_frame_equal(read.to_frame(), cs.read_votes(VOTES).to_frame())
