"""Leaderboards of groups, from the fit of a label model."""

import numpy as np
import pandas as pd
import pytest
from ranking_prior import error_and_coverage

import crowdstan as cs
from crowdstan._auditing.estimates.fay_herriot import pooled_means


def judged_systems(seed, items=2400):
    """Three judges pass most failures of system 0, and are fair to the eleven others."""
    rng = np.random.default_rng(seed)
    system = np.arange(items) % 12
    rates = np.linspace(0.3, 0.9, 12)
    passed = rng.random(items) < rates[system]
    seen = passed | (system == 0) & (rng.random(items) < 0.6)
    votes = pd.DataFrame({judge: seen ^ (rng.random(items) < 0.15) for judge in "abc"})
    truth = pd.Series(np.where(passed, "pass", "fail"))
    read = cs.read_votes(votes.replace({True: "pass", False: "fail"}), format="wide")
    return read, truth, pd.Series(system), pd.Series(rates)


def test_gold_corrects_a_bias_toward_one_system_and_beats_its_own_means():
    found = []
    for seed in range(8):
        votes, truth, system, rates = judged_systems(seed)
        gold = truth.sample(360, random_state=seed)
        board = (
            cs.CrowdModel()
            .fit(votes, audit=gold, method="cavi", seed=1)
            .leaderboard(system, "pass")
        )
        alone = np.sqrt((((gold == "pass").groupby(system).mean() - rates) ** 2).mean())
        found.append([*error_and_coverage(board, rates), alone, board.loc[0, "score"]])
    error, coverage, alone, favoured = np.mean(found, axis=0)
    assert error < 0.8 * alone and coverage > 0.85 and favoured < 0.42


def test_without_gold_it_warns_and_with_all_gold_it_is_the_plain_share():
    votes, truth, system, _ = judged_systems(0, 600)
    with pytest.warns(cs.CrowdstanWarning, match="crowd's view. There is no audit"):
        board = cs.CrowdModel().fit(votes, method="cavi").leaderboard(system, "pass")
    assert not board.attrs["checked"] and board.loc[0, "score"] > 0.5
    fit = cs.CrowdModel().fit(votes, truth, method="cavi", seed=1)
    board = fit.leaderboard(system, "PASS").sort_index()
    shares = (truth == "pass").groupby(system).mean()
    np.testing.assert_allclose(board["score"], shares)
    binomial = 2 * 1.645 * np.sqrt(shares * (1 - shares) / 50)
    np.testing.assert_allclose(board["high"] - board["low"], binomial, rtol=0.15)
    for of, message in ((None, "of='pass'"), ("ok", "isn't among the classes")):
        with pytest.raises(cs.InputError, match=message):
            fit.leaderboard(system, of)


def test_a_group_without_gold_is_unchecked_and_never_surely_first():
    votes, truth, system, _ = judged_systems(1)
    gold = truth[system != 11].sample(600, random_state=0)
    fit = cs.CrowdModel().fit(votes, audit=gold, method="cavi", seed=1)
    with pytest.warns(cs.CrowdstanWarning, match="Too little of the audit checks '11'"):
        board = fit.leaderboard(system, "pass")
    widths = board["high"] - board["low"]
    assert board.index[~board["checked"]].tolist() == [11] and not board.attrs["checked"]
    assert widths[11] > 2 * widths.median() and board["rank_high"][11] > 3


def test_pooling_keeps_exact_estimates_and_falls_back_on_the_view():
    view = np.linspace(0, 1, 6)
    direct = view + np.array([0.5, 0, 0, 0, 0, -0.2])
    rng = np.random.default_rng(0)
    exact = pooled_means(direct, np.full(6, 1e8), view, 1.0, 200, rng)
    np.testing.assert_allclose(exact.mean(axis=0), direct, atol=1e-3)
    blind = pooled_means(direct, np.zeros(6), view, 1.0, 4000, rng)
    np.testing.assert_allclose(blind.mean(axis=0), view, atol=0.06)


def test_summeval(real):
    found = []
    for aspect in ("coherence", "consistency", "fluency", "relevance"):
        data = real.summeval(aspect)
        system = data.features["system"]
        votes = cs.read_votes(data.votes)
        for seed in range(3):
            gold = data.truth.sample(160, random_state=seed)
            fit = cs.CrowdModel(ordered=True).fit(votes, audit=gold, method="cavi", seed=seed)
            found.append(
                error_and_coverage(fit.leaderboard(system), data.truth.groupby(system).mean())
            )
    error, coverage = np.mean(found, axis=0)
    assert error <= 0.19 and coverage >= 0.85
