"""Joint draws of the labels, and the regression that the docs build on them."""

import numpy as np
import pandas as pd
import pytest
from helpers import full_votes, short_chains
from scipy import stats

import crowdstan as cs


@pytest.mark.parametrize(("method", "robust"), [("cavi", True), ("gibbs", False)])
def test_draws_follow_the_probabilities_and_keep_gold(mixed, mixed_fit, method, robust):
    fit = mixed_fit(method, robust)
    draws = fit.sample_labels(4000, seed=1)
    assert draws.shape == (300, 4000) and draws.index.equals(fit.labels.index)
    for label, chances in fit.probabilities.items():
        np.testing.assert_allclose((draws == label).mean(axis=1), chances, atol=0.035)
    assert draws.loc[mixed.gold.index].eq(mixed.gold, axis=0).all().all()


def test_a_seed_repeats_them_and_names_stay_text(mixed):
    votes = mixed.votes.dropna(subset="label")[["item", "labeler", "label"]]
    fit = cs.CrowdModel().fit(votes.assign(label="0" + votes["label"].astype(str)), method="cavi")
    assert fit.sample_labels(3, seed=1).equals(fit.sample_labels(3, seed=1))
    assert not fit.sample_labels(3, seed=1).equals(fit.sample_labels(3, seed=2))
    assert set(fit.sample_labels(1)[0]) == {"00", "01", "02"}
    with pytest.raises(cs.InputError, match="n must"):
        fit.sample_labels(0)


@short_chains
@pytest.mark.parametrize("robust", [True, False])
def test_items_vary_together_where_the_prevalence_is_in_doubt(robust):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    votes = full_votes([(i, j, truth[i] ^ (rng.random() < 0.2)) for i, j in np.ndindex(600, 2)])
    fit = cs.CrowdModel(robust=robust).fit(votes, method="gibbs", seed=1, draws=300)
    chances = fit.probabilities[1]
    apart = (chances * (1 - chances)).sum() ** 0.5
    assert fit.sample_labels(300, seed=1).sum().std() > 3 * apart


def pooled_slope(seed, with_feature):
    rng = np.random.default_rng(seed)
    dose = pd.Series(rng.normal(size=1000))
    ill = rng.logistic(size=1000) < dose
    votes = cs.read_votes(
        pd.DataFrame({j: ill ^ (rng.random(1000) < 0.25) for j in "abc"}), format="wide"
    )
    features = dose.to_frame("dose") if with_feature else None
    fit = cs.CrowdModel(robust=False).fit(votes, features=features, method="cavi", seed=seed)
    draws = fit.sample_labels(30, seed=seed).astype(float)
    lines = [stats.linregress(dose[draws.index], draws[n]) for n in draws]
    slopes = np.array([line.slope for line in lines])
    variance = np.mean([line.stderr**2 for line in lines]) + (1 + 1 / 30) * slopes.var(ddof=1)
    return slopes.mean(), variance**0.5


def test_the_recipe_recovers_a_slope_only_if_the_covariate_is_a_feature():
    true = stats.norm.expect(stats.logistic.pdf)  # By Stein's lemma.
    slopes, errors = np.transpose([pooled_slope(seed, True) for seed in range(30)])
    assert slopes.mean() == pytest.approx(true, rel=0.06)
    assert (np.abs(slopes - true) < 1.645 * errors).mean() >= 0.8
    assert pooled_slope(0, False)[0] < 0.7 * true
