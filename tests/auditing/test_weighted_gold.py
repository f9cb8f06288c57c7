"""Gold that was drawn in equal numbers from sites of unequal size and quality."""

from functools import cache

import fooled_crowd
import numpy as np
import pandas as pd
import pytest

import crowdstan as cs
from crowdstan._auditing.weights import effective_size
from crowdstan._labels.fitting.state import state_of

RNG = np.random.default_rng(0)
SITE = pd.Series(np.repeat(["large", "small"], [1800, 200]))
TRUTH = pd.Series((RNG.random(2000) < 0.5).astype(int))
# At the small site, most of class 1 fools everybody.
SEEN = TRUTH.mask((SITE == "small") & (RNG.random(2000) < 0.8), 0)
SLIPS = RNG.random((2000, 5)) < 0.12
VOTES = cs.read_votes(pd.DataFrame(SEEN.to_numpy()[:, None] ^ SLIPS), format="wide")


def fitted(gold=None, **side):
    return cs.CrowdModel().fit(VOTES, gold, method="cavi", **side)


@cache
def sheet():
    return fitted().audit(200, seed=1, by=SITE).assign(label=TRUTH)


def test_an_audit_by_group_takes_equal_numbers_and_weighs_them():
    by_site = sheet().groupby(SITE)["weight"]
    assert by_site.size().tolist() == [100, 100] and by_site.sum().tolist() == [1800, 200]
    assert fitted().audit(600, by=SITE).groupby(SITE).size().tolist() == [400, 200]
    with pytest.raises(cs.InputError, match="can't reach all 2 groups"):
        fitted().audit(1, by=SITE)


@pytest.mark.parametrize("way", ["gold", "audit"])
def test_results_allow_for_the_weights_and_say_so(way):
    fit = fitted(**{way: sheet()})
    wrong = 1 - fit.evaluate(TRUTH).accuracy
    shares = fit.prevalence()
    assert fit.verdict.error_low < wrong < fit.verdict.error_high < 0.12
    assert shares["low"][1] < TRUTH.mean() < shares["high"][1] and shares.attrs["checked"]
    results = (fit.verdict, fit.triage(0.9), fit.compare_labelers(0, 1), shares.attrs)
    assert all("weight" in result["gold_drawn"] for result in results)


def test_without_its_weights_the_audit_fails_the_balance_check():
    fit = fitted(audit=sheet()["label"], groups=SITE)
    assert not fit.triage(0.9).checked and "its groups" in fit.checks["advice"]["random_gold"]


def test_only_the_weights_ratios_count():
    scaled = fitted(sheet().assign(weight=sheet()["weight"] / 1000))
    pd.testing.assert_frame_equal(scaled.prevalence(), fitted(sheet()).prevalence())


def test_kishs_effective_size():
    assert effective_size(np.array([1.0, 1, 4])) == pytest.approx(36 / 18)
    assert effective_size(np.full(7, 0.3)) == pytest.approx(7)
    assert effective_size(np.ones(6), np.array([0, 0, 0, 1, 1, 2])) == pytest.approx(36 / 14)
    # A weighted mean of independent values varies as a plain mean of so many does.
    rng = np.random.default_rng(0)
    weights = rng.lognormal(size=50)
    means = rng.normal(size=(20_000, 50)) @ weights / weights.sum()
    assert effective_size(weights) == pytest.approx(1 / means.var(), rel=0.04)


def test_an_audits_size_allows_for_its_weights():
    # 100 items represent 17 others each, and 100 represent one.
    assert state_of(fitted(sheet())).audit.size == pytest.approx(1800**2 / (100 * (17**2 + 1)))


def test_weights_survive_files_saving_and_the_planner(tmp_path):
    sheet().to_csv(tmp_path / "audit.csv")
    fit = fitted(tmp_path / "audit.csv")
    fit.save(tmp_path / "fit.nc")
    cs.Planner(cs.CrowdModel(), VOTES, sheet()).save(tmp_path / "planner.nc")
    assert cs.load(tmp_path / "fit.nc").verdict == fit.verdict
    planned = cs.load(tmp_path / "planner.nc").current.verdict
    assert planned.error_high == pytest.approx(fit.verdict.error_high, abs=0.01)


@pytest.mark.parametrize("weight", [-1, "many", np.inf])
def test_a_weight_must_be_a_number_of_items(weight):
    gold = sheet().astype(object)
    gold.iloc[3, 1] = weight
    with pytest.raises(cs.InputError, match="the weight isn't a number of items"):
        fitted(gold)


def test_three_gold_items_do_not_check_a_comparison():
    found = fitted(audit=TRUTH[:3]).compare_labelers(0, 1)
    assert not found.checked and "one has 3" in found.gold_drawn


def test_an_audit_stands_for_what_a_later_review_leaves():
    """The review takes every doubtful item, so the audit's own doubtful ones stand for none."""
    gaps = []
    for seed in range(8):
        audit = fooled_crowd.TRUTH.sample(200, random_state=seed)
        labels = fooled_crowd.fitted(audit).labels
        reviewed = labels[~labels["is_gold"]].nsmallest(400, "confidence").index
        fit = fooled_crowd.fitted(audit, gold=fooled_crowd.TRUTH[reviewed])
        sample = state_of(fit).audit_of_labels
        left = fit.labels[~fit.labels["is_gold"]]
        wrong = np.mean(left["label"] != fooled_crowd.TRUTH[left.index])
        assert sample.checks
        gaps.append(
            np.average(sample.labels != sample.truth.argmax(axis=1), weights=sample.others) - wrong
        )
    assert abs(np.mean(gaps)) < 0.015
