"""The share of each class."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import full_votes, short_chains
from scipy import stats

import crowdstan as cs


@short_chains
@pytest.mark.filterwarnings("ignore:These shares are the crowd's view")
def test_without_gold_the_interval_covers_where_the_model_is_true():
    covered = []
    short = {"chains": 2, "warmup": 200, "draws": 200}
    for seed in range(12):
        crowd = cs.simulate.crowd(300, 10, 3, seed=seed)
        fit = cs.CrowdModel(robust=False).fit(crowd.votes, method="gibbs", seed=seed, **short)
        table = fit.prevalence()
        true = crowd.truth.value_counts(normalize=True).reindex(table.index, fill_value=0)
        covered.extend(true.between(table["low"], table["high"]))
    assert np.mean(covered) >= 0.8


def test_with_useless_votes_the_interval_is_the_surveys():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(2, size=4000))
    votes = full_votes([(i, 0, 0) for i in truth.index] + [(0, 1, 1)])
    gold = truth[:400]
    share, low, high = cs.CrowdModel().fit(votes, audit=gold, method="cavi").prevalence().loc[1]
    survey = stats.t.ppf(0.95, 399) * gold.std() * np.sqrt((1 - 0.1) / 400)
    assert share == pytest.approx(gold.mean(), abs=0.01)
    assert (high - low) / 2 == pytest.approx(survey, rel=0.015)


def test_with_one_judge_the_share_is_the_survey_regression_estimate():
    rng = np.random.default_rng(0)
    said = pd.Series(rng.random(4000) < 0.5) * 1
    truth = (rng.random(4000) < 0.2 + 0.6 * said) * 1
    fit = cs.CrowdModel().fit(
        full_votes([(i, 0, z) for i, z in said.items()]), audit=truth[:1000], method="cavi"
    )
    expected = np.polyval(np.polyfit(said[:1000], truth[:1000], 1), said.mean())
    assert fit.prevalence()["share"][1] == pytest.approx(expected, abs=0.003)


@pytest.mark.filterwarnings("ignore:These shares are the crowd's view")
def test_the_table_the_plot_and_the_probabilities_give_one_share(real):
    fit = cs.CrowdModel().fit(real.truth_inference("rte").votes, method="cavi")
    shares = fit.prevalence()["share"]
    bars = [bar.get_width() for bar in cs.plots.prevalence(fit).axes[0].containers[0]]
    np.testing.assert_allclose(shares, fit.probabilities.mean(), atol=0.01)
    np.testing.assert_allclose(sorted(bars), sorted(shares))


@pytest.mark.filterwarnings("ignore::crowdstan.CrowdstanWarning")
@pytest.mark.parametrize(
    ("name", "of", "said"), [("pass", "pass", [0.9, 0.6, 0.3]), ("scores", 1, [0.47, 0.33, 0.15])]
)
def test_without_gold_a_groups_figure_is_what_the_judge_said(name, of, said):
    files = Path(__file__).parents[2] / "fixtures/files"
    systems = files / "one_judge_systems.csv"
    fit = cs.CrowdModel().fit(files / f"one_judge_{name}.csv", method="cavi")
    board = fit.leaderboard(systems, of)
    shares = fit.prevalence(systems).xs(of, level="class").loc[board.index]
    gap = fit.difference(systems, *board.index[[0, 2]], of=of)
    np.testing.assert_allclose([board["score"], shares["share"]], [said, said], atol=0.005)
    assert gap.value == pytest.approx(said[0] - said[2], abs=0.01)
    assert not (gap.checked or board["checked"].any() or shares["checked"].any())
