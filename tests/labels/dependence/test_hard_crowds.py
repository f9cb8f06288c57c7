"""Crowds on which the plain posterior is sure and wrong."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sweep
from helpers import accurate_crowd, full_votes, majority_accuracy, short_chains

import crowdstan as cs

CROWDS = Path(__file__).parents[2] / "fixtures" / "crowds"


def fitted(votes, gold=None, method="cavi", **options):
    return cs.CrowdModel().fit(votes, gold, method=method, seed=1, **options)


def case(name, **options):
    fit = fitted(CROWDS / f"{name}.csv", **options)
    return fit, fit.evaluate(CROWDS / f"{name}_truth.csv")


def failed(fit):
    return set(fit.checks.index[~fit.checks["passed"]])


@short_chains
@pytest.mark.parametrize("method", ["cavi", "nuts", "advi"])
def test_thin_overlap_keeps_the_votes(method):
    with pytest.warns(cs.CheckWarning, match="overlap"):
        fit = fitted(CROWDS / "thin_overlap.csv", method=method, chains=2, warmup=150, draws=150)
    assert fit.labels["label"].value_counts().to_dict() == {"oak": 142, "elm": 58}


def test_a_tenth_of_overlap_gives_the_majoritys_accuracy():
    assert case("tenth_overlap")[1].accuracy >= 0.865


def test_weak_labelers_get_a_poor_verdict_and_expect_their_errors():
    fit, score = case("weak_labelers")
    assert score.accuracy >= 0.66 and fit.verdict.level == "poor"
    assert fit.verdict.error_rate == pytest.approx(1 - score.accuracy, rel=0.5)


def test_a_clique_is_named_and_counts_once(tmp_path):
    fit, score = case("clique")
    assert score.accuracy > 0.9
    assert fit.remedies["labeler"].tolist() == list(map(str, range(9)))
    assert set(fit.remedies["remedy"]) == {"copies"} and fit.remedies["weight"].max() < 0.6
    assert ", ".join(f"'{j}'" for j in range(9)) in fit.checks["advice"]["independence"]
    fit.save(tmp_path / "fit.nc")
    again = cs.load(tmp_path / "fit.nc").predict(CROWDS / "clique.csv")
    pd.testing.assert_frame_equal(again, fit.labels)


def test_a_rare_class_keeps_its_unanimous_items():
    fit, score = case("rare_unanimous", gold=CROWDS / "rare_unanimous_gold.csv")
    assert score.accuracy == 1 and fit.labels["confidence"].min() > 0.9


def test_one_vote_per_item(real):
    rte = real.truth_inference("rte")
    assert fitted(rte.votes.groupby("item").head(1)).evaluate(rte.truth).accuracy >= 0.84


def test_gold_of_one_class_is_harmless_and_checks_nothing(real):
    rte = real.truth_inference("rte")
    fit = fitted(rte.votes, rte.truth[rte.truth == 0].iloc[:30])
    assert fit.evaluate(rte.truth).accuracy >= 0.92 and not fit.triage(0.9).checked


def test_a_class_that_nobody_voted_gets_no_item(real):
    votes = cs.read_votes(real.judges("framing").votes, classes=["yes", "no", "maybe"])
    assert set(fitted(votes).labels["label"]) == {"yes", "no"}


def test_a_perfect_crowd_needs_no_expert():
    votes = full_votes([(i, j, i % 12) for i in range(600) for j in range(3)])
    assert len(cs.Planner(cs.CrowdModel(), votes, {0: 0}).for_expert()) == 0


def test_the_planner_expects_the_errors_of_its_current_fit():
    planner = cs.Planner(cs.CrowdModel(), CROWDS / "tenth_overlap.csv")
    doubt = (1 - planner.current.labels["confidence"]).sum()
    assert planner.status().expected_errors == pytest.approx(doubt)


def test_the_silence_of_rules_is_evidence(tmp_path):
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(2, size=1500))
    fires = [(0, 0.7, 0.05)] * 3 + [(1, 0.6, 0.4)] * 3  # The class, and rates on it and off it.
    rows = [
        (item, rule, label)
        for rule, (label, on, off) in enumerate(fires)
        for item in np.flatnonzero(rng.random(1500) < np.where(truth == label, on, off))
    ]
    fit = fitted(votes := full_votes(rows))
    assert "one_sided_labelers" in failed(fit)
    assert fit.remedies["remedy"].tolist() == ["one_sided"] * 6
    assert fit.evaluate(truth).accuracy > majority_accuracy(votes, truth) + 0.05
    precision = (votes["label"] == truth[votes["item"]].to_numpy()).groupby(votes["labeler"]).mean()
    assert precision.between(fit.labelers["accuracy_low"], fit.labelers["accuracy_high"]).all()
    np.testing.assert_allclose(fit.labelers["accuracy"], precision, atol=0.1)
    fit.save(tmp_path / "fit.nc")
    loaded = cs.load(tmp_path / "fit.nc")
    alone = votes[votes["item"] == votes["item"].iloc[0]]  # Some rules are silent throughout.
    pd.testing.assert_frame_equal(loaded.predict(alone), fit.labels.loc[alone["item"].iloc[:1]])
    assert loaded.to_arviz(posterior_predictive=True)["observed_data"].sizes["vote"] == len(votes)


def test_gold_finds_the_one_labeler_who_knows():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(3, size=800))
    misled = np.where(rng.random(800) < 0.4, rng.integers(3, size=800), truth)
    expert = accurate_crowd(truth, rng, labelers=1, accuracy=0.95).assign(labeler=9)
    fit = fitted(pd.concat([accurate_crowd(misled, rng, labelers=5), expert]), audit=truth[:150])
    assert fit.evaluate(truth).accuracy > 0.9 and fit.labelers["accuracy"].idxmax() == 9
    assert fit.labelers["apparent_accuracy"].idxmin() == 9
    assert fit.labelers["gold_votes"].tolist() == [150] * 6
    assert fit.labelers["gold_accuracy"][9] == (expert["label"] == truth)[:150].mean()


@pytest.mark.parametrize("seed", [*range(24), 360, 432])
def test_no_simulated_fit_is_far_under_the_majority_in_silence(seed):
    result = sweep.trial(seed)
    assert not (result["far under"] and result["passed"])


def test_labelers_intervals_cover_where_the_plain_model_is_true():
    accuracy, sensitivity = [], []
    for seed in range(72):
        crowd = cs.simulate.crowd(300, 12, 2 + seed % 4, gold=40 * (seed % 3 == 0), seed=seed)
        fit, recall = (
            fitted(crowd.votes, audit=crowd.gold),
            crowd.parameters["confusion"].diagonal(0, 1, 2),
        )
        for hits, table, name, true in (
            (accuracy, fit.labelers, "accuracy", recall @ crowd.parameters["pi"]),
            (sensitivity, fit.labelers_by_class, "sensitivity", recall.ravel()),
        ):
            hits.extend((table[f"{name}_low"] <= true) & (true <= table[f"{name}_high"]))
    assert 0.85 <= np.mean(accuracy) < 0.99 and 0.85 <= np.mean(sensitivity) < 0.99


@pytest.mark.parametrize("shared_items", [1, 5])
def test_items_that_everybody_answers_cost_no_more_than_other_votes(shared_items):
    crowd = cs.simulate.crowd(2000, 20, 3, labelers_per_item=4, seed=1)
    rng = np.random.default_rng(0)
    labelers = np.repeat(np.arange(100, 5100), shared_items)
    peaks = []
    for item in (np.tile(range(shared_items), 5000), rng.integers(2000, size=len(labelers))):
        label = np.where(rng.random(len(item)) < 0.7, crowd.truth[item], 0)
        votes = pd.concat([crowd.votes, full_votes(np.c_[item, labelers, label])])
        tracemalloc.start()
        assert fitted(votes).evaluate(crowd.truth).accuracy > 0.7
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] < peaks[1] + 100e6


def test_two_experts_who_alone_hold_the_crowd_together_both_count():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(3, size=400))
    votes = full_votes(
        (i, j, z if rng.random() < accuracy else (z + rng.integers(1, 3)) % 3)
        for i, z in truth.items()
        for j, accuracy in enumerate([1, 1, *[0.4] * 6])
    )
    fit = fitted(votes)
    assert fit.evaluate(truth).accuracy == 1 and not len(fit.remedies)


def test_without_gold_judges_accuracies_are_unchecked_and_their_intervals_allow_for_that(real):
    data = real.judges("judgebench")
    right = data.votes["label"] == data.truth[data.votes["item"]].to_numpy()
    table = fitted(data.votes).labelers.assign(true=right.groupby(data.votes["labeler"]).mean())
    assert table["true"].between(table["accuracy_low"], table["accuracy_high"]).sum() >= 4
    assert not table["checked"].any()
    assert fitted(data.votes, audit=data.truth.sample(60, random_state=0)).labelers["checked"].all()


@pytest.mark.parametrize(("seed", "classes"), [(44, 1), (228, 1), (492, 1), (492, 2)])
def test_gold_that_lacks_some_classes_doesnt_take_their_items(seed, classes):
    votes, _, truth, _ = sweep.crowd(seed)
    picked = truth.value_counts().index[:classes]
    fit = fitted(votes, truth[truth.isin(picked)].sample(30, random_state=0))
    assert fit.labels["label"].isin(picked).mean() < truth.isin(picked).mean() + 0.25


@pytest.mark.parametrize("seed", [164, 476, 1420])
def test_gold_of_one_class_doesnt_take_every_item_where_the_votes_hardly_lean_to_it(seed):
    votes, gold, truth, _ = sweep.crowd(seed)
    fit = fitted(votes, gold)
    accuracy = fit.evaluate(truth).accuracy
    assert accuracy > fitted(votes).evaluate(truth).accuracy - 0.05
    assert fit.verdict.error_low <= 1 - accuracy <= fit.verdict.error_high


@pytest.mark.filterwarnings("ignore::crowdstan.ConvergenceWarning")
@pytest.mark.parametrize("seed", [30, 519, 550, 622, 1199])
def test_gold_picked_for_how_its_votes_agree_costs_no_accuracy(seed):
    votes, gold, truth, _ = sweep.crowd(seed)
    fit = fitted(votes, gold)
    assert fit.evaluate(truth).accuracy > fitted(votes).evaluate(truth).accuracy - 0.02
