"""The posterior is the model's own, and the labels leave it smoothly, as the evidence warrants."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import full_votes, mean_of, short_chains
from scipy import integrate, stats

import crowdstan as cs
from crowdstan._checks.shared_error import SharedError, shared_error
from crowdstan._results.state import state_of
from crowdstan._truth import wariness

CROWDS = Path(__file__).parents[1] / "fixtures" / "crowds"


def fitted(votes, gold=None, robust=True):
    return cs.CrowdModel(robust=robust).fit(votes, gold, method="cavi", seed=1)


def with_item_effects(variance, seed, items=1500, labelers=7):
    """Each item moves every labeler's log-odds of being right by the same normal amount."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=(items, 1))
    log_odds = rng.normal(1.5, variance**0.5, (items, 1))
    right = rng.logistic(size=(items, labelers)) < log_odds
    labels = np.where(right, truth, (truth + rng.integers(1, 3, right.shape)) % 3)
    return full_votes([(i, j, labels[i, j]) for i, j in np.ndindex(labels.shape)])


def measured(votes):
    state = state_of(fitted(votes, robust=False))
    return shared_error(state.fitted, state.apparent, state.means)


def test_the_score_is_standard_normal_where_errors_are_independent():
    scores = [measured(with_item_effects(0, seed, items=600)).z for seed in range(60)]
    assert abs(np.mean(scores)) < 0.45 and 0.75 < np.std(scores) < 1.25


def test_it_recovers_the_variance_of_the_items_effects():
    found = [measured(with_item_effects(0.2, seed)) for seed in range(10)]
    assert np.mean([x.z * x.standard_error for x in found]) == pytest.approx(0.2, rel=0.3)


@pytest.mark.parametrize(("z", "error"), [(-1.0, 0.1), (0.0, 0.5), (2.0, 0.03)])
def test_the_chance_of_misfit_is_the_integral_that_it_claims(z, error):
    likelihood = stats.norm(z * error, error).pdf
    odds = integrate.quad(likelihood, 0, 20 * error)[0] / wariness.RESOLUTION / likelihood(0)
    assert wariness.misfit_chance(SharedError(z, error, 0), 0) == pytest.approx(odds / (1 + odds))


def test_the_discount_comes_from_the_votes():
    sound, shared = (state_of(fitted(with_item_effects(v, 1))).wariness for v in (0, 1))
    assert sound.weight < 0.5 < 0.99 < shared.weight
    assert shared.correlation > sound.correlation + 0.03
    pairs = with_item_effects(0, 1).query("labeler < 2")
    assert state_of(fitted(pairs)).wariness.weight > 0.8  # Two votes can't test the model.


def test_five_good_labelers_are_believed_whoever_else_votes_once():
    votes = pd.read_csv(CROWDS / "good_panel.csv")
    truth = pd.read_csv(CROWDS / "good_panel_truth.csv", index_col="item")["label"]
    passers_by = full_votes([(item, 100 + item, truth[item]) for item in range(45)])
    alone, joined = fitted(votes).verdict, fitted(pd.concat([votes, passers_by])).verdict
    assert alone.level != "poor" and alone.error_rate <= 0.15
    assert joined.error_rate == pytest.approx(alone.error_rate, abs=0.01)


@pytest.mark.parametrize("name", ["tenth_overlap", "weak_labelers"])
def test_leaning_on_the_shares_leaves_the_posterior_and_the_stan_data_alone(name):
    path = CROWDS / f"{name}.csv"
    wary, plain = fitted(path), fitted(path, robust=False)
    changed = wary.labels["label"] != plain.labels["label"]
    assert changed.mean() > 0.1 and f"truth stage changed {changed.sum()} labels" in repr(wary)
    assert wary.posterior.identical(plain.posterior)
    data = cs.CrowdModel().stan_data(path)
    for key, values in cs.CrowdModel(robust=False).stan_data(path).items():
        np.testing.assert_array_equal(data[key], values)
    assert "anchor" not in cs.CrowdModel().stan_code()
    assert not data["anchor"].any()  # The released program declares it.


@short_chains
def test_two_tests_in_one_population_leave_the_prevalence_open():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    votes = full_votes([(i, j, truth[i] ^ (rng.random() < 0.2)) for i, j in np.ndindex(600, 2)])
    fit = cs.CrowdModel().fit(votes, method="gibbs", seed=1)
    low, high = np.quantile(fit.posterior["pi"][..., 0], [0.05, 0.95])
    assert high - low > 0.35 and abs(mean_of(fit, "pi")[0] - 0.5) < 0.2


def test_the_default_loses_little_where_the_plain_model_is_true():
    crowds = [cs.simulate.crowd(seed=seed) for seed in range(30)]
    wary, plain = (
        np.mean([fitted(c.votes, robust=robust).evaluate(c.truth).accuracy for c in crowds])
        for robust in (True, False)
    )
    assert wary > plain - 0.02


def test_gold_settles_whether_the_model_was_right_to_leave_the_majority():
    crowd = cs.simulate.crowd(seed=31, gold=60)
    without, backed = (state_of(fitted(crowd.votes, gold)).wariness for gold in (None, crowd.gold))
    assert without.weight * without.hedge > 0.4 and backed.weight * backed.hedge < 0.1


def test_the_mean_vote_allows_for_harsh_and_noisy_raters():
    rng = np.random.default_rng(0)
    truth = rng.uniform(3, 17, (400, 1))
    ratings = (truth + rng.normal([-2, 0, 0, 2], [1, 1, 2, 1], (400, 4))).round().clip(0, 20)
    votes = cs.read_votes(pd.DataFrame(ratings), format="wide")
    found = state_of(cs.CrowdModel(ordered=True).fit(votes, method="cavi")).wariness.mean_vote
    np.testing.assert_allclose(found.offset[:4], [-2, 0, 0, 2], atol=0.2)
    np.testing.assert_allclose(found.variance[:4] ** 0.5, [1, 1, 2, 1], rtol=0.2)


def test_the_shares_of_classes_follow_labels_that_lean_on_the_votes():
    fit = fitted(CROWDS / "thin_overlap.csv")
    with pytest.warns(cs.CrowdstanWarning, match="crowd's view"):
        shares = fit.prevalence()["share"]
    np.testing.assert_allclose(shares, fit.probabilities.mean(), atol=0.05)
