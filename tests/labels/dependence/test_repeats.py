"""A judge that is sampled five times is not five labelers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import as_kind, full_votes, short_chains

import crowdstan as cs
from crowdstan._labels.fitting.state import state_of

CROWDS = Path(__file__).parents[2] / "fixtures" / "crowds"
RESAMPLED = pd.read_csv(CROWDS / "judge_resampled.csv").drop(columns="run")
TRUTH = CROWDS / "judge_resampled_truth.csv"


def echoing(correlation, times=4, items=1500, others=3):
    """Labeler 0 is 75% right. Each repeat is its first answer again, or else a fresh one."""
    rng = np.random.default_rng(1)
    truth = rng.integers(2, size=(items, 1))
    fresh = truth ^ (rng.random((items, times + others + 1)) < 0.25)
    echo = rng.random((items, times)) < correlation**0.5  # Two must echo to be tied.
    labels = np.hstack([np.where(echo, fresh[:, -1:], fresh[:, :times]), fresh[:, times:-1]])
    rows = [(i, max(n - times + 1, 0), labels[i, n]) for i, n in np.ndindex(labels.shape)]
    return cs.read_votes(full_votes(rows), repeats="all"), pd.Series(truth[:, 0])


@short_chains
@pytest.mark.parametrize("method", ["cavi", "gibbs"])
def test_a_resampled_judge_doesnt_take_over(method, tmp_path):
    fit = cs.CrowdModel().fit(RESAMPLED, method=method, seed=1, warmup=100, draws=100)
    assert fit.evaluate(TRUTH).accuracy >= 0.85 and fit.labelers["accuracy"].idxmin() == "j1"
    assert fit.checks["passed"].all()
    fit.save(tmp_path / "fit.nc")
    shuffled = RESAMPLED.sample(frac=1, random_state=0)
    for again in (fit, cs.load(tmp_path / "fit.nc")):
        pd.testing.assert_frame_equal(again.predict(shuffled), fit.labels)


@pytest.mark.parametrize("correlation", [0, 0.4, 0.9])
def test_the_correlation_of_repeats_is_recovered(correlation):
    state = state_of(cs.CrowdModel().fit(echoing(correlation)[0], method="cavi"))
    assert state.adjustments.repeats[0] == pytest.approx(correlation, abs=0.07)
    worth = 4 / (1 + 3 * state.adjustments.repeats[0])
    assert state.fitted.vote_weights[
        state.fitted.votes.codes.labeler == 0
    ].sum() / 1500 == pytest.approx(worth)


def test_independent_repeats_add_as_much_as_labelers_do():
    votes, truth = echoing(0)
    default, plain = (
        cs.CrowdModel(robust=robust).fit(votes, method="cavi").evaluate(truth).accuracy
        for robust in (True, False)
    )
    assert default > plain - 0.005


def test_a_lone_judge_is_labelled_by_all_of_its_repeats():
    votes, _ = echoing(0.5, times=5, others=0)
    labels = cs.CrowdModel().fit(votes, method="cavi").labels["label"]
    assert (labels == cs.majority_vote(votes)["label"]).all()


def test_repeats_of_yes_no_answers_and_of_ratings():
    asked = as_kind(RESAMPLED, "yes-no").query("question == 'pass'")
    fit = cs.CrowdModel().fit(cs.read_votes(asked, classes=["fail", "pass"]), method="cavi")
    assert fit.evaluate(TRUTH).accuracy >= 0.85
    graded = cs.read_votes(RESAMPLED, classes=["fail", "pass"])
    assert cs.CrowdModel(ordered=True).fit(graded, method="cavi").evaluate(TRUTH).accuracy >= 0.85


def test_a_fit_that_saw_no_repeats_takes_new_ones_for_echoes():
    once = RESAMPLED.drop_duplicates(["item", "judge"])
    fit = cs.CrowdModel().fit(once, method="cavi")
    echoed = cs.read_votes(pd.concat([once] + [once[once["judge"] == "j1"]] * 4), repeats="all")
    np.testing.assert_allclose(fit.predict(echoed)["confidence"], fit.labels["confidence"])


def test_the_papers_model_counts_every_repeat_and_says_so():
    fit = cs.DawidSkeneModel().fit(RESAMPLED, method="cavi")
    assert len(state_of(fit).fitted.votes) == len(RESAMPLED)
    assert (
        "'j1' are correlated, and their effective number is 23%" in fit.checks["advice"]["repeats"]
    )


def test_judges_asked_in_both_orders_with_gold(real):
    data = real.llmbar_verdicts()
    golds = (data.truth.sample(100, random_state=seed) for seed in range(10))
    fits = (cs.CrowdModel().fit(data.votes, audit=gold, method="cavi") for gold in golds)
    assert np.mean([fit.evaluate(data.truth).accuracy for fit in fits]) >= 0.845


def test_a_judge_doesnt_agree_with_itself():
    one_run = cs.agreement(RESAMPLED.drop_duplicates(["item", "judge"])).alpha
    assert cs.agreement(RESAMPLED).alpha == pytest.approx(one_run, abs=0.03)
    assert one_run == pytest.approx(0.34, abs=0.02)
    with pytest.raises(cs.InputError, match="different labelers"):
        cs.agreement(RESAMPLED[RESAMPLED["judge"] == "j1"])


@pytest.mark.parametrize("ordered", [False, True])
def test_alpha_with_repeats_has_the_mean_disagreement_of_its_runs(ordered):
    """Both runs use each grade equally often, so that they share the expected disagreement."""
    rng = np.random.default_rng(0)
    other, first = rng.integers(4, size=(2, 60))
    first = np.where(rng.random(60) < 0.6, other, first)
    runs = [
        full_votes(list(zip(range(60), [0] * 60, x, strict=True))) for x in (first, first[::-1])
    ]
    other = runs[0].assign(labeler=1, label=other)
    each = [cs.agreement(pd.concat([run, other]), ordered=ordered).alpha for run in runs]
    both = cs.read_votes(pd.concat([*runs, other]), repeats="all")
    assert cs.agreement(both, ordered=ordered).alpha == pytest.approx(np.mean(each))


def test_the_remedies_name_the_repeats():
    fit = cs.CrowdModel().fit(RESAMPLED, method="cavi")
    (row,) = fit.remedies.itertuples()
    assert (row.labeler, row.remedy) == ("j1", "repeats") and 0.2 <= row.weight < 0.3
    assert "repeats of 'j1'" in repr(fit)
    assert cs.CrowdModel(robust=False).fit(RESAMPLED, method="cavi").remedies.empty
