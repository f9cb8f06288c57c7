"""Gold that was drawn in equal numbers from sites of unequal size and quality."""

from functools import cache

import fooled_crowd
import numpy as np
import pandas as pd
import pytest

import crowdstan as cs
from crowdstan._results.state import state_of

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


@pytest.mark.parametrize("way", ["weights", "groups"])
def test_results_allow_for_the_draw_and_say_so(way):
    fit = fitted(sheet()) if way == "weights" else fitted(sheet()["label"], groups=SITE)
    wrong = 1 - fit.evaluate(TRUTH).accuracy
    shares = fit.prevalence()
    assert fit.verdict.error_low < wrong < fit.verdict.error_high < 0.12
    assert shares["low"][1] < TRUTH.mean() < shares["high"][1] and shares.attrs["checked"]
    results = (fit.verdict, fit.triage(0.9), fit.compare_labelers(0, 1), shares.attrs)
    assert all("weight" in result["gold_drawn"] for result in results)


def test_without_its_weights_the_same_gold_misleads():
    fit = fitted(sheet()["label"])
    assert fit.verdict.error_high > 0.2 or not fit.triage(0.9).checked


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
    found = fitted(TRUTH[:3]).compare_labelers(0, 1)
    assert not found.checked and "one has 3" in found.gold_drawn


def test_an_audit_stands_for_what_a_later_review_leaves():
    """The review takes every doubtful item, so the audit's own doubtful ones stand for none."""
    gaps = []
    for seed in range(8):
        audit = fooled_crowd.TRUTH.sample(200, random_state=seed)
        labels = fooled_crowd.fitted(audit).labels
        reviewed = labels[~labels["is_gold"]].nsmallest(400, "confidence").index
        gold = [audit.to_frame("label").assign(weight=1.0), fooled_crowd.TRUTH[reviewed]]
        fit = fooled_crowd.fitted(gold)
        sample = state_of(fit).gold
        left = fit.labels[~fit.labels["is_gold"]]
        wrong = np.mean(left["label"] != fooled_crowd.TRUTH[left.index])
        assert not sample.unfit
        gaps.append(np.average(sample.labels != sample.truth, weights=sample.others) - wrong)
    assert abs(np.mean(gaps)) < 0.015
