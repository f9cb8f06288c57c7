"""Ratings as people really have them."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crowdstan as cs

FILES = Path(__file__).parents[1] / "fixtures/files"
RNG = np.random.default_rng(0)
TRUTH = pd.Series(RNG.integers(1, 6, 400))
WIDE = (TRUTH.to_numpy()[:, None] + RNG.normal(0, 0.7, (400, 3))).round().clip(1, 5).astype(int)
RATINGS = cs.read_votes(pd.DataFrame(WIDE), format="wide").to_frame()


def ordered(votes, gold=None):
    return cs.CrowdModel(ordered=True).fit(votes, gold, method="cavi")


def test_a_refusal_among_ratings_gets_advice_about_missing():
    path = FILES / "rating_with_refusal.csv"
    for use in (ordered, lambda votes: cs.agreement(votes, ordered=True)):
        with pytest.raises(cs.InputError, match=r"missing=\['no score given'\]"):
            use(path)
    with pytest.warns(cs.CrowdstanWarning, match="2 rows"):
        votes = cs.read_votes(path, missing=["no score given"])
    assert int(ordered(votes).labels["label"]["i1"]) == 3


@pytest.mark.parametrize("strays", [[99], [-99, 99, 999], [11], [99] * 100])
def test_stray_ratings_are_named_and_the_other_labels_hold(strays):
    rows = RATINGS.sample(len(strays), random_state=0).index
    votes = RATINGS.copy()
    votes.loc[rows, "label"] = strays
    with pytest.warns(cs.CrowdstanWarning, match=rf"{strays[-1]}'?, far outside .* 1 to 5"):
        fit = ordered(votes)
    pd.testing.assert_frame_equal(fit.labels, ordered(RATINGS.drop(rows)).labels)
    assert fit.votes.dropped == {"far outside the scale": len(strays)}
    with pytest.warns(cs.CrowdstanWarning, match="far outside"):
        planner = cs.Planner(cs.CrowdModel(ordered=True), votes, budget=1)
    assert len(planner.next(5)) == 1


def test_a_far_grade_stays_where_it_is_listed_or_labelers_agree_on_it():
    agreed = RATINGS.assign(label=RATINGS["label"].mask(RATINGS["item"] < 3, 20))
    assert (ordered(agreed).labels["label"][:3] == 20).all()
    lone = RATINGS.assign(label=RATINGS["label"].mask(RATINGS.index == 0, 20))
    assert len(ordered(cs.read_votes(lone, classes=[1, 2, 3, 4, 5, 20])).votes) == 1200


@pytest.mark.parametrize("names", [(0, 1), (False, True), ("no", "yes")])
@pytest.mark.parametrize("is_ordered", [True, False])
def test_ratings_with_gold_of_two_sides_get_advice_about_scores(names, is_ordered):
    votes = RATINGS.assign(label=2 * RATINGS["label"] - 2 + RATINGS["item"] % 2)
    truth = pd.Series(np.where(TRUTH > 3, *names[::-1]))
    with pytest.raises(cs.InputError, match=r"scores .* scale=\(0.0, 9.0\)"):
        cs.CrowdModel(ordered=is_ordered).fit(votes, truth[:60], method="cavi")
    fit = cs.CrowdModel().fit(cs.read_votes(votes, scale=(0, 9)), truth[:60], method="cavi")
    assert fit.evaluate(truth).accuracy > 0.85


def test_gold_that_happens_to_hold_the_two_lowest_grades_is_taken():
    fit = ordered(RATINGS.assign(label=RATINGS["label"] - 1), TRUTH[TRUTH < 3][:8] - 1)
    assert fit.labels["is_gold"].sum() == 8


def test_a_zero_that_marks_a_failed_judge_gets_a_warning(recwarn):
    path = FILES / "failed_judge_zero.jsonl"
    with pytest.warns(cs.CrowdstanWarning, match="0 occurs just where 'judge_failed' is 'True'"):
        cs.read_votes(path)
    with pytest.warns(cs.CrowdstanWarning, match="left out") as caught:
        assert 0 not in cs.read_votes(path, missing=["0"]).classes
    assert len(caught) == 1

    failed = RATINGS.index % 50 == 0
    scores = RATINGS.assign(score=(RATINGS["label"] - 1).mask(failed, 0) / 4).drop(columns="label")
    with pytest.warns(cs.CrowdstanWarning, match="wherever 'error' is 'timeout'.*where="):
        cs.read_votes(scores.assign(error=np.where(failed, "timeout", None)))
    cs.read_votes(RATINGS.assign(is_top=RATINGS["label"] == 5, error=failed))
    assert not recwarn


def test_a_slider_is_not_fitted_as_unrelated_classes():
    path = Path(__file__).parents[1] / "fixtures" / "files" / "slider_ratings.csv"
    for start in (
        cs.CrowdModel().fit,
        cs.DawidSkeneModel().fit,
        partial(cs.Planner, cs.CrowdModel()),
    ):
        with pytest.raises(cs.InputError, match=r"ordered=True.*scale=\(0.0, 100.0\)"):
            start(path)


@pytest.mark.parametrize(("right", "near"), [(0.4, False), (0.8, True)])
def test_numbered_classes_are_no_slider(right, near):
    rng = np.random.default_rng(0)
    truth = rng.integers(30, size=(200, 1))
    wrong = truth ^ 1 if near else rng.integers(30, size=(200, 5))
    table = pd.DataFrame(np.where(rng.random((200, 5)) < right, truth, wrong))
    fit = cs.CrowdModel().fit(cs.read_votes(table, labelers=range(5)), method="cavi")
    assert len(fit.votes.classes) == 30
