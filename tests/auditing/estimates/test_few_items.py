"""Intervals that rest on a few audited items, and intervals that hold at every look."""

import numpy as np
import pandas as pd
import pytest
from estimates import _rare_recall, _stratified
from scipy import stats

import crowdstan as cs
from crowdstan._auditing.estimates.estimator import Confidence

TRUTH = pd.Series(np.arange(1500) % 30 == 0)
VOTES = cs.read_votes(TRUTH.to_frame("a"), format="wide")


def share(table):
    return np.average(table["label"].to_numpy(float), weights=table["weight"])


def test_a_recall_of_six_in_six_has_about_jeffreys_interval():
    def recall(table):
        true = table["weight"].to_numpy() * table["label"].to_numpy(float)
        return true @ TRUTH[table.index].to_numpy() / true.sum()

    found = cs.CrowdModel().fit(VOTES, audit=TRUTH[:180], method="cavi").estimate(recall)
    assert found.checked and found.value == pytest.approx(1) == found.high
    assert found.low == pytest.approx(stats.beta(6.5, 0.5).ppf(0.05), abs=0.05)


def test_an_audit_that_misses_a_class_leaves_room_for_it():
    fit = cs.CrowdModel().fit(VOTES, audit=TRUTH[1:30], method="cavi")
    wilson = stats.binomtest(0, 29).proportion_ci(0.9, "wilson").high
    found = fit.estimate(share)
    assert found.checked and found.low == pytest.approx(0, abs=1e-4)
    for high in (found.high, fit.prevalence()["high"][True]):
        assert high == pytest.approx(wilson, rel=0.2)


def test_many_classes_do_not_draw_a_share_toward_theirs():
    truth = pd.Series(np.maximum(np.arange(3000) % 100 - 70, 0))
    votes = cs.read_votes(pd.DataFrame({"a": np.arange(3000) // 100}), format="wide")
    audit = truth[np.arange(100) * 101 % 3000]
    found = cs.CrowdModel().fit(votes, audit=audit, method="cavi").prevalence().loc[0]
    assert (found["low"] + found["high"]) / 2 == pytest.approx(0.71, abs=0.025)


def test_a_rare_recall_and_a_stratified_rate_are_covered():
    recalls = pd.DataFrame(row for seed in range(12) for row in _rare_recall(seed))
    assert recalls["covers"].sum() >= 10 and not recalls["above 1"].any()
    rates = pd.DataFrame(row for seed in range(20) for row in _stratified(seed))
    assert rates["covers"].sum() >= 18 and abs(rates["bias"].mean()) < 0.004


def test_the_only_class_has_a_share_of_one():
    votes = cs.read_votes(VOTES.to_frame().assign(label=True), classes=[False, True])
    with pytest.warns(cs.CrowdstanWarning, match="labelers' own view"):
        found = cs.CrowdModel().fit(votes, method="cavi").estimate(share)
    assert found.value == 1 and not found.checked


def test_a_random_walk_seldom_crosses_the_sequential_boundary():
    looks = np.arange(10, 5001, 10)
    z = (
        np.random.default_rng(0).normal(size=(4000, len(looks))).cumsum(axis=1)
        / (looks / 10) ** 0.5
    )
    fixed, sequential = (Confidence(0.9, own).quantile(np.inf, looks) for own in (False, True))
    assert (z > fixed).any(axis=1).mean() > 0.3
    assert 0.025 < (z > sequential).any(axis=1).mean() < 0.05


def test_every_estimate_takes_sequential():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.random(3000) < 0.5)
    votes = cs.read_votes((truth ^ (rng.random(3000) < 0.2)).to_frame("a"), format="wide")
    fit = cs.CrowdModel().fit(votes, audit=truth[:200], method="cavi")
    group = truth.index.to_series() % 2
    for call in (
        lambda **how: fit.prevalence(**how).loc[True],
        lambda **how: fit.estimate(share, **how),
        lambda **how: fit.difference(group, 0, 1, of=True, **how),
    ):
        fixed, found = call(), call(sequential=True)
        assert 1.6 < (found["high"] - found["low"]) / (fixed["high"] - fixed["low"]) < 1.7
    assert "sequential interval" in repr(found)
    assert found.gold_needed(0.1) > 2 * fixed.gold_needed(0.1) > 0
