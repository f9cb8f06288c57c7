"""Which numbers are read as scores."""

import numpy as np
import pandas as pd
import pytest
from scored_crowd import scored_crowd

import crowdstan as cs

SCORES = scored_crowd(60)[0]


def as_set(votes):
    table = votes.to_frame()[["item", "labeler", "score"]].round(9)
    return set(table.astype({"item": str}).itertuples(index=False))


def test_wide_tables_and_files_hold_the_same_scores(tmp_path):
    wide = SCORES.pivot(index="item", columns="labeler", values="score")
    SCORES.to_csv(tmp_path / "commas.csv", sep=";", decimal=",", index=False)
    for same in (
        cs.read_votes(wide, format="wide"),
        cs.read_votes(wide, format="wide", scale=(0, 1)),
        cs.read_votes(tmp_path / "commas.csv"),
        cs.read_votes(SCORES.rename(columns={"score": "label"})),
        cs.read_votes([SCORES[:70], SCORES[70:]]),
    ):
        assert as_set(same) == as_set(cs.read_votes(SCORES))


def test_a_scale_turns_whole_numbers_into_scores():
    ratings = SCORES.assign(rating=(9 * SCORES["score"]).round()).drop(columns="score")
    assert "score" not in cs.read_votes(ratings).columns
    np.testing.assert_array_equal(
        cs.read_votes(ratings, scale=(0, 9)).columns["score"], ratings["rating"]
    )


def test_a_score_beside_a_label_is_no_vote():
    votes = cs.read_votes(SCORES.assign(label=(SCORES["score"] > 0.5) * 1))
    assert list(votes.to_frame()) == ["item", "labeler", "label"]


@pytest.mark.parametrize("scale", [None, (0, 1)])
def test_a_score_outside_the_scale_is_named_by_its_row(scale, tmp_path):
    SCORES.assign(score=SCORES["score"].mask(SCORES.index == 10, 85)).to_csv(
        path := tmp_path / "scores.csv", index=False
    )
    with pytest.raises(cs.InputError, match=r"(row|line) 12.*85 is outside the scale from 0 to 1"):
        cs.read_votes(path, scale=scale)


def test_words_among_scores_point_to_missing():
    worded = SCORES.astype({"score": object})
    worded.loc[3, "score"] = "refused"
    with pytest.raises(cs.InputError, match=r"missing=\['refused'\]"):
        cs.read_votes(worded)
    with pytest.warns(cs.CrowdstanWarning, match="left out 1 row"):
        assert len(cs.read_votes(worded, missing=["refused"])) == len(SCORES) - 1


@pytest.mark.parametrize("scale", [(1, 1), (5, 1), 10, (0, np.inf), "01"])
def test_a_scale_is_two_rising_numbers(scale):
    with pytest.raises(cs.InputError, match="scale"):
        cs.read_votes(SCORES, scale=scale)


def test_two_scales_arent_joined():
    first, second = (cs.read_votes(SCORES, scale=(0, top)) for top in (1, 10))
    fit = cs.CrowdModel().fit(first, method="cavi")
    with pytest.raises(cs.InputError, match="one scale"):
        fit.predict(second)


def test_scores_survive_their_own_table():
    both = cs.read_votes(pd.concat(scored_crowd(20)[:2]))
    pd.testing.assert_frame_equal(cs.read_votes(both.to_frame()).to_frame(), both.to_frame())


def test_scores_of_named_classes_join_labels_from_another_table():
    scores = pd.DataFrame({"item": 1, "labeler": "a", "question": ["x", "y", "z"], "score": 0.4})
    labels = pd.DataFrame({"item": [1, 2], "labeler": "b", "label": "y"})
    joined = cs.read_votes([scores, labels]).to_frame()
    assert joined["question"].dropna().tolist() == ["x", "y", "z"]
    assert joined["label"].dropna().tolist() == ["y", "y"]
