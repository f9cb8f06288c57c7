"""Files that a careless reader would take for something else."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crowdstan as cs
from crowdstan._apps.cli import main
from crowdstan._support.errors import Message, Option

pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
FILES = Path(__file__).parents[1] / "fixtures" / "files"
SITES = {"item": ["site", "screen"]}


def read(pattern, **options):
    return cs.read_votes(sorted(FILES.glob(pattern)), **options)


def sizes(votes):
    return len(votes), len(votes.items), len(votes.labelers)


def quietly(source, **options):
    with warnings.catch_warnings(action="error"):
        return cs.read_votes(source, **options)


@pytest.mark.parametrize(
    "name",
    [
        "qualtrics_spam.csv",
        "argilla_no_external_id.jsonl",
        "argilla_pending_first.json",
        "doccano_author_field.zip",
        "label_studio_history.csv",
        "utf16_big_endian.csv",
    ],
)
def test_the_standard_votes(name):
    votes = read(name, format="by-labeler" if "qualtrics" in name else None)
    assert sizes(votes) == (12, 4, 3)
    assert cs.majority_vote(votes)["label"].tolist() == ["oak", "elm", "oak", "elm"]
    labelers = ["R_0", "R_1", "R_2"] if "qualtrics" in name else ["w1", "w2", "w3"]
    assert votes.labelers.tolist() == labelers


def test_qualtrics_with_a_row_per_vote():
    votes = read("qualtrics_long.csv", columns={"item": "page", "labeler": "who", "label": "Q1"})
    assert sizes(votes) == (12, 4, 3)
    assert votes.classes.tolist() == ["clear", "unclear"]


def test_potato(saved):
    votes = read("potato_one_hot.tsv")
    assert sizes(votes) == (12, 4, 3)
    assert votes.to_frame()["label"][:2].tolist() == ["cold", "warm"]
    expected = [["i1", "u1", "warm"], ["i2", "u1", "cold"]]
    assert read("potato_user_state.json").to_frame().to_numpy().tolist() == expected
    lines = [
        json.dumps({"id": item, "user_id": user, "label_annotations": {"tone": {label: "true"}}})
        for item, user, label in expected
    ]
    assert cs.read_votes(saved("\n".join(lines))).to_frame().to_numpy().tolist() == expected


def test_files_are_checked_together_and_a_path_leads_to_the_label():
    with pytest.warns(cs.CrowdstanWarning, match=r"never differs.*runs\.0\.first_order\.pick"):
        read("judge_files/*", columns={"item": "prompt"}, labeler_per_file=True)
    files = sorted(FILES.glob("judge_files/*"))
    columns = {"item": "prompt", "label": "runs.0.first_order.pick"}
    votes = quietly(files, columns=columns, labeler_per_file=True)
    picks = [row["runs"][0]["first_order"]["pick"] for f in files for row in json.load(f.open())]
    assert votes.to_frame()["label"].tolist() == picks
    with pytest.raises(cs.InputError, match=r"no row has a value.*runs\.0\.first_order\.pick"):
        cs.read_votes(files, columns=columns | {"label": "runs.pick"}, labeler_per_file=True)
    with pytest.raises(cs.InputError, match=r"never differs within an item.*pressed_response"):
        read("trial_logs/*", columns={"item": "picture", "labeler": "person"})


def test_an_item_in_two_columns(capsys):
    path = FILES / "item_in_two_columns.csv"
    votes = quietly(path, columns=SITES)
    assert sizes(votes) == (16, 8, 2)
    assert votes.items[0] == "site0 | big"
    with pytest.warns(cs.CrowdstanWarning, match="'screen' tells those repeats apart"):
        cs.read_votes(path, columns={"item": "site"})
    main(["inspect", str(path), "--column", "item=site+screen"])
    assert "8 items" in capsys.readouterr().out
    again = pd.read_csv(path).rename(columns={"screen": "run"})
    assert sizes(quietly(again, columns={"item": "site"})) == (16, 4, 2)


@pytest.mark.parametrize(
    ("name", "repeats"),
    [("candidate", False), ("background", False), ("sub_run", True), ("SubmitTime", True)],
)
def test_only_a_word_of_its_own_marks_a_column_as_numbering_repeats(name, repeats):
    table = pd.read_csv(FILES / "item_in_two_columns.csv").rename(columns={"screen": name})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        cs.read_votes(table, columns={"item": "site"})
    assert any("tells those repeats apart" in str(w.message) for w in caught) != repeats


def test_the_other_columns_of_a_large_file_are_evidence_too(tmp_path):
    rows = pd.MultiIndex.from_product([range(30_000), ["big", "small"], ["p", "q"]])
    table = rows.to_frame(index=False, name=["item", "screen", "labeler"])
    table["label"] = np.random.default_rng(0).integers(2, size=len(table))
    table.to_csv(tmp_path / "votes.csv", index=False)
    assert (tmp_path / "votes.csv").stat().st_size > 2**20
    with pytest.warns(cs.CrowdstanWarning, match="'screen' tells those repeats apart"):
        cs.read_votes(tmp_path / "votes.csv")


@pytest.mark.parametrize("columns", [None, {"item": "question_id", "label": "winner"}])
def test_comparisons_are_no_classes(columns):
    with pytest.raises(cs.InputError, match="read_pairs"):
        read("pairwise_winner.csv", columns=columns)
    assert len(cs.read_pairs(FILES / "pairwise_winner.csv")) == 36


@pytest.mark.parametrize("format", ["wide", "counts"])
def test_counts_per_class(format):
    votes = read("counts_per_class.csv", format=format)
    assert sizes(votes) == (75, 15, 1)
    assert cs.agreement(votes).alpha == pytest.approx(0.525, abs=5e-4)


def test_counts_with_uneven_totals_are_pointed_out():
    rng = np.random.default_rng(0)
    counts = [rng.multinomial(n, rng.dirichlet([1, 1, 1])) for n in rng.integers(18, 22, 30)]
    table = pd.DataFrame(counts, columns=["a", "b", "c"]).rename_axis("item")
    with pytest.warns(cs.CrowdstanWarning, match="format='counts'"):
        cs.read_votes(table, format="wide")
    assert len(quietly(table, format="counts")) == np.sum(counts)


def test_lists(saved):
    votes = read("label_list_no_workers.jsonl")
    assert sizes(votes) == (18, 6, 1)
    assert votes.to_frame()["label"][:3].tolist() == ["a", "a", "b"]
    assert sizes(read("lists_called_annotations.jsonl")) == (18, 6, 3)
    for columns in (None, {"labeler": "annotators", "label": "annotations"}):
        assert sizes(read("list_cells.csv", tags=True, columns=columns)) == (36, 6, 3)
    text = 'id,who,what\n1,"[""p"", ""q""]","[1, 2]"\n2,"[""p"", ""q""]","[2, 2]"\n'
    named = {"labeler": "who", "label": "what"}
    assert cs.read_votes(saved(text), columns=named).to_frame()["label"].tolist() == [1, 2, 2, 2]
    with pytest.raises(cs.InputError, match=r"row 3: its lists .* differ in length"):
        cs.read_votes(saved(text.replace("[2, 2]", "[2]")), columns=named)


def test_anonymous_votes_count_in_full_and_the_fit_says_what_it_cannot_know(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=400)
    said = np.where(rng.random((400, 5)) < 0.6, truth[:, None], rng.integers(3, size=(400, 5)))
    table = pd.DataFrame({"item": range(400), "labels": said.tolist()})
    with warnings.catch_warnings(action="error"):
        fit = cs.CrowdModel().fit(table, method="cavi", seed=0)
    assert fit.labelers["accuracy"].item() == pytest.approx(0.6 + 0.4 / 3, abs=0.04)
    right = fit.labels["label"] == truth
    assert right.mean() > 0.88
    named = cs.read_votes(pd.DataFrame(said), labelers=range(5))
    confidence = cs.CrowdModel().fit(named, method="cavi", seed=0).labels["confidence"]
    # Nothing shows that these votes come from different people, so the model isn't trusted.
    assert 0.6 < fit.labels["confidence"].mean() < confidence.mean()
    assert "can't tell good labelers from bad" in repr(fit)
    assert cs.agreement(table).alpha == pytest.approx(cs.agreement(named).alpha)
    fit.save(tmp_path / "fit.nc")
    again = cs.load(tmp_path / "fit.nc").predict(table)
    np.testing.assert_allclose(again["confidence"], fit.labels["confidence"], atol=0.02)
    fit.report(tmp_path / "report.html")
    assert "name no labeler" in (tmp_path / "report.html").read_text()
    planner = cs.Planner(cs.CrowdModel(), table, labelers=["expert"], seed=0)
    assert len(planner.current.votes) == 2000


def test_rounding_makes_no_class():
    votes = read("float_noise.csv", format="wide")
    assert votes.classes.tolist() == [f"{n / 10}" for n in range(11)]
    assert cs.agreement(votes).alpha == pytest.approx(1)


def test_a_short_header_is_no_vote():
    with pytest.raises(cs.InputError, match="header=False"):
        read("short_header.tsv")
    with pytest.raises(cs.InputError, match="labelers="):
        read("short_header.tsv", header=False)
    votes = read("short_header.tsv", header=False, labelers=[2, 3, 4], columns={"item": 1})
    assert sizes(votes) == (36, 12, 3)


def test_formulas_without_values_are_named():
    with pytest.warns(cs.CrowdstanWarning, match="'D2', 'D3', 'D4', 'D5' hold formulas"):
        read("formulas_without_values.xlsx", format="wide")


@pytest.mark.parametrize("options", [{}, {"labeler_per_file": True}, {"tags": True}])
def test_spans_are_refused_by_name(options):
    with pytest.raises(cs.InputError, match="spans or boxes"):
        read("spans_not_classes.jsonl", **options)


def test_boxes_are_refused_by_name(saved):
    box = {"type": "rectanglelabels", "from_name": "box", "value": {"x": 1, "y": 2}}
    task = {"id": 1, "data": {}, "annotations": [{"completed_by": 1, "result": [box]}]}
    with pytest.raises(cs.InputError, match="spans or boxes"):
        cs.read_votes(saved(json.dumps([task])))


def test_alpha_for_one_class_is_explained():
    text = repr(cs.agreement(read("all_agree.csv", format="wide")))
    assert "undefined" in text
    assert "nan" not in text


def test_the_text_nan_in_a_dataframe():
    table = pd.DataFrame({"p": ["a", "b", "nan", "a"], "q": ["a", "nan", "b", "b"]})
    with pytest.warns(cs.CrowdstanWarning, match="cells with 'nan' count as votes"):
        cs.read_votes(table, format="wide")


def suggested(message):
    """The options that a message gives in full."""
    for part in message.parts:
        if isinstance(part, Message):
            yield from suggested(part)
        elif isinstance(part, Option) and part.value != "" and "..." not in str(part):
            yield {part.name: part.value}


# The votes and the items that each refused file holds. Any other may only be refused again.
MEANT = {
    "all_agree.csv": (15, 5),
    "anonymous_truth.csv": (400, 400),
    "counts_per_class.csv": (75, 15),
    "float_noise.csv": (66, 22),
    "label_studio_two_choices.csv": (6, 2),
    "mturk_task_answers_comment.csv": (4, 2),
    "one_judge_systems.csv": (300, 300),
    "placeholder_cells.tsv": (80, 40),
    "qualtrics.csv": (4, 2),
    "screening_event_log.csv": (24, 12),
    **dict.fromkeys(["s1.csv", "s2.csv", "s3.csv"], (30, 30)),
    "tags_agreement.csv": (24, 4),
    "two_raters_no_ids.csv": (36, 18),
    "sheet_per_labeler.xlsx": (8, 4),
    "tallies.csv": (92, 46),
    "wide_header_like_row.csv": (8, 4),
    "zooniverse_task_reused.csv": (6, 2),
    "wide_no_header.csv": (11, 4),
    "wide_sparse_first.csv": (9, 4),
}
# Nothing in these tells a row per item from a row per labeler, so the user's word decides.
UNMARKED = ("wide_no_header.csv", "wide_no_ids.csv", "wide_sparse_first.csv")
UNMARKED += ("two_raters_no_ids.csv", "placeholder_cells.tsv")


def outcomes(path, options, depth=3):
    """Every reading that following the messages leads to without a word of warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            votes = cs.read_votes(path, **options)
        except cs.InputError as error:
            (message,) = error.args
        else:
            doubts = [w for w in caught if "left out" not in str(w.message)]
            return [] if doubts else [(options, sizes(votes)[:2])]
    assert "Error" not in message
    more = [option for option in suggested(message) if option.keys().isdisjoint(options)]
    return [o for option in more * (depth > 0) for o in outcomes(path, options | option, depth - 1)]


@pytest.mark.parametrize("path", sorted(FILES.rglob("*.*")), ids=lambda path: path.name)
def test_advice_is_safe_to_follow(path):
    followed = [(options, found) for options, found in outcomes(path, {}) if options]
    for options, found in followed:
        insists = "item" in options.get("columns", {}) and options.get("format") == "wide"
        if insists or (path.name in UNMARKED and options.get("format") == "by-labeler"):
            continue
        assert found == MEANT.get(path.name, (12, 4)), options
