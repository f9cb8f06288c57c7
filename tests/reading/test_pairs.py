"""Pairwise votes and their gold, as people have them."""

import json

import pandas as pd
import pytest

import crowdstan as cs
from crowdstan._reading.pairs.gold import match_pair_gold

ROWS = [
    (1, "w1", "p", "q", "left"),
    (1, "w2", "q", "p", "right"),
    (2, "w1", "q", "r", "tie"),
    (2, "w2", "q", "r", "right"),
    (3, "w1", "r", "p", "left"),
]
CLEAN = pd.DataFrame(ROWS, columns=["item", "labeler", "left", "right", "winner"])
BY_NAME = ["p", "p", "tie", "r", "r"]


def rows(source, **options):
    return cs.read_pairs(source, **options).to_frame().astype(str).to_numpy().tolist()


def shaped(headers, winners):
    return CLEAN.assign(winner=winners).set_axis(headers.split(), axis=1)


def verdicts(gold, votes=CLEAN):
    frame = match_pair_gold(cs.read_pairs(votes), gold)[1].to_frame()
    return [row.get(row["winner"], "tie") for _, row in frame.iterrows()]


@pytest.mark.parametrize(
    ("headers", "winners"),
    [
        ("item labeler left right winner", BY_NAME),
        ("task worker left right label", BY_NAME),
        (
            "question_id judge model_a model_b winner",
            ["model_a", "model_b", "tie (bothbad)", "model_b", "model_a"],
        ),
        ("id Rater SystemA SystemB Verdict", ["A", " b", "Tie", "B", "a"]),
        (
            "item worker model_1 model_2 winner",
            ["model_1", "model_2", "draw", "model_2", "model_1"],
        ),
    ],
)
def test_every_shape_gives_the_same_votes(headers, winners, tmp_path):
    table = shaped(headers, winners)
    table.to_csv(tmp_path / "a.csv", sep=";", index=False, encoding="utf-16")
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    table.to_excel(tmp_path / "a.xlsx", index=False)
    for source in (table, *tmp_path.iterdir()):
        assert rows(source) == CLEAN.astype(str).to_numpy().tolist()


def test_systems_are_preferred_to_their_outputs_and_other_doubts_are_named():
    arena = shaped("item judge model_a model_b winner", BY_NAME)
    assert rows(arena.assign(conversation_a=[[{}]] * 5, conversation_b="x")) == rows(CLEAN)
    unclear = shaped("item judge bot_a bot_b winner", BY_NAME).assign(text_a="x", text_b="y")
    assert rows(unclear) == rows(CLEAN)
    unclear = unclear.assign(team_a="x", team_b="y")
    with pytest.raises(cs.InputError, match="could each name the left system"):
        cs.read_pairs(unclear)
    assert rows(unclear, columns={"left": "bot_a", "right": "bot_b"}) == rows(CLEAN)


def test_winners_and_losers_have_no_sides():
    votes = cs.read_pairs(pd.DataFrame({"winner": [1, 2], "loser": [2, 3]}))
    assert votes.systems.tolist() == [1, 2, 3] and not votes.codes.sided.any()
    assert votes.to_frame()["winner"].tolist() == ["left", "left"]


def test_systems_called_a_and_b_win_by_name_where_the_user_says_so():
    table = pd.DataFrame({"left": ["a", "b"], "right": ["b", "a"], "label": ["a", "a"]})
    assert cs.read_pairs(table, winners="names").to_frame()["winner"].tolist() == ["left", "right"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            CLEAN.assign(winner=["p", "p", "p", "r", "r"]),
            "row 2: the winner 'p' is neither of 'q', 'r'",
        ),
        (CLEAN.assign(winner=[0, 1, 0, 1, 0]), "the winner '0' is neither"),
        (CLEAN.replace({"q": "left"}), "both a system's name and an outcome"),
        (CLEAN.replace({"p": "A"}).assign(winner="A"), "both a system's name and an outcome"),
        (CLEAN.assign(right=None), "'right' is empty"),
        (CLEAN.drop(columns="winner"), "no winner column"),
        (CLEAN.drop(columns="left"), "name the two systems"),
        (CLEAN[:0], "holds no votes"),
        (pd.DataFrame({"winner": ["p"], "loser": ["q"], "draw": [True]}), "seems to mark ties"),
    ],
)
def test_bad_votes_are_named(table, message):
    with pytest.raises(cs.InputError, match=message):
        cs.read_pairs(table)


@pytest.mark.parametrize(
    ("table", "message"),
    [(CLEAN.assign(n=3), "'n' is ignored"), (CLEAN.replace({"r": "P"}), "only in case")],
)
def test_doubtful_votes_draw_a_warning(table, message):
    with pytest.warns(cs.CrowdstanWarning, match=message):
        cs.read_pairs(table)


def test_failed_judgments_are_left_out_and_counted():
    with pytest.warns(cs.CrowdstanWarning, match="left out 2 rows"):
        votes = cs.read_pairs(
            CLEAN.assign(winner=["p", None, "error", "r", "r"]), missing=["error"]
        )
    assert (len(votes), votes.dropped) == (3, {"no winner": 2})


def test_files_join_whether_end_to_end_or_one_for_each_labeler(tmp_path):
    parts = dict(list(CLEAN.groupby("labeler")))
    (tmp_path / "all.txt").write_text("\n".join(p.to_csv(index=False) for p in parts.values()))
    for name, part in parts.items():
        part.drop(columns="labeler").to_csv(tmp_path / f"{name}.csv", index=False)
    assert sorted(rows(tmp_path / "all.txt")) == rows(CLEAN)
    assert sorted(rows(list(tmp_path.glob("*.csv")), labeler_per_file=True)) == rows(CLEAN)


def annotation(labeler, side, **more):
    result = {"from_name": "pw", "to_name": "pw", "type": "pairwise", "value": {"selected": side}}
    return {"completed_by": labeler, "result": [result], **more}


def test_label_studios_exports(tmp_path):
    first = [
        annotation(7, "left"),
        annotation(8, "right"),
        annotation(9, "left", was_cancelled=True),
    ]
    second = [
        annotation(7, "right"),
        annotation(8, "none"),
        annotation(9, "left", ground_truth=True),
    ]
    tasks = [
        {"id": 1, "data": {"text2": "q", "text1": "p"}, "annotations": first},
        {"id": 2, "data": {"text1": "q", "text2": "r"}, "annotations": second},
    ]
    (tmp_path / "tasks.json").write_text(json.dumps(tasks))
    with pytest.warns(cs.CrowdstanWarning):
        votes = cs.read_pairs(tmp_path / "tasks.json")
    expected = [
        ["1", "7", "p", "q", "left"],
        ["1", "8", "p", "q", "right"],
        ["2", "7", "q", "r", "right"],
    ]
    assert rows(votes) == expected and votes.dropped == {"cancelled": 1, "no winner": 1}
    assert verdicts(None, votes) == ["q"]

    flat = pd.DataFrame(expected, columns=["id", "annotator", "text1", "text2", "pw"])
    flat["pw"] = [json.dumps([{"selected": side}]) for side in flat["pw"]]
    flat.assign(annotation_id=[4, 5, 6]).to_csv(tmp_path / "tasks.csv", index=False)
    assert rows(tmp_path / "tasks.csv") == expected


def test_gold_is_read_in_every_form(tmp_path):
    gold = pd.Series({1: "q", 2: "right", 3: "tie"}, name="winner").rename_axis("item")
    gold.to_csv(tmp_path / "gold.csv")
    own = pd.DataFrame(
        {"left": ["q", "r", "p"], "right": ["p", "q", "r"], "winner": ["left", "left", "tie"]}
    )
    forms = (
        gold,
        gold.to_dict(),
        gold.to_frame(),
        tmp_path / "gold.csv",
        [gold[:1], gold[1:]],
        own,
    )
    for form in forms:
        assert verdicts(form) == ["q", "r", "tie"]


@pytest.mark.parametrize(
    ("votes", "gold", "message"),
    [
        (CLEAN, {1: "left"}, "don't agree on which system is there"),
        (CLEAN, {2: "p"}, "is neither of"),
        (CLEAN, {9: "p"}, "No item of"),
        (CLEAN.assign(item=1), {1: "p"}, "several pairs"),
        (CLEAN.drop(columns="item"), {1: "p"}, "no item column"),
        (CLEAN, pd.DataFrame({"winner": ["P"], "loser": ["Q"]}), "Spell them as the votes do"),
        (CLEAN, 3, "must be a Series"),
    ],
)
def test_bad_gold_is_named(votes, gold, message):
    with pytest.raises(cs.InputError, match=message):
        verdicts(gold, votes)
