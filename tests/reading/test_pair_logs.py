"""Comparisons as benchmarks and studies write them down."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crowdstan as cs

pytestmark = pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
LOGS = Path(__file__).parents[1] / "fixtures" / "logs"
# The votes, and each system's wins. A tie is half a win.
MEANT = {
    "both_orders.jsonl": (40, {"wren": 20, "kite": 20}),
    "pair_counts.csv": (200, {"wren": 180, "kite": 20}),
    "numbered_winner.json": (8, {"kite": 5.5, "wren": 2.5}),
    "binary_winner.csv": (4, {"wren": 3, "kite": 1}),
    "soft_winner.csv": (4, {"wren": 3.02, "kite": 0.98}),
    "tie_words.csv": (6, {"wren": 3.5, "kite": 2.5}),
    "games_against_baseline.jsonl": (36, {"hawk": 10, "kite": 6, "wren": 2, "baseline": 18}),
    "ranked_lists.csv": (6, {"wren": 4, "kite": 1.5, "hawk": 0.5}),
    "best_worst.csv": (15, {"aaa": 1, "bbb": 5, "ccc": 7, "ddd": 2}),
}


def wins(pairs):
    codes = pairs.codes
    won = np.bincount(np.append(codes.left, codes.right), np.append(codes.share, 1 - codes.share))
    return len(pairs), pytest.approx(dict(zip(pairs.systems, won, strict=True)))


def as_text(name):
    if name.endswith(".csv"):
        return pd.read_csv(LOGS / name, dtype=str)
    return pd.read_json(LOGS / name, lines=name.endswith("l"), dtype=False)


SAVED = {
    "as it is": lambda name: (LOGS / name).read_bytes(),
    "UTF-16, CRLF": lambda name: (LOGS / name).read_text().replace("\n", "\r\n").encode("utf-16"),
    "semicolons": lambda name: as_text(name).to_csv(sep=";", index=False),
    "capitals": lambda name: as_text(name).rename(columns=str.upper).to_csv(index=False),
    "under a key": lambda name: json.dumps({"run": {"rows": as_text(name).to_dict("records")}}),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", MEANT)
def test_each_shape_however_it_was_saved(name, how, saved):
    assert wins(cs.read_pairs(saved(SAVED[how](name)))) == MEANT[name]


def test_both_orders_show_the_position_bias():
    ranking = cs.RankingModel().fit(LOGS / "both_orders.jsonl", method="cavi")
    assert ranking.leaderboard()["score"].abs().max() < 0.01
    assert list(ranking.labelers.index) == ["grader"]
    grader = ranking.labelers.loc["grader"]
    assert grader["position_bias"] > 1 and grader["flag"] == "favours left"


def test_mt_bench_turns_are_items_and_errors_are_no_votes():
    table = pd.DataFrame({"question_id": 81, "turn": [1, 2], "model_1": "wren", "model_2": "kite"})
    table = table.assign(g1_winner=["model_1", "tie"], g2_winner=["error", "model_2"])
    assert cs.read_pairs(table).to_frame().drop(columns="labeler").to_numpy().tolist() == [
        ["81 | 1", "wren", "kite", "left"],
        ["81 | 2", "wren", "kite", "tie"],
        ["81 | 2", "kite", "wren", "left"],
    ]
    with pytest.raises(cs.InputError, match="the one shown or the one listed"):
        cs.read_pairs(table.assign(g2_winner="A"))


def test_a_failed_judges_ties_get_a_warning():
    with pytest.warns(cs.CrowdstanWarning, match=r"'failed' is 'True'.*missing=\['tie'\]"):
        cs.read_pairs(LOGS / "failed_judge_tie.csv")
    votes = cs.read_pairs(LOGS / "failed_judge_tie.csv", missing=["tie"])
    assert cs.RankingModel().fit(votes).leaderboard()["score"]["wren"] > 0.8


def test_arenas_columns_of_winners():
    text = "id,model_a,model_b,winner_model_a,winner_model_b,winner_tie\n1,x,y,1,0,0\n2,x,y,0,0,1\n"
    table = pd.read_csv(io.StringIO(text + "3,x,y,0,1,0\n4,x,y,0,0,0\n"))
    assert cs.read_pairs(table).to_frame()["winner"].tolist() == ["left", "tie", "right"]


def test_numbers_between_two_winners_are_graded_and_survive_saving(tmp_path):
    table = pd.DataFrame({"left": "x", "right": "y", "winner": [1, 1.25, 1.5, 2]})
    with pytest.raises(cs.InputError, match="winners="):
        cs.read_pairs(table)
    votes = cs.read_pairs(table, winners={1: "left", 2: "right"})
    assert votes.codes.share.tolist() == [1, 0.75, 0.5, 0]
    assert cs.read_pairs(votes.to_frame()).codes.share.tolist() == [1, 0.75, 0.5, 0]
    cs.RankingModel().fit(votes).save(tmp_path / "fit.nc")
    assert cs.load(tmp_path / "fit.nc").votes.codes.share.tolist() == [1, 0.75, 0.5, 0]


def test_graded_votes_give_the_scores_of_their_mean():
    table = pd.DataFrame({"left": ["x", "y"] * 400, "right": ["y", "x"] * 400})
    soft = cs.RankingModel().fit(table.assign(winner=[0.75, 0.25] * 400)).leaderboard()
    hard = cs.RankingModel().fit(table.assign(winner=list("xxxxxxyy") * 100)).leaderboard()
    assert soft["score"].to_dict() == pytest.approx(hard["score"].to_dict(), abs=0.01)


def test_paths_lists_and_times_work_for_pairs(saved):
    pair = {"id": 1, "shown": {"l": "x", "r": "y"}, "time": "30 May 2026"}
    sides = {"left": "shown.l", "right": "shown.r"}
    listed = pair | {"winner": ["left", "tie"], "judge": ["a", "b"]}
    nested = pair | {
        "verdicts": [{"judge": "a", "winner": "left"}, {"judge": "b", "winner": "tie"}]
    }
    for row in (listed, nested):
        votes = cs.read_pairs(saved(json.dumps([row, row | {"id": 2}])), columns=sides)
        assert wins(votes) == (4, {"x": 3, "y": 1}) and list(votes.labelers) == ["a", "b"]
        assert (votes.columns["time"] == pd.Timestamp("2026-05-30")).all()


@pytest.mark.parametrize(
    "table",
    [
        {"ranking": ["x > y = z"]},
        {"system": list("zxy"), "rank": [2, 1, 2], "judge": "a"},
        {f"system{n}Id": [name] for n, name in enumerate("xyz")}
        | {f"system{n}rank": [rank] for n, rank in enumerate([1, 2, 2])},
    ],
)
def test_other_ranked_lists(table):
    assert wins(cs.read_pairs(pd.DataFrame(table))) == (3, {"x": 2, "y": 0.5, "z": 0.5})


def test_a_faulty_list_is_refused():
    table = as_text("best_worst.csv")
    for faulty, message in (
        (table.assign(Best="eee"), "aren't two"),
        (table.assign(Option1="ccc"), ""),
    ):
        with pytest.raises(cs.InputError, match=message or None):
            cs.read_pairs(faulty)


def test_the_advice_on_an_odd_verdict_keeps_a_log_readable():
    path = LOGS / "arena_hard_odd_verdict.jsonl"
    with pytest.raises(cs.InputError, match=r"missing=\['A>>>B'\].*winners="):
        cs.read_pairs(path)
    assert cs.read_pairs(path, winners={"A>>>B": "left"}).to_frame()["winner"][1] == "left"
    assert len(cs.read_pairs(path, missing=["A>>>B"])) == 17


@pytest.mark.parametrize("form", ["bare", "named", "shuffled", "dashes", "frame"])
def test_a_matrix_of_wins(saved, form):
    wins = pd.read_csv(LOGS / "win_matrix.csv")
    wins.index = wins.columns
    source = {
        "bare": lambda: LOGS / "win_matrix.csv",
        "named": lambda: saved(wins.rename_axis("system").to_csv()),
        "shuffled": lambda: saved(wins[::-1].to_csv()),
        "dashes": lambda: saved(wins.astype(str).replace("0", "-").to_csv(sep=";")),
        "frame": lambda: wins[::-1],
    }[form]()
    with pytest.raises(cs.InputError, match="format='matrix'"):
        cs.read_pairs(source)
    pairs = cs.read_pairs(source, format="matrix")
    votes = pairs.to_frame()
    assert len(votes) == 60 and not pairs.codes.sided.any()
    found = pd.crosstab(votes["left"], votes["right"]).loc[wins.index, wins.columns]
    assert found.to_numpy().tolist() == wins.to_numpy().tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b,total\na,0,1,1\nb,2,0,2\n", "Remove any totals"),
        (",a,b\na,0,1\nc,2,0\n", "under the same names"),
        ("a,b\n0,0.6\n0.4,0\n", "holds no count of wins"),
    ],
)
def test_what_is_no_matrix_of_wins_is_refused(saved, text, message):
    with pytest.raises(cs.InputError, match=message):
        cs.read_pairs(saved(text), format="matrix")
