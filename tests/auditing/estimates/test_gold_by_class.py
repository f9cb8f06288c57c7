"""Shares that gold by class corrects."""

import numpy as np
import pandas as pd
import pytest

import crowdstan as cs

MONTH = pd.Series(np.repeat(["calibration", "May", "June"], [100, 1500, 1500]))


def study(seed, sensitivity=0.9, specificity=0.7, judges=1):
    rng = np.random.default_rng(seed)
    truth = pd.Series(rng.random(len(MONTH)) < np.where(MONTH == "May", 0.2, 0.5))
    truth[:100] = np.arange(100) < 50
    said = rng.random((judges, len(truth))) < np.where(truth, sensitivity, 1 - specificity)
    return pd.DataFrame(said.T), truth


def fitted(said, gold, **more):
    votes = cs.read_votes(said, format="wide")
    return cs.CrowdModel(gold_by_class=True).fit(votes, gold, method="cavi", seed=1, **more)


def test_with_one_judge_it_is_rogan_and_gladens():
    said, truth = study(0)
    table = fitted(said, truth[:100]).prevalence(MONTH).xs(True, level="class")
    hit, alarm = said[0][:50].mean(), said[0][50:100].mean()
    shares = (said[0].groupby(MONTH).mean() - alarm) / (hit - alarm)
    np.testing.assert_allclose(table["share"], shares[table.index])
    assert table["checked"].all() and "same rates" in table.attrs["gold_drawn"]
    assert table.loc["calibration", ["low", "high"]].tolist() == [0.5, 0.5]

    rng = np.random.default_rng(0)
    hits, alarms = (rng.beta(50 * p + 0.5, 50 * (1 - p) + 0.5, 100_000) for p in (hit, alarm))
    seen = rng.binomial(1500, said[0][MONTH == "June"].mean(), 100_000) / 1500
    simulated = np.quantile((seen - alarms) / (hits - alarms), [0.05, 0.95])
    assert table.loc["June", ["low", "high"]].tolist() == pytest.approx(simulated, abs=0.015)


def test_it_covers_by_group_although_the_fit_knows_the_groups():
    covered, widths = [], []
    for seed in range(15):
        said, truth = study(seed, judges=4)
        table = fitted(said, truth[:100], groups=MONTH).prevalence(MONTH).xs(True, level="class")
        own = table.drop("calibration")
        covered.extend(truth.groupby(MONTH).mean()[own.index].between(own["low"], own["high"]))
        widths.extend(own["high"] - own["low"])
    assert np.mean(covered) >= 0.8 and np.mean(widths) < 0.15


@pytest.mark.parametrize(("sensitivity", "specificity"), [(0.5, 0.5), (1, 0)])
def test_useless_votes_give_the_whole_range(sensitivity, specificity):
    said, truth = study(1, sensitivity, specificity)
    said.loc[3099] = False
    _, low, high = fitted(said, truth[:100]).prevalence().loc[True]
    assert low < 0.03 and high > 0.97


def test_three_classes():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.choice(3, 4000, p=[0.6, 0.3, 0.1]))
    said = pd.DataFrame({j: truth.where(rng.random(4000) < 0.7, (truth + 1) % 3) for j in "ab"})
    table = fitted(said, truth.groupby(truth).head(150)).prevalence(level=0.99)
    assert (
        truth.value_counts(normalize=True).sort_index().between(table["low"], table["high"]).all()
    )
    assert table["share"].sum() == pytest.approx(1) and (table["high"] - table["low"]).max() < 0.25


def test_too_little_of_a_class_is_named():
    said, truth = study(0)
    with pytest.warns(cs.CrowdstanWarning, match="has fewer in 'False'"):
        assert not fitted(said, truth[:53]).prevalence().attrs["checked"]
